package demand_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

func TestABadProjectIsRefusedWithTheFix(t *testing.T) {
	checkRefusals(t, projects, []refusal{
		{"no name", `{}`, "/name", "name is empty"},
		{"negative instances", quota(`"instances": -1`), "/quota/instances", "from 0 to"},
		{"cpu as a size", quota(`"cpu": "64Gi"`), "/quota/cpu", "Write 64 for cores"},
		{"memory in TB", quota(`"memory": "1TB"`), "/quota/memory", `Write "1Ti"`},
		{"negative cards", quota(`"devices": {"H100": -1}`), "/quota/devices/H100", "Write 0 to"},
		{"any model", quota(`"devices": {"any": 1}`), "/quota/devices/any", "List the models."},
		{"a share", quota(`"devices": {"L40S shared": 1}`), "/quota/devices/L40S shared", `Write "L40s".`},
		{"a partition", quota(`"devices": {"A100/1g.5gb": 1}`), "/quota/devices/A100~11g.5gb", `Write "A100".`},
		{
			"a partition outside the catalog", quota(`"devices": {"A30/1g.6gb": 1}`), "/quota/devices/A30~11g.6gb",
			`Write "A30".`,
		},
	})
}

func TestAQuotaBoundsOnlyWhatItSets(t *testing.T) {
	checkEqual(t, projects.must(t, `{"name": "lab"}`), demand.NoQuota())
	checkEqual(t, projects.must(t, quota(``)), demand.NoQuota())
	got := projects.must(t, quota(`"instances": 0, "cpu": 10000, "devices": {"H100": 16, "x/y": 0.29}`))
	checkEqual(t, got, demand.Quota{
		CPUMillis: 10_000_000, MemoryBytes: demand.Unbounded, Devices: map[string]int64{"H100": 160_000, "x/y": 2900},
	})
}

func TestQuotasThatDifferInAnyOneBoundAreNotEqual(t *testing.T) {
	fields := []string{``, `"instances": 0`, `"cpu": 0`, `"memory": 0`, `"devices": {}`, `"devices": {"T4": 1}`}
	checkOnlyEqualToThemselves(t, fields, func(fields string) demand.Quota { return projects.must(t, quota(fields)) })
}
