package discover

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	nvidiaResource = "nvidia.com/gpu"
	migPrefix      = "nvidia.com/mig-"
	ascendPrefix   = "huawei.com/Ascend"
)

// cloudProductLabels name the card on a cloud's nodes, whoever made it.
var cloudProductLabels = []string{
	"cloud.google.com/gke-accelerator", "k8s.amazonaws.com/accelerator", "karpenter.k8s.aws/instance-gpu-name", "eks.amazonaws.com/instance-gpu-name",
	"karpenter.azure.com/sku-gpu-name", "kubernetes.azure.com/sku-gpu-name",
}

// cards reads the devices of every vendor's plugin.
func (o offer) cards() []cards {
	all := appendAny(o.nvidia(), o.amd())
	family, _, _ := strings.Cut(o.labels[instanceTypeLabel], ".")
	if !slices.ContainsFunc([]string{"inf", "trn", "dl1"}, func(prefix string) bool { return strings.HasPrefix(family, prefix) }) {
		family = ""
	}
	all = o.appendClass(all, cards{class: api.HabanaGaudi, product: family})
	if _, offered := o.allocatable[catalog.KubernetesResource(api.Neuron)]; offered { // the same chips, counted otherwise
		delete(o.allocatable, "aws.amazon.com/neuroncore")
		delete(o.allocatable, "aws.amazon.com/neurondevice")
	}
	all = o.appendClass(all, cards{class: api.Neuron, product: family})
	all = o.appendClass(all, cards{class: api.TPU, product: o.label(catalog.TPUModelLabel), partition: o.label(catalog.TPUTopologyLabel)})
	for _, name := range slices.Sorted(maps.Keys(o.allocatable)) {
		if chip, isAscend := strings.CutPrefix(name, ascendPrefix); isAscend && !strings.Contains(chip, "-") {
			all = appendAny(all, cards{class: api.NPU, product: normal("Ascend" + chip), count: o.healthy(name)})
		}
	}
	return all
}

func appendAny(all []cards, c cards) []cards {
	if c.count <= 0 {
		return all
	}
	return append(all, c)
}

func (o offer) appendClass(all []cards, c cards) []cards {
	c.count = o.healthy(catalog.KubernetesResource(c.class))
	if present := o.present(catalog.KubernetesResource(c.class)); c.partition != "" && present > c.count {
		o.notef(o.at, "A TPU host is granted whole, so its healthy chips are left out too.")
		return all
	}
	if chips, _ := catalog.Chips(c.partition); chips > c.count && c.count > 0 {
		if c.slice = o.label(poolLabel); c.slice == "" {
			o.failf(o.at, "The node is one host of a %s slice, and has no label %s to say which. Label it.", c.partition, poolLabel)
		}
	}
	return appendAny(all, c)
}

// amd reads whole cards. The plugin offers the partitions of one under the same name.
func (o offer) amd() cards {
	c := cards{class: api.AMDGPU, machineType: o.label(instanceTypeLabel)}
	c.product = cmp.Or(o.label("amd.com/gpu.product-name", "beta.amd.com/gpu.product-name"), o.label(cloudProductLabels...))
	c.count = o.healthy(catalog.KubernetesResource(c.class)) + o.healthy("amd.com/spx_nps1")
	if mode := o.label("amd.com/compute-memory-partition", "amd.com/gpu.compute-memory-partition"); c.count > 0 && mode != "" && !strings.HasPrefix(mode, "spx") {
		o.notef(o.at, "The cards are cut as %s, and AMD's partitions are not whole cards, so they are left out. Add them as custom devices.", spell.Quote(mode))
		c.count = 0
	}
	return c
}

// label is the value of the first of the labels that the node has.
func (o offer) label(names ...string) string {
	for _, name := range names {
		if value := o.labels[name]; value != "" {
			return normal(value)
		}
	}
	return ""
}

// numberLabel is 0 if the node has none of the labels.
func (o offer) numberLabel(names ...string) int64 {
	text := cmp.Or(o.label(names...), "0")
	n, err := strconv.ParseUint(text, 10, 31)
	if err != nil {
		o.failf(o.at, "The label %s is %s, which is not a whole number. Correct it.", spell.Or(names), spell.Quote(text))
	}
	return int64(n)
}

