package blueprint

import (
	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/shell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/template"
)

var (
	activityKeys = schema{what: "an activity", known: []string{"commands"}}
	commandKeys  = schema{what: "a command", known: []string{"command", "name", "outputs"}}
)

// command is a command as it is written, before its template is rendered.
type command struct {
	// name is empty if the command has none.
	name string
	text *yaml.Node
	// outputs names the variables to save when the command ends.
	outputs []string
}

// deployCommands reads a deploy activity. The outputs in the grain's spec belong to its last command.
func (r *reader) deployCommands(activity *yaml.Node, grainOutputs entry) []command {
	commands := r.commands(activity)
	names := r.outputNames(grainOutputs.value)
	if len(names) == 0 {
		return commands
	}
	if len(commands) == 0 {
		r.failf(grainOutputs.key, "The grain has outputs, but no deploy command to set them. Add one.")
		return nil
	}
	last := &commands[len(commands)-1]
	last.outputs = append(last.outputs, names...)
	return commands
}

func (r *reader) destroyCommands(activity *yaml.Node) []command {
	commands := r.commands(activity)
	for _, c := range commands {
		if len(c.outputs) > 0 {
			r.failf(c.text, "This destroy command has outputs, and only deploy commands can. Remove them.")
		}
	}
	return commands
}

func (r *reader) commands(activity *yaml.Node) []command {
	var commands []command
	for _, item := range r.list(r.fields(activity, activityKeys)["commands"].value, "commands") {
		if c, ok := r.command(item); ok {
			commands = append(commands, c)
		}
	}
	return commands
}

// command reads an item of commands, which is either the text alone or a map with the text under "command".
func (r *reader) command(item *yaml.Node) (command, bool) {
	if item.Kind != yaml.MappingNode || len(item.Content) == 0 || isUnquotedTemplate(item) {
		return command{text: item}, true
	}
	hasOneKey := len(item.Content) == 2
	if hasOneKey && !hasKey(item, "command") && !hasKey(item, "name") && !hasKey(item, "<<") {
		r.failf(item, `YAML reads this command as a map, because it holds ": ". Put the whole command in quotes.`)
		return command{}, false
	}
	fields := r.fields(item, commandKeys)
	c := command{text: fields["command"].value, outputs: r.outputNames(fields["outputs"].value)}
	if name := fields["name"].value; name != nil {
		c.name = name.Value
	}
	if c.text == nil {
		r.failf(item, `This command has no text. Add "command:" beside its name.`)
		return command{}, false
	}
	return c, true
}

func (r *reader) outputNames(node *yaml.Node) []string {
	if isEmpty(node) {
		return nil
	}
	var names []string
	for _, item := range r.list(node, "outputs") {
		name, ok := r.text(item, "The name of an output")
		if ok && r.check(item, shell.CheckName(name)) {
			names = append(names, name)
		}
	}
	return names
}

// renderActivity renders the commands of a grain, and adds their outputs to the scope's table.
// The lines of the preamble go before the first command.
func (r *reader) renderActivity(
	grain string, commands []command, environment *shell.Environment, preamble []string, s scope,
) Activity {
	rendered := []string{}
	for _, c := range commands {
		pieces, ok := r.render(c.text, "The command", s)
		outputs := s.outputs.add(grain, c)
		if !ok {
			continue
		}
		text, err := buildCommand(environment, preamble, pieces, outputs)
		if r.check(c.text, err) && s.outputs.lastID > 0 {
			// The code that loads and saves outputs can be much longer than the template.
			r.check(c.text, r.engine.Spend(0, len(text)))
		}
		rendered = append(rendered, text)
		preamble = nil
	}
	return Activity{Commands: rendered, Environment: environment.Variables()}
}

func buildCommand(
	environment *shell.Environment, preamble []string, pieces []template.Piece, outputs []shell.Output,
) (string, error) {
	text, err := environment.Command(pieces)
	if err != nil {
		return "", err
	}
	text, err = shell.SaveOutputs(text, outputs)
	if err != nil {
		return "", err
	}
	return shell.Prepend(preamble, text)
}
