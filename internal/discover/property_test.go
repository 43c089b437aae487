package discover_test

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover"
)

// Each generator describes one machine that has a number of cards, in one of the many ways of its source.
// Some of those ways are stale or contradict themselves, as real listings do.
var machineGenerators = map[string]func(t *rapid.T, cards int) string{
	"Kubernetes": kubernetesMachine, "Slurm": slurmMachine, "spreadsheet": sheetMachine,
	"PBS": pbsMachine, "nvidia-smi": nvidiaMachine, "amd-smi": amdMachine,
}

func TestNoMachineGetsMoreCardsThanItsSourceCounts(t *testing.T) {
	for name, generate := range machineGenerators {
		t.Run(name, func(t *testing.T) {
			exact := 0
			rapid.Check(t, func(t *rapid.T) {
				for range 10 {
					cards := rapid.IntRange(1, 8).Draw(t, "cards")
					input := generate(t, cards)
					fleet, err := read(options{}, input)
					if _, refused := errors.AsType[*discover.Error](err); refused {
						continue
					} else if err != nil {
						t.Fatal(err)
					}
					found := countCards(fleet)
					if found > cards {
						t.Fatalf("%d cards became %q:\n%s", cards, describe(fleet.Instances), input)
					} else if found == cards {
						exact++
					}
				}
			})
			if exact < 200 {
				t.Errorf("only %d machines got all their cards, so the property says little", exact)
			}
		})
	}
}

// countCards counts fixed partitions by the cards of seven slices that they fill.
func countCards(fleet *discover.Fleet) int {
	cards, slices := 0, 0
	for _, instance := range fleet.Instances {
		for _, d := range instance.Devices {
			if d.Partition != nil {
				slices += int(*d.Count) * int((*d.Partition)[0]-'0')
			} else {
				cards += int(*d.Count)
			}
		}
	}
	return cards + (slices+6)/7
}

func oneOf(t *rapid.T, choices ...string) string { return rapid.SampledFrom(choices).Draw(t, "choice") }

func maybe(t *rapid.T) bool { return rapid.Bool().Draw(t, "maybe") }

// kubernetesMachine always has the count of its cards somewhere: in a label, or in HAMi's annotation.
func kubernetesMachine(t *rapid.T, cards int) string {
	n := kubernetesNode{labels: pairs{}, annotations: pairs{}, allocatable: pairs{}}
	product := oneOf(t, "NVIDIA-A100-SXM4-40GB", "NVIDIA-A100-SXM4-40GB-SHARED", "NVIDIA-PG506", "")
	n.labels[productLabel] = product
	replicas := rapid.IntRange(1, 16).Draw(t, "replicas")
	units := rapid.SampledFrom([]int{cards * replicas, cards, 0, replicas, 128}).Draw(t, "units")
	n.allocatable[oneOf(t, gpuResource, gpuResource+".shared")] = strconv.Itoa(units)
	if maybe(t) {
		n.labels["nvidia.com/gpu.replicas"] = oneOf(t, strconv.Itoa(replicas), "1", "2")
	}
	if maybe(t) {
		n.labels["nvidia.com/gpu.sharing-strategy"] = oneOf(t, "none", "time-slicing", "mps")
	}
	if maybe(t) {
		for i := range cards {
			n.annotations[hamiRegister] += fmt.Sprintf("GPU-%d,%d,40960,100,NVIDIA-A100,0,true:", i, replicas)
		}
		if maybe(t) {
			return n.String()
		}
	}
	n.labels[oneOf(t, countLabel, "karpenter.k8s.aws/instance-gpu-count")] = strconv.Itoa(cards)
	if maybe(t) {
		n.allocatable["nvidia.com/mig-1g.5gb"] = strconv.Itoa(rapid.IntRange(1, 7*cards).Draw(t, "partitions"))
	}
	return n.String()
}

