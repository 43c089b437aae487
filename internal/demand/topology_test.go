package demand_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

func level(attribute, rule string, groupSize int) string {
	return fmt.Sprintf(`{"attribute": %q, "rule": %q, "group_size": %d}`, attribute, rule, groupSize)
}

func gangIn(selector string, levels ...string) string {
	return `{"requests": [{"selector": {` + selector + `}, "resources": {"cpu": 1}}], ` +
		`"topology_levels": [` + strings.Join(levels, ",") + `]}`
}

func TestColocateByIsOneLevelOfSame(t *testing.T) {
	short := reservations.must(t, claim(`"colocate_by": "rack"`))
	long := reservations.must(t, claim(`"topology_levels": [{"attribute": "rack", "rule": "same"}]`))
	other := reservations.must(t, claim(`"topology_levels": [{"attribute": "rack", "rule": "fewest"}]`))
	checkEqual(t, []bool{short.Equal(long), short.SameRules(other)}, []bool{true, false})
}

func TestAnElasticRequestGrowsByTheLargestGroup(t *testing.T) {
	body := gangIn(`"quantity": 4, "max_quantity": 12`, level("spine", "fewest", 4), level("rack", "distinct", 2))
	want := []demand.Elastic{{Request: "default", Least: 4, Most: 12, Step: 4}}
	checkEqual(t, reservations.must(t, body).Elastic, want)
}

func TestABadTopologyIsRefusedWithTheFix(t *testing.T) {
	const six = `"quantity": 6`
	oneRack := level("rack", "same", 1)
	checkRefusals(t, reservations, []refusal{
		{"unknown rule", gangIn(six, level("rack", "fewer", 1)), "/topology_levels/0/rule", "same, fewest or distinct"},
		{"no attribute", gangIn(six, level("", "same", 1)), "/topology_levels/0/attribute", "is empty"},
		{"no size", gangIn(six, level("rack", "fewest", 0)), "/topology_levels/0/group_size", "from 1"},
		{"twice", gangIn(six, oneRack, oneRack), "/topology_levels/1/attribute", "Remove one"},
		{"too many", gangIn(six, numbered(9, `{"attribute": "a%d", "rule": "same"}`)), "/topology_levels", "is 8"},
		{
			"beside colocation", claim(`"colocate_by": "spine", "topology_levels": [` + oneRack + `]`),
			"/colocate_by", "Write it as a level",
		},
		{
			"same inside distinct", gangIn(six, level("spine", "distinct", 3), oneRack),
			"/topology_levels/1/rule", "give this level the rule distinct",
		},
		{
			"groups that overlap", gangIn(six, level("spine", "fewest", 3), level("rack", "fewest", 2)),
			"/topology_levels/1/group_size", "a multiple of this one",
		},
		{
			"incomplete group", gangIn(six, level("rack", "fewest", 4)),
			"/topology_levels/0/group_size", "6 parts, which is no multiple of the group size of 4",
		},
		{
			"incomplete growth", gangIn(six+`, "max_quantity": 10`, level("rack", "fewest", 3)),
			"/topology_levels/0/group_size", "Make its maximum quantity 12",
		},
		{
			"one instance in two racks", `{"strategy": "STRICT_PACK", ` + gangIn(six, level("rack", "distinct", 3))[1:],
			"/strategy", "Choose another strategy",
		},
	})
}
