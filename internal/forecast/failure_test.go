package forecast_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// racked is a node with eight H100 in a rack.
func racked(name, rack string) api.ResourceInstance {
	node := dibstest.Node(name, "H100", 8)
	node.Attributes = map[string]string{"rack": rack}
	return node
}

func wholeInstances(name string, quantity int64) api.Reservation {
	requests := []api.Request{{Selector: &api.Selector{Quantity: &quantity}}}
	return api.Reservation{Claim: api.Claim{Name: &name}, Requests: requests}
}

// newRandomFailurePlan has two gangs on hardware that has failed, and a plan that repairs, shrinks or releases them
// beside a new claim and a maintenance.
func newRandomFailurePlan(t *testing.T, seed uint64) *randomPlan {
	var nodes []api.ResourceInstance
	for i := range 6 {
		nodes = append(nodes, racked(fmt.Sprint("n", i), fmt.Sprint("r", i%2)))
	}
	fleet := dibstest.New(t, nodes...)
	p := &randomPlan{fleet: fleet, t: t, random: rand.New(rand.NewPCG(seed, 1))}
	dibstest.Edit(fleet, "server", func(server *api.ResourceType) { server.NeedsCleaning = new(pick(p, true, false)) })
	for _, name := range []string{"a", "b"} {
		gang := wholeInstances(name, 2)
		gang.OnDegraded = new(pick(p, api.OnDegradedRepair, api.OnDegradedRepair, api.OnDegradedKeep))
		dibstest.Create(fleet, gang)
	}
	for range 1 + p.random.IntN(3) {
		fleet.Down(pick(p, nodes...).Name)
	}
	for _, gang := range dibstest.All[api.Reservation](fleet) {
		p.changeGang(gang)
	}
	planCreate(p, wholeInstances("new", 1))
	if p.random.IntN(2) == 0 {
		planCreate(p, api.Maintenance{
			Name: "pdu", StartsAt: fleet.Clock.Now().Add(time.Hour).Format(time.RFC3339), Duration: "1h",
			Selector: &api.Selector{Attributes: map[string]string{"rack": pick(p, "r0", "r1")}},
		})
	}
	return p
}

// changeGang plans a change, and applies it as the provider does.
func (p *randomPlan) changeGang(gang api.Reservation) {
	inState := forecast.Read(gang, nil)
	change := forecast.Change{Action: forecast.Update, Before: inState, After: inState}
	switch choice := p.random.IntN(4); {
	case choice == 0:
		planDelete(p, gang)
	case choice == 1:
		smaller := gang
		smaller.Requests = wholeInstances("", 1).Requests
		change.After = forecast.Read(smaller, nil)
		smaller.Repair, smaller.DegradedParts = change.Remedy().Repair, change.Remedy().Parts
		p.add(change, smaller, func() error {
			_, err := client.Update(p.t.Context(), p.fleet.Client, smaller)
			return err
		})
	case change.Remedy().Repair:
		change.OnlyRepairs = true
		p.add(change, gang, func() error {
			repair := api.Repair{Parts: change.Remedy().Parts}
			_, err := client.Repair[api.Reservation](p.t.Context(), p.fleet.Client, gang.ID, repair)
			return err
		})
		p.subjects[len(p.subjects)-1] = "repair"
	}
}

func TestVerdictsAndRefusalsAgreeWithTheServiceOnRandomRepairsAndMaintenance(t *testing.T) {
	t.Parallel()
	met := map[string]int{}
	for seed := range uint64(40) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			newRandomFailurePlan(t, seed).expectVerdictToHold(met)
		})
	}
	for _, outcome := range []string{
		"fits", "does_not_fit", "undecided", "repair accepted", "repair refused", "update reservation accepted",
		"create maintenance accepted", "create reservation refused",
	} {
		if met[outcome] == 0 {
			t.Errorf("no plan had the outcome %q", outcome)
		}
	}
}

