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
	// othersAreKnown says that the plan has no unknown values outside dibs.
	othersAreKnown bool
}

func newGraph(doc *document) graph {
	g := graph{
		blocks:   map[string]block{},
		prefixes: map[string]string{},
		uses:     map[string][]string{},
		follows:  map[string][]string{},

		arguments:      map[string]scopedExpression{},
		othersAreKnown: othersAreKnown(doc),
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

// sourceOfID follows an unknown id through variables and outputs to the block from which it comes. It returns ""
// unless there is exactly one such block, of which no other attribute is used. References to known values do not
// count: a condition on those has already chosen the id, or else the result would be known too.
func (g graph) sourceOfID(e scopedExpression) string {
	// The bound ends the loop if the references form a cycle.
	for range len(g.arguments) + 1 {
		references := referencesIn(e.expression)
		references = slices.DeleteFunc(references, func(r string) bool { return g.isKnownIgnoringLocals(r, e) })
		nodes := resolve(e.prefix, references)
		if len(nodes) != 1 {
			return ""
		}
		if _, isBlock := g.blocks[nodes[0]]; !isBlock {
			e = g.arguments[nodes[0]]
			continue
		}
		if slices.ContainsFunc(references, namesAttributeOtherThanID) {
			return ""
		}
		return nodes[0]
	}
	return ""
}

// isKnownIgnoringLocals is [graph.isKnownReference], except that any local may be an id of dibs, and so unknown.
func (g graph) isKnownIgnoringLocals(reference string, in scopedExpression) bool {
	g.othersAreKnown = false
	return g.isKnownReference(reference, in)
}

func namesAttributeOtherThanID(reference string) bool {
	steps := strings.Split(blockOf(reference), ".")
	return len(steps) > 2 && steps[2] != "id"
}
