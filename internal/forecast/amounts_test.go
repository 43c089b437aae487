package forecast_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func elasticCards(least, most int64) api.Reservation {
	return dibstest.GPUs("H100:1", func(r *api.Reservation) {
		r.Requests[0].Selector = &api.Selector{Quantity: &least, MaxQuantity: &most}
	})
}

func TestAPlanIsUndecidedIfAnElasticClaimMayTakeWhatAnotherNeeds(t *testing.T) {
	t.Parallel()
	p := &randomPlan{fleet: dibstest.New(t, dibstest.Node("a", "H100", 8)), t: t}
	planCreate(p, dibstest.GPUs("H100:4"))
	planCreate(p, elasticCards(2, 8))
	got := check(t, p.fleet, p.changes)
	if got.Verdict != forecast.Undecided || !strings.Contains(strings.Join(got.Notes, " "), "max_quantity") {
		t.Errorf("got %s %q", got.Verdict, got.Notes)
	}

	p.changes[0].Block = "fixed"
	p.changes[1].Block, p.changes[1].Needs = "elastic", []string{"fixed"}
	if got := check(t, p.fleet, p.changes); got.Verdict != forecast.Fits {
		t.Errorf("with depends_on: got %s %q", got.Verdict, got.Notes)
	}
}

func TestARefusedElasticClaimLacksOnlyItsLeast(t *testing.T) {
	t.Parallel()
	p := &randomPlan{fleet: dibstest.New(t, dibstest.Node("a", "H100", 8)), t: t}
	before := dibstest.Create(p.fleet, elasticCards(2, 6))
	planCreate(p, elasticCards(3, 100))
	after := elasticCards(9, 100)
	after.ID = before.ID
	planUpdate(p, before, after)
	if got := check(t, p.fleet, p.changes).Balances[0]; got.Asked != 3+3 {
		t.Errorf("got %+v", got)
	}
}

func TestAQuotaKeyThatNamesNoTypeIsWarnedOf(t *testing.T) {
	t.Parallel()
	p := &randomPlan{fleet: dibstest.New(t, dibstest.Node("a", "H100", 8)), t: t}
	quota := api.Quota{InstancesByType: map[string]int64{"server": 1, "sever": 1}}
	planCreate(p, api.Project{Name: "ml", Quota: &quota})
	notes := check(t, p.fleet, p.changes).Changes[0].Notes
	if !slices.EqualFunc(notes, []string{`named "sever". Did you mean "server"?`}, strings.Contains) {
		t.Errorf("got %q", notes)
	}
}
