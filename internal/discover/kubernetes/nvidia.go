package kubernetes

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
)

// These are the resources of NVIDIA's device plugin, and the labels of GPU feature discovery.
const (
	gpuResource  = "nvidia.com/gpu"
	sharedSuffix = ".shared"
	migPrefix    = "nvidia.com/mig-"

	productLabel  = "nvidia.com/gpu.product"
	countLabel    = "nvidia.com/gpu.count"
	memoryLabel   = "nvidia.com/gpu.memory"
	replicasLabel = "nvidia.com/gpu.replicas"
)

const sharedPartitionsNote = "A card serves MIG partitions or shares, not both, " +
	"so the sharing of its partitions is left out."

// gpuOffer is what a node offers as nvidia.com/gpu, under that name or renamed for sharing.
// One unit may be a card, a time slice of a card or a MIG partition.
type gpuOffer struct {
	plain, renamed int64
	// installed includes the units of failed cards.
	installed int64
}

func (o gpuOffer) units() int64 { return o.plain + o.renamed }

// nvidiaCards returns the node's cards, and its own count of them, which is 0 if it has none.
func (n node) nvidiaCards() (cards []source.Cards, gpuCount int64) {
	offer := gpuOffer{plain: n.takeDevices(gpuResource), renamed: n.takeDevices(gpuResource + sharedSuffix)}
	offer.installed = max(offer.units(), n.installed(gpuResource)+n.installed(gpuResource+sharedSuffix))

	product := strings.TrimSuffix(cmp.Or(n.label(productLabel), n.label(cloudProductLabels...)), "-SHARED")
	product, migSuffix, _ := strings.Cut(product, "-MIG-")
	kind := source.Cards{Class: api.GPU, Product: product, MachineType: n.label(instanceTypeLabel)}
	_, profile := source.CutProfile(cmp.Or(migSuffix, n.label("cloud.google.com/gke-gpu-partition-size")))
	if profile != "" && offer.units() > 0 {
		// Under the single strategy, feature discovery counts partitions. Only a cloud's label counts cards.
		return n.singleStrategyCards(kind, profile, offer), n.countLabel(cloudCountLabels...)
	}

	gpuCount = cmp.Or(n.countLabel(countLabel), n.countLabel(cloudCountLabels...))
	if registered := n.hamiCards(offer.units()); registered != nil {
		return registered, gpuCount
	}
	kind.MemoryMiB = n.memoryMiB()
	whole, installed := n.unpartitionedCards(kind, offer, gpuCount)
	if whole.Count > 0 {
		cards = append(cards, whole)
	}
	if partitions := n.takePartitions(); len(partitions) > 0 {
		kind.Partitions = partitions
		kind.Count = max(gpuCount-installed, 0)
		return append(cards, kind), gpuCount
	}
	namesCard := n.products.Identify(product, 0).Class == api.GPU
	if gpuCount > installed || migSuffix != "" || (offer.installed == 0 && namesCard) {
		n.notef("The node's labels describe cards that it does not offer, and those are left out. " +
			"Check its device plugin.")
	}
	return cards, gpuCount
}

// memoryMiB returns the memory of one card, or 0. Some releases of feature discovery write bytes in place of MiB.
func (n node) memoryMiB() int64 {
	const mostMiB = 1 << 24 // No card has 16 TiB, and none has as little as 16 MiB.
	amount, _ := strconv.ParseInt(cmp.Or(n.label(memoryLabel), n.label(cloudMemoryLabels...)), 10, 64)
	if amount > mostMiB {
		return amount >> 20
	}
	return max(amount, 0)
}

// unpartitionedCards returns the offered cards that are not in MIG mode, and how many such cards are installed.
func (n node) unpartitionedCards(cards source.Cards, offer gpuOffer, gpuCount int64) (source.Cards, int64) {
	replicas, known := n.replicas(offer, gpuCount)
	if !known {
		if offer.renamed > 0 && offer.plain <= source.MaxPlausibleCards {
			cards.Count = offer.plain // When the plugin renames shared cards, the plain ones are whole.
		}
		n.noteUncounted(offer.units()-cards.Count, gpuResource)
		return cards, cards.Count
	}
	cards.Count = n.devicesBehind(offer.units(), replicas)
	if replicas > 1 {
		cards.Shares = replicas
	}
	return cards, offer.installed / replicas
}

