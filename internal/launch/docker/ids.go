package docker

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var (
	// indexLike is what NVIDIA's runtime reads as a position: "3", or "0:1" for a MIG partition.
	indexLike    = regexp.MustCompile(`^[-+\d:]+$`)
	partitionKey = regexp.MustCompile(`^\d+/[^/]+/\d+$`)
)

// deviceIDs names each card once, however many shares of it were granted.
func deviceIDs(r *launch.Report, cards []launch.Device, partitionUUIDs map[string]string) []string {
	var ids []string
	for _, d := range cards {
		id := deviceID(r, d, partitionUUIDs)
		switch {
		case id == "":
		case !slices.Contains(ids, id):
			ids = append(ids, id)
		case !d.IsShared():
			r.Failf(d.At, "Duplicate device",
				"Two devices are both %s. Give each its own index or UUID.", spell.Quote(id))
		}
	}
	return ids
}

// deviceID names an NVIDIA card by its UUID where that is known, because indices
// can change at a reboot, and any other card by its index. It returns "" after
// reporting that the device cannot be named.
func deviceID(r *launch.Report, d launch.Device, partitionUUIDs map[string]string) string {
	index := strconv.Itoa(d.Index)
	switch {
	case d.Kind == launch.MIGPartition:
		return partitionUUID(r, d, partitionUUIDs)
	case d.Class == api.GPU && d.UUID != "" && d.UUID != index:
		checkCardUUID(r, d.At.Field("uuid"), d.UUID)
		return d.UUID
	case r.CheckHasIndex(d):
		return index
	default:
		return ""
	}
}

func checkCardUUID(r *launch.Report, at api.Path, uuid string) {
	if CheckDeviceID(r, at, "UUID", uuid) && indexLike.MatchString(uuid) {
		r.Failf(at, "Invalid UUID", "Docker would read %s as the index of some other card. "+
			"Record the UUID that nvidia-smi -L shows, or none.", spell.Quote(uuid))
	}
}

// CheckDeviceID checks a name that Docker will pass to a runtime in a list of cards, and reports whether it is valid.
func CheckDeviceID(r *launch.Report, at api.Path, noun, id string) bool {
	if slices.Contains([]string{"all", "none", "void"}, strings.ToLower(id)) {
		r.Failf(at, "Invalid "+noun, "%s names no card: to the container runtime it means every card or none. "+
			"Write a card's index or UUID.", spell.Quote(id))
		return false
	}
	return r.CheckListItem(at, noun, id)
}

// partitionUUID returns the UUID of a MIG partition itself, which only the operator who created it knows.
func partitionUUID(r *launch.Report, d launch.Device, partitionUUIDs map[string]string) string {
	key := fmt.Sprintf("%d/%s/%d", d.Index, d.Partition, d.Start)
	if uuid, given := partitionUUIDs[key]; given {
		return uuid
	}
	if d.HasPartitionUUID() {
		r.CheckListItem(d.At.Field("uuid"), "UUID", d.UUID)
		return d.UUID
	}
	if r.CheckHasIndex(d) {
		r.Failf(d.At, "MIG partition without a UUID",
			"Docker needs the UUID of the %s partition at slice %d of card %d; naming the card would expose "+
				"other people's partitions. Create the partition, find its UUID with nvidia-smi -L, "+
				`and set the option partition_uuids = { %s = "MIG-..." }.`,
			spell.Quote(d.Partition), d.Start, d.Index, spell.Quote(key))
	}
	return ""
}

func checkPartitionUUIDs(r *launch.Report, uuids map[string]string) {
	keyOf := map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(uuids)) {
		at := launch.AtOptions.Field("partition_uuids").Field(key)
		uuid := uuids[key]
		switch {
		case !partitionKey.MatchString(key):
			r.Failf(at, "Invalid partition key", "%s does not name a partition. Write the card's index, "+
				`the profile and the first memory slice, as in "0/1g.10gb/6".`, spell.Quote(key))
		case !r.CheckListItem(at, "UUID", uuid):
		case !strings.HasPrefix(uuid, "MIG-"):
			r.Failf(at, "Not a partition's UUID", `%s does not start with "MIG-", and could expose a whole card. `+
				"Copy the partition's UUID from nvidia-smi -L.", spell.Quote(uuid))
		case keyOf[uuid] != "":
			r.Failf(at, "Duplicate UUID", "%s is also given for %s. Each partition has its own.",
				spell.Quote(uuid), spell.Quote(keyOf[uuid]))
		}
		keyOf[uuid] = key
	}
}
