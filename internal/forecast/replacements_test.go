package forecast_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// newReplacingPlan makes a plan that replaces, takes over and resizes claims and renames an instance, on a fleet
// that may have a rival in the queue.
func newReplacingPlan(t *testing.T, seed uint64) *randomPlan {
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8), dibstest.Node("b", "H100", 4))
	p := &randomPlan{fleet: fleet, t: t, random: rand.New(rand.NewPCG(seed, 2))}
	for i := range 1 + p.random.IntN(3) {
		name := "r" + strconv.Itoa(i)
		held, err := client.Create(t.Context(), fleet.Client, p.resized(name))
		if err != nil {
			continue
		}
		after := p.resized(name)
		switch p.random.IntN(5) {
		case 0:
			after.Meta, after.IfExists = held.Meta, nil
			planUpdate(p, held, after)
		case 1:
			planCreate(p, after) // as after a killed apply
		case 2:
			planReplace(p, forecast.Replace, held, after)
		default:
			planReplace(p, forecast.CreateFirst, held, after)
		}
	}
	if p.random.IntN(2) == 0 {
		fleet.MustReserve(pick(p, "H100:4", "H100:8"), dibstest.Detached("1h"))
	}
	if p.random.IntN(2) == 0 {
		before := dibstest.Find[api.ResourceInstance](fleet, "a")
		after := before
		after.Name = pick(p, "b", "c", "c")
		planUpdate(p, before, after)
	}
	return p
}

func (p *randomPlan) resized(name string) api.Reservation {
	r := dibstest.GPUs(fmt.Sprint("H100:", 1+p.random.IntN(6)), dibstest.Named(name))
	r.IfExists = pick(p, nil, new(api.IfExistsTakeOver), new(api.IfExistsTakeOver))
	r.AllowMove = pick(p, nil, new(false))
	return r
}

func planReplace(p *randomPlan, action forecast.Action, before, after api.Reservation) {
	calls := []func() error{
		func() error {
			err := client.Delete[api.Reservation](p.t.Context(), p.fleet.Client, before.ID)
			if api.HasCode(err, api.NotFound) {
				return nil
			}
			return err
		},
		func() error {
			_, err := client.Create(p.t.Context(), p.fleet.Client, after)
			return err
		},
	}
	if action == forecast.CreateFirst {
		slices.Reverse(calls)
	}
	change := forecast.Change{Action: action, Before: forecast.Read(before, nil), After: forecast.Read(after, nil)}
	p.add(change, after, func() error {
		if err := calls[0](); err != nil {
			return err
		}
		return calls[1]()
	})
}

// instanceOf is where the reservation with a name lies, or empty if there is none.
func (p *randomPlan) instanceOf(name string) string {
	for _, r := range dibstest.All[api.Reservation](p.fleet) {
		if *r.Name == name {
			return r.Allocations[api.DefaultRequest][0].Instance
		}
	}
	return ""
}

// applyWatchingMoves makes the changes one by one, and checks that just those edits move of which that was forecast.
func (p *randomPlan) applyWatchingMoves(met map[string]int) {
	for i, c := range p.changes {
		predicted := check(p.t, p.fleet, p.changes[i:i+1]).Changes[0]
		before := p.instanceOf(c.After.Name)
		err := p.apply(i)
		isEdit := c.Action == forecast.Update || predicted.TakesOver != ""
		moved := p.instanceOf(c.After.Name) != before
		if isEdit && moved != (len(predicted.Moves) > 0) {
			p.t.Errorf("%s: moved is %v, and the forecast was %+v", p.subjects[i], moved, predicted)
		}
		if refusal := refusalOf(err); refusal != nil {
			met[refusal.Title]++
		} else if isEdit && moved {
			met[string(c.Action)+" moves"]++
		}
	}
}

func TestForecastsAgreeWithTheServiceOnReplacementsRenamesAndTakeOvers(t *testing.T) {
	t.Parallel()
	met := map[string]int{}
	for seed := range uint64(32) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			newReplacingPlan(t, seed).applyWatchingMoves(met)
			newReplacingPlan(t, seed).expectVerdictToHold(met)
		})
	}
	wanted := []string{"fits", "does_not_fit", "Update would move hardware", "create moves"}
	for _, subject := range []string{
		"replace reservation", "create_before_destroy reservation", "create reservation", "update resource_instance",
	} {
		wanted = append(wanted, subject+" accepted", subject+" refused")
	}
	for _, outcome := range wanted {
		if met[outcome] == 0 {
			t.Errorf("no plan had the outcome %q, only %v", outcome, met)
		}
	}
}

func TestWarningsAndCheckAgreeWithARealApplyOnReplacementsRenamesAndTakeOvers(t *testing.T) {
	t.Parallel()
	needsCommandLine(t)
	const after, name, noWait = "depends_on = [dibs_resource_instance.i]", `name = "a"`, `wait = "0s"`
	fleet := acctest.New(t)
	w := fleet.Workspace(machines(`{ k = "old" }`) + claim("a", 6, after, name))
	w.Apply()
	fleet.MustReserve("H100:8", dibstest.Detached("1h"))

	for i, round := range []struct {
		config  string
		replace bool
		fails   bool
	}{
		{config: claim("a", 6, after, name, noWait, takesOver, createsFirst), replace: true},
		{config: claim("a", 8, after, name, noWait, takesOver, createsFirst), replace: true, fails: true},
		{config: claim("a", 4, after, name, noWait)},
		{config: claim("a", 4, after, name, noWait, takesOver), replace: true, fails: true},
	} {
		w.Write("main.tf", machines(fmt.Sprintf(`{ k = "name-%d" }`, i))+round.config)
		var args []string
		if round.replace {
			args = []string{"-replace=dibs_reservation.a"}
		}
		p := plan(t, w, args...)
		status := p.Run(t, "check", "-").Status
		output, err := w.Command("apply", "plan.out").CombinedOutput()

		// A plan cannot tell the order of a replacement, so only the warning for the real order counts.
		warning := "may lose its hardware"
		if strings.Contains(round.config, createsFirst) {
			warning = "is set, this replacement fails"
		}
		warned := strings.Contains(p.output, warning) || strings.Contains(p.output, "may be refused")
		if (err != nil) != round.fails || warned != round.fails || status != map[bool]int{true: 2}[round.fails] {
			t.Errorf("round %d: check gave %d, after the plan:\n%s\nand apply said:\n%s", i, status, p.output, output)
		}
	}
}