func (n node) singleStrategyCards(cards source.Cards, profile string, offer gpuOffer) []source.Cards {
	replicas := max(n.statedReplicas(), 1)
	if replicas == 1 && n.isShared(offer) {
		partitions := n.countLabel(countLabel)
		if partitions == 0 {
			n.noteUncounted(offer.units(), gpuResource)
			return nil
		}
		replicas = max(offer.installed/partitions, 1)
	}
	if replicas > 1 {
		n.notef(sharedPartitionsNote)
	}
	devices := n.devicesBehind(offer.units(), replicas)
	product := n.label(productLabel)
	if counted := n.countLabel(countLabel); strings.Contains(product, "-MIG-") && 0 < counted && counted < devices {
		n.notef("The node offers %d MIG partitions, but counts only %d. The rest may be shares, and are left out.",
			devices, counted)
		devices = counted
	}
	cards.Partitions = map[string]int64{profile: source.CountPartitions(product, devices)}
	return []source.Cards{cards}
}

// replicas returns how many units the node offers for each card. It reports false if the units are not whole cards
// and nothing says how many cards there are.
func (n node) replicas(offer gpuOffer, gpuCount int64) (replicas int64, known bool) {
	switch stated := n.statedReplicas(); {
	case stated > 1:
		return stated, true
	case offer.units() == 0:
		return 1, true
	case !n.isShared(offer):
		return 1, gpuCount > 0 || offer.units() <= source.MaxPlausibleCards
	case gpuCount > 0:
		return max(offer.installed/gpuCount, 1), true
	default:
		return 0, false
	}
}

func (n node) statedReplicas() int64 {
	return max(n.countLabel(replicasLabel), n.countLabel("cloud.google.com/gke-max-shared-clients-per-gpu"))
}

// isShared reports whether anything on the node says that its units are shares of cards.
func (n node) isShared(offer gpuOffer) bool {
	strategy := n.label("nvidia.com/gpu.sharing-strategy", "cloud.google.com/gke-gpu-sharing-strategy")
	return offer.renamed > 0 ||
		strings.HasSuffix(n.label(productLabel), "-SHARED") ||
		slices.Contains([]string{"time-slicing", "time-sharing", "mps"}, strings.ToLower(strategy)) ||
		n.hasUnregisteredHAMi()
}

func (n node) noteUncounted(units int64, resource string) {
	n.notef("The node's %d %s are shares of cards, and nothing says how many cards it has, so they are left out. "+
		"Give the node the label %s.count with the number.", units, resource, resource)
}

// takePartitions reads the MIG resources of the mixed strategy, and returns their counts by profile.
func (n node) takePartitions() map[string]int64 {
	partitions := map[string]int64{}
	for _, name := range n.resourceNames() {
		_, profile := source.CutProfile(name)
		if profile == "" || !strings.HasPrefix(name, migPrefix) {
			continue
		}
		offered := n.takeDevices(name)
		if offered == 0 {
			continue
		}
		resource, renamed := strings.CutSuffix(name, sharedSuffix)
		replicas := max(n.countLabel(resource+".replicas"), 1)
		labelled := n.countLabel(resource + ".count")
		if replicas == 1 && labelled > 0 && offered%labelled == 0 {
			replicas = offered / labelled
		}
		if renamed && replicas == 1 {
			n.noteUncounted(offered, resource)
			continue
		}
		if replicas > 1 {
			n.notef(sharedPartitionsNote)
		}
		partitions[profile] += source.CountPartitions(name, n.devicesBehind(offered, replicas))
	}
	return partitions
}

// devicesBehind returns the number of devices that make up some shares.
func (n node) devicesBehind(offered, replicas int64) int64 {
	if offered%replicas != 0 {
		n.failf("The node offers %d shares, which cards of %d shares each cannot make up. "+
			"Its labels may be stale: check its device plugin.", offered, replicas)
	}
	return offered / replicas
}
