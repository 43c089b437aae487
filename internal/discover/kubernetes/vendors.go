package kubernetes

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	ascendPrefix  = "huawei.com/Ascend"
	nodePoolLabel = "cloud.google.com/gke-nodepool"
)

// These are the labels by which clouds describe a node's cards, whoever made them.
var (
	cloudProductLabels = []string{
		"cloud.google.com/gke-accelerator", "k8s.amazonaws.com/accelerator",
		"karpenter.k8s.aws/instance-gpu-name", "eks.amazonaws.com/instance-gpu-name",
		"karpenter.azure.com/sku-gpu-name", "kubernetes.azure.com/sku-gpu-name",
	}
	cloudCountLabels = []string{
		"cloud.google.com/gke-accelerator-count",
		"karpenter.k8s.aws/instance-gpu-count", "eks.amazonaws.com/instance-gpu-count",
		"karpenter.azure.com/sku-gpu-count", "kubernetes.azure.com/sku-gpu-count",
	}
	cloudMemoryLabels = []string{"karpenter.k8s.aws/instance-gpu-memory", "eks.amazonaws.com/instance-gpu-memory"}
)

// otherCards reads the devices of every plugin but NVIDIA's.
func (n node) otherCards() []source.Cards {
	all := []source.Cards{n.amdCards(), n.awsCards(api.HabanaGaudi), n.neuronCards(), n.tpuChips()}
	for _, name := range n.resourceNames() {
		chip, isAscend := strings.CutPrefix(name, ascendPrefix)
		if isAscend && !strings.Contains(chip, "-") { // A suffix marks a part of a chip, or its memory.
			product := norm.NFC.String("Ascend" + chip)
			all = append(all, source.Cards{Class: api.NPU, Product: product, Count: n.takeDevices(name)})
		}
	}
	return slices.DeleteFunc(all, func(c source.Cards) bool { return c.Count == 0 })
}

// amdCards reads whole cards. AMD's plugin can offer the partitions of cards under the same resource.
func (n node) amdCards() source.Cards {
	cards := source.Cards{
		Class:       api.AMDGPU,
		MachineType: n.label(instanceTypeLabel),
		Product: cmp.Or(
			n.label("amd.com/gpu.product-name", "beta.amd.com/gpu.product-name"), n.label(cloudProductLabels...)),
		Count: n.takeDevices(catalog.KubernetesResource(api.AMDGPU)) + n.takeDevices("amd.com/spx_nps1"),
	}
	mode := n.label("amd.com/compute-memory-partition", "amd.com/gpu.compute-memory-partition")
	switch {
	case cards.Count > 0 && mode != "" && !strings.HasPrefix(strings.ToLower(mode), "spx"):
		n.notef("The cards are cut as %s. %s", spell.Quote(mode), source.AMDPartitions)
		cards.Count = 0
	case cards.Count > source.MaxPlausibleCards && mode == "":
		n.notef("The node offers %d amd.com/gpu, which is more than one machine has cards. %s",
			cards.Count, source.AMDPartitions)
		cards.Count = 0
	}
	return cards
}

// awsCards reads devices whose model is the family of their instance type, such as trn1.
func (n node) awsCards(class api.Class) source.Cards {
	cards := source.Cards{Class: class, Count: n.takeDevices(catalog.KubernetesResource(class))}
	family, _, _ := strings.Cut(n.labels[instanceTypeLabel], ".")
	for _, prefix := range []string{"inf", "trn", "dl1"} {
		if strings.HasPrefix(family, prefix) {
			cards.Product = family
		}
	}
	return cards
}

func (n node) neuronCards() source.Cards {
	if _, offered := n.allocatable[catalog.KubernetesResource(api.Neuron)]; offered {
		// These count the same chips in other ways.
		delete(n.allocatable, "aws.amazon.com/neuroncore")
		delete(n.allocatable, "aws.amazon.com/neurondevice")
	}
	return n.awsCards(api.Neuron)
}

func (n node) tpuChips() source.Cards {
	resource := catalog.KubernetesResource(api.TPU)
	chips := source.Cards{
		Class:     api.TPU,
		Product:   n.label(catalog.TPUModelLabel),
		Partition: n.label(catalog.TPUTopologyLabel),
		Count:     n.takeDevices(resource),
	}
	if chips.Partition != "" && n.installed(resource) > chips.Count {
		n.notef("A TPU host is granted whole, so its healthy chips are left out too.")
		return source.Cards{}
	}
	if inSlice, _ := catalog.Chips(chips.Partition); chips.Count > 0 && inSlice > chips.Count {
		chips.Slice = n.label(nodePoolLabel)
		if chips.Slice == "" {
			n.failf("The node is one host of a %s slice, and has no label %s to say which. Label it.",
				chips.Partition, nodePoolLabel)
		}
	}
	return chips
}
