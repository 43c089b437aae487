package demand_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

const inResources = "/requests/0/resources/"

// badValues are refusals of one field of resources, as pairs of its text and the fix.
func badValues(field string, cases [][2]string) []refusal {
	var refusals []refusal
	for _, c := range cases {
		refusals = append(refusals, refusal{
			field + "=" + c[0], portion(`"` + field + `": "` + c[0] + `"`), api.Path(inResources + field), c[1],
		})
	}
	return refusals
}

func TestABadSizeIsRefusedWithTheFix(t *testing.T) {
	checkRefusals(t, reservations, badValues("memory", [][2]string{
		{"512m", `Write "512Mi" (mebibytes) or "512M" (megabytes).`},
		{"16GB", `Write "16Gi" (powers of 1024) or "16G" (powers of 1000).`},
		{"1K", `Write "1Ki" (powers of 1024) or "1k" (powers of 1000).`},
		{"1GiB", `Write "1Gi".`},
		{"1.5 gi", `Write "1.5Gi".`},
		{"1 Gi", `Write "1Gi", with no space.`},
		{" 1Gi", `Write "1Gi", with no space.`},
		{"100B", `Write "100": a bare number counts bytes.`},
		{"3 gigs", "Choose one of the units Ki, Mi, Gi"},
		{"5n", "Choose one of the units"},
		{"", `such as "512Mi"`},
		{"Gi", `such as "512Mi"`},
		{".", `such as "512Mi"`},
		{"1,024Mi", `such as "512Mi"`},
		{"1e3Mi", `such as "512Mi"`},
		{"-1Gi", "Write 0 or more."},
		{"1e30", "below 8Ei. Check the unit."},
		{"100Ei", "below 8Ei"},
		{"1e-10000000", "exponent"},
	}))
	checkRefusals(t, reservations, badValues("disk", [][2]string{{"auto", `such as "512Mi"`}}))
	checkRefusals(t, reservations, badValues("shm", [][2]string{{"Auto", `Write "auto"`}, {"1GB", `Write "1Gi"`}}))
}

func TestABadCPUAmountIsRefusedWithTheFix(t *testing.T) {
	checkRefusals(t, reservations, badValues("cpu", [][2]string{
		{"two", `such as 2 or 0.5, or millicores, such as "500m"`},
		{"500M", `Write 500 for cores, or "500m" for millicores.`},
		{"2 cores", "Write 2 for cores"},
		{"500 m", `Write "500m", with no space.`},
		{"0.1m", `Write "1m".`},
		{"1.0005", `Write "1001m".`},
		{"1e-99", `Write "1m".`},
		{"-1", "Write 0 or more."},
		{"5000", `millicores are written like "500m"`},
	}))
}

func TestALimitNeedsItsRequestAndMayNotBeBelowIt(t *testing.T) {
	checkRefusals(t, reservations, []refusal{
		{"cpu limit alone", portion(`"memory": 1, "cpu_limit": 1`), inResources + "cpu_limit", "Set cpu too."},
		{"memory limit alone", portion(`"memory_limit": "1Gi"`), inResources + "memory_limit", "Set memory too."},
		{"cpu limit below", portion(`"cpu": 1, "cpu_limit": "999m"`), inResources + "cpu_limit", "Raise the limit"},
		{
			"memory limit below", portion(`"memory": "1Gi", "memory_limit": "1G"`), inResources + "memory_limit",
			"Raise the limit",
		},
		{"limit of 0", portion(`"cpu": 1, "cpu_limit": 0`), inResources + "cpu_limit", "Raise the limit"},
	})
}

