package planjson

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

type configuration struct {
	ProviderConfig map[string]struct {
		Expressions expressions `json:"expressions"`
	} `json:"provider_config"`
	RootModule module `json:"root_module"`
}

// expressions are those of a block, by attribute. That of a nested block holds more.
type expressions map[string]json.RawMessage

type module struct {
	Resources []block `json:"resources"`
	Outputs   map[string]struct {
		Expression json.RawMessage `json:"expression"`
		DependsOn  []string        `json:"depends_on"`
	} `json:"outputs"`
	ModuleCalls map[string]*moduleCall `json:"module_calls"`
}

type moduleCall struct {
	block
	Module module `json:"module"`
}

type block struct {
	Address           string          `json:"address"`
	ProviderConfigKey string          `json:"provider_config_key"`
	Expressions       expressions     `json:"expressions"`
	Count             json.RawMessage `json:"count_expression"`
	ForEach           json.RawMessage `json:"for_each_expression"`
	DependsOn         []string        `json:"depends_on"`
}

// ordering is the references that order a block, whatever its attributes use.
func (b block) ordering() []string {
	return slices.Concat(b.DependsOn, referencesIn(b.Count), referencesIn(b.ForEach))
}

// referencesIn lists the references of an expression, or of those in nested blocks.
func referencesIn(expression json.RawMessage) []string {
	var fields expressions
	var nested []json.RawMessage
	var references []string
	if json.Unmarshal(expression, &fields) != nil {
		_ = json.Unmarshal(expression, &nested) // anything else refers to nothing
	} else if json.Unmarshal(fields["references"], &references) != nil && fields["constant_value"] == nil {
		nested = slices.Collect(maps.Values(fields))
	}
	for _, inner := range nested {
		references = append(references, referencesIn(inner)...)
	}
	return references
}

var instanceKey = regexp.MustCompile(`\[(\d+|"(\\.|[^"\\])*")\]`)

// blockOf is the address of the block that declares a resource: its own, without keys.
func blockOf(address string) string { return instanceKey.ReplaceAllString(address, "") }

// graph is what refers to what in a configuration. Its nodes are the addresses of
// blocks, variables, outputs and modules. A plan's JSON leaves locals out, so an
// edge through one is missing.
type graph struct {
	blocks map[string]block
	// scopes has the prefix of each block's module, such as "module.a.".
	scopes map[string]string
	// uses has the nodes whose values a node takes, and follows those that only come first.
	uses, follows map[string][]string
}

func newGraph(root module) graph {
	g := graph{blocks: map[string]block{}, scopes: map[string]string{}, uses: map[string][]string{}, follows: map[string][]string{}}
	g.add(root, "", nil)
	return g
}

func (g graph) add(m module, scope string, inherited []string) {
	whole := strings.TrimSuffix(scope, ".")
	for _, b := range m.Resources {
		node := scope + b.Address
		g.blocks[node], g.scopes[node] = b, scope
		g.follows[node] = slices.Concat(inherited, nodesOf(scope, b.ordering()))
		g.follows[whole] = append(g.follows[whole], node)
		for _, expression := range b.Expressions {
			g.uses[node] = append(g.uses[node], nodesOf(scope, referencesIn(expression))...)
		}
	}
	for name, output := range m.Outputs {
		g.uses[scope+name], g.follows[scope+name] = nodesOf(scope, referencesIn(output.Expression)), nodesOf(scope, output.DependsOn)
	}
	for name, call := range m.ModuleCalls {
		inner := scope + "module." + name + "."
		g.follows[whole] = append(g.follows[whole], scope+"module."+name)
		for variable, expression := range call.Expressions {
			g.uses[inner+"var."+variable] = nodesOf(scope, referencesIn(expression))
		}
		g.add(call.Module, inner, slices.Concat(inherited, nodesOf(scope, call.ordering())))
	}
}

// nodesOf resolves references in a module. Terraform lists a module beside each
// reference to one of its outputs, of which only the output counts.
func nodesOf(scope string, references []string) []string {
	var nodes []string
	for _, reference := range references {
		steps, length := strings.Split(blockOf(reference), "."), 2
		if steps[0] == "module" || steps[0] == "data" {
			length = 3
		}
		node := scope + strings.Join(steps[:min(length, len(steps))], ".")
		if !slices.ContainsFunc(nodes, func(earlier string) bool { return strings.HasPrefix(earlier+".", node+".") }) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// needs lists the blocks of dibs that Terraform applies before one.
func (g graph) needs(node string) []string {
	var blocks []string
	seen, ahead := map[string]bool{node: true}, []string{node}
	for i := 0; i < len(ahead); i++ {
		for _, next := range slices.Concat(g.uses[ahead[i]], g.follows[ahead[i]]) {
			if seen[next] {
				continue
			}
			if seen[next], ahead = true, append(ahead, next); strings.HasPrefix(g.blocks[next].Address, "dibs_") {
				blocks = append(blocks, next)
			}
		}
	}
	slices.Sort(blocks)
	return blocks
}

// source is the one block whose value an attribute takes, through any variables and outputs.
func (g graph) source(node, attribute string) (string, bool) {
	nodes := nodesOf(g.scopes[node], referencesIn(g.blocks[node].Expressions[attribute]))
	for range len(g.uses) + 1 {
		if len(nodes) != 1 {
			break
		} else if _, isBlock := g.blocks[nodes[0]]; isBlock {
			return nodes[0], true
		}
		nodes = g.uses[nodes[0]]
	}
	return "", false
}

// refers reports whether the configuration gives an attribute a value that is not a constant.
func (g graph) refers(node, attribute string) bool {
	expression, given := g.blocks[node].Expressions[attribute]
	var fields expressions
	return given && (json.Unmarshal(expression, &fields) != nil || fields["constant_value"] == nil)
}
