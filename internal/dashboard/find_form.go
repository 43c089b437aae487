package dashboard

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/booking"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/timezone"
)

// findPage is the page with the form that finds the earliest start.
const findPage = "find"

// The parameters of that form. It shares typeKey and whereKey with the filters.
const (
	gpuKey      = "gpu"
	quantityKey = "quantity"
	cpuKey      = "cpu"
	memoryKey   = "memory"
	ttlKey      = "ttl"
	fromKey     = "from"
	// fromZoneKey is the zone of fromKey, so that an address means the same time to whoever it is sent to.
	fromZoneKey = "from_tz"
	// claimantKey is the project of the claim. It is not projectKey, which filters by who holds an instance.
	claimantKey = "for"
)

var (
	// askingKeys are those of which any makes the address a question. Links from other pages have none of them.
	askingKeys = []string{gpuKey, quantityKey, cpuKey, memoryKey, ttlKey}
	// findKeys has modelKey only to suggest a GPU string.
	findKeys = append([]string{typeKey, whereKey, fromKey, fromZoneKey, claimantKey, modelKey}, askingKeys...)
)

// localTimeLayout is the form in which an input of the type datetime-local has its value.
const localTimeLayout = "2006-01-02T15:04"

// findForm is the form that asks when a reservation can be had.
type findForm struct {
	form
	GPU, Type, Quantity, TTL, From, CPU, Memory, Project formField
	// Conditions has a field for each condition, and an empty one for the next.
	Conditions []formField
	// Problems has those that belong to no one field.
	Problems []string
}

// formField is one input, with what is wrong with its value.
type formField struct {
	parameter
	// ID is unique on the page. InputType is empty for text and for a drop-down list.
	ID, InputType      string
	Label, Help        string
	Options            []formOption
	Problems, Warnings []string
}

type formOption struct{ Value, Text string }

func (v *visit) findForm() findForm {
	field := func(key, label, help string) formField {
		return formField{parameter: parameter{key, v.address.get(key)}, ID: key, Label: label, Help: help}
	}
	zone := v.clock.now.Location().String()
	f := findForm{
		form:     formOf(v.address.without(findKeys...).with(fromZoneKey, zone)),
		GPU:      field(gpuKey, "GPUs", "A model and a count, such as H100:8"),
		Type:     field(typeKey, "Type of instance", "By itself, it asks for whole instances"),
		Quantity: field(quantityKey, "How many", "Sets of those GPUs, or whole instances"),
		TTL:      field(ttlKey, "For how long", "Such as 90m, 8h or 3d"),
		From:     field(fromKey, "From when", "Optional: a time in "+zone),
		CPU:      field(cpuKey, "CPU", "Optional: cores, such as 16"),
		Memory:   field(memoryKey, "Memory", "Optional: such as 64Gi"),
		Project:  field(claimantKey, "Project", "Its quota and limits apply"),
	}
	f.From.InputType = "datetime-local"
	f.Quantity.Value = cmp.Or(f.Quantity.Value, "1")
	f.Project.Value = cmp.Or(f.Project.Value, v.call.Project, api.DefaultProject)
	if model := v.address.get(modelKey); model != "" && !v.isAsking() {
		f.GPU.Value = model + ":1"
	}

	f.Type.Options = []formOption{{Text: "Any"}}
	for _, name := range v.choice(typeKey, "", v.fleet.Types()).Options {
		f.Type.Options = append(f.Type.Options, formOption{Value: name, Text: name})
	}
	for i, box := range v.conditionBoxes() {
		condition := formField{parameter: box.parameter, ID: whereKey + strconv.Itoa(i), Label: box.Label}
		condition.Help = "Optional: such as " + box.Placeholder
		f.Conditions = append(f.Conditions, condition)
	}
	return f
}

func (v *visit) isAsking() bool { return slices.ContainsFunc(askingKeys, v.address.values.Has) }

