package forecast_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// busyFleet is a fleet with random priorities, borrowers, waiters and settings, which changes step by step.
type busyFleet struct {
	*randomPlan
	// member is a client with a token of the project "ml".
	member *client.Client
	// met counts the outcomes that the steps have had.
	met map[string]int
}

func newBusyFleet(t *testing.T, seed uint64, met map[string]int) *busyFleet {
	served := dibstest.Mode{Engine: dibstest.SQLite, Network: true}
	fleet := served.New(t, dibstest.Node("a", "H100", 8), dibstest.Node("b", "H100", 4))
	p := &randomPlan{fleet: fleet, t: t, random: rand.New(rand.NewPCG(seed, 1))}
	fleet.Clock.Advance(time.Minute)
	cards := func(n float64) *api.Quota { return &api.Quota{Devices: map[string]float64{"H100": n}} }
	for _, name := range []string{"ml", "rival"} {
		dibstest.Create(fleet, api.Project{
			Name: name, Quota: cards(pick(p, 4.0, 8)), Borrow: cards(pick(p, 0.0, 6)),
			MaxPriority: pick(p, nil, new(int64(1))), Weight: new(pick(p, 1.0, 3)),
			Grace: new(pick(p, "0s", "2m")), MinRuntime: new(pick(p, "0s", "30m")),
		})
	}
	dibstest.Create(fleet, api.Settings{QueueOrder: new(pick(p, "arrival", "fair")), UsageHalfLife: new("1h")})

	settings := fleet.Settings
	settings.Token = dibstest.Create(fleet, api.Token{Name: "ci", Role: api.Member, Project: new("ml")}).Secret
	connection := must(connect.Open(settings, connect.Hooks{}))
	t.Cleanup(func() { _ = connection.Close() })
	return &busyFleet{randomPlan: p, member: connection.Client, met: met}
}

func (f *busyFleet) rankedClaim(name, project string) api.Reservation {
	r := dibstest.GPUs(fmt.Sprint("H100:", 1+f.random.IntN(4)), dibstest.Named(name), dibstest.InProject(project))
	r.TTL = pick(f.randomPlan, nil, new("1h"), new("4h"))
	r.Priority = new(pick[int64](f.randomPlan, -1, 0, 0, 1, 2))
	r.Preemptible = new(f.random.IntN(3) > 0)
	if wait := pick(f.randomPlan, "", "1m", "2h", "2h"); wait != "" {
		dibstest.Detached(wait)(&r)
	}
	return r
}

// step forecasts one random change, makes it for real, and compares the two.
func (f *busyFleet) step(name string) {
	f.fleet.Clock.Advance(pick(f.randomPlan, time.Second, 5*time.Minute))
	held := slices.DeleteFunc(dibstest.All[api.Reservation](f.fleet), func(r api.Reservation) bool {
		return r.Status != api.Active
	})
	switch choice := f.random.IntN(8); {
	case choice < 2:
		f.createAsMember(f.rankedClaim(name, "ml"))
	case choice < 4 && len(held) > 0:
		before := pick(f.randomPlan, held...)
		after, other := before, f.rankedClaim("", "")
		after.Priority, after.Preemptible, after.TTL = other.Priority, other.Preemptible, other.TTL
		planUpdate(f.randomPlan, before, after)
		f.count("update", f.apply(len(f.changes)-1))
	default:
		f.createAsAdmin(f.rankedClaim(name, pick(f.randomPlan, "ml", "rival", "default")))
	}
}

func (f *busyFleet) count(subject string, err error) {
	if refusal := refusalOf(err); refusal != nil {
		f.met[subject+": "+refusal.Title]++
	} else {
		f.met[subject+": accepted"]++
	}
}

// created is what became of a new claim at once.
type created struct {
	// code is that of the refusal, or of the reason to wait. It is empty if the claim is granted.
	code    api.Code
	victims []string
	start   time.Time
}

// succeeds reports whether the claim is granted, or is sure to be.
func (c created) succeeds() bool { return c.code == "" || len(c.victims) > 0 }

