package launch_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
)

// oddCards returns the cards 1, 3 and so on, with these UUIDs.
func oddCards(model string, uuids ...string) []api.AllocatedDevice {
	var devices []api.AllocatedDevice
	for i, uuid := range uuids {
		devices = append(devices, api.AllocatedDevice{Model: model, Index: 2*i + 1, UUID: &uuid, Fraction: 1})
	}
	return devices
}

func TestAProcessSeesItsCardsAndNoOthers(t *testing.T) {
	var part launch.Host
	mixed := launch.Host{Classes: []api.Class{api.GPU, api.AMDGPU}}
	mig := func(uuid string) []api.AllocatedDevice {
		return []api.AllocatedDevice{{Model: "A100", Partition: new("1g.5gb"), UUID: &uuid}}
	}
	for name, c := range map[string]struct {
		devices []api.AllocatedDevice
		host    launch.Host
		want    string
	}{
		"by UUID": {
			oddCards("H100", "GPU-a", "GPU-b"), part,
			"[CUDA_VISIBLE_DEVICES=GPU-a,GPU-b CUDA_DEVICE_ORDER=PCI_BUS_ID]",
		},
		"by index": {
			oddCards("H100", "GPU-a", ""), mixed,
			"[CUDA_VISIBLE_DEVICES=1,3 CUDA_DEVICE_ORDER=PCI_BUS_ID ROCR_VISIBLE_DEVICES=]",
		},
		"no cards": {nil, part, "[CUDA_VISIBLE_DEVICES=]"},
		"AMD": {
			oddCards("MI300X", "", ""), part,
			"[ROCR_VISIBLE_DEVICES=1,3 HIP_VISIBLE_DEVICES=0,1 CUDA_VISIBLE_DEVICES=0,1]",
		},
		"AMD with NVIDIA": {
			oddCards("MI300X", ""), mixed,
			"[CUDA_VISIBLE_DEVICES= ROCR_VISIBLE_DEVICES=1 HIP_VISIBLE_DEVICES=0]",
		},
		"Neuron cores": {oddCards("Inf2", ""), part, "[NEURON_RT_VISIBLE_CORES=2-3 CUDA_VISIBLE_DEVICES=] []"},
		"Neuron with a gap": {
			oddCards("Inf2", "", ""), part,
			"[NEURON_RT_VISIBLE_CORES=2-3,6-7 CUDA_VISIBLE_DEVICES=] [The Neuron chips 1,3 are not consecutive",
		},
		"two Gaudi": {
			oddCards("Gaudi1", "", ""), part,
			"[HABANA_VISIBLE_MODULES=1,3 CUDA_VISIBLE_DEVICES=] []",
		},
		"three Gaudi": {
			oddCards("Gaudi1", "", "", ""), part,
			"1, 2, 4 or 8 Gaudi cards of a server, and this one has 3",
		},
		"unknown cores":    {oddCards("Trn2", ""), part, "Reserve the whole instance"},
		"whole instance":   {oddCards("Trn2", ""), launch.Host{Whole: true}, "[CUDA_VISIBLE_DEVICES=]"},
		"UUID as an index": {oddCards("H100", "3f2a"), part, "could be read as some other card"},
		"UUID as a list":   {oddCards("H100", "GPU-a,0"), part, "could be read as some other card"},
		"MIG":              {mig("GPU-a"), part, "other people's partitions"},
		"MIG's own UUID":   {mig("MIG-a"), part, "[CUDA_VISIBLE_DEVICES=MIG-a CUDA_DEVICE_ORDER=PCI_BUS_ID]"},
	} {
		process, problems := launch.OnHost(api.Allocation{Devices: c.devices}, c.host)
		got := fmt.Sprint(process.Env, process.Warnings)
		if len(problems) > 0 {
			got = problems[0].Detail
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