func TestWarningsAndCheckAgreeWithARealApplyOfARepairAndAMaintenance(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, racked("a", "r1"), racked("b", "r1"), racked("c", "r1"), racked("d", "r2"))
	const gang = `
		variable "size" { default = 2 }
		resource "dibs_reservation" "gang" {
		  name        = "gang"
		  wait        = "0s"
		  colocate_by = "rack"
		  on_degraded = "repair"
		  request {
		    selector { quantity = var.size }
		  }
		}`
	instanceOf := func(part int) string {
		return dibstest.Find[api.Reservation](fleet.Fleet, "gang").Allocations[api.DefaultRequest][part].Instance
	}
	w := fleet.Workspace(gang)
	w.Apply()

	// The two parts now lie in different racks. Only the allocations show that the first is the one that has left.
	left, stayed := instanceOf(0), instanceOf(1)
	dibstest.Edit(fleet.Fleet, left, func(i *api.ResourceInstance) { i.Attributes["rack"] = "r2" })
	moves := fmt.Sprintf(`Part 0 of the request "default" on %q would move, because that hardware is degraded`, left)
	plan(t, w).warns("Apply will repair the claim", moves).checks(0, "dibs_reservation.gang (update) fits", moves)
	w.Apply("plan.out")
	if instanceOf(0) == left || instanceOf(1) != stayed {
		t.Errorf("the parts are on %s and %s", instanceOf(0), instanceOf(1))
	}

	w.Write("maintenance.tf", fmt.Sprintf(`
		resource "dibs_maintenance" "m" {
		  name      = "pdu"
		  starts_at = "2100-01-09T08:00:00Z"
		  duration  = "8h"
		  reason    = "PDU swap"
		  selector { instance = %q }
		}`, instanceOf(0)))
	inWay := `It closes 1 instance, with 1 claim in its way: the reservation "gang".`
	plan(t, w).warns(inWay).checks(0, "dibs_maintenance.m (create) fits", inWay)
	w.Apply("plan.out")

	plan(t, w).warns("Apply may be refused: No room for the repair").checks(2, "No room for the repair")
	w.Fail(acctest.Says("No room for the repair"), "apply", "plan.out")

	closed := instanceOf(0)
	shrink := plan(t, w, "-var=size=1").warns("would give up part default[0]", "part default[1] becomes default[0]")
	report := clitest.Decode[forecast.Report](t, shrink.Run(t, "check", "-", "--json").Expect(t, 0).Stdout)
	want := []forecast.GivenUp{{Part: "default[0]", Instance: closed, ReplacedBy: "default[1]"}}
	if diff := cmp.Diff(want, report.Changes[0].GivesUp); diff != "" {
		t.Error(diff)
	}
	w.Apply("plan.out")
	if instanceOf(0) != stayed {
		t.Errorf("the claim has kept %s, want %s", instanceOf(0), stayed)
	}
}

// previewText previews changes one after the other on the test's own clock, and gives the text of all its findings.
func previewText(t *testing.T, fleet *dibstest.Fleet, changes ...forecast.Change) string {
	snapshot := must(fleet.Client.Fleet(t.Context()))
	var text strings.Builder
	synctest.Test(t, func(t *testing.T) {
		preview := forecast.NewPreview(func(context.Context) (api.Fleet, error) { return snapshot, nil })
		found := make(chan []forecast.Finding, len(changes))
		for _, change := range changes {
			go func() { found <- preview.Add(t.Context(), change) }()
			synctest.Wait()
		}
		for range changes {
			text.WriteString(textOf(<-found))
		}
	})
	return text.String()
}

func creationOf[T api.Object](object T) forecast.Change {
	return forecast.Change{Address: string(object.Kind()), Action: forecast.Create, After: forecast.Read(object, nil)}
}

func TestAMaintenanceThatClosesNothingWarnsUnlessThePlanAddsItsInstances(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, racked("a", "r1"))
	of := func(selector api.Selector, startsAt string) forecast.Change {
		return creationOf(api.Maintenance{Name: "pdu", StartsAt: startsAt, Duration: "1h", Selector: &selector})
	}
	const later = "2100-01-01T00:00:00Z"
	inNewRack := of(api.Selector{Attributes: map[string]string{"rack": "r2"}}, later)

	expectSays(t, previewText(t, fleet, inNewRack), "Maintenance matches no instance")
	expectNo(t, previewText(t, fleet, inNewRack, creationOf(racked("b", "r2"))), "Maintenance")
	expectSays(t, previewText(t, fleet, of(api.Selector{Type: new("sever")}, later)), `Did you mean "server"?`)
	expectSays(t, previewText(t, fleet, of(api.Selector{}, "2001-01-01T00:00:00Z")), "Maintenance is in the past")
	notes := check(t, fleet, []forecast.Change{inNewRack}).Changes[0].Notes
	expectSays(t, strings.Join(notes, " "), "No instance matches")
}

