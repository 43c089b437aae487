package discover_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover"
)

func TestEachFormOfSinfoGivesTheSameNodes(t *testing.T) {
	const node = " cpu=8 memory=1000Mi"
	for _, name := range []string{"sinfo-pipes.txt", "sinfo-columns.txt", "sinfo-all.txt"} {
		fleet := mustRead(t, options{}, fixture(t, name))
		slices.SortFunc(fleet.Instances, func(a, b api.ResourceInstance) int { return strings.Compare(a.Name, b.Name) })
		expectInstances(t, fleet, "n1"+node+" | 4 fake class=GPU", "n2"+node+" drain=true | 4 fake class=GPU")
	}
	const header = "PARTITION NODES STATE CPUS GRES NODELIST\n"
	expectReadings(t, map[string]reading{
		"overlapping partitions": {
			input:     header + "short* 2 mix 4 gpu:t4:2 a[1-2]\nlong 2 mix 4 gpu:t4:2 a[2-3]\nspare 0 n/a 0 (null)",
			instances: "a1 cpu=4 | 2 T4\na2 cpu=4 | 2 T4\na3 cpu=4 | 2 T4",
		},
		"saved again": {input: `"nodelist";"gres"` + "\n" + `"a";"gpu:t4:2"`, instances: "a | 2 T4"},
		"sockets": {
			input:     "Fri Dec 25 10:00:00 2026\nHOSTNAMES S:C:T GRES STATE\na 2:8:2 (null) drng",
			instances: "a cpu=32 drain=true",
		},
		"nodes that differ": {input: header + "p 2 idle 4+ gpu:2 a[1-2]", refusal: `"4+", which stands for nodes`},
		"names cut":         {input: header + "p 3 idle 4 gpu:2 a1,a2", refusal: "the row names 2 nodes"},
		"Gres cut":          {input: header + "p 1 idle 4 gpu:nvidia_a100-sxm4 a", refusal: "may be cut short"},
		"columns run on":    {input: header + "p 1 idle 4 gpu:a100:4(S:0-1),gpa", refusal: "This row has 5 fields"},
		"rows at odds":      {input: header + "p 1 idle 4 gpu:2 a\nq 1 idle 4 gpu:4 a", refusal: "described otherwise"},
	})
}

func TestSlurmNamesCardsInItsOwnWays(t *testing.T) {
	gres := func(gres, instances string) reading {
		return reading{input: "NodeName=a Gres=" + gres, instances: instances}
	}
	expectReadings(t, map[string]reading{
		"7g.79gb":          gres("gpu:nvidia_h100_80gb_hbm3_7g.79gb:2", "a | 2 H100 mig=true"),
		"size by profile":  gres("gpu:a100_3g.39gb:2", "a | 1 A100_80G mig=true"),
		"two spellings":    gres("gpu:h200_3g.70gb:1,gpu:h200_3g.71gb:2", "a | 2 H200 mig=true"),
		"a newer card":     gres("gpu:nvidia_gb200_1g.24gb:14", "a | 2 GB200 class=GPU mig=true"),
		"prefixed feature": gres("gpu:2 Features=gpu_a40", "a gpu_a40:true | 2 A40 class=GPU"),
		"desktop feature":  gres("gpu:2 Features=rtx2080ti", "a rtx2080ti:true | 2 RTX_2080_TI class=GPU"),
		"older feature":    gres("gpu:2 Features=gtx980", "a gtx980:true | 2 GTX_980 class=GPU"),
		"other features":   gres("gpu:2 Features=nvidia,amd", "a amd:true nvidia:true | 2 UNKNOWN class=GPU"),
		"a common card":    gres("gpu:2 Features=p4,v100", "a p4:true v100:true | 2 V100"),
	})
}

// readFiles writes files into a new folder, with that folder in place of DIR, and discovers those that are named.
func readFiles(t *testing.T, files pairs, names ...string) (*discover.Fleet, error) {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "etc [1]")
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(text, "DIR", folder)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	var sources []discover.Source
	for _, name := range names {
		sources = append(sources, discover.Source{Path: filepath.Join(folder, name)})
	}
	return discover.Read(options{}, sources...)
}

func TestSlurmsIncludeIsFollowed(t *testing.T) {
	const nodes = "NodeName=b\n"
	for how, c := range map[string]struct {
		include, file string
		sources       []string
	}{
		"relative":        {include: "Include nodes.conf", file: "nodes.conf"},
		"absolute":        {include: "include DIR/nodes.conf", file: "nodes.conf"},
		"a copied folder": {include: "Include /no/such/slurm/nodes.conf", file: "nodes.conf"},
		"a wildcard":      {include: "Include /no/such/nodes.d/*.conf", file: "nodes.d/gpu.conf"},
		"by cluster":      {include: "Include %c.conf", file: "lab.conf"},
		"joined with cat": {include: "Include nodes.conf\n" + nodes, file: "nodes.conf"},
		"also a source":   {include: "Include nodes.conf", file: "nodes.conf", sources: []string{"nodes.conf"}},
	} {
		t.Run(how, func(t *testing.T) {
			conf := "ClusterName=lab\nNodeName=DEFAULT CPUs=4\nNodeName=a\n" + c.include + "\nDownNodes=b"
			fleet, err := readFiles(
				t, pairs{"slurm.conf": conf, c.file: nodes}, append([]string{"slurm.conf"}, c.sources...)...,
			)
			if err != nil {
				t.Fatal(err)
			}
			expectInstances(t, fleet, "a cpu=4", "b cpu=4 drain=true")
		})
	}
}

func TestAProblemInAnIncludedFileNamesIt(t *testing.T) {
	for included, refusal := range map[string]string{
		"\nNodeName=a CPUs=x": `line 2 of "nodes.conf": CPUs is "x"`,
		"Include nodes.conf":  "a file that includes itself",
	} {
		_, err := readFiles(
			t, pairs{"slurm.conf": "SlurmctldHost=x\nInclude nodes.conf", "nodes.conf": included}, "slurm.conf",
		)
		if err == nil {
			t.Fatalf("%q was read", included)
		}
		expectPhrases(t, err.Error(), refusal)
	}
}

func TestPBSNodes(t *testing.T) {
	expectReadings(t, map[string]reading{
		"Torque": {
			input: fixture(t, "pbsnodes-torque.txt"),
			instances: "g1 cpu=28 memory=128Gi batch:true | 2 P100 class=GPU\n" +
				"g2 cpu=16 drain=true v100:true | 4 V100\nc1 cpu=8",
		},
		"PBS Professional": {
			input:     fixture(t, "pbsnodes-pro.txt"),
			instances: "g1 cpu=64 memory=512Gi | 4 A100_80G\ng2 cpu=32 memory=256Gi drain=true | 2 L40s",
		},
		"JSON": {
			input: `{"pbs_version": "23.06", "nodes": {"g1": {"state": "free", "pcpus": 8,
				"resources_available": {"mem": "64gb", "ncpus": 8, "ngpus": 2, "gpu_model": "T4"}}}}`,
			instances: "g1 cpu=8 memory=64Gi | 2 T4",
		},
		"a lost name": {
			input: "a\n state = free\n np = 4\n state = free\n np = 4", refusal: "a node's name is missing",
		},
		"listed twice": {input: strings.Repeat("a\n state = free\n np = 4\n", 2), refusal: `"a" is already in line 1`},
		"cut short":    {input: "a\n state = free\n np = 4\n\nb\n", refusal: `"b" has no state`},
		"no number":    {input: "a\n state = free\n resources_available.ngpus = <various>", refusal: "pbsnodes -av"},
	})
}
