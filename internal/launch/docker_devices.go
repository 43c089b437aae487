package launch

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	nvidiaDriver = "nvidia"
	amdDriver    = "amd"
	// cdiDriver takes names of the form vendor.com/kind=id, and no count.
	cdiDriver = "cdi"
)

var (
	// indexLike is what NVIDIA's runtime reads as a position: "3", or "0:1" for a MIG partition.
	indexLike    = regexp.MustCompile(`^[-+\d:]+$`)
	partitionKey = regexp.MustCompile(`^\d+/[^/]+/\d+$`)
)

// dockerDevices exposes the cards of each class in the way of their vendor.
func (r *report) dockerDevices(c *Container, devices []device, options DockerOptions) {
	r.partitionUUIDs(options.PartitionUUIDs)
	byClass := map[api.Class][]device{}
	for _, d := range devices {
		byClass[d.class] = append(byClass[d.class], d)
		if d.cut == timeShare || d.cut == fraction {
			r.warnf("Docker exposes all of a card of which only a part was reserved. Nothing keeps the container to its part of the compute or memory.")
		}
		if d.cut == wholeCard && d.partition != "" && d.class != api.TPU {
			r.warnf("Docker does not know the partition %s. It exposes whatever the device's index or UUID names, which may be the uncut card.", spell.Quote(d.partition))
		}
	}
	driver := ptr.Deref(options.Driver, "")
	if len(byClass[api.GPU]) == 0 || driver == cdiDriver || driver == amdDriver {
		c.Env = append(c.Env, noNVIDIA)
	}
	for _, class := range api.Classes() {
		if cards := byClass[class]; len(cards) > 0 {
			r.expose(c, class, cards, driver, options.PartitionUUIDs)
		}
	}
	if driver != "" && len(devices) > 0 && len(c.DeviceRequests) == 0 {
		r.warnf("The option driver has no effect: these cards do not reach a container through a Docker device driver.")
	}
}

// vendorDriver checks that the option driver is not another vendor's, which
// would take the ids for those of its own cards.
func (r *report) vendorDriver(class api.Class, driver string) {
	switch {
	case class == api.GPU && driver == amdDriver: // the daemon has no such driver where it has NVIDIA's
		r.warnf("The driver amd does not serve NVIDIA cards, so the container will not start. Leave the option driver out.")
	case class != api.GPU && driver == nvidiaDriver, class == api.NPU && driver == amdDriver:
		r.failf(atOptions.Field("driver"), "Another vendor's driver", "The driver %s would expose its vendor's cards, whoever holds them, in place of "+
			"the reserved devices of the class %s. Leave the option out.", driver, class)
	}
}

func (r *report) expose(c *Container, class api.Class, cards []device, driver string, partitionUUIDs map[string]string) {
	ids := r.dockerIDs(cards, partitionUUIDs)
	switch {
	case class == api.GPU:
		r.request(c, class, cmp.Or(driver, nvidiaDriver), ids)
	case class == api.AMDGPU:
		r.request(c, class, cmp.Or(driver, amdDriver), ids)
	case class == api.Neuron:
		for _, id := range ids {
			c.DeviceFiles = append(c.DeviceFiles, "/dev/neuron"+id)
		}
	case class == api.HabanaGaudi:
		r.throughRuntime(c, cards[0], "habana", "HABANA_VISIBLE_DEVICES", ids)
	case class == api.TPU:
		c.Env = append(c.Env, Variable{Name: "TPU_VISIBLE_CHIPS", Value: strings.Join(ids, ",")})
		r.warnf("Docker has no driver for TPUs. Pass the host's device files yourself; TPU_VISIBLE_CHIPS names the reserved chips, but nothing enforces it.")
	case class == api.AppleSilicon:
		r.warnf("A container cannot reach the GPU of an Apple Silicon Mac. Run the workload on the Mac itself.")
	case driver != "" && driver != cdiDriver:
		r.request(c, class, driver, ids)
	case !slices.ContainsFunc(cards, notAscend):
		r.throughRuntime(c, cards[0], "ascend", "ASCEND_VISIBLE_DEVICES", ids)
	default:
		r.warnf("No way is known to expose these NPUs to a container, so it gets none. Set the option driver, or pass the device files of cards %s yourself.", spell.AndMore(ids, 16))
	}
}

func notAscend(d device) bool { return !strings.HasPrefix(strings.ToLower(d.model), "ascend") }

