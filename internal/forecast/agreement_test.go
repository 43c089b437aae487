package forecast_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// randomPlan is a random fleet and a plan for it, with the call that applies each change.
type randomPlan struct {
	fleet   *dibstest.Fleet
	t       *testing.T
	random  *rand.Rand
	changes []forecast.Change
	calls   []func() error
	// subjects says what each change is about, such as "delete resource_instance".
	subjects []string
	groupIDs []string
}

func newRandomPlan(t *testing.T, seed uint64) *randomPlan {
	partitioned := dibstest.Node("mig", "A100", 1)
	partitioned.Devices[0].MIG = new(true)
	fleet := dibstest.New(t, dibstest.Node("a", "H100", 8), dibstest.Node("b", "H100", 4), partitioned)
	p := &randomPlan{fleet: fleet, t: t, random: rand.New(rand.NewPCG(seed, 0))}
	fleet.Clock.Advance(time.Minute)
	quota := &api.Quota{Devices: map[string]float64{"H100": 5, "A100": 0.5}}
	dibstest.Create(fleet, api.Project{Name: "ml", MaxTTL: new("4h"), Quota: quota})

	for i := range p.random.IntN(3) {
		p.addHeldGroup("group-" + strconv.Itoa(i))
	}
	for i := range p.random.IntN(4) {
		p.addHeldReservation("old-" + strconv.Itoa(i))
	}
	fleet.Clock.Advance(30 * time.Minute)
	for i := range 1 + p.random.IntN(2) {
		if name := "new-" + strconv.Itoa(i); p.random.IntN(3) == 0 {
			planCreate(p, p.group(name))
		} else {
			planCreate(p, p.reservation(name))
		}
	}
	p.changeInventory()
	return p
}

func pick[T any](p *randomPlan, choices ...T) T { return choices[p.random.IntN(len(choices))] }

func (p *randomPlan) claim(name string) api.Claim {
	claim := api.Claim{Name: &name, TTL: new(pick(p, "1h", "2h", "4h", "5h"))}
	switch p.random.IntN(6) {
	case 0, 1:
		claim.Project = new("ml")
	case 2:
		claim.StartsAt = new(p.fleet.Clock.Now().Add(150 * time.Minute).Format(time.RFC3339))
	}
	return claim
}

func (p *randomPlan) requests() []api.Request {
	if p.random.IntN(3) > 0 {
		return dibstest.GPUs(fmt.Sprintf("H100:%d", 1+p.random.IntN(6))).Requests
	}
	device := api.DeviceRequest{
		Name: new("A100"), Partition: new(pick(p, "1g.5gb", "3g.20gb", "4g.20gb")),
		Quantity: new(pick[int64](p, 1, 2)),
	}
	return []api.Request{{Resources: &api.Resources{Device: &device}}}
}

func (p *randomPlan) reservation(name string) api.Reservation {
	r := api.Reservation{Claim: p.claim(name), Requests: p.requests()}
	if len(p.groupIDs) > 0 && p.random.IntN(3) == 0 {
		r.ResourceGroup = new(pick(p, p.groupIDs...))
		r.Requests = dibstest.GPUs(pick(p, "H100:1", "H100:2")).Requests
	}
	return r
}

func (p *randomPlan) group(name string) api.ResourceGroup {
	group := api.ResourceGroup{Claim: p.claim(name)}
	group.Strategy = new(pick(p, "PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD"))
	for range 1 + p.random.IntN(3) {
		group.Bundles = append(group.Bundles, api.Bundle{"GPU/H100/count": pick(p, 0.5, 1, 2, 3)})
	}
	return group
}

func (p *randomPlan) addHeldGroup(name string) {
	held, err := client.Create(p.t.Context(), p.fleet.Client, p.group(name))
	if err != nil {
		return
	}
	p.groupIDs = append(p.groupIDs, held.ID)
	switch p.random.IntN(3) {
	case 0:
		planDelete(p, held)
	case 1:
		after, other := held, p.group("")
		after.Bundles, after.Strategy = other.Bundles, other.Strategy
		planUpdate(p, held, after)
	}
}

func (p *randomPlan) addHeldReservation(name string) {
	held, err := client.Create(p.t.Context(), p.fleet.Client, p.reservation(name))
	if err != nil {
		return
	}
	after := held
	switch p.random.IntN(4) {
	case 0:
		planDelete(p, held)
	case 1:
		after.Requests, after.TTL = p.requests(), p.claim("").TTL
		planUpdate(p, held, after)
	case 2:
		after.StartsAt = new(p.fleet.Clock.Now().Add(30 * time.Minute).Format(time.RFC3339))
		planUpdate(p, held, after)
	}
}

func (p *randomPlan) changeInventory() {
	instance := dibstest.Find[api.ResourceInstance](p.fleet, pick(p, "a", "b", "mig"))
	after := instance
	switch p.random.IntN(8) {
	case 0:
		after.Drain = new(true)
		planUpdate(p, instance, after)
	case 1:
		after.Devices = dibstest.Node("", "H100", 2).Devices
		planUpdate(p, instance, after)
	case 2, 3:
		planDelete(p, instance)
	case 4:
		planDelete(p, dibstest.Find[api.Project](p.fleet, "ml"))
	case 5:
		planDelete(p, dibstest.Find[api.ResourceType](p.fleet, "server"))
	}
}