func TestAReplacedClaimDoesNotGetBackWhatNeedsCleaning(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, racked("a", "r1"))
	dibstest.Edit(fleet, "server", func(server *api.ResourceType) { server.NeedsCleaning = new(true) })
	held := dibstest.Create(fleet, wholeInstances("r", 1))
	patient := wholeInstances("r", 1)
	patient.Wait = new("1h")
	replace := creationOf(patient)
	replace.Action, replace.Before = forecast.Replace, forecast.Read(held, nil)
	release := forecast.Change{Action: forecast.Delete, Before: replace.Before}

	expectSays(t, previewText(t, fleet, replace), "may lose its hardware (busy)", "cleaning")
	expectSays(t, previewText(t, fleet, release, creationOf(patient)), "Apply may be refused", "cleaning")
	if verdict := check(t, fleet, []forecast.Change{replace}).Verdict; verdict != forecast.DoesNotFit {
		t.Errorf("got %s", verdict)
	}
}

func TestAQueuedClaimMayWaitForCleaningAndForAMaintenanceThatEndsInTime(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, racked("a", "r1"))
	dibstest.Edit(fleet, "server", func(server *api.ResourceType) { server.NeedsCleaning = new(true) })
	dibstest.Delete[api.Reservation](fleet, dibstest.Create(fleet, wholeInstances("earlier", 1)).ID)
	now := fleet.Clock.Now().Format(time.RFC3339)
	dibstest.Create(fleet, api.Maintenance{Name: "pdu", StartsAt: now, Duration: "2h"})
	snapshot := must(fleet.Client.Fleet(t.Context()))

	for wait, says := range map[string]string{"3h": "fits", "1h": "does_not_fit a maintenance that outlasts its wait"} {
		waiter := wholeInstances("r", 1)
		waiter.Wait = &wait
		changes := []forecast.Change{creationOf(waiter)}
		report := must(forecast.CheckAllowingQueue(t.Context(), snapshot, changes, 10, nil))
		verdict, note, _ := strings.Cut(says, " ")
		if string(report.Verdict) != verdict || !strings.Contains(strings.Join(report.Changes[0].Notes, " "), note) {
			t.Errorf("with a wait of %s: got %+v", wait, report)
		}
	}
}

func TestARemedyRepairsNoClaimThatIsEndingAndShrinksOnlyTheSmallerRequest(t *testing.T) {
	t.Parallel()
	part := func(request string, index int) demand.Part {
		return demand.Part{Key: api.PartKey{Request: request, Index: index}}
	}
	had := []demand.Part{part("a", 0), part("b", 0), part("b", 1)}
	degraded := api.Claim{Health: api.Degraded, Problems: []api.PartProblem{{Part: "a[0]"}, {Part: "b[0]"}}}
	preempted := degraded
	preempted.PreemptedAt = time.Unix(1, 0)

	for name, c := range map[string]struct {
		got, want forecast.Remedy
	}{
		"a repair": {
			forecast.RemedyFor(degraded, had, had, true),
			forecast.Remedy{Repair: true, Parts: []string{"a[0]", "b[0]"}},
		},
		"a shrink":     {forecast.RemedyFor(degraded, had, had[:2], false), forecast.Remedy{Parts: []string{"b[0]"}}},
		"another edit": {forecast.RemedyFor(degraded, had, had, false), forecast.Remedy{Parts: []string{}}},
		"pre-empted":   {forecast.RemedyFor(preempted, had, had, true), forecast.Remedy{Parts: []string{}}},
		"expired":      {forecast.RemedyFor(api.Claim{}, had, had, true), forecast.Remedy{Parts: []string{}}},
	} {
		if diff := cmp.Diff(c.want, c.got); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestAMembersCheckOfARepairNamesNoOtherProjectsClaim(t *testing.T) {
	t.Parallel()
	throughServer := dibstest.Mode{Engine: dibstest.LocalFile.Engine, Network: true}
	fleet := throughServer.New(t, racked("a", "r1"), racked("b", "r1"))
	other := dibstest.Create(fleet, wholeInstances("skunkworks", 1))
	dibstest.Create(fleet, api.Project{Name: "ml"})
	w := acctest.Of(t, fleet).Workspace(claim("a", 8, `name = "a"`, `on_degraded = "repair"`))
	w.Env["DIBS_TOKEN"] = dibstest.Create(fleet, api.Token{Name: "ci", Role: api.Member, Project: new("ml")}).Secret
	w.Apply()
	fleet.Down(dibstest.Find[api.Reservation](fleet, "a").Allocations[api.DefaultRequest][0].Instance)

	p := plan(t, w).warns("No room for the repair (busy)", `project "default"`)
	expectNo(t, p.output+p.Run(t, "check", "-", "--json").Expect(t, 2).Stdout, "skunkworks")
	dibstest.Delete[api.Reservation](fleet, other.ID)
	p.checks(0, "would move")
	w.Apply("plan.out")
}
