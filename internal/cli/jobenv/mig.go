package jobenv

import (
	"cmp"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// partitionsVariable lists the UUIDs of a host's MIG partitions, as CARD/PROFILE/START=UUID, separated
// by commas or spaces. It serves users who may not ask the driver where each partition lies.
const partitionsVariable = "DIBS_PARTITION_UUIDS"

// driverTimeout bounds the look-up of one partition, since nvidia-smi can hang on a faulty card.
const driverTimeout = 20 * time.Second

// withPartitionUUIDs returns the allocation with each MIG partition's own UUID in place of its card's.
// The ledger knows a partition only by its card, profile and first slice, while CUDA selects it by UUID.
func withPartitionUUIDs(ctx context.Context, allocation api.Allocation, listed string) (api.Allocation, error) {
	allocation.Devices = slices.Clone(allocation.Devices)
	for i, device := range allocation.Devices {
		if device.Start == nil {
			continue
		}
		key := fmt.Sprintf("%d/%s/%d", device.Index, *device.Partition, *device.Start)
		id, found := listedUUID(listed, key)
		if !found {
			var err error
			id, err = askDriver(ctx, device)
			if err != nil {
				return api.Allocation{}, api.Errorf(api.Invalid, "MIG partition not found",
					"The grant is the %s partition at slice %d of card %d, and its UUID is not known: %v\n"+
						"Once the partition exists, run as a user who may run `nvidia-smi mig -lgi`, "+
						"or add %s=MIG-... to %s.",
					*device.Partition, *device.Start, device.Index, err, key, partitionsVariable)
			}
		}
		if !strings.HasPrefix(id, "MIG-") {
			return api.Allocation{}, api.Errorf(api.Invalid, "Not a partition's UUID",
				`%s gives %s for %s, which does not start with "MIG-". Copy the partition's UUID from nvidia-smi -L.`,
				partitionsVariable, spell.Quote(id), key)
		}
		allocation.Devices[i].UUID = &id
	}
	return allocation, nil
}

func listedUUID(listed, key string) (id string, found bool) {
	for entry := range strings.FieldsSeq(strings.ReplaceAll(listed, ",", " ")) {
		if id, found := strings.CutPrefix(entry, key+"="); found {
			return id, true
		}
	}
	return "", false
}

// askDriver finds a partition's UUID with nvidia-smi. No one listing has both a partition's place and its
// UUID, so it takes three: from the place to the GPU instance, to the MIG device's number, to the UUID.
func askDriver(ctx context.Context, device api.AllocatedDevice) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, driverTimeout)
	defer cancel()
	// A card's index can change at a reboot, so its UUID is the better name.
	card := strconv.Itoa(device.Index)
	if id := ptr.Deref(device.UUID, ""); strings.HasPrefix(id, "GPU-") {
		card = id
	}
	gpuInstance, err := findGPUInstance(ctx, card, *device.Partition, *device.Start)
	if err != nil {
		return "", err
	}
	cardUUID, number, err := findMIGDevice(ctx, card, gpuInstance)
	if err != nil {
		return "", err
	}
	return findUUID(ctx, cardUUID, number)
}

// gpuInstanceRow matches a row of nvidia-smi mig -lgi, such as "|   0  MIG 1g.5gb   19   13   6:1   |".
// Its groups are the profile, the id of the GPU instance, and the first slice.
var gpuInstanceRow = regexp.MustCompile(`\|\s*\d+\s+MIG\s+(\S+)\s+\d+\s+(\d+)\s+(\d+):\d+\s*\|`)

func findGPUInstance(ctx context.Context, card, profile string, start int) (id string, err error) {
	listing, err := nvidiaSMI(ctx, "mig", "-lgi", "-i", card)
	if err != nil {
		return "", err
	}
	for _, row := range gpuInstanceRow.FindAllStringSubmatch(listing, -1) {
		if row[1] == profile && row[3] == strconv.Itoa(start) {
			return row[2], nil
		}
	}
	return "", fmt.Errorf("the card has no such partition. `nvidia-smi mig -i %s -cgi %s:%d -C` creates it.",
		card, profile, start)
}

func findMIGDevice(ctx context.Context, card, gpuInstance string) (cardUUID, number string, err error) {
	listing, err := nvidiaSMI(ctx, "-q", "-x", "-i", card)
	if err != nil {
		return "", "", err
	}
	var report struct {
		UUID    string `xml:"gpu>uuid"`
		Devices []struct {
			Number      string `xml:"index"`
			GPUInstance string `xml:"gpu_instance_id"`
		} `xml:"gpu>mig_devices>mig_device"`
	}
	if err := xml.Unmarshal([]byte(listing), &report); err != nil {
		return "", "", fmt.Errorf("the output of nvidia-smi -q -x cannot be read: %w.", err)
	}
	var numbers []string
	for _, device := range report.Devices {
		if device.GPUInstance == gpuInstance {
			numbers = append(numbers, device.Number)
		}
	}
	if len(numbers) != 1 {
		return "", "", fmt.Errorf("it has %d compute instances, where a command needs exactly one.", len(numbers))
	}
	return report.UUID, numbers[0], nil
}

// migDeviceLine matches a partition in nvidia-smi -L, such as "  MIG 1g.5gb  Device  0: (UUID: MIG-...)".
var migDeviceLine = regexp.MustCompile(`^\s+MIG\s.*Device\s+(\d+): \(UUID: (\S+)\)`)

func findUUID(ctx context.Context, cardUUID, number string) (string, error) {
	listing, err := nvidiaSMI(ctx, "-L")
	if err != nil {
		return "", err
	}
	underCard := false
	for line := range strings.Lines(listing) {
		if strings.HasPrefix(line, "GPU ") {
			underCard = strings.Contains(line, "(UUID: "+cardUUID+")")
		}
		if match := migDeviceLine.FindStringSubmatch(line); underCard && match != nil && match[1] == number {
			return match[2], nil
		}
	}
	return "", errors.New("nvidia-smi -L does not list it.")
}

func nvidiaSMI(ctx context.Context, args ...string) (string, error) {
	printed, err := exec.CommandContext(ctx, "nvidia-smi", args...).CombinedOutput()
	if err != nil {
		said := cmp.Or(strings.TrimSpace(string(printed)), err.Error())
		return "", fmt.Errorf("nvidia-smi %s failed: %s", strings.Join(args, " "), said)
	}
	return string(printed), nil
}
