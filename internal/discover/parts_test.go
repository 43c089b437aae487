package discover_test

import (
	"fmt"
	"testing"
)

func TestPartsOfCardsAreNotCountedAsCards(t *testing.T) {
	const slurm = "NodeName=a Gres="
	const pbs = "a\n state = free\n resources_available.gputype = H100\n resources_available.ngpus = "
	node := func(product string, count, offered int) string {
		return fmt.Sprintf(`{"kind": "Node", "status": {"allocatable": {"nvidia.com/gpu": "%d"}}, "metadata": {
			"name": "a", "labels": {"nvidia.com/gpu.product": %q, "nvidia.com/gpu.count": "%d"}}}`,
			offered, product, count)
	}
	expectReadings(t, map[string]reading{
		"too many for Slurm": {input: slurm + "gpu:h100:28", instances: "a", note: `--model "h100=H100_SLICE"`},
		"too many for PBS":   {input: pbs + "28", instances: "a", note: "28 H100"},
		"too many of AMD's":  {input: slurm + "gpu:mi300x:64", instances: "a", note: "64 MI300X"},
		"as advised": {
			input:     slurm + "gpu:h100:28",
			options:   options{Models: map[string]string{"h100": "H100_SLICE"}},
			instances: "a | 28 H100_SLICE class=GPU",
		},
		"many that cannot be cut": {input: slurm + "gpu:t4:20", instances: "a | 20 T4"},
		"named for their size":    {input: slurm + "gpu:h200_35gb:4", instances: "a | 4 H200_35G class=GPU"},
		"compute instances":       {input: slurm + "gpu:a100_1c.3g.20gb:6", instances: "a | 1 A100 mig=true"},
		"compute instances on Kubernetes": {
			input: node("A100-SXM4-40GB-MIG-1c.3g.20gb", 6, 6), instances: "a | 1 A100 mig=true",
		},
		"more units than partitions": {
			input: node("A100-SXM4-40GB-MIG-1g.5gb", 7, 28), instances: "a | 1 A100 mig=true",
		},
		"a larger variant": {
			input: slurm + "gpu:h20_1g.18gb:7", instances: "a | 7 H20 class=GPU partition=1g.18gb",
		},
		"an NVL": {input: slurm + "gpu:h100_3g.47gb:2", instances: "a | 1 H100_NVL class=GPU mig=true"},
	})
}

func TestSinfoMayListAPartitionWithoutNodes(t *testing.T) {
	const sinfo = "PARTITION CPUS GRES     NODELIST\ndebug     0    (null)\ngpu       8    gpu:t4:2 a"
	expectInstances(t, mustRead(t, options{}, sinfo), "a cpu=8 | 2 T4")
}
