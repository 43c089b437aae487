package service_test

import (
	"slices"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func where(conditions ...string) func(*api.Reservation) {
	return func(r *api.Reservation) { r.Requests[0].Selector = &api.Selector{Where: conditions} }
}

func setAttribute(fleet *dibstest.Fleet, instance, name, value string) {
	dibstest.Edit(fleet, instance, func(i *api.ResourceInstance) { i.Attributes = map[string]string{name: value} })
}

// fleetWithDrivers has the instances a, b and c, whose drivers are ever newer.
func fleetWithDrivers(t *testing.T) *dibstest.Fleet {
	t.Helper()
	fleet := timedFleet(t, dibstest.Node("b", "H100", 8), dibstest.Node("c", "H100", 8))
	dibstest.Edit(fleet, "server", func(server *api.ResourceType) {
		server.Attributes = append(server.Attributes, api.Attribute{Name: "driver", Type: new("version")})
	})
	for instance, driver := range map[string]string{"a": "535.104.05", "b": "550.0", "c": "550.127.05"} {
		setAttribute(fleet, instance, "driver", driver)
	}
	return fleet
}

func expectOnInstance(t *testing.T, r api.Reservation, want string) {
	t.Helper()
	if got := r.Allocations[api.DefaultRequest]; len(got) != 1 || got[0].Instance != want {
		t.Fatalf("the reservation has %q, want it on %s", dibstest.Cards(got...), want)
	}
}

func TestConditionsFilterListsAndCounts(t *testing.T) {
	t.Parallel()
	fleet := fleetWithDrivers(t)
	for _, test := range []struct {
		selector api.Selector
		want     []string
	}{
		{api.Selector{Where: []string{"driver >= 550.54"}}, []string{"c"}},
		{api.Selector{Where: []string{"driver > 535", "@instance notin (c, gone)"}}, []string{"a", "b"}},
		{api.Selector{Attributes: map[string]string{"driver": "v550"}}, []string{"b"}},
	} {
		filter := client.FilterOf(&test.selector)
		instances, err := client.List[api.ResourceInstance](t.Context(), fleet.Client, api.Query{Filter: filter})
		succeed(t, err)
		var names []string
		for _, instance := range instances {
			names = append(names, instance.Name)
		}
		slices.Sort(names)
		capacity, err := fleet.Client.Capacity(t.Context(), &test.selector)
		succeed(t, err)
		status, err := fleet.Client.StatusOf(t.Context(), filter)
		succeed(t, err)
		cards := float64(8 * len(test.want))
		if !slices.Equal(names, test.want) || capacity.Models["H100"].Total != cards ||
			status.Models["H100"].Total != cards {
			t.Errorf("%+v gives %q, %+v and %+v", filter, names, capacity.Models, status.Models)
		}
	}

	for condition, says := range map[string]string{
		"rack = r2":   "at character 6",
		"racks != r2": "Did you mean",
		"rack > 2":    "needs a number or a version",
		"":            "is empty",
	} {
		_, err := fleet.Client.Capacity(t.Context(), &api.Selector{Where: []string{condition, "driver"}})
		dibstest.ExpectError(t, err, api.Invalid, says)
	}
	query := api.Query{Filter: api.Filter{Where: []string{"rack"}}}
	_, err := client.List[api.Reservation](t.Context(), fleet.Client, query)
	dibstest.ExpectError(t, err, api.Invalid, "Only instances")
}

func TestAClaimIsDegradedWhenItsInstanceFailsAConditionAndRepairObeysIt(t *testing.T) {
	t.Parallel()
	fleet := fleetWithDrivers(t)
	held := fleet.MustReserve("H100:8", where("driver >= 550"))
	expectOnInstance(t, held, "b")

	setAttribute(fleet, "b", "driver", "545.23.08")
	held = dibstest.Find[api.Reservation](fleet, held.ID)
	expectProblems(t, held.Claim, "default[0] b selector")
	const reason = `The instance "b" now has driver = "545.23.08", and the selector asks for "driver >= 550".`
	if got := held.Problems[0].Reason; got != reason {
		t.Error(got)
	}
	repaired, err := client.Repair[api.Reservation](t.Context(), fleet.Client, held.ID, api.Repair{})
	succeed(t, err)
	expectOnInstance(t, repaired, "c")
}

func TestTheRepairOfAGroupObeysTheConditionsOfTheReservationsInside(t *testing.T) {
	t.Parallel()
	fleet := fleetWithDrivers(t)
	group := dibstest.Create(fleet, api.ResourceGroup{Bundles: []api.Bundle{{"GPU/H100/count": 8}}})
	inGroup := func(r *api.Reservation) { r.ResourceGroup = &group.ID }
	inner := fleet.MustReserve("H100:2", where("driver != 550"), inGroup)
	fleet.Down("a")
	_, err := client.Repair[api.ResourceGroup](t.Context(), fleet.Client, group.ID, api.Repair{})
	succeed(t, err)
	expectOnInstance(t, dibstest.Find[api.Reservation](fleet, inner.ID), "c")
}

func TestConditionsOnNamesSurviveARename(t *testing.T) {
	t.Parallel()
	fleet := fleetWithDrivers(t)
	leased := fleet.MustReserve("H100:8", where("@instance == a"), dibstest.TTL("1h"))
	fleet.MustReserve("H100:8", where("@instance == b"))
	wantsA := fleet.MustReserve("H100:4", where("@instance in (a, b)"), dibstest.Detached("1d"))
	avoidsC := fleet.MustReserve("H100:4", where("@instance != c"), dibstest.Detached("1d"))

	for _, rename := range [][2]string{{"a", "x"}, {"c", "y"}, {"x", "z"}} {
		dibstest.Edit(fleet, rename[0], func(i *api.ResourceInstance) { i.Name = rename[1] })
	}
	restart(fleet)
	expectProblems(t, dibstest.Find[api.Reservation](fleet, leased.ID).Claim)
	expectStatus(t, fleet, avoidsC.ID, api.Pending)

	fleet.Clock.Advance(time.Hour)
	for _, waiter := range []api.Reservation{wantsA, avoidsC} {
		granted := expectStatus(t, fleet, waiter.ID, api.Active)
		expectOnInstance(t, granted, "z")
		expectProblems(t, granted.Claim)
	}
}

func TestAWaiterIsServedWhenAnInstanceComesToMeetItsConditions(t *testing.T) {
	t.Parallel()
	fleet := fleetWithDrivers(t)
	fleet.MustReserve("H100:8", where("driver > 550"))
	waiter := fleet.MustReserve("H100:8", where("driver > 550"), dibstest.Detached("1d"))
	expectStatus(t, fleet, waiter.ID, api.Pending)
	setAttribute(fleet, "a", "driver", "560.35.03")
	expectOnInstance(t, expectStatus(t, fleet, waiter.ID, api.Active), "a")
}

func TestAnEditOfWhereMovesAPartOnlyIfItMustAndAnEditOfPreferNever(t *testing.T) {
	t.Parallel()
	fleet := fleetWithDrivers(t)
	held := fleet.MustReserve("H100:8", where("driver == 550"))
	for _, step := range []struct {
		selector api.Selector
		want     string
	}{
		{api.Selector{Where: []string{"driver > 535"}}, "b"},
		{api.Selector{Where: []string{"driver > 535"}, Prefer: []string{"driver > 550"}}, "b"},
		{api.Selector{Where: []string{"driver > 550"}}, "c"},
	} {
		edited := dibstest.Edit(fleet, held.ID, func(r *api.Reservation) { r.Requests[0].Selector = &step.selector })
		expectOnInstance(t, edited, step.want)
	}
}

func TestAMaintenanceClosesTheInstancesThatMeetItsConditions(t *testing.T) {
	t.Parallel()
	fleet := fleetWithDrivers(t)
	upgrade := dibstest.Create(fleet, api.Maintenance{
		Name: "upgrade", StartsAt: "2100-01-05T13:30:00Z", Duration: "1h",
		Selector: &api.Selector{Where: []string{"driver <= 550"}},
	})
	if upgrade.InstanceCount != 2 {
		t.Errorf("it closes %d instances, want 2", upgrade.InstanceCount)
	}
	expectOnInstance(t, fleet.MustReserve("H100:8"), "c")
}
