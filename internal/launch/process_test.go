package launch_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
)

func TestAProcessSeesItsCardsAndNoOthers(t *testing.T) {
	cards := func(model string, uuids ...string) (devices []api.AllocatedDevice) {
		for i, uuid := range uuids {
			devices = append(devices, api.AllocatedDevice{Model: model, Index: 2*i + 1, UUID: &uuid, Fraction: 1})
		}
		return devices
	}
	mixed := launch.Host{Classes: []api.Class{api.GPU, api.AMDGPU}}
	for name, c := range map[string]struct {
		devices []api.AllocatedDevice
		host    launch.Host
		want    string
	}{
		"by UUID":          {cards("H100", "GPU-a", "GPU-b"), launch.Host{}, "[CUDA_VISIBLE_DEVICES=GPU-a,GPU-b CUDA_DEVICE_ORDER=PCI_BUS_ID]"},
		"by index":         {cards("H100", "GPU-a", ""), mixed, "[CUDA_VISIBLE_DEVICES=1,3 CUDA_DEVICE_ORDER=PCI_BUS_ID ROCR_VISIBLE_DEVICES=]"},
		"no cards":         {nil, launch.Host{}, "[CUDA_VISIBLE_DEVICES=]"},
		"AMD":              {cards("MI300X", "", ""), launch.Host{}, "[ROCR_VISIBLE_DEVICES=1,3 HIP_VISIBLE_DEVICES=0,1 CUDA_VISIBLE_DEVICES=0,1]"},
		"AMD with NVIDIA":  {cards("MI300X", ""), mixed, "[CUDA_VISIBLE_DEVICES= ROCR_VISIBLE_DEVICES=1 HIP_VISIBLE_DEVICES=0]"},
		"Neuron cores":     {cards("Inf2", "", ""), launch.Host{}, "[NEURON_RT_VISIBLE_CORES=2-3,6-7 CUDA_VISIBLE_DEVICES=]"},
		"unknown cores":    {cards("Trn2", ""), launch.Host{}, "Reserve the whole instance"},
		"whole instance":   {cards("Trn2", ""), launch.Host{Whole: true}, "[CUDA_VISIBLE_DEVICES=]"},
		"UUID as an index": {cards("H100", "3f2a"), launch.Host{}, "could be read as some other card"},
		"UUID as a list":   {cards("H100", "GPU-a,0"), launch.Host{}, "could be read as some other card"},
		"MIG":              {[]api.AllocatedDevice{{Model: "A100", Partition: new("1g.5gb")}}, launch.Host{}, "other people's partitions"},
	} {
		process, problems := launch.OnHost(api.Allocation{Devices: c.devices}, c.host)
		got := fmt.Sprint(process.Env)
		if len(problems) > 0 {
			got = problems[0].Detail
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}
