package kubernetes

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const instanceTypeLabel = "node.kubernetes.io/instance-type"

// usualLabels maps the labels that always become attributes to their names.
var usualLabels = map[string]string{
	"topology.kubernetes.io/region": "region",
	"topology.kubernetes.io/zone":   "zone",
	"kubernetes.io/arch":            "arch",
	instanceTypeLabel:               "instance_type",
}

var controlPlaneTaints = []string{
	"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/controlplane", "node-role.kubernetes.io/master",
}

// Kubernetes' parser takes seconds over a long exponent, so only text of this form reaches it.
var quantityForm = regexp.MustCompile(`^\d{1,19}(\.\d{1,9})?([eE]\d|[numkMGTP]|[KMGTP]i)?$`)

// node is a Node that is being read.
type node struct {
	report   *source.Report
	products source.Products
	at       source.Place

	labels, annotations map[string]string
	// allocatable loses each resource as it is read, so that the rest can be noted as left out.
	allocatable, capacity map[string]api.Quantity
}

func nodePlace(name string) source.Place { return source.Place("node " + spell.Quote(name)) }

func (r *reader) readNode(o object) {
	n := node{
		report: &r.listing.Report, products: r.products, at: nodePlace(o.Metadata.Name),
		labels: o.Metadata.Labels, annotations: o.Metadata.Annotations,
		allocatable: o.Status.Allocatable, capacity: o.Status.Capacity,
	}
	if len(n.allocatable) == 0 {
		n.notef("The node reports nothing allocatable, so its instance has no hardware.")
	}
	m := source.Machine{Names: []string{norm.NFC.String(o.Metadata.Name)}, At: n.at}
	cores := n.quantity(n.allocatable, "cpu")
	m.CPU = roundDown(cores)
	if cores.CmpInt64(m.CPU) != 0 {
		n.notef(source.WholeCoresNote)
	}
	m.MemoryBytes = n.take("memory")
	m.DiskBytes = n.take("ephemeral-storage")

	m.Cards, m.GPUCount = n.nvidiaCards()
	m.Cards = append(m.Cards, n.otherCards()...)

	if reason := n.drainReason(o); reason != "" {
		m.Drain = true
		n.notef("The node is %s, so the instance is drained.", reason)
	}
	n.keepLabels(&m, r.keptLabels)
	for _, name := range n.resourceNames() {
		if strings.Contains(name, "/") && n.allocatable[name] != "0" {
			n.notef("The resource %s is left out.", spell.Quote(name))
		}
	}
	r.listing.Add(m)
}

func (n node) notef(format string, args ...any) { n.report.Notef(n.at, format, args...) }

func (n node) failf(format string, args ...any) { n.report.Failf(n.at, format, args...) }

func (n node) keepLabels(m *source.Machine, chosen map[string]string) {
	for label, attribute := range usualLabels {
		if _, renamed := chosen[label]; !renamed && n.labels[label] != "" {
			m.SetAttribute(attribute, n.label(label))
		}
	}
	for _, label := range slices.Sorted(maps.Keys(chosen)) {
		if _, has := n.labels[label]; has {
			m.SetAttribute(norm.NFC.String(chosen[label]), n.label(label))
		}
	}
}

// drainReason returns "" for a node that takes new pods. It notes the taints that an instance cannot express.
func (n node) drainReason(o object) string {
	reason := ""
	for _, taint := range o.Spec.Taints {
		if slices.Contains(controlPlaneTaints, taint.Key) && taint.Effect != "PreferNoSchedule" {
			reason = "kept for the control plane"
		} else if !strings.HasPrefix(taint.Key, "node.kubernetes.io/") { // Those follow from the conditions.
			n.notef("The taint %s is left out.", spell.Quote(taint.Key))
		}
	}
	if o.Spec.Unschedulable {
		return "cordoned"
	}
	for _, condition := range o.Status.Conditions {
		if condition.Type == "Ready" && condition.Status != "True" {
			return "not ready"
		}
	}
	return reason
}

// label returns the value of the first of the labels that the node has.
func (n node) label(names ...string) string {
	for _, name := range names {
		if value := n.labels[name]; value != "" {
			return norm.NFC.String(value)
		}
	}
	return ""
}

// countLabel returns 0 if the node has none of the labels.
func (n node) countLabel(names ...string) int64 {
	for _, name := range names {
		if n.labels[name] == "" {
			continue
		}
		count, err := strconv.ParseUint(n.labels[name], 10, 31)
		if err != nil {
			n.failf("The label %s is %s, which is not a whole number. Correct it.", name, spell.Quote(n.labels[name]))
		}
		return int64(count)
	}
	return 0
}

// resourceNames lists the allocatable resources that have not been read.
func (n node) resourceNames() []string { return slices.Sorted(maps.Keys(n.allocatable)) }

func (n node) quantity(resources map[string]api.Quantity, name string) resource.Quantity {
	text, given := resources[name]
	if !given {
		return resource.Quantity{}
	}
	quantity, ok := parseQuantity(string(text))
	if !ok {
		n.failf("The resource %s is %s, which is not a quantity of 0 or more. Save the output of kubectl as it is.",
			spell.Quote(name), spell.Quote(text))
	}
	return quantity
}

func parseQuantity(text string) (resource.Quantity, bool) {
	if !quantityForm.MatchString(text) {
		return resource.Quantity{}, false
	}
	quantity, err := resource.ParseQuantity(text)
	if err != nil || quantity.CmpInt64(1<<60) >= 0 {
		return resource.Quantity{}, false
	}
	return quantity, true
}

// take reads an allocatable resource, rounded down.
func (n node) take(name string) int64 {
	quantity := n.quantity(n.allocatable, name)
	delete(n.allocatable, name)
	return roundDown(quantity)
}

// takeDevices reads the devices that a plugin offers, which are fewer than the node has if some have failed.
func (n node) takeDevices(name string) int64 {
	offered := min(n.take(name), 1<<31)
	if installed := n.installed(name); installed > offered {
		n.notef("Only %d of %d %s are allocatable, and the others are left out. "+
			"Kubernetes does not say which: check the indices.", offered, installed, name)
	}
	return offered
}

// installed returns the node's capacity of a resource, which includes failed devices.
func (n node) installed(name string) int64 { return roundDown(n.quantity(n.capacity, name)) }

func roundDown(quantity resource.Quantity) int64 {
	roundedUp := quantity.Value()
	if quantity.CmpInt64(roundedUp) < 0 {
		return roundedUp - 1
	}
	return roundedUp
}