func TestABadGPUStringIsRefusedWithTheRightSpelling(t *testing.T) {
	checkRefusals(t, reservations, badValues("gpu", [][2]string{
		{"h100:8", `Write "H100:8".`},
		{"L40S:1", `Write "L40s:1".`},
		{"L40s shared:1", `Write "L40S shared:1".`},
		{"A100 80G:2", `Write "A100_80G:2".`},
		{"A100-80GB:2", `Did you mean "A100_80G:2"?`},
		{"RTX PRO 6000", `Write "RTX_PRO_6000:1".`},
		{"A100", `Write "A100:1".`},
		{"T4: 2", `Write "T4:2".`},
		{"T4:+2", `Write "T4:2".`},
		{"T4:02", `Write "T4:2".`},
		{"H100x8", `Write "H100:8".`},
		{"H100 8", `Write "H100:8".`},
		{"8xH100", `Write "H100:8".`},
		{"T4:0", "omit gpu or write gpu = 0"},
		{"T4:0.5", "For part of a card"},
		{"T4:9", "1 to 8. For 9 on one instance, write\n\n  device {\n    name     = \"T4\"\n    quantity = 9\n"},
		{"T4:1000", "1 to 8. For several instances, set the quantity of a selector."},
		{"Trn1:2", "1, 4, 8 or 16"},
		{"T4 shared:2", "set the quantity of a selector"},
		{"A100 shared:1", `only as "T4 shared:1", "L4 shared:1"`},
		{"V5P:1", `device block with name = "V5P" and a partition such as "2x2x1"`},
		{"A30:1", `name     = "A30"`},
		{"GeForce:1", `use a device block with name = "GeForce" and a class`},
		{"", `such as "H100:8"`},
		{"0.5", "For part of a card"},
		{"-1", "from 0 to"},
	}))
}

func TestABadDeviceBlockIsRefusedWithTheFix(t *testing.T) {
	const name, class = inResources + "device/name", inResources + "device/class"
	const quantity, partition = inResources + "device/quantity", inResources + "device/partition"
	checkRefusals(t, reservations, []refusal{
		{"beside gpu", portion(`"gpu": 1, "device": {"name": "T4"}`), inResources + "gpu", "Keep one"},
		{"no name", device(``), name, "does not say what model"},
		{"misspelt name", device(`"name": "h100"`), name, `Did you mean "H100"?`},
		{"custom name without a class", device(`"name": "Ascend910B4"`), name, "also set class to GPU, AMD_GPU"},
		{"named any", device(`"name": "any", "class": "GPU"`), name, "set gpu to a count"},
		{"misspelt class", device(`"name": "x", "class": "gpu"`), class, `Did you mean "GPU"?`},
		{"quantity of 0", device(`"name": "T4", "quantity": 0`), quantity, "Ask for 1 or more"},
		{"nine NVIDIA cards", device(`"name": "T4", "quantity": 9`), quantity, `also set class = "GPU"`},
		{
			"a count that Trainium lacks", device(`"name": "Trn1", "quantity": 2`), quantity,
			`1, 4, 8 or 16, not 2. To ask for what the catalog does not list, also set class = "NEURON".`,
		},
		{"two shares", device(`"name": "T4 shared", "quantity": 2`), quantity, "set the quantity of a selector"},
		{"more chips than a host", device(`"name": "V5P", "quantity": 5`), quantity, "set partition to a topology"},
		{"part of a slice", device(`"name": "V5P", "partition": "2x2x2", "quantity": 4`), quantity, "1 or its 8 chips"},
		{"empty partition", device(`"name": "A100", "partition": ""`), partition, "partition is empty"},
		{"empty topology", device(`"name": "V5P", "partition": "", "quantity": 8`), partition, "partition is empty"},
		{
			"another card's profile", device(`"name": "A100_80G", "partition": "2g.10gb"`), partition,
			`A100_80G has no partition "2g.10gb"; that one belongs to A100 and A800. ` +
				`Choose 1g.10gb, 2g.20gb, 3g.40gb, 4g.40gb or 7g.80gb.`,
		},
		{"profile in capitals", device(`"name": "H200", "partition": "1G.18GB"`), partition, `it is spelled "1g.18gb"`},
		{
			"profile outside the catalog", device(`"name": "A100", "partition": "1g.10gb"`), partition,
			`also set class = "GPU"`,
		},
		{
			"card with no catalog profiles", device(`"name": "B200", "partition": "1g.23gb"`), partition,
			`also set class = "GPU"`,
		},
		{
			"no such profile on that card", device(`"name": "B200", "partition": "1g.1gb"`), partition,
			`but the catalog does not. To ask for what the catalog does not list, also set class = "GPU"`,
		},
		{
			"profile the hardware lacks", device(`"name": "A30", "class": "GPU", "partition": "7g.40gb"`), partition,
			"Choose 1g.6gb",
		},
		{
			"card without MIG", device(`"name": "T4", "class": "GPU", "partition": "1g.5gb"`), partition,
			"Remove partition",
		},
		{"partition of a share", device(`"name": "T4 shared", "partition": "1g.5gb"`), partition, "Remove partition."},
		{
			"cut of a catalog card", device(`"name": "MI300X", "partition": "cpx"`), partition,
			`also set class = "AMD_GPU"`,
		},
		{"no such topology", device(`"name": "V6E", "partition": "2x2x2"`), partition, "Choose 1x1, 2x2"},
		{
			"topology outside the catalog", device(`"name": "V5P", "partition": "2x2x4"`), partition,
			`also set class = "TPU"`,
		},
		{"malformed topology", device(`"name": "v7", "class": "TPU", "partition": "big"`), partition, `such as "2x4"`},
	})
}