func slurmMachine(t *rapid.T, cards int) string {
	cut := rapid.IntRange(0, cards).Draw(t, "cut")
	items := []string{fmt.Sprintf("gpu:a100_80gb:%d(S:0-1),shard:64,mps:800", cards-cut)}
	partitions := map[string]int{}
	for range cut {
		layout := oneOf(t, "7g.79gb", "3g.39gb 3g.39gb", "4g.40gb 2g.20gb 1g.10gb", "1g.10gb")
		for profile := range strings.FieldsSeq(layout) {
			partitions[profile]++
		}
	}
	for profile := range strings.FieldsSeq("7g.79gb 4g.40gb 3g.39gb 2g.20gb 1g.10gb") {
		items = append(items, fmt.Sprintf("gpu:a100_80gb_%s:%d", profile, partitions[profile]))
	}
	gres := strings.Join(items, ",")
	if maybe(t) {
		return "NodeName=a Gres=" + gres
	}
	return "NODELIST|GRES\n" + strings.Repeat("a|"+gres+"\n", rapid.IntRange(1, 4).Draw(t, "partitions"))
}

func sheetMachine(t *rapid.T, cards int) string {
	count := strconv.Itoa(cards)
	product := oneOf(t, "H100", "A100 80GB", "RTX 4090", "4090", "32 GB V100", "L4 PCIe x16", "A100s")
	cell := oneOf(t, product, count+"x "+product, product+" x"+count, product+" ("+count+")", count)
	header := oneOf(t, "GPU count", "gpu_num", "GPU cards", "qty", "# GPUs", "Total GPUs", "GPUs fitted")
	row := "a," + cell + "," + count + ",2x32\n"
	footer := oneOf(t, "", row, "Total,,"+count+",64", "sum,,"+count+",64", "total,"+cell+","+count+",64")
	return "host,gpu," + header + ",cores\n" + row + footer
}

func pbsMachine(t *rapid.T, cards int) string {
	var text strings.Builder
	if maybe(t) {
		fmt.Fprintf(&text, "a\n state = free\n np = 8\n gpus = %d\n gpu_status = ", cards)
		for i := range rapid.IntRange(0, 10).Draw(t, "listed") {
			fmt.Fprintf(&text, "gpu[%d]=gpu_id=%[1]d;gpu_product_name=Tesla T4;gpu_mode=Default,", i)
		}
		return text.String()
	}
	const vnode = "%s\n state = free\n resources_available.host = a\n resources_available.ngpus = %s\n\n"
	fmt.Fprintf(&text, vnode, "a", oneOf(t, "0", "@a[0]"))
	for i := range cards {
		fmt.Fprintf(&text, vnode, fmt.Sprintf("a[%d]", i), "1")
	}
	return text.String() + oneOf(t, "", text.String())
}

func nvidiaMachine(t *rapid.T, cards int) string {
	var lines strings.Builder
	var gpus []string
	for i := range cards {
		fmt.Fprintf(&lines, "GPU %d: NVIDIA A30 (UUID: GPU-%[1]d)\n", i)
		partitions := rapid.IntRange(0, 4).Draw(t, "partitions")
		for j := range partitions {
			fmt.Fprintf(&lines, "  MIG 1g.6gb Device %d: (UUID: MIG-%d-%[1]d)\n", j, i)
		}
		migDevices := strings.Repeat("<mig_devices><mig_device><index>0</index></mig_device></mig_devices>", partitions)
		gpus = append(gpus, "<gpu><product_name>NVIDIA A30</product_name>"+migDevices+"</gpu>")
	}
	list := lines.String()
	return oneOf(t, list, list+list, smiXML(cards, gpus...), smiXML(cards, append(gpus, gpus...)...))
}

func amdMachine(t *rapid.T, cards int) string {
	mode := oneOf(t, "SPX", "SPX", "DPX", "CPX")
	partitions := map[string]int{"SPX": 1, "DPX": 2, "CPX": 8}[mode]
	shown := oneOf(t, mode, "N/A")
	var devices []string
	for i := range cards * partitions {
		devices = append(devices, amdDevice(i, fmt.Sprintf("0000:%02x:00.%d", i/partitions, i%partitions), shown))
	}
	return "[" + strings.Join(devices, ",") + "]"
}