func (r *report) request(c *Container, class api.Class, driver string, ids []string) {
	r.vendorDriver(class, driver)
	if driver == cdiDriver { // both vendors name their CDI kind as they do their Kubernetes resource
		for i, id := range ids {
			ids[i] = catalog.KubernetesResource(class) + "=" + id
		}
	}
	c.DeviceRequests = append(c.DeviceRequests, DeviceRequest{Driver: driver, IDs: ids})
}

// throughRuntime exposes cards by way of a vendor's OCI runtime, which reads a variable.
func (r *report) throughRuntime(c *Container, first device, runtime, variable string, ids []string) {
	if c.Runtime != "" {
		r.failf(first.at, "Two container runtimes", "These cards need the runtime %s and others need %s, but a container has one. "+
			"Reserve each class in its own request.", runtime, c.Runtime)
	}
	c.Runtime = runtime
	c.Env = append(c.Env, Variable{Name: variable, Value: strings.Join(ids, ",")})
}

// dockerIDs names each card once: NVIDIA's by UUID where known, since indices
// can change at a reboot, and all others by index.
func (r *report) dockerIDs(cards []device, partitionUUIDs map[string]string) []string {
	var ids []string
	seen := map[string]bool{}
	for _, d := range cards {
		id := strconv.Itoa(d.index)
		switch {
		case d.cut == migPartition:
			id = r.migUUID(d, partitionUUIDs)
		case d.class == api.GPU && d.uuid != "" && d.uuid != id:
			id = d.uuid
			r.cardUUID(d.at.Field("uuid"), id)
		case !r.indexed(d):
			continue
		}
		switch {
		case !seen[id]:
			ids = append(ids, id)
		case id != "" && (d.cut == wholeCard || d.cut == migPartition):
			r.failf(d.at, "Duplicate device", "Two devices are both %s. Give each its own index or UUID.", spell.Quote(id))
		}
		seen[id] = true
	}
	return ids
}

func (r *report) cardUUID(at api.Path, uuid string) {
	if r.deviceID(at, "UUID", uuid) && indexLike.MatchString(uuid) {
		r.failf(at, "Invalid UUID", "Docker would read %s as the index of some other card. Record the UUID that nvidia-smi -L shows, or none.", spell.Quote(uuid))
	}
}

// deviceID checks a name that Docker will pass to a runtime in a list of cards.
func (r *report) deviceID(at api.Path, what, id string) bool {
	if slices.Contains([]string{"all", "none", "void"}, strings.ToLower(id)) {
		r.failf(at, "Invalid "+what, "%s names no card: to the container runtime it means every card or none. Write a card's index or UUID.", spell.Quote(id))
		return false
	}
	return r.listItem(at, what, id)
}

// migUUID is the UUID of the partition itself, which only the operator who
// created it knows.
func (r *report) migUUID(d device, partitionUUIDs map[string]string) string {
	key := fmt.Sprintf("%d/%s/%d", d.index, d.partition, d.start)
	if uuid, given := partitionUUIDs[key]; given {
		return uuid
	}
	if strings.HasPrefix(d.uuid, "MIG-") {
		r.listItem(d.at.Field("uuid"), "UUID", d.uuid)
		return d.uuid
	}
	if !r.indexed(d) {
		return ""
	}
	r.failf(d.at, "MIG partition without a UUID", "Docker needs the UUID of the %s partition at slice %d of card %d; naming the card would expose "+
		`other people's partitions. Create the partition, find its UUID with nvidia-smi -L, and set the option partition_uuids = { %s = "MIG-..." }.`,
		spell.Quote(d.partition), d.start, d.index, spell.Quote(key))
	return ""
}

func (r *report) partitionUUIDs(uuids map[string]string) {
	keyOf := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(uuids)) {
		at, uuid := atOptions.Field("partition_uuids").Field(key), uuids[key]
		switch {
		case !partitionKey.MatchString(key):
			r.failf(at, "Invalid partition key", `%s does not name a partition. Write the card's index, the profile and the first memory slice, as in "0/1g.10gb/6".`, spell.Quote(key))
		case !r.listItem(at, "UUID", uuid):
		case !strings.HasPrefix(uuid, "MIG-"):
			r.failf(at, "Not a partition's UUID", `%s does not start with "MIG-", and could expose a whole card. Copy the partition's UUID from nvidia-smi -L.`, spell.Quote(uuid))
		case keyOf[uuid] != "":
			r.failf(at, "Duplicate UUID", "%s is also given for %s. Each partition has its own.", spell.Quote(uuid), spell.Quote(keyOf[uuid]))
		}
		keyOf[uuid] = key
	}
}
