package demand_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func problemsIn[In, Out any](
	t *testing.T, parse func(In, demand.Unknown) (Out, api.Problems), text string,
) api.Problems {
	t.Helper()
	_, problems := parse(coretest.Decode[In](t, text), nil)
	return problems
}

func TestMistakesInRangesSeatsAndQuotasByTypeAreReportedOnTheirFields(t *testing.T) {
	reservation := func(text string) api.Problems { return problemsIn(t, demand.ParseReservation, text) }
	seats := func(fields string) api.Problems {
		return reservation(coretest.Portion("'device': {'class': 'CUSTOM', " + fields + "}"))
	}
	instance := func(model string, count int, fields ...string) api.Problems {
		block := coretest.Cards(model, count, append(fields, "'class': 'CUSTOM'")...)
		return problemsIn(t, demand.ParseInstance, coretest.Server("flexlm", block))
	}
	project := func(fields string) api.Problems {
		return problemsIn(t, demand.ParseProject, "{'name': 'p', "+fields+"}")
	}
	const twoLarge = "{'requests': [{'name': 'a', 'selector': {'max_quantity': 5000}}, {'name': 'b', 'selector': {}}]}"
	for _, c := range []struct {
		got  api.Problems
		at   api.Path
		says string
	}{
		{reservation(coretest.Whole("'quantity': 4, 'max_quantity': 3")), "/requests/0/selector/max_quantity", "to 4"},
		{reservation(coretest.Whole("'max_quantity': 0")), "/requests/0/selector/max_quantity", "from 1"},
		{reservation(twoLarge), "/requests", "5,001 parts"},
		{
			problemsIn(t, demand.ParseGroup, "{'selector': {'max_quantity': 2}, 'bundles': [{'CPU': 1000}]}"),
			"/selector/max_quantity", "Remove it",
		},
		{seats("'name': 'H100'"), "/requests/0/resources/device/name", "names an accelerator"},
		{seats("'name': 'matlab', 'partition': 'a'"), "/requests/0/resources/device/partition", "only counted"},
		{seats("'name': 'matlab', 'quantity': 300"), "/requests/0/resources/device/quantity", "selector's quantity"},
		{instance("matlab", 1000), "/devices/0/count", "as 4 instances"},
		{instance("matlab", 2, "'shares': 2"), "/devices/0/shares", "only counted"},
		{instance("matlab shared", 2), "/devices/0/model", "share of one"},
		{project("'quota': {'instances_by_type': {'board': -1}}"), "/quota/instances_by_type/board", "from 0"},
		{project("'borrow': {'instances_by_type': {'board': 1}}"), "/borrow/instances_by_type/board", "no bound"},
	} {
		if len(c.got) != 1 || c.got[0].Field != c.at || !strings.Contains(c.got[0].Detail, c.says) {
			t.Errorf("got %v, want one problem at %s that says %q", c.got, c.at, c.says)
		}
	}
}

func TestAnElasticDemandHasItsLeastPartsAndTheTotalsOfItsMost(t *testing.T) {
	d := coretest.Parse(t, demand.ParseReservation, `{'requests': [
		{'name': 'hosts', 'selector': {'quantity': 2, 'max_quantity': 5}},
		{'name': 'slices', 'selector': {'max_quantity': 4},
		 'resources': {'device': {'name': 'V6E', 'partition': '4x4'}}}]}`)
	coretest.WantSame(t, d.Counts(), demand.Counts{"hosts": 2, "slices": 1})
	coretest.WantSame(t, d.Totals.Instances, 5)
	coretest.WantSame(t, d.AtCounts(demand.Counts{"hosts": 9}).Counts(), demand.Counts{"hosts": 5, "slices": 1})
	coretest.WantSame(t, d.AtCounts(demand.Counts{"hosts": 1}).Elastic, d.Elastic[1:])
	coretest.WantSame(t, d.TotalsOfParts().Instances, 2)

	// Two slices of 16 chips lie on 8 hosts.
	allocations := map[string][]api.Allocation{"hosts": make([]api.Allocation, 3)}
	for range 8 {
		allocations["slices"] = append(allocations["slices"], api.Allocation{Devices: make([]api.AllocatedDevice, 4)})
	}
	coretest.WantSame(t, d.AsAllocated(allocations).Counts(), demand.Counts{"hosts": 3, "slices": 2})
}
