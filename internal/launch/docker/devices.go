package docker

import (
	"cmp"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The device drivers of the Docker daemon.
const (
	NVIDIADriver = "nvidia"
	AMDDriver    = "amd"
	// CDIDriver takes names of the form vendor.com/kind=id, and no count.
	CDIDriver = "cdi"
)

// AMDRuntime is the OCI runtime of the AMD Container Toolkit. Unless Docker is
// 29.3 or later and has a CDI specification, the driver amd only sets a variable
// for this runtime, and a container without the runtime silently gets no card.
const AMDRuntime = "amd"

// addDevices exposes the cards of each class in the way of their vendor.
func (c *Container) addDevices(r *launch.Report, devices []launch.Device, options Options) {
	warnOfPartialCards(r, devices)
	byClass := launch.ByClass(devices)
	driver := ptr.Deref(options.Driver, "")
	if len(byClass[api.GPU]) == 0 || driver == CDIDriver || driver == AMDDriver {
		c.Env = append(c.Env, launch.HideNVIDIA)
	}
	for _, class := range api.AcceleratorClasses() {
		cards := byClass[class]
		if len(cards) > 0 {
			c.addCards(r, cards, deviceIDs(r, cards, options.PartitionUUIDs), driver)
		}
	}
	if driver != "" && len(devices) > 0 && len(c.DeviceRequests) == 0 {
		r.Warnf("The option driver has no effect: these cards do not reach a container through a Docker device driver.")
	}
}

func warnOfPartialCards(r *launch.Report, devices []launch.Device) {
	for _, d := range devices {
		if d.IsShared() {
			r.Warnf("Docker exposes all of a card of which only a part was reserved. " +
				"Nothing keeps the container to its part of the compute or memory.")
		}
		if d.HasFixedPartition() {
			r.Warnf("Docker does not know the partition %s. It exposes whatever the device's index or UUID names, "+
				"which may be the uncut card.", spell.Quote(d.Partition))
		}
	}
}

// addCards exposes cards of one class, which Docker knows by ids. The driver is the user's choice, or "".
func (c *Container) addCards(r *launch.Report, cards []launch.Device, ids []string, driver string) {
	first := cards[0]
	switch first.Class {
	case api.GPU:
		c.addRequest(r, first.Class, cmp.Or(driver, NVIDIADriver), ids)
	case api.AMDGPU:
		driver = cmp.Or(driver, AMDDriver)
		c.addRequest(r, first.Class, driver, ids)
		if driver == AMDDriver {
			c.setRuntime(r, first, AMDRuntime)
		}
	case api.Neuron:
		launch.WarnOfNeuronGaps(r, cards)
		for _, id := range ids {
			c.DeviceFiles = append(c.DeviceFiles, "/dev/neuron"+id)
		}
	case api.HabanaGaudi:
		c.setRuntime(r, first, "habana")
		c.Env = append(c.Env, launch.GaudiModules(r, cards))
	case api.TPU:
		c.Env = append(c.Env, launch.TPUChips(cards))
		r.Warnf("Docker has no driver for TPUs. Pass the host's device files yourself; " +
			"TPU_VISIBLE_CHIPS names the reserved chips, but nothing enforces it.")
	case api.AppleSilicon:
		r.Warnf("A container cannot reach the GPU of an Apple Silicon Mac. Run the workload on the Mac itself.")
	default:
		c.addNPUs(r, cards, ids, driver)
	}
}

func (c *Container) addNPUs(r *launch.Report, cards []launch.Device, ids []string, driver string) {
	switch {
	case driver != "" && driver != CDIDriver:
		c.addRequest(r, api.NPU, driver, ids)
	case launch.AllAscend(cards):
		c.setRuntime(r, cards[0], "ascend")
		c.Env = append(c.Env, launch.Variable{Name: "ASCEND_VISIBLE_DEVICES", Value: strings.Join(ids, ",")})
	default:
		r.Warnf("No way is known to expose these NPUs to a container, so it gets none. "+
			"Set the option driver, or pass the device files of cards %s yourself.", spell.AndMore(ids, 16))
	}
}

func (c *Container) addRequest(r *launch.Report, class api.Class, driver string, ids []string) {
	checkDriverServes(r, class, driver)
	request := DeviceRequest{Driver: driver}
	for _, id := range ids {
		if driver == CDIDriver {
			// NVIDIA and AMD both name their CDI kind like their Kubernetes resource.
			id = catalog.KubernetesResource(class) + "=" + id
		}
		request.IDs = append(request.IDs, id)
	}
	c.DeviceRequests = append(c.DeviceRequests, request)
}

// checkDriverServes checks that the driver is not another vendor's, which would
// take the ids for those of its own cards.
func checkDriverServes(r *launch.Report, class api.Class, driver string) {
	switch {
	case class == api.GPU && driver == AMDDriver:
		// A daemon that has NVIDIA's driver does not register AMD's, so no card is exposed.
		r.Warnf("The driver amd does not serve NVIDIA cards, so the container will not start. " +
			"Leave the option driver out.")
	case class != api.GPU && driver == NVIDIADriver, class == api.NPU && driver == AMDDriver:
		r.Failf(launch.AtOptions.Field("driver"), "Another vendor's driver",
			"The driver %s would expose its vendor's cards, whoever holds them, "+
				"in place of the reserved devices of the class %s. Leave the option out.", driver, class)
	}
}

// setRuntime selects the vendor's OCI runtime that a device needs.
func (c *Container) setRuntime(r *launch.Report, d launch.Device, runtime string) {
	if c.Runtime != "" {
		r.Failf(d.At, "Two container runtimes", "These cards need the runtime %s and others need %s, "+
			"but a container has one. Reserve each class in its own request.", runtime, c.Runtime)
	}
	c.Runtime = runtime
}
