package cli_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// daily is a fleet, and a shell on it that shares its clock.
type daily struct {
	*dibstest.Fleet
	clitest.Shell
	t *testing.T
}

func dailyOn(t *testing.T, fleet *dibstest.Fleet) daily {
	return daily{fleet, clitest.Shell{Env: fleet.Env(), Hooks: connect.Hooks{Now: fleet.Clock.Now}}, t}
}

func oneNode(t *testing.T) daily {
	t.Parallel()
	return dailyOn(t, dibstest.New(t, dibstest.Node("gpu-01", "H100", 8)))
}

func (d daily) do(line string) clitest.Result { return d.Run(d.t, strings.Fields(line)...) }

// prints runs a command that must succeed and print each phrase, whatever the spacing.
func (d daily) prints(line string, phrases ...string) {
	d.t.Helper()
	printed := d.do(line).Expect(d.t, 0).Stdout
	for _, phrase := range phrases {
		if !strings.Contains(strings.Join(strings.Fields(printed), " "), phrase) {
			d.t.Errorf("dibs %s does not print %q:\n%s", line, phrase, printed)
		}
	}
}

func (d daily) reservation(line string) api.Reservation {
	d.t.Helper()
	return clitest.Decode[api.Reservation](d.t, d.do(line+" --json").Expect(d.t, 0).Stdout)
}

// lists checks the names of the claims that a command prints.
func (d daily) lists(line, want string) {
	d.t.Helper()
	var names []string
	for _, c := range clitest.Decode[[]api.Claim](d.t, d.do(line+" --json").Expect(d.t, 0).Stdout) {
		names = append(names, *c.Name)
	}
	if got := strings.Join(names, " "); got != want {
		d.t.Errorf("dibs %s lists %q, want %q", line, got, want)
	}
}

func (d daily) waiting() int {
	d.t.Helper()
	waiters, err := d.Client.Queue(d.t.Context())
	if err != nil {
		d.t.Fatal(err)
	}
	return len(waiters)
}