func planCreate[T api.Object](p *randomPlan, object T) {
	p.add(forecast.Change{Action: forecast.Create, After: forecast.Read(object, nil)}, object, func() error {
		_, err := client.Create(p.t.Context(), p.fleet.Client, object)
		return err
	})
}

func planUpdate[T api.Object](p *randomPlan, before, after T) {
	change := forecast.Change{Action: forecast.Update}
	change.Before, change.After = forecast.Read(before, nil), forecast.Read(after, nil)
	p.add(change, after, func() error {
		_, err := client.Update(p.t.Context(), p.fleet.Client, after)
		return err
	})
}

func planDelete[T api.Object](p *randomPlan, object T) {
	p.add(forecast.Change{Action: forecast.Delete, Before: forecast.Read(object, nil)}, object, func() error {
		return client.Delete[T](p.t.Context(), p.fleet.Client, api.MetaOf(&object).ID)
	})
}

func (p *randomPlan) add(change forecast.Change, object api.Object, call func() error) {
	change.Address = strconv.Itoa(len(p.changes))
	subject := string(object.Kind())
	if r, isReservation := object.(api.Reservation); isReservation && r.ResourceGroup != nil {
		subject = "reservation in a group"
	} else if isReservation && ptr.Deref(r.Requests[0].Resources, api.Resources{}).Device != nil {
		subject = "partition"
	}
	p.changes = append(p.changes, change)
	p.calls = append(p.calls, call)
	p.subjects = append(p.subjects, string(change.Action)+" "+subject)
}

func check(t *testing.T, fleet *dibstest.Fleet, changes []forecast.Change) forecast.Report {
	snapshot := must(fleet.Client.Fleet(t.Context()))
	if err := forecast.ReadExisting(t.Context(), snapshot, changes, forecast.ClaimReaderOf(fleet.Client)); err != nil {
		t.Fatal(err)
	}
	return must(forecast.Check(t.Context(), snapshot, changes, 10))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// apply makes one change for real, checks that the forecast of it is the same in every detail, and gives
// its refusal.
func (p *randomPlan) apply(i int) error {
	predicted := check(p.t, p.fleet, p.changes[i:i+1]).Changes[0].Refusal
	if predicted != nil {
		predicted = hint.API.ErrorWithText(predicted)
	}
	err := p.calls[i]()
	refusal, _ := errors.AsType[*api.Error](err)
	if diff := cmp.Diff(refusal, predicted); diff != "" {
		p.t.Errorf("%s (-the service +the forecast):\n%s", p.subjects[i], diff)
	}
	return err
}

// applyAll makes the changes in a random order, counts their outcomes, and reports whether any failed. As the
// provider does, it sends a change again if another of the same apply may make way for it.
func (p *randomPlan) applyAll(outcomes map[string]int) (failed bool) {
	var retrying []int
	for _, next := range p.random.Perm(len(p.changes)) {
		for tries := []int{next}; len(tries) > 0; tries = tries[1:] {
			i := tries[0]
			err := p.apply(i)
			if err == nil {
				outcomes[p.subjects[i]+" accepted"]++
				tries, retrying = append(tries, retrying...), nil
				continue
			}
			outcomes[p.subjects[i]+" refused"]++
			if client.Patience(err, 0) > 0 {
				retrying = append(retrying, i)
			} else {
				failed = true
			}
		}
	}
	return failed || len(retrying) > 0
}

// expectVerdictToHold checks the whole plan, applies it, and counts the verdict and the outcomes.
func (p *randomPlan) expectVerdictToHold(met map[string]int) {
	verdict := check(p.t, p.fleet, p.changes).Verdict
	met[string(verdict)]++
	failed := p.applyAll(met)
	if verdict == forecast.DoesNotFit && !failed || verdict == forecast.Fits && failed {
		p.t.Errorf("the verdict was %s, and failed is %v", verdict, failed)
	}
}

func TestVerdictsAndRefusalsAgreeWithTheServiceOnRandomPlans(t *testing.T) {
	t.Parallel()
	met := map[string]int{}
	for seed := range uint64(160) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			newRandomPlan(t, seed).expectVerdictToHold(met)
		})
	}

	wanted := []string{"fits", "does_not_fit", "undecided"}
	for _, subject := range []string{
		"create reservation", "create partition", "create reservation in a group", "create resource_group",
		"update reservation", "update partition", "update resource_group", "update resource_instance",
		"delete resource_group", "delete resource_instance", "delete project",
	} {
		wanted = append(wanted, subject+" accepted", subject+" refused")
	}
	for _, outcome := range wanted {
		if met[outcome] == 0 {
			t.Errorf("no plan had the outcome %q", outcome)
		}
	}
}
