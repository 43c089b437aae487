package discover

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	instanceTypeLabel = "node.kubernetes.io/instance-type"
	poolLabel         = "cloud.google.com/gke-nodepool"
	wholeCoresNote    = "An instance has whole cores, so a fraction of one is left out."
)

// attributeLabels maps the labels that become attributes unasked to their names.
var attributeLabels = map[string]string{
	"topology.kubernetes.io/region": "region", "topology.kubernetes.io/zone": "zone", "kubernetes.io/arch": "arch", instanceTypeLabel: "instance_type",
}

var controlPlaneTaints = []string{"node-role.kubernetes.io/control-plane", "node-role.kubernetes.io/controlplane", "node-role.kubernetes.io/master"}

// Kubernetes' parser takes seconds over a long exponent, so text reaches it only in this form.
var quantityForm = regexp.MustCompile(`^\d{1,19}(\.\d{1,9})?([eE]\d|[numkMGTP]|[KMGTP]i)?$`)

// node is the part of a Kubernetes Node that is read.
type node struct {
	Kind     string
	Metadata struct {
		Name   string
		Labels map[string]string
	}
	Spec struct {
		Unschedulable bool
		Taints        []struct{ Key, Effect string }
	}
	Status struct {
		Capacity, Allocatable map[string]api.Quantity
		Conditions            []struct{ Type, Status string }
	}
}

// kubernetes reads a List, a Node, an array of Nodes, or several of those in a row, one node at a time.
func (r *reader) kubernetes(text string) {
	start := 0
	if found := jsonStart.FindStringIndex(head(text)); found != nil && strings.TrimSpace(text[:found[0]]) != "" {
		start = found[0]
		r.notef(line(1), "%s comes before the JSON, and is left out.", spell.Quote(strings.TrimSpace(text[:start])))
	}
	d := json.NewDecoder(strings.NewReader(text[start:]))
	var err error
	for err == nil && !r.stopped() && strings.TrimSpace(text[start+int(d.InputOffset()):]) != "" {
		err = r.jsonValue(d, true)
	}
	at := lineAt(text, start+int(d.InputOffset()))
	if _, isSyntax := errors.AsType[*json.SyntaxError](err); isSyntax { // whose offset is not from the start of a stream
		if whole, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text[start:]), &struct{}{})); ok {
			at = lineAt(text, start+int(whole.Offset))
		}
	}
	switch wrong, isType := errors.AsType[*json.UnmarshalTypeError](err); {
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		r.failf(lineAt(text, len(text)), "The JSON is cut short. Save the output of kubectl get nodes -o json again.")
	case isType:
		r.failf(at, "A node cannot have a JSON %s as %s. Save the output of kubectl get nodes -o json as it is.", wrong.Value, spell.Quote(strings.ToLower(wrong.Field)))
	case err != nil:
		r.failf(at, "This is not valid JSON: %v. Save the output of kubectl get nodes -o json as it is.", err)
	}
	r.notef(whole, "Labels other than the region, zone, architecture and instance type are left out. To keep one, pass --label.")
}

func (r *reader) jsonValue(d *json.Decoder, outermost bool) error {
	opening, err := d.Token()
	switch {
	case err != nil, opening == nil:
		return err
	case opening == json.Delim('['):
		err = r.jsonNodes(d)
	case opening == json.Delim('{') && outermost:
		err = r.jsonObject(d)
	default:
		return errors.New("a list of nodes is expected here")
	}
	if err == nil && !r.stopped() {
		_, err = d.Token()
	}
	return err
}

func (r *reader) jsonNodes(d *json.Decoder) error {
	for d.More() && !r.stopped() {
		var n node
		if err := d.Decode(&n); err != nil {
			return err
		}
		r.node(n)
	}
	return nil
}

// jsonObject reads a List or a Node, which only its keys tell apart.
func (r *reader) jsonObject(d *json.Decoder) error {
	var n node
	fields := map[json.Token]any{"kind": &n.Kind, "metadata": &n.Metadata, "spec": &n.Spec, "status": &n.Status}
	isList := false
	for d.More() && !r.stopped() {
		key, err := d.Token()
		switch {
		case err != nil:
		case key == "items":
			isList, err = true, r.jsonValue(d, false)
		case fields[key] != nil:
			err = d.Decode(fields[key])
		default:
			err = d.Decode(&json.RawMessage{})
		}
		if err != nil {
			return err
		}
	}
	if !isList {
		r.node(n)
	}
	return nil
}

