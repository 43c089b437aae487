package planjson

import (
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
	// arguments has the expression of each output, and of each variable that its module block sets.
	arguments map[string]scopedExpression
	// withUnknownValues lists the blocks that have values which are known only after apply.
	withUnknownValues []string
}

func newGraph(doc *document) graph {
	g := graph{
		blocks:   map[string]block{},
		prefixes: map[string]string{},
		uses:     map[string][]string{},
		follows:  map[string][]string{},

		arguments:         map[string]scopedExpression{},
		withUnknownValues: blocksWithUnknownValues(doc),
	}
	g.addModule(doc.Configuration.RootModule, "", nil)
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
		g.arguments[node] = scopedExpression{expression: output.Expression, prefix: prefix}
	}
	for name, call := range m.ModuleCalls {
		child := prefix + "module." + name
		g.follows[moduleNode] = append(g.follows[moduleNode], child)
		for variable, expression := range call.Expressions {
			g.uses[child+".var."+variable] = resolve(prefix, referencesIn(expression))
			g.arguments[child+".var."+variable] = scopedExpression{expression, prefix, call.ForEach}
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
func (g graph) dibsDependencies(start string) []string {
	var blocks []string
	for _, node := range g.withDependencies(start)[1:] {
		if strings.HasPrefix(g.blocks[node].Address, "dibs_") {
			blocks = append(blocks, node)
		}
	}
	slices.Sort(blocks)
	return blocks
}

// withDependencies lists a node, and then all on which it depends, directly or not. It is a breadth-first search.
func (g graph) withDependencies(start string) []string {
	nodes := []string{start}
	seen := map[string]bool{start: true}
	for i := 0; i < len(nodes); i++ {
		for _, next := range slices.Concat(g.uses[nodes[i]], g.follows[nodes[i]]) {
			if !seen[next] {
				seen[next] = true
				nodes = append(nodes, next)
			}
		}
	}
	return nodes
}

// sourceOfID follows an unknown id through variables and outputs to the block from which it comes. It returns ""
// unless there is exactly one such block, whose id is used once and its other attributes never. References to known
// values do not count: a condition on those has already chosen the id, or else the result would be known too.
func (g graph) sourceOfID(e scopedExpression) string {
	// The bound ends the loop if the references form a cycle.
	for range len(g.arguments) + 1 {
		references := referencesIn(e.expression)
		assumed := assumptions{sets: g.usesEachOnlyAsKey(e)} // Any local may be the id itself, and so unknown.
		references = slices.DeleteFunc(references, func(r string) bool { return g.isKnownReference(r, e, assumed) })
		nodes := resolve(e.prefix, references)
		if len(nodes) != 1 {
			return ""
		}
		if _, isBlock := g.blocks[nodes[0]]; !isBlock {
			e = g.arguments[nodes[0]]
			continue
		}
		if !usesAtMostOneID(references) {
			return ""
		}
		return nodes[0]
	}
	return ""
}

// usesEachOnlyAsKey reports whether an expression looks like dibs_resource_group.g[each.value].id.
// Of that, a plan lists only each.value and the block.
func (g graph) usesEachOnlyAsKey(e scopedExpression) bool {
	return !slices.ContainsFunc(referencesIn(e.expression), func(reference string) bool {
		_, isBlock := g.blocks[e.prefix+reference]
		return !isBlock && !strings.HasPrefix(reference, "each.")
	})
}

// usesAtMostOneID reports whether references to a block name no attribute but its id, and that at most once.
func usesAtMostOneID(references []string) bool {
	var attributes []string
	for _, reference := range references {
		if steps := strings.Split(blockOf(reference), "."); len(steps) > 2 {
			attributes = append(attributes, steps[2])
		}
	}
	return len(attributes) == 0 || slices.Equal(attributes, []string{"id"})
}
