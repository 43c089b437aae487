package blueprint

import (
	"cmp"

	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/shell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Grain is a shell grain, ready to run.
type Grain struct {
	Name string
	// Agent is where the blueprint would have the grain run, or "".
	Agent           string
	Deploy, Destroy Activity
}

// Activity is commands to run in order, each in a bash of its own, with
// Environment added to its variables. Neither field is nil.
type Activity struct {
	Commands    []string
	Environment map[string]string
}

const noOutputs = "Remove it; a command can write what it finds to a file."

var (
	grainKeys = schema{
		what: "a grain", known: []string{"kind", "spec", "depends-on"}, prose: []string{"description"},
		refused: map[string]string{"when": "Put the condition in its commands, with {% if %}."},
	}
	specKeys = schema{
		what: "the spec of a shell grain", known: []string{"activities", "env-vars", "agent", "host"},
		refused: map[string]string{
			"files":   "Keep the scripts where the commands run, and name them by path.",
			"inputs":  "Read the blueprint's inputs in the commands, or use env-vars.",
			"outputs": noOutputs,
		},
	}
	agentKeys      = schema{what: "an agent", known: []string{"name"}}
	activitiesKeys = schema{what: "activities", known: []string{"deploy", "destroy"}}
	activityKeys   = schema{what: "an activity", known: []string{"commands"}}
	commandKeys    = schema{what: "a command", known: []string{"command"}, prose: []string{"name"}, refused: map[string]string{"outputs": noOutputs}}
)

// Grains renders the grains on the allocations of a reservation, by request
// name. Each comes after those that it depends on, and otherwise in the order
// of the file. A grain of another kind than shell is an error.
func (b *Blueprint) Grains(allocations map[string][]api.Allocation) ([]Grain, error) {
	s := b.grainScope()
	var err error
	if s.resources, err = resourceValues(allocations); err != nil {
		return nil, err
	}
	return b.grains(s)
}

// CheckGrains reports, before anything is reserved, what [Blueprint.Grains]
// would refuse on any reservation made from the blueprint's requests.
func (b *Blueprint) CheckGrains() error {
	s := b.grainScope()
	s.pending = true
	if len(b.Requests) > 0 {
		s.resources = map[string]any{}
		for _, request := range b.Requests {
			s.resources[*request.Name] = nil
		}
	}
	_, err := b.grains(s)
	return err
}

func (b *Blueprint) grains(s scope) ([]Grain, error) {
	r := newReader()
	r.refuse(b.sections["outputs"], "a blueprint that it runs", noOutputs)
	r.workflow(b.sections["workflow"].value)
	var vertices []*vertex
	for _, e := range r.distinct(r.entries(b.sections["grains"].value, "grains")) {
		vertices = append(vertices, r.grain(e, s))
	}
	grains := r.order(vertices)
	if err := r.err(); err != nil {
		return nil, err
	}
	return grains, nil
}

func (r *reader) grain(e entry, s scope) *vertex {
	v := &vertex{Grain: Grain{Name: e.name}}
	if r.kind(e) != "shell" {
		return v
	}
	fields := r.fields(e.value, grainKeys)
	v.needs = r.dependencies(fields["depends-on"].value)
	before := r.failures
	spec := r.fields(fields["spec"].value, specKeys)
	v.Agent = cmp.Or(r.agent(spec["agent"].value, s), r.agent(spec["host"].value, s))
	activities := r.fields(spec["activities"].value, activitiesKeys)
	if len(activities) == 0 && r.failures == before {
		r.failf(e.key, "The grain %s has nothing to run. List its commands under spec, activities, deploy, commands.", spell.Quote(e.name))
	}
	variables := r.distinct(r.pairs(spec["env-vars"].value, "env-vars"))
	v.Deploy = r.activity(activities["deploy"].value, variables, s)
	v.Destroy = r.activity(activities["destroy"].value, variables, s)
	return v
}

func (r *reader) agent(node *yaml.Node, s scope) (name string) {
	if node = r.fields(node, agentKeys)["name"].value; !isNull(node) {
		name, _ = r.renderText(node, "The agent's name", s)
	}
	return name
}

// kind comes before the grain's other keys, which depend on it.
func (r *reader) kind(grain entry) string {
	for _, e := range r.entries(grain.value, "A grain") {
		if e.name != "kind" {
			continue
		}
		kind, ok := r.text(e.value, "kind")
		if ok && kind != "shell" {
			r.failf(e.value, "The grain %s is of kind %s, and dibs runs only shell grains.%s Remove it, and give the allocations to that tool yourself.",
				spell.Quote(grain.name), spell.Quote(kind), spell.DidYouMean(kind, []string{"shell"}))
		}
		return kind
	}
	r.failf(grain.key, `The grain %s has no kind. Add "kind: shell".`, spell.Quote(grain.name))
	return ""
}

func (r *reader) activity(node *yaml.Node, variables []entry, s scope) Activity {
	var environment shell.Environment
	for _, variable := range variables {
		value, _ := r.renderText(variable.value, "The variable "+spell.Quote(variable.name), s)
		r.check(variable.key, environment.Set(variable.name, value))
	}
	commands := []string{}
	for _, item := range r.list(r.fields(node, activityKeys)["commands"].value, "commands") {
		if item = r.command(item); item == nil {
			continue
		}
		if pieces, ok := r.render(item, "The command", s); ok {
			command, err := environment.Command(pieces)
			r.check(item, err)
			commands = append(commands, command)
		}
	}
	return Activity{Commands: commands, Environment: environment.Variables()}
}

// command finds the text of a command, which may come with a name.
func (r *reader) command(item *yaml.Node) *yaml.Node {
	if item.Kind != yaml.MappingNode || len(item.Content) == 0 || item.Content[0].Kind == yaml.MappingNode {
		return item
	}
	if len(item.Content) == 2 && !hasKey(item, "command") && !hasKey(item, "name") && !hasKey(item, "<<") {
		r.failf(item, `YAML reads this command as a map, because it holds ": ". Put the whole command in quotes.`)
		return nil
	}
	text := r.fields(item, commandKeys)["command"].value
	if text == nil {
		r.failf(item, `This command has no text. Add "command:" beside its name.`)
	}
	return text
}
