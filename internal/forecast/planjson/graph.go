package planjson

import (
	"encoding/json"
	"slices"
	"strings"
)

// graph is the dependency graph of a configuration. Its nodes are the addresses of blocks, variables,
// outputs and modules. A plan's JSON leaves out locals, so a dependency that passes through a local is missing.
type graph struct {
	blocks map[string]block
	// prefixes has the prefix of each block's module, such as "module.a.".
	prefixes map[string]string
	// uses lists, for each node, the nodes whose values it uses.
	uses map[string][]string
	// follows lists, for each node, the other nodes that Terraform applies before it.
	follows map[string][]string
}

func newGraph(root module) graph {
	g := graph{
		blocks:   map[string]block{},
		prefixes: map[string]string{},
		uses:     map[string][]string{},
		follows:  map[string][]string{},
	}
	g.addModule(root, "", nil)
	return g
}

// addModule adds a module and the modules that it calls. Everything in it follows the inherited nodes,
// which come from the depends_on, count and for_each of the module blocks around it.
func (g graph) addModule(m module, prefix string, inherited []string) {
	// The module's own node follows everything in it, so that depending on a module depends on all of that.
	moduleNode := strings.TrimSuffix(prefix, ".")

	for _, b := range m.Resources {
		node := prefix + b.Address
		g.blocks[node] = b
		g.prefixes[node] = prefix
		g.follows[node] = slices.Concat(inherited, resolve(prefix, b.metaReferences()))
		g.follows[moduleNode] = append(g.follows[moduleNode], node)
		for _, expression := range b.Expressions {
			g.uses[node] = append(g.uses[node], resolve(prefix, referencesIn(expression))...)
		}
	}
	for name, output := range m.Outputs {
		node := prefix + name
		g.uses[node] = resolve(prefix, referencesIn(output.Expression))
		g.follows[node] = resolve(prefix, output.DependsOn)
	}
	for name, call := range m.ModuleCalls {
		child := prefix + "module." + name
		g.follows[moduleNode] = append(g.follows[moduleNode], child)
		for variable, expression := range call.Expressions {
			g.uses[child+".var."+variable] = resolve(prefix, referencesIn(expression))
		}
		g.addModule(call.Module, child+".", slices.Concat(inherited, resolve(prefix, call.metaReferences())))
	}
}

// resolve returns the nodes to which references in a module point. After a reference to a module's
// output, Terraform also lists the module itself. That second reference is dropped, as are repeats.
func resolve(prefix string, references []string) []string {
	var nodes []string
	for _, reference := range references {
		node := prefix + nodeOf(reference)
		coversNode := func(earlier string) bool { return earlier == node || strings.HasPrefix(earlier, node+".") }
		if !slices.ContainsFunc(nodes, coversNode) {
			nodes = append(nodes, node)
		}
	}
	return nodes
}

// nodeOf cuts a reference down to TYPE.NAME, var.NAME, data.TYPE.NAME or module.NAME.OUTPUT.
func nodeOf(reference string) string {
	steps := strings.Split(blockOf(reference), ".")
	length := 2
	if steps[0] == "module" || steps[0] == "data" {
		length = 3
	}
	return strings.Join(steps[:min(length, len(steps))], ".")
}

// dibsDependencies lists the dibs resource blocks on which a node depends, directly or not.
// It is a breadth-first search.
func (g graph) dibsDependencies(start string) []string {
	var blocks []string
	seen := map[string]bool{start: true}
	for queue := []string{start}; len(queue) > 0; queue = queue[1:] {
		node := queue[0]
		for _, next := range slices.Concat(g.uses[node], g.follows[node]) {
			if seen[next] {
				continue
			}
			seen[next] = true
			queue = append(queue, next)
			if strings.HasPrefix(g.blocks[next].Address, "dibs_") {
				blocks = append(blocks, next)
			}
		}
	}
	slices.Sort(blocks)
	return blocks
}

// sourceBlock follows an attribute's value through variables and outputs to the block from which it comes.
// It returns "" unless there is exactly one such block.
func (g graph) sourceBlock(node, attribute string) string {
	nodes := resolve(g.prefixes[node], referencesIn(g.blocks[node].Expressions[attribute]))
	// The bound ends the loop if the references form a cycle.
	for range len(g.uses) + 1 {
		if len(nodes) != 1 {
			return ""
		}
		if _, isBlock := g.blocks[nodes[0]]; isBlock {
			return nodes[0]
		}
		nodes = g.uses[nodes[0]]
	}
	return ""
}

// isSetToExpression reports whether a block sets an attribute to something other than a constant.
func (g graph) isSetToExpression(node, attribute string) bool {
	expression, isSet := g.blocks[node].Expressions[attribute]
	if !isSet {
		return false
	}
	var fields expressions
	isConstant := json.Unmarshal(expression, &fields) == nil && fields["constant_value"] != nil
	return !isConstant
}