func TestEachSpellingOfADeviceBecomesItsKindOfNeed(t *testing.T) {
	for _, c := range []struct {
		body             string
		kind             demand.DeviceKind
		class            api.Class
		model, partition string
		count            int
		totalsKey        string
	}{
		{portion(`"gpu": 3`), demand.Cards, api.GPU, "", "", 3, "any"},
		{portion(`"gpu": 3.0`), demand.Cards, api.GPU, "", "", 3, "any"},
		{portion(`"gpu": "Inf2:12"`), demand.Cards, api.Neuron, "Inf2", "", 12, "Inf2"},
		{portion(`"gpu": "L40S shared:1"`), demand.Share, api.GPU, "L40s", "", 1, "L40S shared"},
		{device(`"name": "A2", "quantity": 8`), demand.Cards, api.GPU, "A2", "", 8, "A2"},
		{
			device(`"name": "L40 shared", "class": "GPU", "quantity": 2`), demand.Share, api.GPU, "L40", "", 2,
			"L40 shared",
		},
		{
			device(`"name": "A100", "partition": "1g.5gb", "quantity": 2`), demand.MIG, api.GPU, "A100", "1g.5gb", 2,
			"A100/1g.5gb",
		},
		{
			device(`"name": "A30", "class": "GPU", "partition": "1g.6gb+me"`), demand.MIG, api.GPU, "A30", "1g.6gb+me",
			1, "A30/1g.6gb+me",
		},
		{
			device(`"name": "x1", "class": "GPU", "partition": "half"`), demand.Cards, api.GPU, "x1", "half", 1,
			"x1/half",
		},
		{device(`"name": "V6E", "quantity": 8`), demand.Chips, api.TPU, "V6E", "", 8, "V6E"},
		{device(`"name": "V5P", "partition": "2x2x1"`), demand.Slice, api.TPU, "V5P", "2x2x1", 4, "V5P/2x2x1"},
		{
			device(`"name": "V5P", "class": "TPU", "partition": "2x2x4", "quantity": 16`), demand.Slice, api.TPU, "V5P",
			"2x2x4", 16, "V5P/2x2x4",
		},
	} {
		t.Run(c.totalsKey, func(t *testing.T) {
			got := reservations.must(t, c.body)
			checkEqual(t, got.Parts[0].Devices, []demand.DeviceNeed{
				{
					Kind:      c.kind,
					Classes:   []api.Class{c.class},
					Model:     demand.Model{Name: c.model},
					Count:     c.count,
					Partition: c.partition,
				},
			})
			checkEqual(t, got.Totals.Devices, map[string]float64{c.totalsKey: float64(c.count)})
		})
	}
}

func TestOnlyWholeCoresWithNoHigherLimitAreExclusive(t *testing.T) {
	for body, want := range map[string]int{
		`{"cpu": 2}`:                       2,
		`{"cpu": "2000m", "cpu_limit": 2}`: 2,
		`{"cpu": 2, "cpu_limit": 3}`:       0,
		`{"cpu": 2.5}`:                     0,
		`{}`:                               0,
	} {
		if got := resources.must(t, body).ExclusiveCores(); got != want {
			t.Errorf("%s has %d exclusive cores, want %d", body, got, want)
		}
	}
}
