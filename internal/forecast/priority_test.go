package forecast_test

import (
	"errors"
	"slices"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func preemptible(r *api.Reservation) { r.Preemptible = new(true) }

func TestAPlanNamesWhatItWouldPreemptAndApplyAgrees(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	dibstest.Create(fleet.Fleet, api.Project{Name: "lab", Grace: new("1s")})
	fleet.MustReserve("H100:4", dibstest.Named("older"), dibstest.InProject("lab"), preemptible)
	fleet.MustReserve("H100:4", dibstest.Named("newer"), dibstest.InProject("lab"), preemptible)

	w := fleet.Workspace(claim("a", 4, `wait = "1m"`))
	plan(t, w).warns("(busy)").checks(2, "(busy)")

	w.Write("main.tf", `
		resource "dibs_resource_group" "g" {
			priority = 1
			wait     = "1m"
			bundles  = [{ "GPU/H100/count" = 4 }]
		}`+"\n"+claim("a", 4, "resource_group = dibs_resource_group.g.id"))
	const victim = `would pre-empt the reservation "newer" of project "lab", and start in 1s`
	p := plan(t, w).warns("Apply may pre-empt other claims", victim)
	p.checks(0, "dibs_resource_group.g (create) fits by pre-empting", victim, "The plan fits")
	report := clitest.Decode[forecast.Report](t, p.Run(t, "check", "-", "--json").Stdout)
	if preempts := report.Changes[1].Preempts; preempts == nil || len(preempts.Victims) != 1 {
		t.Errorf("got %+v", report.Changes)
	}

	w.Apply("plan.out")
	older := dibstest.Find[api.Reservation](fleet.Fleet, "older")
	newer := dibstest.Find[api.Reservation](fleet.Fleet, "newer")
	if older.Status != api.Active || newer.EndReason != api.EndedByPreemption {
		t.Errorf("the older claim is %s, and the newer ended by %q", older.Status, newer.EndReason)
	}
}

func TestAHigherPriorityPassesWaitersWithinTheBoundOfItsToken(t *testing.T) {
	t.Parallel()
	fleet := dibstest.Mode{Engine: dibstest.LocalFile.Engine, Network: true}.New(t, dibstest.Node("gpu-01", "H100", 8))
	dibstest.Create(fleet, api.Project{Name: "ml"})
	fleet.MustReserve("H100:4")
	fleet.MustReserve("H100:8", dibstest.Detached("1h"))
	w := acctest.Of(t, fleet).Workspace(claim("a", 4, `project = "ml"`))
	plan(t, w).warns("(busy)").checks(2, "(busy)")
	w.Write("main.tf", claim("a", 4, `project = "ml"`, "priority = 1"))
	plan(t, w).isQuiet().checks(0)

	w.Env["DIBS_TOKEN"] = dibstest.Create(fleet, api.Token{Name: "ci", Role: api.Member, Project: new("ml")}).Secret
	plan(t, w).warns("Priority too high (over_quota)").checks(2, "Priority too high", "at most 0")
	w.Fail(acctest.Says("Error: Priority too high (over_quota)"), "apply", "plan.out")
	w.Write("settings.tf", `resource "dibs_settings" "s" {}`)
	w.Fail(acctest.Says("cannot change settings. Use"), "apply", "-auto-approve", "-target=dibs_settings.s")
	w.Write("settings.tf", "")
	dibstest.Edit(fleet, "ml", func(p *api.Project) { p.MaxPriority = new(int64(1)) })
	expectNo(t, w.Apply(), "Warning")
}

func TestAMemberIsToldThatItMayPreemptButNotWhat(t *testing.T) {
	t.Parallel()
	fleet := dibstest.Mode{Engine: dibstest.LocalFile.Engine, Network: true}.New(t, dibstest.Node("gpu-01", "H100", 8))
	dibstest.Create(fleet, api.Project{Name: "ml", MaxPriority: new(int64(1))})
	fleet.MustReserve("H100:8", dibstest.Named("skunkworks"), preemptible)
	w := acctest.Of(t, fleet).Workspace(claim("a", 4, "priority = 1", `wait = "1h"`))
	w.Env["DIBS_TOKEN"] = dibstest.Create(fleet, api.Token{Name: "ci", Role: api.Member, Project: new("ml")}).Secret
	p := plan(t, w).warns("(busy)", "apply may pre-empt some")
	p.checks(3, "Undecided", "apply may pre-empt some")
	expectNo(t, p.output+p.Run(t, "check", "-", "--json").Stdout, "skunkworks")

	// The default wait ends before any grace would.
	w.Write("main.tf", claim("a", 4, "priority = 1"))
	plan(t, w).checks(2, "(busy)")
}

func TestTheQueueOrderAndPastUseDecideWhoGetsWhatAPlanReleases(t *testing.T) {
	t.Parallel()
	for _, order := range []string{"arrival", "fair"} {
		p := &randomPlan{fleet: dibstest.New(t, dibstest.Node("a", "H100", 2)), t: t}
		dibstest.Create(p.fleet, api.Project{Name: "heavy"})
		dibstest.Create(p.fleet, api.Project{Name: "light"})
		p.fleet.Clock.Advance(time.Minute)
		p.fleet.MustReserve("H100:2", dibstest.InProject("heavy"), dibstest.TTL("1h"))
		p.fleet.Clock.Advance(time.Hour)
		holder := p.fleet.MustReserve("H100:2")
		p.fleet.MustReserve("H100:2", dibstest.InProject("heavy"), dibstest.Detached("1h"))
		p.fleet.MustReserve("H100:1", dibstest.InProject("light"), dibstest.Detached("1h"))
		planCreate(p, api.Settings{QueueOrder: &order})
		planDelete(p, holder)

		// The project that has used nothing goes first under fair, and leaves one card.
		want := map[string]float64{"arrival": 0, "fair": 1}[order]
		settingsFirst := slices.Clone(p.changes)
		settingsFirst[1].Successor = settingsFirst[0].Address
		predicted := *check(t, p.fleet, settingsFirst).Balances[0].Left
		if err := errors.Join(p.apply(0), p.apply(1)); err != nil {
			t.Fatal(err)
		}
		if left := 2 - p.fleet.Held("H100"); left != want || predicted != want {
			t.Errorf("%s: %v cards are left, and the forecast was %v, want %v", order, left, predicted, want)
		}
	}
}