func waitUntil(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestReserveTakesAGPUStringOrASelector(t *testing.T) {
	d := oneNode(t)
	racked := dibstest.Node("gpu-02", "H100", 8)
	racked.Attributes = map[string]string{"rack": "r2"}
	dibstest.Create(d.Fleet, racked)
	d.prints("reserve H100:2 --instance gpu-02 --cpu 4 --memory 16Gi --disk 1Gi --name a -l note=x,y=z",
		"Status: active", "note=x,y=z", "default gpu-02 H100[0,1] 4 0-3 16Gi 1Gi")
	d.prints("reserve --gpu H100:1 --quantity 2 --strategy STRICT_SPREAD --name b", "gpu-01 H100[0]", "gpu-02 H100[2]")
	d.do("reserve --attribute rack=r2").Expect(t, 2, "(busy)", "--wait")
	d.do("reserve H100:6 --instance gpu-02").Expect(t, 2, "(busy)")
	d.do("reserve H100:1 --instance gpu02").Expect(t, 2, "(infeasible)", `Did you mean "gpu-02"?`)
	d.lists("release a b", "a b")
	d.prints("reserve --type server --attribute rack=r2", "instances=1", "gpu-02 H100[0,1,2,3,4,5,6,7]")
}

func TestReserveNamesAPartitionOrACustomDevice(t *testing.T) {
	d := oneNode(t)
	cut, custom := dibstest.Node("gpu-02", "A100", 1), dibstest.Node("npu-01", "Ascend910B4", 4)
	cut.Devices[0].MIG, custom.Devices[0].Class = new(true), new("NPU")
	dibstest.Create(d.Fleet, cut)
	dibstest.Create(d.Fleet, custom)
	d.prints("reserve --device A100 --partition 1g.5gb", "gpu-02 A100/1g.5gb[0@")
	d.prints("reserve --device Ascend910B4:2 --class NPU", "npu-01 Ascend910B4[0,1]")
}

func TestKeepingAliveYieldsOnlyToEarlierWaiters(t *testing.T) {
	d := oneNode(t)
	earlier := d.reservation("reserve H100:1 --ttl 2m --name earlier")
	d.MustReserve("H100:8", dibstest.Detached("1h"))
	later := d.reservation("reserve H100:1 --ttl 110s")
	d.Clock.Advance(time.Minute)
	if _, err := client.KeepAlive(t.Context(), d.Client, later.ID); !api.HasCode(err, api.Busy) {
		t.Errorf("a claim that passed the waiter could delay it: %v", err)
	}
	d.do("renew earlier").Expect(t, 2, "kept for a waiter")
	kept, err := client.KeepAlive(t.Context(), d.Client, earlier.ID)
	if err != nil || !kept.ExpiresAt.After(earlier.ExpiresAt) {
		t.Errorf("a claim from before the waiter ends at %v: %v", kept.ExpiresAt, err)
	}
}

func TestReserveReadsABlueprint(t *testing.T) {
	d := oneNode(t)
	d.Stdin = "inputs:\n  kind: {type: string}\nresources:\n  box:\n    selector: {type: '{{ .inputs.kind }}'}\n"
	d.do("reserve --blueprint - --input kinds=server").Expect(t, 1, "--input", `"kind"`)
	d.do("reserve --blueprint missing.yaml").Expect(t, 1, "--blueprint", "missing.yaml")
	d.prints("reserve --blueprint - --input kind=server", "box gpu-01")
}

func TestTimesAndDurationsGetTheirRightSpelling(t *testing.T) {
	d := oneNode(t)
	if r := d.reservation("reserve H100:1 --ttl 7d --name week"); r.ExpiresAt.Sub(r.HeldFrom) != 7*24*time.Hour {
		t.Errorf("7d lasts from %v to %v", r.HeldFrom, r.ExpiresAt)
	}
	const spelt = `: "30 minutes" is not a duration. Write "30m".`
	d.Run(t, "reserve", "H100:1", "--ttl", "30 minutes", "--wait", "30 minutes").
		Expect(t, 1, "--ttl"+spelt, "--wait"+spelt)
	d.Run(t, "renew", "week", "--ttl", "30 minutes").Expect(t, 1, "--ttl"+spelt)
	d.Run(t, "run", "--gpu", "1", "--ttl", "30 minutes", "true").Expect(t, 125, "--ttl"+spelt)
	d.Run(t, "reserve", "H100:1", "--ttl", "1h", "--starts-at", "2031-01-05 14:00").
		Expect(t, 1, "--starts-at: ", `no zone. Write "2031-01-05T14:00:00Z"`)
}

func TestMistakesInARequestNameTheFlag(t *testing.T) {
	for flags, want := range map[string]string{
		"":                                   "Say what to reserve",
		"h100:8":                             `--gpu: "h100:8" is not a GPU string. Write "H100:8".`,
		"H100:1 --gpu H100:2":                "Give one GPU string",
		"--memory 16GB":                      "--memory: ",
		"1 --quantity 0":                     "--quantity: ",
		"1 --name=":                          "--name: ",
		"1 --instance=":                      "--instance: ",
		"1 --strategy pack":                  "--strategy: ",
		"1 --label team":                     "--label: ",
		"1 --label a=1 --label a=2":          "given twice",
		"--attribute =r1":                    "--attribute: ",
		"1 --detach":                         "--detach needs --wait",
		"1 --priority 101":                   "--priority: ",
		"1 --priority high":                  "a whole number from -100 to 100",
		"1 --starts-at 2031-01-05T14:00:00Z": "--starts-at needs --ttl",
		"--partition 1g.5gb":                 "--partition and --class need --device",
		"--device A100 --partition 9g":       "--partition: ",
		"--device Z9 --class npu":            "--class: ",
		"--device A100:0":                    "--device: ",
		"--device A100:two":                  "--device: ",
		"1 --input a=b":                      "--input needs --blueprint",
		"1 --blueprint lab.yaml":             "A blueprint says what to reserve",
	} {
		result := (clitest.Shell{}).Run(t, strings.Fields("reserve "+flags)...).Expect(t, 1, want)
		if strings.Contains(result.Stderr, "requests[") {
			t.Errorf("%s names a field of the API: %s", flags, result.Stderr)
		}
	}
}

func TestADetachedClaimQueuesUntilItIsWaitedFor(t *testing.T) {
	d := oneNode(t)
	d.MustReserve("H100:8", dibstest.Named("first"))
	d.prints("reserve H100:8 --name next --wait 1h --detach", "Status: pending", "Position: 1", "Reason:")
	d.Clock.Advance(10 * time.Minute)
	d.prints("queue", "1 next default H100:8")
	waiter := d.Start(t, "wait", "next")
	d.prints("release first", `Released the reservation "first".`)
	waiter.Line()
	if printed := waiter.Interrupt().Expect(t, 0).Stdout; !strings.Contains(printed, "H100[0,1,2,3,4,5,6,7]") {
		t.Errorf("got\n%s", printed)
	}
}

func TestProgressIsShownOnATerminalOnly(t *testing.T) {
	d := oneNode(t)
	d.MustReserve("H100:8")
	for _, d.Terminal = range []bool{true, false} {
		result := d.do("reserve H100:1 --wait 700ms").Expect(t, 2, "(busy)", "The wait ran out.")
		showsPosition := strings.Contains(result.Stderr, "Waiting at position 1")
		movesCursor := strings.Contains(result.Stderr, "\x1b")
		if showsPosition != d.Terminal || movesCursor != d.Terminal {
			t.Errorf("terminal %v: %q", d.Terminal, result.Stderr)
		}
	}
}

func TestAnInterruptWithdrawsAWaitingClaim(t *testing.T) {
	d := oneNode(t)
	d.MustReserve("H100:8")
	d.MustReserve("H100:8", dibstest.Named("detached"), dibstest.Detached("1h"))
	polling := make(chan struct{}, 1)
	d.Hooks.WrapTransport = func(next http.RoundTripper) http.RoundTripper { return pollSpy{next, polling} }
	for _, step := range []struct {
		line    string
		waiting int
	}{{"reserve H100:1 --wait 1h", 1}, {"wait detached --keep", 1}, {"wait detached", 0}} {
		waiter := d.Start(t, strings.Fields(step.line)...)
		<-polling
		if waiter.Interrupt().Expect(t, 130); d.waiting() != step.waiting {
			t.Errorf("dibs %s leaves %d waiting, want %d", step.line, d.waiting(), step.waiting)
		}
	}
}

// pollSpy says when a client starts to wait for a claim.
type pollSpy struct {
	next    http.RoundTripper
	polling chan<- struct{}
}

func (s pollSpy) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.URL.Query().Has("wait") {
		s.polling <- struct{}{}
	}
	return s.next.RoundTrip(request)
}

