package kubernetes

import (
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const hostnameLabel = "kubernetes.io/hostname"

// tpuLabelForm matches GKE's own names of TPUs, such as tpu-v4-podslice and
// tpu7x. An inventory may use them as the models of TPUs outside the catalog.
var tpuLabelForm = regexp.MustCompile(`^tpu(-v\d[a-z0-9-]*|\d+x)$`)

func isNodeName(name string) bool { return len(validation.IsDNS1123Subdomain(name)) == 0 }

func isLabelValue(value string) bool { return len(validation.IsValidLabelValue(value)) == 0 }

func (p *Pod) selectNode(r *launch.Report, g launch.Grant) {
	p.NodeName = g.Instance
	switch {
	case g.Instance == "":
		r.Warnf("The allocation names no instance, so the pod may run on any node that has room, " +
			"whatever the model of its cards.")
	case !isNodeName(g.Instance) && !isLabelValue(g.Instance):
		r.Failf(g.At.Field("instance"), "Invalid Node name", "%s cannot be the name of a Node, which has up to 253 "+
			"lower-case letters, digits, dots and dashes. Name the instance as kubectl get nodes does.",
			spell.Quote(g.Instance))
	}
}

// selectTPU adds the two node labels without which GKE denies a TPU pod.
func (p *Pod) selectTPU(r *launch.Report, g launch.Grant, option *string) {
	chips := launch.ByClass(g.Devices)[api.TPU]
	if len(chips) == 0 {
		if option != nil {
			r.Warnf("The option tpu_accelerator has no effect, because the allocation has no TPU.")
		}
		return
	}
	chip := chips[0]
	if option != nil {
		p.requireLabel(r, launch.AtOptions.Field("tpu_accelerator"), catalog.TPUModelLabel, *option)
	} else {
		p.requireLabel(r, chip.At.Field("model"), catalog.TPUModelLabel, tpuAccelerator(r, chip))
	}
	p.requireLabel(r, chip.At.Field("partition"), catalog.TPUTopologyLabel, chip.Partition)
}

// tpuAccelerator works out the Node's TPU label from the model. It returns "" if the model does not tell.
func tpuAccelerator(r *launch.Report, chip launch.Device) string {
	if tpuLabelForm.MatchString(chip.Model) {
		return chip.Model
	}
	value := catalog.TPULabelValue(chip.Model)
	chips, _ := catalog.Chips(chip.Partition)
	// A V5E host with up to 8 chips can also be a single-host device, which has another label.
	if chip.Model == "V5E" && chips <= 8 {
		r.Warnf("The pod selects Nodes labelled %s. If this one is a tpu-v5-lite-device, "+
			"set the option tpu_accelerator to that.", value)
	}
	return value
}

// requireLabel makes the pod select one of the labels of a TPU Node.
func (p *Pod) requireLabel(r *launch.Report, at api.Path, key, value string) {
	switch {
	case !isLabelValue(value):
		r.Failf(at, "Invalid label value", "%s cannot be the value of the node label %s, which has up to 63 letters, "+
			"digits, dots, dashes and underscores, and a letter or digit at each end. "+
			"Spell it as the Node's label does.", spell.Quote(value), key)
	case value != "":
		p.NodeLabels[key] = value
	case key == catalog.TPUModelLabel:
		r.Warnf("GKE denies a TPU pod that does not select the label %s, and its value is not known for this model. "+
			"Set the option tpu_accelerator to the Node's value.", key)
	default:
		r.Warnf("GKE denies a TPU pod that does not select the label %s. "+
			"Give the TPU's topology as its partition in the inventory.", key)
	}
}

// tolerateDeviceTaints lets the pod onto its reserved Node. Clusters taint a
// Node with the usual resource of its class of device, whatever it offers. An
// allocation without devices does not say which class its Node has, so its pod
// tolerates them all.
func (p *Pod) tolerateDeviceTaints(g launch.Grant) {
	byClass := launch.ByClass(g.Devices)
	classUnknown := len(g.Devices) == 0 && g.Instance != ""
	for _, class := range api.AcceleratorClasses() {
		if classUnknown || len(byClass[class]) > 0 {
			p.tolerate(catalog.KubernetesResource(class))
		}
	}
}

// tolerate adds a toleration of the NoSchedule taint with this key, unless the key is "" or already tolerated.
func (p *Pod) tolerate(key string) {
	toleration := Toleration{Key: key, Operator: "Exists", Effect: "NoSchedule"}
	if key != "" && !slices.Contains(p.Tolerations, toleration) {
		p.Tolerations = append(p.Tolerations, toleration)
	}
}
