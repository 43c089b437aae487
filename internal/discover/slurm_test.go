package discover_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func TestSlurmConfAndWhatSlurmShowsOfItGiveTheSameFleet(t *testing.T) {
	const h100 = " cpu=64 memory=500Gi disk=1Ti ib:true nvlink:true | 8 H100"
	const twoModels = " cpu=32 memory=500Gi | 2 A100_80G | 1 T4"
	for _, name := range []string{"slurm.conf", "scontrol.txt", "scontrol-oneliner.txt"} {
		t.Run(name, func(t *testing.T) {
			fleet := mustRead(t, options{}, fixture(t, name))
			slices.SortFunc(
				fleet.Instances, func(a, b api.ResourceInstance) int { return strings.Compare(a.Name, b.Name) },
			)
			expectInstances(t, fleet,
				"amd1 cpu=14 memory=64000Mi drain=true | 4 MI300X", "cpu1 cpu=16 memory=64000Mi",
				"cpu2 cpu=16 memory=64000Mi drain=true",
				"gpu08"+h100, "gpu09"+h100, "gpu10"+h100,
				"infer1 cpu=60 memory=500000Mi | 2 L4", "mig1 cpu=64 memory=500Gi | 1 A100 | 2 A100 mig=true",
				"rack1n1"+twoModels, "rack1n3"+twoModels, "rack2n1"+twoModels, "rack2n3"+twoModels)
			expectNotes(
				t, fleet, `The Gres "bandwidth"`, "The Gres shard", "MemSpecLimit", "keeps for the system",
				"the fewest cards",
			)
			if a := fleet.Types[0].Attributes[0]; a.Name != "ib" || *a.Type != "bool" || *a.Default != "false" {
				t.Errorf("the first attribute is %+v", a)
			}
		})
	}
}