func TestWaitCanLastUntilABookingStarts(t *testing.T) {
	d := oneNode(t)
	d.prints("reserve H100:1 --name soon --ttl 1h --starts-at " + time.Now().Add(time.Second).Format(time.RFC3339Nano))
	d.prints("wait soon --active", "Status: active")
}

func TestLookingAtAWaiterDoesNotKeepItAlive(t *testing.T) {
	d := oneNode(t)
	d.MustReserve("H100:8")
	deserted := d.MustReserve("H100:8", dibstest.Waiting("1h"))
	d.Clock.Advance(api.AskWithin * 2 / 3)
	d.prints("show "+deserted.ID, "Status: pending")
	d.Clock.Advance(api.AskWithin * 2 / 3)
	d.do("show "+deserted.ID).Expect(t, 3, "No such claim")
}

func TestRenewExtendsALeaseUntilItHasExpired(t *testing.T) {
	d := oneNode(t)
	d.Clock.Advance(0)
	before := d.reservation("reserve H100:1 --name train --ttl 1h")
	d.Clock.Advance(30 * time.Minute)
	if got := d.reservation("renew train").ExpiresAt.Sub(before.ExpiresAt); got != 30*time.Minute {
		t.Errorf("its own ttl adds %v", got)
	}
	if got := d.reservation("renew train --ttl 2h").ExpiresAt.Sub(before.ExpiresAt); got != 90*time.Minute {
		t.Errorf("--ttl 2h adds %v", got)
	}
	d.Clock.Advance(2 * time.Hour)
	d.do("renew train").Expect(t, 3, "Claim has expired")
	d.do("wait train").Expect(t, 3, "Claim has expired")
	d.prints("show train", "Status: expired", "H100[0]")
}

func TestReserveWarnsOfASizeWithoutAUnit(t *testing.T) {
	d := oneNode(t)
	d.do("reserve --memory 16").Expect(t, 0, "Warning: --memory", `is 16 bytes. Write "16Gi"`)
	for _, line := range []string{"reserve --memory 16 --json", "reserve --memory 16Gi"} {
		if printed := d.do(line).Expect(t, 0).Stderr; strings.Contains(printed, "no unit") {
			t.Errorf("dibs %s warns: %s", line, printed)
		}
	}
}
