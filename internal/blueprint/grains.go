package blueprint

import (
	"cmp"
	"fmt"
	"path"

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

// Activity is commands to run in order, each in a bash of its own, with Environment added to its variables.
// Neither field is nil. A command that sets or prints an output also needs DIBS_OUTPUT_DIR: see [shell.Output].
type Activity struct {
	Commands    []string
	Environment map[string]string
}

const noRevision = "dibs fetches no files, so remove it, and check out that revision where the commands run."

var (
	grainKeys = schema{
		what:    "a grain",
		known:   []string{"kind", "spec", "depends-on"},
		ignored: []string{"description"},
		refused: map[string]string{"when": "Put the condition in its commands, with {% if %}."},
	}
	specKeys = schema{
		what:    "the spec of a shell grain",
		known:   []string{"activities", "env-vars", "outputs", "files", "agent", "host", "target"},
		refused: map[string]string{"inputs": "Read the blueprint's inputs in the commands, or use env-vars."},
	}
	fileKeys = schema{
		what:    "a file",
		known:   []string{"path"},
		ignored: []string{"source"},
		refused: map[string]string{"branch": noRevision, "commit": noRevision, "tag": noRevision},
	}
	agentKeys      = schema{what: "an agent", known: []string{"name"}}
	activitiesKeys = schema{what: "activities", known: []string{"deploy", "destroy"}}
)

// Grains renders the grains on the allocations of a reservation, by request
// name. Each comes after those that it depends on, and otherwise in the order
// of the file. A grain of another kind than shell is an error.
func (b *Blueprint) Grains(allocations map[string][]api.Allocation) ([]Grain, error) {
	resources, err := resourceValues(allocations)
	if err != nil {
		return nil, err
	}
	grains, _, err := b.grains(b.grainScope(resources))
	return grains, err
}

// CheckGrains reports, before anything is reserved, what [Blueprint.Grains]
// would refuse on any reservation made from the blueprint's requests.
func (b *Blueprint) CheckGrains() error {
	_, _, err := b.grains(b.pendingScope())
	return err
}

// grains renders the grains in the order in which they run, and also returns the outputs of their commands.
func (b *Blueprint) grains(s scope) ([]Grain, *outputTable, error) {
	r := newReader()
	r.add(b.grainProblems...)
	if err := r.err(); err != nil {
		return nil, nil, err
	}
	notices := r.workflow(b.sections["workflow"].value)
	entries := r.distinct(r.entries(b.sections["grains"].value, "grains"))
	var definitions []grainDefinition
	for _, e := range entries {
		definitions = append(definitions, r.grainDefinition(e))
	}
	definitions = r.sortByDependencies(definitions)
	// A grain that could not be read has no outputs, so rendering the others would report false problems.
	if err := r.err(); err != nil {
		return nil, nil, err
	}

	s.outputs = newOutputTable(entries)
	var grains []Grain
	for _, definition := range definitions {
		grain := r.renderGrain(definition, notices, s)
		grains = append(grains, grain)
		if len(grain.Deploy.Commands) > 0 {
			notices = nil
		}
	}
	if err := r.err(); err != nil {
		return nil, nil, err
	}
	return grains, s.outputs, nil
}

// grainDefinition is a grain as it is written, before its templates are rendered.
type grainDefinition struct {
	name            string
	dependencies    []dependency
	spec            map[string]entry
	variables       []entry
	deploy, destroy []command
}

func (r *reader) grainDefinition(e entry) grainDefinition {
	g := grainDefinition{name: e.name}
	// The kind is checked first, because it decides which other keys a grain may have.
	if !r.checkIsShell(e) {
		return g
	}
	fields := r.fields(e.value, grainKeys)
	g.dependencies = r.dependencies(fields["depends-on"].value)

	failuresBefore := r.failures
	g.spec = r.fields(fields["spec"].value, specKeys)
	activities := r.fields(g.spec["activities"].value, activitiesKeys)
	if len(activities) == 0 && r.failures == failuresBefore {
		r.failf(e.key, "The grain %s has nothing to run. List its commands under spec, activities, deploy, commands.",
			spell.Quote(e.name))
	}
	g.variables = r.distinct(r.pairs(g.spec["env-vars"].value, "env-vars"))
	g.deploy = r.deployCommands(activities["deploy"].value, g.spec["outputs"])
	g.destroy = r.destroyCommands(activities["destroy"].value)
	return g
}

func (r *reader) checkIsShell(grain entry) bool {
	for _, e := range r.entries(grain.value, "A grain") {
		if e.name != "kind" {
			continue
		}
		kind, ok := r.text(e.value, "kind")
		if ok && kind != "shell" {
			r.failf(e.value, "The grain %s is of kind %s, and dibs runs only shell grains.%s "+
				"Remove it, and give the allocations to that tool yourself.",
				spell.Quote(grain.name), spell.Quote(kind), spell.DidYouMean(kind, []string{"shell"}))
		}
		return kind == "shell"
	}
	r.failf(grain.key, `The grain %s has no kind. Add "kind: shell".`, spell.Quote(grain.name))
	return false
}

// renderGrain renders a grain and adds its outputs to the scope's table.
// Its first deploy command starts by printing the notices.
func (r *reader) renderGrain(g grainDefinition, notices []string, s scope) Grain {
	var preamble []string
	for _, notice := range notices {
		preamble = append(preamble, shell.Notice(notice))
	}
	preamble = append(preamble, r.fileChecks(g, s)...)

	// The variables are rendered before the grain starts, since they cannot hold its own outputs.
	deploy := r.environment(g, s)
	destroy := r.environment(g, s)
	// After a deployment that stopped early, there is nothing to undo for an output that was never saved.
	destroy.SkipIfOutputMissing = true
	s.outputs.startGrain(g.name)

	grain := Grain{Name: g.name, Agent: r.agentName(g, s)}
	grain.Deploy = r.renderActivity(g.name, g.deploy, deploy, preamble, s)
	grain.Destroy = r.renderActivity(g.name, g.destroy, destroy, nil, s)
	return grain
}

// agentName returns the name under agent, or under one of the two keys that Torque takes in its place.
func (r *reader) agentName(g grainDefinition, s scope) string {
	s.outputs = nil
	var first string
	for _, key := range []string{"agent", "host", "target"} {
		node := r.fields(g.spec[key].value, agentKeys)["name"].value
		if !isNull(node) {
			name, _ := r.renderText(node, "The agent's name", s)
			first = cmp.Or(first, name)
		}
	}
	return first
}

// fileChecks returns shell code that fails unless the grain's files are in the current folder.
// Torque downloads each file there, under the last part of its path. dibs leaves that to the user.
func (r *reader) fileChecks(g grainDefinition, s scope) []string {
	s.outputs = nil
	if isEmpty(g.spec["files"].value) {
		return nil
	}
	var checks []string
	for _, item := range r.list(g.spec["files"].value, "files") {
		node := r.fields(item, fileKeys)["path"].value
		if node == nil {
			r.failf(item, `This file has no path. Add "path:".`)
			continue
		}
		filePath, _ := r.renderText(node, "The path", s)
		name := path.Base(filePath)
		message := fmt.Sprintf("The grain %s needs the file %s, and dibs fetches no files. "+
			"Put it in the folder where the commands start.", spell.Quote(g.name), spell.Quote(name))
		checks = append(checks, shell.RequireFile(name, message))
	}
	return checks
}

// environment renders the grain's env-vars.
func (r *reader) environment(g grainDefinition, s scope) *shell.Environment {
	environment := &shell.Environment{}
	for _, variable := range g.variables {
		value, _ := r.render(variable.value, "The variable "+spell.Quote(variable.name), s)
		r.check(variable.key, environment.Set(variable.name, value))
	}
	return environment
}