func TestSlurmNodesInOtherForms(t *testing.T) {
	shown := func(state, more string) string {
		return "NodeName=a CPUAlloc=0 CPUTot=4\n Gres=gpu:t4:2(S:0,1),mps:200(S:0-1)\n" +
			" RealMemory=1 State=" + state + " TmpDisk=0\n" + more
	}
	expectReadings(t, map[string]reading{
		"padding": {
			input:     "NodeName=a[8-10],b[099-100],c[1-02]",
			instances: "a8\na9\na10\nb099\nb100\nc1\nc2",
			note:      "No RealMemory is stated",
		},
		"untyped": {
			input:     "NodeName=a Procs=2 Gres=gpu:4",
			instances: "a cpu=2 | 4 UNKNOWN class=GPU",
			note:      "--model UNKNOWN=NAME",
		},
		"no count": {
			input: "NodeName=a Gres=gpu:t4,gpu:l4:no_consume:2,gpu:v100:0", instances: "a | 1 T4 | 2 L4",
		},
		"numeric type": {input: "NodeName=a Gres=gpu:3090:2", instances: "a | 2 3090 class=GPU"},
		"by feature": {
			input:     "NodeName = a Feature=v100,ib Gres=gpu:2",
			instances: "a ib:true v100:true | 2 V100",
			note:      `read from the feature "v100"`,
		},
		"two features": {
			input: "NodeName=a Features=v100,t4 Gres=gpu:2", instances: "a t4:true v100:true | 2 UNKNOWN class=GPU",
		},
		"site's own name": {
			input:     "NodeName=a Gres=gpu:big:2",
			options:   options{Models: map[string]string{"big": "H200"}},
			instances: "a | 2 H200",
		},
		"size by profile": {input: "NodeName=a Gres=gpu:a100_3g.40gb:3", instances: "a | 2 A100_80G mig=true"},
		"bare profile": {
			input:     "NodeName=a Gres=gpu:1g.10gb:7",
			instances: "a | 7 UNKNOWN class=GPU partition=1g.10gb",
			note:      "fixed partition",
		},
		"profile respelt": {
			input: "NodeName=a Gres=gpu:a100_1g_5gb:7,gpu:A100-3G.20GB:2", instances: "a | 2 A100 mig=true",
		},
		"size by feature": {
			input:     "NodeName=a Features=a100,a100-80gb Gres=gpu:2\nNodeName=b Features=a100-80gb Gres=gpu:a100:2",
			instances: "a a100:true a100-80gb:true | 2 A100_80G\nb a100-80gb:true | 2 A100_80G",
		},
		"boards": {
			input: "NodeName=a Boards=2 Sockets=4 CoresPerSocket=8\n" +
				"NodeName=b Boards=2 Sockets=1 SocketsPerBoard=2 CoresPerSocket=8",
			instances: "a cpu=32\nb cpu=32",
		},
		"Procs over CPUs": {input: "NodeName=DEFAULT CPUs=8\nNodeName=a Procs=2", instances: "a cpu=2"},
		"gres.conf": {
			input: "NodeName=a Name=gpu Type=t4 File=/dev/nvidia[0-3]", refusal: "line 1: This is a line of gres.conf",
		},
		"defaults alone": {
			input:   "NodeName=DEFAULT CPUs=8\nInclude nodes.conf",
			refusal: "cat slurm.conf nodes.conf | dibs discover -",
		},
		"either size": {
			input: "NodeName=a Gres=gpu:a100_1g.10gb:7", refusal: "Both A100 and A100_80G have 1g.10gb",
		},
		"foreign profile": {input: "NodeName=a Gres=gpu:h100_1g.5gb:7", refusal: "H100 cannot be cut into 1g.5gb"},
		"include": {
			input:     "Include more.conf\nNodeName=a",
			instances: "a",
			note:      `line 1: The included file "more.conf" is not read`,
		},
		"only includes":  {input: "SlurmctldHost=x\nInclude nodes.conf", refusal: "defines no nodes itself"},
		"misspelt key":   {input: "NodeName=a RealMemroy=8", instances: "a", note: `Did you mean "RealMemory"?`},
		"bad number":     {input: "\nNodeName=a \\\n RealMemory=64G", refusal: `line 2: RealMemory is "64G"`},
		"lost backslash": {input: "NodeName=a\n  CPUs=4", refusal: `line 2: "CPUs=4" belongs to no node`},
		"twice": {
			input: "NodeName=a[1-2]\nNodeName=a2", refusal: `line 2: "a2" is already in in0.txt, line 1`,
		},
		"backwards":    {input: "NodeName=a[3-1]", refusal: `has "3-1", which is no number or rising range`},
		"open bracket": {input: "NodeName=a[1-2,b", refusal: "a bracket without its partner"},

		"busy":         {input: shown("MIXED+PLANNED", ""), instances: "a cpu=4 | 2 T4"},
		"powered down": {input: shown("IDLE+CLOUD+POWERED_DOWN", ""), instances: "a cpu=4 | 2 T4"},
		"draining": {
			input: shown("MIXED+DRAIN", ""), instances: "a cpu=4 drain=true | 2 T4", note: `The state is "MIXED+DRAIN"`,
		},
		"not responding": {input: shown("IDLE*", ""), instances: "a cpu=4 drain=true | 2 T4"},
		"keys in remark": {input: shown("IDLE", " Comment=was State=DOWN\n CPUTot=1"), instances: "a cpu=4 | 2 T4"},
		"cut short":      {input: shown("IDLE", "NodeName=b CPUTot=4"), refusal: "line 4: This node has no Gres"},
	})
}

// Each of these would exhaust memory if it were written out before it was counted.
func TestHostRangeBombsAreRefused(t *testing.T) {
	const tooMany = "more than the limit of 100,000 instances"
	expectReadings(t, map[string]reading{
		"one range":        {input: "NodeName=a[0-9223372036854775807]", refusal: tooMany},
		"a product":        {input: "NodeName=" + strings.Repeat("a[0-99999]", 20), refusal: tooMany},
		"many ranges":      {input: "NodeName=" + strings.Repeat("a[0-99999],", 50_000), refusal: tooMany},
		"down nodes":       {input: "NodeName=a\nDownNodes=a[0-99999999999]", refusal: tooMany},
		"in a spreadsheet": {input: "name\na[1-99999999999]", refusal: tooMany},
		"long names": {
			input: "NodeName=a[" + strings.Repeat("0", 9999) + "-99999]", refusal: "names past the limit of 253 bytes",
		},
		"large nodes": {
			input: "NodeName=a[1-99999] Features=" + strings.Repeat("x", 250) + "," +
				strings.Repeat("y", 250) + "," + strings.Repeat("z", 250),
			refusal: "With its host ranges written out, the input is past the limit of 64 MiB",
		},
		"cards": {input: "NodeName=a Gres=gpu:t4:4G", refusal: "more than the limit of 256 devices"},
	})
}