func (r *reader) node(n node) {
	m := machine{at: place("node " + spell.Quote(n.Metadata.Name))}
	if n.Kind != "" && n.Kind != "Node" {
		r.failf(whole, "%s is a %s, not a Node. Save the output of kubectl get nodes -o json.", spell.Quote(n.Metadata.Name), spell.Quote(n.Kind))
		r.halted = true
		return
	}
	if len(n.Status.Allocatable) == 0 {
		r.notef(m.at, "The node reports nothing allocatable, so its instance has no hardware.")
	}
	o := offer{reader: r, at: m.at, labels: n.Metadata.Labels, allocatable: n.Status.Allocatable, capacity: n.Status.Capacity}
	cores := o.quantity(o.allocatable, "cpu")
	if m.CPU = countQuantity(roundDown(cores)); cores.CmpInt64(roundDown(cores)) != 0 {
		r.notef(m.at, wholeCoresNote)
	}
	m.Memory, m.Disk = sizeQuantity(o.take("memory")), sizeQuantity(o.take("ephemeral-storage"))
	m.cards, m.Drain = o.cards(), given(r.unschedulable(m.at, n))
	r.keepLabels(&m, n.Metadata.Labels)
	for _, name := range slices.Sorted(maps.Keys(o.allocatable)) {
		if strings.Contains(name, "/") && o.allocatable[name] != "0" {
			r.notef(m.at, "The resource %s is left out.", spell.Quote(name))
		}
	}
	r.add(m, normal(n.Metadata.Name))
}

func (r *reader) keepLabels(m *machine, labels map[string]string) {
	for label, name := range attributeLabels {
		if _, renamed := r.Labels[label]; labels[label] != "" && !renamed {
			setAttribute(&m.ResourceInstance, name, normal(labels[label]))
		}
	}
	for _, label := range slices.Sorted(maps.Keys(r.Labels)) {
		if value, has := labels[label]; has {
			r.use("label", label)
			setAttribute(&m.ResourceInstance, normal(r.Labels[label]), normal(value))
		}
	}
}

func (r *reader) unschedulable(at place, n node) bool {
	reason := ""
	for _, taint := range n.Spec.Taints {
		if slices.Contains(controlPlaneTaints, taint.Key) && taint.Effect != "PreferNoSchedule" {
			reason = "kept for the control plane"
		} else if !strings.HasPrefix(taint.Key, "node.kubernetes.io/") { // which follow from the conditions
			r.notef(at, "The taint %s is left out.", spell.Quote(taint.Key))
		}
	}
	if n.Spec.Unschedulable {
		reason = "cordoned"
	} else if slices.ContainsFunc(n.Status.Conditions, func(c struct{ Type, Status string }) bool { return c.Type == "Ready" && c.Status != "True" }) {
		reason = "not ready"
	}
	if reason != "" {
		r.notef(at, "The node is %s, so the instance is drained.", reason)
	}
	return reason != ""
}

// offer is a node's resources and labels. What has been read is taken out of allocatable.
type offer struct {
	*reader
	at                    place
	labels                map[string]string
	allocatable, capacity map[string]api.Quantity
}

func (o offer) quantity(from map[string]api.Quantity, name string) resource.Quantity {
	text, given := from[name]
	if !given {
		return resource.Quantity{}
	}
	if quantityForm.MatchString(string(text)) {
		if q, err := resource.ParseQuantity(string(text)); err == nil && q.CmpInt64(1<<60) < 0 {
			return q
		}
	}
	o.failf(o.at, "The resource %s is %s, which is not a quantity of 0 or more. Save the output of kubectl as it is.", spell.Quote(name), spell.Quote(text))
	return resource.Quantity{}
}

// take reads an allocatable resource, rounded down.
func (o offer) take(name string) int64 {
	q := o.quantity(o.allocatable, name)
	delete(o.allocatable, name)
	return roundDown(q)
}

func roundDown(q resource.Quantity) int64 {
	n := q.Value()
	if q.CmpInt64(n) < 0 {
		n--
	}
	return n
}
