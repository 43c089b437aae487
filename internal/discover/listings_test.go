package discover_test

import (
	"os"
	"testing"
)

// Each of these files was written after a public listing that is easy to misread. The results are model-labelled.
func TestListingsThatAreEasyToMisread(t *testing.T) {
	const node = "n1 cpu=16 memory=64Gi"
	const box = " cpu=8 memory=32000Mi P100:true | 1 P100 class=GPU"
	readings := map[string]reading{
		"k8s-shared-unlabelled.json": {instances: node, note: "Give the node the label nvidia.com/gpu.count"},
		"k8s-hami.json": {
			instances: node + " | 1 T4 shares=10 uuids=[GPU-11111111-2222-3333-4444-555555555555]",
		},
		"k8s-mig-stale-whole.json": {instances: node + " | 1 A100 mig=true", note: "counts only 1 card"},
		"k8s-memory-bytes.json":    {instances: node + " | 1 L4 shares=4"},
		"count-header.csv":         {instances: "alpha cpu=96 | 8 H100\nbeta cpu=32 | 4 L4"},
		"cards-header.csv":         {instances: "alpha cpu=96 | 4 UNKNOWN class=GPU"},
		"cpu-headers.csv":          {instances: "alpha cpu=48 memory=256Gi | 2 L4"},
		"node-list.csv": {
			options:   options{Columns: map[string]string{"Node list": "name"}},
			instances: "box11 nodes:3 | 8 H200\nbox12 nodes:3 | 8 H200\nbox20 nodes:3 | 8 H200",
		},
		"name-header.csv":    {instances: "alpha memory=256Gi | 4 L4"},
		"sockets.csv":        {instances: "alpha cpu=64 | 4 L4"},
		"host-named-sum.csv": {instances: "sum cpu=8 | 2 H100\nbox cpu=8 | 1 L4"},
		"one-card-many-names.csv": {
			instances: "a | 1 RTX_3090 class=GPU\nb | 1 RTX_3090 class=GPU\nc | 1 RTX_A6000 class=GPU\n" +
				"d | 1 RTX_A6000 class=GPU\ne | 1 P100 class=GPU\nf | 1 P100 class=GPU\n" +
				"g | 2 A100\nh | 2 RTX_2080_TI class=GPU",
		},
		"feature-model.conf": {instances: "box1" + box + "\nbox2" + box},
		"slurm-mig-name.conf": {
			instances: "m1 cpu=64 memory=500000Mi | 2 A100_80G mig=true\nw1 cpu=64 memory=500000Mi | 4 H100",
		},
		"sinfo.txt":    {instances: "box1 cpu=64 memory=500Gi | 4 H100"},
		"pbsnodes.txt": {instances: "box1 cpu=32 | 4 UNKNOWN class=GPU"},
		"smi.xml":      {instances: "in0 | 1 L4"},
		"rocm-smi.txt": {refusal: "This is the output of rocm-smi. Save that of amd-smi static --json."},
		"describe.txt": {refusal: "This is the output of kubectl describe. Save that of kubectl get nodes -o json."},
	}
	files, err := os.ReadDir("testdata/listings")
	if err != nil || len(files) != len(readings) {
		t.Fatalf("%d files for %d results: %v", len(files), len(readings), err)
	}
	for name, r := range readings {
		r.input = fixture(t, "listings/"+name)
		readings[name] = r
	}
	expectReadings(t, readings)
}

func TestOutputThatCannotBeReadIsNamed(t *testing.T) {
	for input, refusal := range map[string]string{
		"==============NVSMI LOG==============\n\nAttached GPUs : 1\n":        "nvidia-smi -q -x",
		`{"card0": {"Card Series": "AMD Instinct MI210"}}`:                    "the output of rocm-smi",
		"device,Card Series,Card Model\ncard0,AMD Instinct MI210,0x740f":      "the output of rocm-smi",
		"GPU: 0\n    ASIC:\n        MARKET_NAME: MI300X\n":                    "amd-smi static --json",
		`[{"gpu": 0, "bdf": "0000:05:00.0", "uuid": "abff74a1"}]`:             "amd-smi static --json",
		"NAME   NODE   DRIVER           POOL\nx  n1  gpu.nvidia.com  n1":      "-o json",
		"<Data><Node><name>n1</name><np>8</np></Node></Data>":                 "pbsnodes -a",
		"PARTITION AVAIL TIMELIMIT NODES STATE NODELIST\nmain* up 5 1 idle a": "sinfo without the column GRES",
		"Asset,Room\nA-17,B12":                      `The headers are "Asset" and "Room"`,
		"Our fleet\n\nIP;GPUs;RAM\n10.0.0.1;2;1 TB": `row 3: No column has the names of machines`,
	} {
		_, err := read(options{}, input)
		if err == nil {
			t.Fatalf("%q was read", input)
		}
		expectPhrases(t, err.Error(), refusal)
	}
}
