package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// deviceFlags holds the flags that fill the device of a request.
type deviceFlags struct {
	// models is one name or a list of names, and an optional count.
	models    *string
	minMemory *api.Quantity
	indices   []int64
	partition *string
	class     *string
}

func (f *deviceFlags) addTo(cmd *cobra.Command) {
	optionalFlag(cmd, &f.models, "device", "name[:count]",
		"a device by its name, in place of a GPU string; "+
			"with a list such as H100,A100:8 and no --class, the first that fits")
	optionalFlag(cmd, &f.minMemory, "min-memory", "size",
		"cards of the smallest model that has this much memory and fits, such as 40Gi; give their number as --gpu")
	cmd.Flags().Var(indicesFlag{&f.indices}, "indices", "these very cards of --device on one instance, such as 0,1")
	optionalFlag(cmd, &f.partition, "partition", "string",
		"a MIG profile or TPU topology of --device, such as 1g.5gb or 2x2x1")
	optionalFlag(cmd, &f.class, "class", "string",
		"the class of a --device outside the catalog, such as NPU or CUSTOM, or of the cards of --min-memory")
}

// withDevice returns the resources with the device that the flags describe. It may take the place of their GPU string.
func (f *deviceFlags) withDevice(cmd *cobra.Command, resources api.Resources) (api.Resources, error) {
	if f.models == nil && f.minMemory == nil {
		if f.partition != nil || f.class != nil {
			return resources, usageError(cmd, "--partition and --class need --device.")
		}
		if f.indices != nil {
			return resources, usageError(cmd, "--indices needs --device, which says what model those cards are.")
		}
		return withUnlistedGPUAsDevice(resources), nil
	}
	if f.models != nil && f.minMemory != nil {
		return resources, usageError(cmd, "--device and --min-memory both choose the model. Give one of the two.")
	}

	device := &api.DeviceRequest{MinMemory: f.minMemory, Indices: f.indices, Partition: f.partition, Class: f.class}
	switch {
	case f.models != nil:
		setModels(device, *f.models)
	case resources.GPU != nil:
		count, err := strconv.ParseInt(string(*resources.GPU), 10, 64)
		if err != nil || count < 1 || count > api.MaxDevices {
			return resources, usageError(cmd, "--min-memory chooses the model, so give only the number of cards, "+
				"from 1 to %d, as in --gpu 2.", api.MaxDevices)
		}
		device.Quantity = &count
		resources.GPU = nil
	}
	resources.Device = device
	return resources, nil
}

// withUnlistedGPUAsDevice turns a GPU string that only a device can express into that device.
func withUnlistedGPUAsDevice(resources api.Resources) api.Resources {
	if resources.GPU == nil {
		return resources
	}
	if device := demand.DeviceOfUnlistedGPU(string(*resources.GPU)); device != nil {
		resources.GPU = nil
		resources.Device = device
	}
	return resources
}

// setModels reads the value of --device. A colon that no number follows is part of a name. So is a comma if there is
// a class, since a name outside the catalog may have one.
func setModels(device *api.DeviceRequest, text string) {
	if colon := strings.LastIndex(text, ":"); colon >= 0 {
		if count, err := strconv.ParseInt(text[colon+1:], 10, 64); err == nil {
			text = text[:colon]
			device.Quantity = &count
		}
	}
	if device.Class == nil && strings.Contains(text, ",") {
		device.Names = strings.Split(text, ",")
	} else {
		device.Name = &text
	}
}
