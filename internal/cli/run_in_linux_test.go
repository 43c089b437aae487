package cli_test

import (
	"fmt"
	"strings"
	"syscall"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

const printCards = "echo $CUDA_VISIBLE_DEVICES"

// hold reserves on this host.
func (r runner) hold(flags string) api.Reservation {
	r.t.Helper()
	return r.reservation("reserve --instance " + r.host + " " + flags)
}

func runsInAHeldClaim(r runner) {
	r.hold("H100:1 --name neighbour")
	held := r.hold("H100:2 --name mine --ttl 1h")
	r.expectOutput("--in mine", "echo $CUDA_VISIBLE_DEVICES $DIBS_RESERVATION_ID", "1,2 "+held.ID)
	r.expectOutput("--in neighbour --wait 0s", printCards, "0")
	r.start("--in "+held.ID, "exit 7").expectStopped(7)
	if after := r.reservation("show mine"); after.Version != held.Version || !after.ExpiresAt.Equal(held.ExpiresAt) {
		r.t.Errorf("the claim has changed from %+v to %+v", held.Claim, after.Claim)
	}

	r.do("run --in mien true").Expect(r.t, 125, "No such claim")
	r.do("run --in= true").Expect(r.t, 125, "Empty name")
	r.do("run --in mine --gpu 1 true").Expect(r.t, 125, "Only a resource group can be divided")
	r.do("run --in mine --ttl 1h true").Expect(r.t, 125, "--ttl is for a new reservation")
	r.do("run --in mine --type server true").Expect(r.t, 125, "--type is for a new reservation")
	r.do("run --in mine --preemptible true").Expect(r.t, 125, "--preemptible is for a new reservation")
	r.do("run --in mine --wait soon true").Expect(r.t, 125, "--wait: ")
	r.do("run --gpu 1 --part a true").Expect(r.t, 125, "--part needs --in")

	dibstest.Create(r.Fleet, api.Project{Name: "ml"})
	r.hold("H100:1 --name theirs --project ml")
	r.do("run --in theirs true").Expect(r.t, 125, `belongs to the project "ml"`)
	r.expectOutput("--in theirs --project ml", printCards, "3")

	r.Clock.Advance(2 * time.Hour)
	r.do("run --in mine true").Expect(r.t, 123, "Claim has expired")
}

func choosesAmongParts(r runner) {
	r.addBoards()
	cards := func(name, instance, gpu string) api.Request {
		resources := &api.Resources{GPU: new(api.Quantity(gpu))}
		return api.Request{Name: &name, Selector: &api.Selector{Instance: &instance}, Resources: resources}
	}
	boards := api.Request{Name: new("duts"), Selector: &api.Selector{Type: new("board"), Quantity: new(int64(2))}}
	dibstest.Create(r.Fleet, api.Reservation{
		Claim: api.Claim{Name: new("lab")},
		Requests: []api.Request{
			cards("a", r.host, "H100:1"), cards("b", r.host, "H100:2"), cards("far", "0-elsewhere", "H100:1"), boards,
		},
	})
	r.expectOutput("--in lab", printCards, "0,1,2")
	if got := r.output("--in lab --part b", printCards); strings.Count(got, ",") != 1 {
		r.t.Errorf("the part b has the cards %q", got)
	}
	r.expectOutput("--in lab --instance board-2", `echo $DIBS_INSTANCE "[$CUDA_VISIBLE_DEVICES]"`, "board-2 []")
	r.do("run --in lab --part duts true").Expect(r.t, 125, `"board-1" and "board-2". Choose one with --instance.`)
	r.do("run --in lab --part far true").Expect(r.t, 125, "Nothing on this host", `"0-elsewhere"`)
	r.do("run --in lab --part c true").Expect(r.t, 125, `has no part "c"`, `"duts"`)
	r.do("run --in lab --part a --instance board-1 true").Expect(r.t, 125, `has nothing on "board-1"`)
	r.do("run --in lab --instance 0-elsewhere true").Expect(r.t, 125, "Instance is another machine")

	r.prints("release lab")
	r.prints("reserve --type board --attribute rev=c --name slot")
	dibstest.Edit(r.Fleet, "board-2", func(i *api.ResourceInstance) { i.Attributes["serial-port"] = "moved" })
	r.expectOutput("--in slot", "echo $DIBS_INSTANCE $DIBS_ATTRIBUTE_SERIAL_PORT", "board-2 moved")
}

func waitsForAHeldClaim(r runner) {
	tomorrow := " --ttl 1h --starts-at " + time.Now().Add(24*time.Hour).Format(time.RFC3339)
	r.hold("H100:1 --name later" + tomorrow)
	r.prints("reserve H100:1 --name far --instance 0-elsewhere" + tomorrow)
	r.do("run --in later --wait 1h true").Expect(r.t, 123, "is booked from")
	r.do("run --in far true").Expect(r.t, 125, "Nothing on this host")
	r.lists("release later far", "later far")

	start := time.Now().Add(2 * time.Second)
	r.hold("H100:8 --name soon --ttl 1h --starts-at " + start.Format(time.RFC3339Nano))
	r.expectNotBefore(r.output("--in soon", "date +%s%N"), start)

	r.hold("H100:2 --name next --wait 1h --detach")
	r.do("run --in next --wait 100ms true").Expect(r.t, 123, "is still in the queue")
	j := r.start("--in next", printCards)
	r.prints("release soon")
	if got := j.output(); got != "0,1" {
		r.t.Errorf("got the cards %q", got)
	}
	r.prints("show next", "Status: active")
}

func stopsWhenAHeldClaimChanges(r runner) {
	const script = "echo started; sleep 120; echo survived"
	r.hold("H100:1 --name released")
	r.hold("H100:2 --name shrunk")
	released, shrunk := r.start("--in released", script), r.start("--in shrunk", script)
	released.line()
	shrunk.line()
	r.prints("release released")
	dibstest.Edit(r.Fleet, "shrunk", func(c *api.Reservation) {
		c.Requests[0].Resources.GPU = new(api.Quantity("H100:1"))
	})
	released.expectStopped(124, "released by someone else")
	shrunk.expectStopped(124, "no longer holds all")
}

// holdGroup holds a resource group named "job" on this host.
func (r runner) holdGroup(ttl string, bundles ...api.Bundle) api.ResourceGroup {
	return dibstest.Create(r.Fleet, api.ResourceGroup{
		Claim:    api.Claim{Name: new("job"), TTL: &ttl},
		Selector: &api.Selector{Instance: &r.host},
		Bundles:  bundles,
	})
}

func runsInAGroup(r runner) {
	r.hold("H100:4 --name neighbour")
	group := r.holdGroup("1h", api.Bundle{"GPU/H100/count": 2}, api.Bundle{"GPU/H100/count": 2})
	cardsOf := func(bundle int) string {
		devices := group.Allocations[bundle].Devices
		return fmt.Sprintf("%d,%d", devices[0].Index, devices[1].Index)
	}
	const describe = `echo $CUDA_VISIBLE_DEVICES $DIBS_RESOURCE_GROUP_ID "[$DIBS_RESERVATION_ID]"`
	r.expectOutput("--in job", describe, "4,5,6,7 "+group.ID+" []")

	carved := r.start("--in job --part 1 --gpu H100:2 --name carved", printCards+"; sleep 120")
	if got := carved.line(); got != cardsOf(1) {
		r.t.Errorf("the carved job has the cards %q, want %q", got, cardsOf(1))
	}
	r.do("run --in job true").Expect(r.t, 123, `The reservation "carved" holds`)
	r.do("run --in job --part 1 --gpu H100:1 true").Expect(r.t, 123)
	r.expectOutput("--in job --part 0", printCards, cardsOf(0))
	r.expectOutput("--in job --gpu H100:2", printCards, cardsOf(0))
	carved.must(carved.Process.Signal(syscall.SIGTERM))
	carved.expectStopped(128 + int(syscall.SIGTERM))
	r.lists("list --all", "neighbour job")

	r.prints("release job")
	r.holdGroup("1h", api.Bundle{"GPU/H100/count": 0.25}, api.Bundle{"GPU/H100/count": 0.25})
	r.expectOutput("--in job", printCards, "4")
}