// healthy takes the devices that a plugin offers, which are fewer than it has if some have failed.
func (o offer) healthy(name string) int64 {
	offered := min(o.take(name), 1<<31)
	if present := o.present(name); present > offered {
		o.notef(o.at, "Only %d of %d %s are allocatable, and the others are left out. Kubernetes does not say which: check the indices.", offered, present, name)
	}
	return offered
}

func (o offer) present(name string) int64 { return roundDown(o.quantity(o.capacity, name)) }

// nvidia reads the labels of GPU feature discovery, or else a cloud's.
func (o offer) nvidia() []cards {
	product, shared := strings.CutSuffix(cmp.Or(o.label(nvidiaResource+".product"), o.label(cloudProductLabels...)), "-SHARED")
	product, cut, _ := strings.Cut(product, "-MIG-")
	c := cards{class: api.GPU, product: product, machineType: o.label(instanceTypeLabel)}
	labelled := o.numberLabel(nvidiaResource + ".count")
	replicas := max(o.numberLabel(nvidiaResource+".replicas"), o.numberLabel("cloud.google.com/gke-max-shared-clients-per-gpu"), 1)
	plain, renamed := o.healthy(nvidiaResource), o.healthy(nvidiaResource+".shared")
	present := max(plain+renamed, o.present(nvidiaResource)+o.present(nvidiaResource+".shared"))
	if shared && replicas == 1 && labelled > 0 {
		replicas = max(present/labelled, 1)
	}
	if _, profile := cutProfile(cmp.Or(cut, o.label("cloud.google.com/gke-gpu-partition-size"))); profile != "" && plain+renamed > 0 {
		o.noteSharedPartitions(replicas)
		return o.cardsBehind(o.at, c, map[string]int64{profile: o.unshare(plain+renamed, replicas)})
	}

	c.memoryMiB = o.numberLabel(nvidiaResource+".memory", "karpenter.k8s.aws/instance-gpu-memory", "eks.amazonaws.com/instance-gpu-memory")
	c.count = o.unshare(plain+renamed, replicas)
	partitions := o.partitions()
	switch {
	case labelled > 0 && c.count > labelled:
		o.notef(o.at, "The node offers %d %s, but its labels describe %s. The rest, which may be shares or another model, are left out.",
			c.count, nvidiaResource, spell.Count(labelled, "card"))
		c.count = labelled
	case labelled > present/replicas && len(partitions) == 0, cut != "", present == 0 && len(partitions) == 0 && o.product(product, 0).Class == api.GPU:
		o.notef(o.at, "The node's labels describe cards that it does not offer, and those are left out. Check its device plugin.")
	}
	whole := c
	if replicas > 1 {
		whole.shares = replicas
	}
	return append(appendAny(nil, whole), o.mixed(c, partitions, labelled-present/replicas)...)
}

// mixed is the cards in MIG mode under the mixed strategy, of which the labels leave a count.
func (o offer) mixed(c cards, partitions map[string]int64, count int64) []cards {
	if len(partitions) == 0 {
		return nil
	}
	if p, ok := o.identify(o.at, c); !ok {
		return nil
	} else if count <= 0 || catalog.MIG(p.Models[0]) == nil {
		return o.cardsBehind(o.at, c, partitions)
	}
	o.notef(o.at, layoutNote)
	c.count, c.mig = count, true
	return []cards{c}
}

// partitions takes the MIG resources of the mixed strategy, by profile.
func (o offer) partitions() map[string]int64 {
	partitions := map[string]int64{}
	for _, name := range slices.Sorted(maps.Keys(o.allocatable)) {
		if _, profile := cutProfile(name); strings.HasPrefix(name, migPrefix) && profile != "" {
			replicas := max(o.numberLabel(strings.TrimSuffix(name, ".shared")+".replicas"), 1)
			if count := o.unshare(o.healthy(name), replicas); count > 0 {
				o.noteSharedPartitions(replicas)
				partitions[profile] += count
			}
		}
	}
	return partitions
}

func (o offer) noteSharedPartitions(replicas int64) {
	if replicas > 1 {
		o.notef(o.at, "A card serves MIG partitions or shares, not both, so the sharing of its partitions is left out.")
	}
}

// unshare is the number of devices behind some replicas.
func (o offer) unshare(offered, replicas int64) int64 {
	if offered%replicas != 0 {
		o.failf(o.at, "The node offers %d shares, which cards of %d shares each cannot make up. Its labels may be stale: check its device plugin.", offered, replicas)
	}
	return offered / replicas
}
