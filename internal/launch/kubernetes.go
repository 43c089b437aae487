package launch

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	hostnameLabel = "kubernetes.io/hostname"
	mixedMIG      = "mixed"
	singleMIG     = "single"
)

// KubernetesOptions adjust [Kubernetes].
type KubernetesOptions struct {
	// Shm replaces the allocation's shared memory: a quantity, or "auto" for its memory limit.
	Shm   *api.Quantity `json:"shm"`
	Image *string       `json:"image"`
	// MIGStrategy is that of the node's device plugin: "mixed" (the default) or "single".
	MIGStrategy *string `json:"mig_strategy"`
	// ResourceName replaces the extended resource that goes with the cards.
	ResourceName *string `json:"resource_name"`
}

// Kubernetes sizes a pod of one container to an allocation, and ties it to the
// Node that is named like the instance.
func Kubernetes(a api.Allocation, options KubernetesOptions) (Pod, api.Problems) {
	var r report
	g := r.grant(atAllocation, a)
	p := newPod(r.sharedMemory(g, options.Shm))
	r.kubernetesOptions(options)
	if r.failed() {
		return Pod{}, r.problems
	}
	p.Image = ptr.Deref(options.Image, "")
	r.selectNode(&p, g)
	r.podAmounts(&p, g)
	r.podDevices(&p, g.devices, options)
	p.Warnings = r.warnings
	return p, r.problems
}

func (r *report) kubernetesOptions(options KubernetesOptions) {
	if image := options.Image; image != nil && (*image == "" || !printable(*image) || strings.Contains(*image, " ")) {
		r.failf(atOptions.Field("image"), "Invalid image", `%s is not an image reference. Write one without spaces, such as "ubuntu:24.04".`, spell.Quote(*image))
	}
	if options.MIGStrategy != nil {
		choice(r, atOptions.Field("mig_strategy"), "MIG strategy", *options.MIGStrategy, mixedMIG, singleMIG)
	}
	if options.ResourceName != nil {
		r.resourceName(atOptions.Field("resource_name"), *options.ResourceName)
	}
}

// resourceName applies the API server's rule for extended resources.
func (r *report) resourceName(at api.Path, name string) {
	extended := strings.Contains(name, "/") && !strings.Contains(name, "kubernetes.io/") && !strings.HasPrefix(name, "requests.")
	if !extended || len(validation.IsQualifiedName("requests."+name)) > 0 {
		r.failf(at, "Invalid resource name", `%s is not the name of a Kubernetes extended resource. Write the vendor's domain in lower case, `+
			`a slash and a name, such as "nvidia.com/gpu".`, spell.Quote(name))
	}
}

func (r *report) selectNode(p *Pod, g grant) {
	if g.instance == "" {
		r.warnf("The allocation names no instance, so the pod may run on any node that has room, whatever the model of its cards.")
	}
	r.label(p, g.at.Field("instance"), hostnameLabel, g.instance)
	if i := slices.IndexFunc(g.devices, func(d device) bool { return d.class == api.TPU }); i >= 0 {
		chip := g.devices[i] // GKE admits a TPU pod only with both of these
		r.label(p, chip.at.Field("model"), catalog.TPUModelLabel, catalog.TPULabelValue(chip.model))
		r.label(p, chip.at.Field("partition"), catalog.TPUTopologyLabel, chip.partition)
	}
}

// label makes the pod select a node label, unless the value is empty.
func (r *report) label(p *Pod, at api.Path, key, value string) {
	if len(validation.IsValidLabelValue(value)) > 0 {
		r.failf(at, "Invalid label value", "%s cannot be the value of the node label %s, which has up to 63 letters, digits, dots, dashes and "+
			"underscores, and a letter or digit at each end. Spell it in the inventory as the Node's label does.", spell.Quote(value), key)
	}
	if value != "" {
		p.NodeSelector[key] = value
	}
}

