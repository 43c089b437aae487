package blueprint

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/shell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/template"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// outputTable numbers the outputs of the deploy commands, from 1, in the order in which the commands run.
// It grows as the commands are rendered, so a command finds only the outputs that are saved before it starts.
type outputTable struct {
	// grains has an item for every grain of the blueprint. The item is nil until the grain starts.
	grains map[string]*grainOutputs
	lastID int
}

// grainOutputs has the IDs of one grain's outputs.
type grainOutputs struct {
	// byName has, for each name, the output of the last command that sets it.
	byName map[string]int
	// byCommand has the outputs of each command that has a name.
	byCommand map[string]map[string]int
}

func newOutputTable(grains []entry) *outputTable {
	table := &outputTable{grains: make(map[string]*grainOutputs, len(grains))}
	for _, grain := range grains {
		table.grains[grain.name] = nil
	}
	return table
}

func (t *outputTable) startGrain(name string) {
	t.grains[name] = &grainOutputs{byName: map[string]int{}, byCommand: map[string]map[string]int{}}
}

// add numbers the outputs of a command of a grain that has started.
func (t *outputTable) add(grain string, c command) []shell.Output {
	var outputs []shell.Output
	ids := map[string]int{}
	for _, name := range c.outputs {
		t.lastID++
		ids[name] = t.lastID
		t.grains[grain].byName[name] = t.lastID
		outputs = append(outputs, shell.Output{ID: t.lastID, Name: name})
	}
	if c.name != "" && len(ids) > 0 {
		t.grains[grain].byCommand[c.name] = ids
	}
	return outputs
}

// outputPath is a reference to an output, taken apart.
type outputPath struct {
	grain, name string
	// command is empty in the short form.
	command string
	// length is the number of fields after .grains that name the output.
	length int
}

// parseOutputPath reads GRAIN.outputs.NAME or GRAIN.activities.deploy.commands.COMMAND.outputs.NAME.
func parseOutputPath(fields []string) (outputPath, bool) {
	if len(fields) >= 3 && fields[1] == "outputs" {
		return outputPath{grain: fields[0], name: fields[2], length: 3}, true
	}
	toCommands := []string{"activities", "deploy", "commands"}
	if len(fields) >= 7 && slices.Equal(fields[1:4], toCommands) && fields[5] == "outputs" {
		return outputPath{grain: fields[0], command: fields[4], name: fields[6], length: 7}, true
	}
	return outputPath{}, false
}

// findOutput returns the ID of an output, or reports at node why it cannot be read there.
func (r *reader) findOutput(node *yaml.Node, table *outputTable, path outputPath) (id int, found bool) {
	grainName := spell.Quote(path.grain)
	grain, exists := table.grains[path.grain]
	if !exists {
		r.failf(node, "There is no grain %s.%s", grainName, alternatives(path.grain, table.grains))
		return 0, false
	}
	if grain == nil {
		r.failf(node, "The grain %s has not run yet, so it has no outputs here. Add it to this grain's depends-on.",
			grainName)
		return 0, false
	}
	ids := grain.byName
	if path.command != "" {
		ids = grain.byCommand[path.command]
	}
	if ids == nil {
		r.failf(node, "No earlier command of the grain %s is named %s and has outputs.%s",
			grainName, spell.Quote(path.command), alternatives(path.command, grain.byCommand))
		return 0, false
	}
	id, found = ids[path.name]
	if !found {
		r.failf(node, "No earlier command of the grain %s lists %s in its outputs.%s",
			grainName, spell.Quote(path.name), alternatives(path.name, ids))
	}
	return id, found
}

// bindOutput binds a reference to .grains.
func (r *reader) bindOutput(node *yaml.Node, ref template.Reference, s scope, variables map[string]any) bool {
	if s.outputs == nil {
		r.failf(node, "Only commands, env-vars and the blueprint's outputs can read .grains. Use an input here.")
		return false
	}
	path, ok := parseOutputPath(ref.Fields)
	if !ok {
		r.failf(node, "A template can read only the outputs of a grain. "+
			"Write .grains.GRAIN.outputs.NAME or .grains.GRAIN.activities.deploy.commands.COMMAND.outputs.NAME.")
		return false
	}
	id, found := r.findOutput(node, s.outputs, path)
	if !found {
		return false
	}
	keys := slices.Concat([]string{"grains"}, ref.Fields[:path.length])
	if s.commandsHaveRun {
		value, saved := s.savedOutputs[id]
		setNested(variables, keys, value)
		return saved
	}
	if !ref.Printed || len(ref.Fields) > path.length {
		r.failf(node, "The output %s is not known until the commands run, so no filter or tag can use it. "+
			"Print it alone, as in value={{ .grains.GRAIN.outputs.NAME }}, and work on it in the shell.",
			spell.Quote(path.name))
		return false
	}
	setNested(variables, keys, template.Deferred{ID: id})
	return true
}

var blueprintOutputKeys = schema{
	what:    "an output",
	known:   []string{"value"},
	ignored: []string{"description", "kind", "quick"},
}

// Outputs renders the blueprint's own outputs. saved has the text of the files that the deploy commands left
// in DIBS_OUTPUT_DIR, by their numbers. An output is nil if it reads one of those that is missing.
func (b *Blueprint) Outputs(allocations map[string][]api.Allocation, saved map[int]string) (map[string]*string, error) {
	resources, err := resourceValues(allocations)
	if err != nil {
		return nil, err
	}
	return b.outputs(b.grainScope(resources), saved)
}

// CheckOutputs reports, before anything is reserved or run, the mistakes that [Blueprint.Outputs] would find
// whatever it is given.
func (b *Blueprint) CheckOutputs() error {
	_, err := b.outputs(b.pendingScope(), nil)
	return err
}

func (b *Blueprint) outputs(s scope, saved map[int]string) (map[string]*string, error) {
	values := map[string]*string{}
	section := b.sections["outputs"].value
	if isEmpty(section) {
		return values, nil
	}
	_, table, err := b.grains(s)
	if err != nil {
		return nil, err
	}
	s.outputs = table
	s.savedOutputs = saved
	s.commandsHaveRun = true

	r := newReader()
	for _, e := range r.distinct(r.entries(section, "outputs")) {
		values[e.name] = nil
		node := r.fields(e.value, blueprintOutputKeys)["value"].value
		if node == nil {
			r.failf(e.key, `The output %s has no value. Add "value:" below its name.`, spell.Quote(e.name))
			continue
		}
		if text, ok := r.renderText(node, "The value", s); ok {
			values[e.name] = &text
		}
	}
	if err := r.err(); err != nil {
		return nil, err
	}
	return values, nil
}