// create forecasts a new claim as one caller sees the fleet, and then has that caller make it.
func (f *busyFleet) create(caller *client.Client, r api.Reservation) (forecast.Report, created) {
	ctx := f.t.Context()
	change := forecast.Change{Address: "new", Action: forecast.Create, After: forecast.Read(r, nil)}
	report := must(forecast.Check(ctx, must(caller.Fleet(ctx)), []forecast.Change{change}, 10))

	earlierVictims := f.preempted()
	claim, err := client.Create(ctx, caller, r)
	if refusal := refusalOf(err); refusal != nil {
		return report, created{code: refusal.Code}
	}
	claim = dibstest.Find[api.Reservation](f.fleet, claim.ID)
	result := created{start: claim.HeldFrom}
	if claim.Queue != nil {
		result = created{code: claim.Queue.Code, start: claim.Queue.ExpectedStart}
	}
	isEarlier := func(name string) bool { return slices.Contains(earlierVictims, name) }
	result.victims = slices.DeleteFunc(f.preempted(), isEarlier)
	return report, result
}

// preempted names every claim that has been given notice.
func (f *busyFleet) preempted() []string {
	var names []string
	for _, r := range dibstest.All[api.Reservation](f.fleet) {
		if !r.PreemptedAt.IsZero() {
			names = append(names, *r.Name)
		}
	}
	return names
}

func (f *busyFleet) createAsAdmin(r api.Reservation) {
	report, got := f.create(f.fleet.Client, r)
	outcome := report.Changes[0]
	var predicted created
	if outcome.Refusal != nil {
		predicted.code = outcome.Refusal.Code
	}
	if outcome.Preempts != nil {
		predicted.start = outcome.Preempts.Start
		for _, victim := range outcome.Preempts.Victims {
			predicted.victims = append(predicted.victims, victim.Name)
		}
	}
	slices.Sort(predicted.victims)
	slices.Sort(got.victims)

	agrees := slices.Equal(predicted.victims, got.victims) && (report.Verdict == forecast.Fits) == got.succeeds()
	if len(got.victims) > 0 {
		agrees = agrees && predicted.start.Equal(got.start)
		f.met["pre-empts"]++
	} else {
		agrees = agrees && predicted.code == got.code
		f.met["create: "+string(got.code)]++
	}
	if !agrees {
		f.t.Errorf("%s: the forecast was %s with %+v, the service gave %+v", *r.Name, report.Verdict, predicted, got)
	}
}

// createAsMember allows the forecast to be undecided, because a member sees less than the service does.
func (f *busyFleet) createAsMember(r api.Reservation) {
	report, got := f.create(f.member, r)
	f.met[fmt.Sprint("member: ", report.Verdict, " ", got.succeeds())]++
	if refusal := report.Changes[0].Refusal; refusal != nil {
		f.met["member: "+refusal.Title]++
	}
	if report.Verdict != forecast.Undecided && (report.Verdict == forecast.Fits) != got.succeeds() {
		f.t.Errorf("%s: a member's forecast was %+v, and the service gave %+v", *r.Name, report.Changes[0], got)
	}
}

func TestForecastsAgreeWithTheServiceOnABusyFleet(t *testing.T) {
	t.Parallel()
	met := map[string]int{}
	for seed := range uint64(16) {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			fleet := newBusyFleet(t, seed, met)
			for i := range 25 {
				fleet.step("r" + strconv.Itoa(i))
			}
		})
	}
	for _, outcome := range []string{
		"pre-empts", "create: ", "create: busy", "create: over_quota",
		"update: accepted", "update: Claim was pre-empted", "update: Priority too high",
		"member: fits true", "member: does_not_fit false", "member: undecided true", "member: Priority too high",
	} {
		if met[outcome] == 0 {
			t.Errorf("no step had the outcome %q, only %v", outcome, met)
		}
	}
}

func refusalOf(err error) *api.Error {
	refusal, _ := errors.AsType[*api.Error](err)
	return refusal
}