// readRequest reads the form, which gets each problem beside its field. The request's start is the earliest wanted.
func (v *visit) readRequest(f *findForm) booking.Request {
	request := booking.Request{
		GPU: f.GPU.Value, CPU: f.CPU.Value, Memory: f.Memory.Value,
		Type: f.Type.Value, Where: v.address.all(whereKey), Quantity: 1,
		Project: f.Project.Value, TTL: f.TTL.Value,
	}
	if quantity, err := strconv.ParseInt(f.Quantity.Value, 10, 64); err == nil {
		request.Quantity = quantity
	} else {
		f.Quantity.refuse(spell.Quote(f.Quantity.Value) + " is not a count. Write one such as 2.")
	}
	if request.TTL == "" {
		f.TTL.refuse("Say how long you need it for, such as 8h.")
	}
	if from := v.readFrom(&f.From); !from.IsZero() && request.TTL != "" {
		request.StartsAt = from.UTC().Format(time.RFC3339)
	}
	if request.TakesWholeInstances() && request.Type == "" && len(request.Where) == 0 {
		f.GPU.refuse("Say what you need: GPUs here, or a type of instance.")
		request.GPU = "1" // The other fields are checked all the same.
	}

	reservation := request.Reservation()
	_, problems := demand.ParseReservation(reservation, nil)
	if len(problems) == 0 {
		selector, _ := demand.ParseSelector(api.Root, &api.Selector{Where: request.Where}, nil)
		selector.Type = request.Type
		problems = v.fleet.CheckSelector(selector)
	}
	f.addProblems(problems)
	return request
}

// readFrom reads the earliest start that is wanted, or returns zero. It leaves the field in the visitor's own zone.
func (v *visit) readFrom(field *formField) time.Time {
	if field.Value == "" {
		return time.Time{}
	}
	zone := v.clock.now.Location()
	if name := v.address.get(fromZoneKey); name != "" {
		var err error
		if zone, err = timezone.Load(name); err != nil {
			field.refuse(api.ErrorOf(err).Detail)
			return time.Time{}
		}
	}
	text := strings.Replace(field.Value, " ", "T", 1)
	for _, layout := range []string{localTimeLayout, localTimeLayout + ":05", time.DateOnly, time.RFC3339} {
		if from, err := time.ParseInLocation(layout, text, zone); err == nil {
			field.Value = from.In(v.clock.now.Location()).Format(localTimeLayout)
			return from
		}
	}
	field.InputType = "" // The input for a time would not show this value.
	field.refuse(spell.Quote(field.Value) + " is not a time. Write one such as " +
		v.clock.now.AddDate(0, 0, 1).Format(time.DateOnly) + " 09:00.")
	return time.Time{}
}

func (f *formField) refuse(problem string) {
	if !slices.Contains(f.Problems, problem) {
		f.Problems = append(f.Problems, problem)
	}
}

func (f *findForm) addProblems(problems api.Problems) {
	// These lead to a request for a device, which the form cannot make.
	leadsElsewhere := func(h api.Hint) bool { return h.ID == api.HintListCatalog || h.ID == api.HintUseCustomDevice }
	for _, problem := range problems {
		problem.Hints = slices.DeleteFunc(slices.Clone(problem.Hints), leadsElsewhere)
		if field := f.fieldAt(problem.Field); field != nil {
			field.refuse(hint.Dashboard.Problem(problem))
		} else {
			f.Problems = append(f.Problems, hint.Dashboard.ProblemWithField(problem))
		}
	}
}

// addWarnings shows values that are accepted, but were probably not meant.
func (f *findForm) addWarnings(warnings api.Problems) {
	for _, warning := range warnings {
		if field := f.fieldAt(warning.Field); field != nil {
			field.Warnings = append(field.Warnings, hint.Dashboard.Problem(warning))
		}
	}
}

// fieldAt finds the field that fills a path of a reservation or of its selector. It is nil if no single one does.
func (f *findForm) fieldAt(path api.Path) *formField {
	steps := path.Steps()
	if at := slices.Index(steps, "where"); at >= 0 {
		index, _ := strconv.Atoi(steps[len(steps)-1])
		return &f.Conditions[min(index, len(f.Conditions)-1)]
	}
	if len(steps) == 0 {
		return nil
	}
	return f.fieldsByName()[steps[len(steps)-1]]
}

// fieldsByName has the fields, but for the conditions, under their names in a reservation.
func (f *findForm) fieldsByName() map[string]*formField {
	return map[string]*formField{
		"gpu": &f.GPU, "type": &f.Type, "quantity": &f.Quantity, "ttl": &f.TTL,
		"starts_at": &f.From, "cpu": &f.CPU, "memory": &f.Memory, "project": &f.Project,
	}
}

// HasProblems reports whether anything in the form must be mended before it can be answered.
func (f findForm) HasProblems() bool {
	for _, field := range f.fieldsByName() {
		if len(field.Problems) > 0 {
			return true
		}
	}
	isRefused := func(field formField) bool { return len(field.Problems) > 0 }
	return len(f.Problems) > 0 || slices.ContainsFunc(f.Conditions, isRefused)
}