func (r *report) podAmounts(p *Pod, g grant) {
	r.warnOfAmounts(g)
	if g.cpuLimitMillis > 0 {
		p.Requests["cpu"] = resource.NewMilliQuantity(g.cpuMillis, resource.DecimalSI).String()
		p.Limits["cpu"] = resource.NewMilliQuantity(g.cpuLimitMillis, resource.DecimalSI).String()
	}
	if g.memoryLimitBytes > 0 {
		p.Requests["memory"], p.Limits["memory"] = byteQuantity(g.memoryBytes), byteQuantity(g.memoryLimitBytes)
	}
	if g.diskBytes > 0 {
		p.Requests["ephemeral-storage"], p.Limits["ephemeral-storage"] = byteQuantity(g.diskBytes), byteQuantity(g.diskBytes)
	}
	if len(g.cores) > 0 {
		r.warnf("Kubernetes honours the number of cores but picks its own, and makes them exclusive only under the static CPU manager policy. %s", safeOnlyIf("Kubernetes"))
	}
}

// safeOnlyIf ends the warning of a target that honours only counts.
func safeOnlyIf(target string) string {
	return "That is safe only on a whole instance, or where " + target + " runs everything on it."
}

func (r *report) podDevices(p *Pod, devices []device, options KubernetesOptions) {
	if !slices.ContainsFunc(devices, func(d device) bool { return d.class == api.GPU }) {
		p.Env = append(p.Env, noNVIDIA)
	}
	if len(devices) == 0 {
		return
	}
	r.warnf("Kubernetes honours the number of devices but picks its own. %s", safeOnlyIf("Kubernetes"))
	byResource := map[string][]device{}
	for _, d := range devices {
		name := r.usualResource(d, ptr.Deref(options.MIGStrategy, mixedMIG))
		byResource[name] = append(byResource[name], d)
	}
	if options.ResourceName != nil {
		r.rename(byResource, *options.ResourceName)
	}
	for _, name := range slices.Sorted(maps.Keys(byResource)) {
		if name == "" {
			r.refuseNameless(byResource[name][0])
		}
		p.ask(name, int64(len(byResource[name])))
	}
}

// usualResource is the extended resource of a device, or "" if it has none.
func (r *report) usualResource(d device, migStrategy string) string {
	switch {
	case d.cut == fraction:
		r.warnf("Kubernetes counts whole devices, so the pod asks for one in place of a fraction. Nothing keeps it to its part of the card.")
		return ""
	case d.cut == timeShare:
		r.warnf(`A share needs the node's device plugin to offer time-sliced replicas, and nothing keeps the pod to its part of the card. ` +
			`Where the plugin renames them, set the option resource_name, such as "nvidia.com/gpu.shared".`)
	case d.cut == migPartition && migStrategy == mixedMIG:
		name := catalog.MIGResource(d.partition)
		r.resourceName(d.at.Field("partition"), name)
		return name
	case d.cut == wholeCard && d.partition != "" && d.class != api.TPU:
		return "" // the class's resource would be an uncut card
	}
	return catalog.KubernetesResource(d.class)
}

// rename gives the name to the devices that have none or else to all, if they are of one kind.
func (r *report) rename(byResource map[string][]device, name string) {
	usual := slices.Sorted(maps.Keys(byResource))
	if usual[0] != "" && len(usual) > 1 {
		r.failf(atOptions.Field("resource_name"), "Ambiguous resource name", "The allocation has %s, and one name cannot stand for them all. "+
			"Leave resource_name out, or reserve each kind in its own request.", spell.AndMore(usual, 8))
		return
	}
	renamed := byResource[usual[0]]
	delete(byResource, usual[0])
	byResource[name] = append(byResource[name], renamed...)
}

func (r *report) refuseNameless(d device) {
	const summary, fix = "No Kubernetes resource", "Set the option resource_name to the one that the node's device plugin offers for it."
	switch {
	case d.cut == fraction:
		r.failf(d.at, summary, "Kubernetes has no resource for a fraction of a card, and a whole one would take the parts that others hold. %s", fix)
	case d.partition != "":
		r.failf(d.at, summary, "The partition %s has no usual Kubernetes resource. %s", spell.Quote(d.partition), fix)
	default:
		r.failf(d.at, summary, "A device of the class %s has no usual Kubernetes resource. %s", d.class, fix)
	}
}

func (p *Pod) ask(extendedResource string, count int64) {
	p.Requests[extendedResource] = strconv.FormatInt(count, 10)
	p.Limits[extendedResource] = p.Requests[extendedResource]
	p.Tolerations = append(p.Tolerations, Toleration{Key: extendedResource, Operator: "Exists", Effect: "NoSchedule"})
}

func byteQuantity(bytes int64) string { return resource.NewQuantity(bytes, resource.BinarySI).String() }
