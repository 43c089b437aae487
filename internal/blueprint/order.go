package blueprint

import (
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// dependency is one name in a grain's depends-on.
type dependency struct {
	name string
	node *yaml.Node
}

// dependencies reads depends-on: names between commas, or a list of them.
func (r *reader) dependencies(node *yaml.Node) []dependency {
	if isNull(node) {
		return nil
	}
	var dependencies []dependency
	if node.Kind == yaml.SequenceNode {
		for _, item := range node.Content {
			if name, ok := r.text(item, "A name in depends-on"); ok {
				dependencies = append(dependencies, dependency{name, item})
			}
		}
		return dependencies
	}
	names, _ := r.text(node, "depends-on")
	for _, name := range splitAtCommas(names) {
		dependencies = append(dependencies, dependency{name, node})
	}
	return dependencies
}

// sortByDependencies puts each grain after those that it depends on, and otherwise keeps the order of the file.
// It is a topological sort by depth-first search.
func (r *reader) sortByDependencies(grains []grainDefinition) []grainDefinition {
	byName := make(map[string]grainDefinition, len(grains))
	for _, g := range grains {
		byName[g.name] = g
	}
	var sorted []grainDefinition
	started := map[string]bool{}
	finished := map[string]bool{}

	// path names the grains that are being visited, so that a cycle can be reported.
	var visit func(g grainDefinition, path []string)
	visit = func(g grainDefinition, path []string) {
		started[g.name] = true
		path = append(path, g.name)
		for _, d := range g.dependencies {
			if r.stopped() {
				break
			}
			needed, exists := byName[d.name]
			switch {
			case !exists:
				r.failf(d.node, "There is no grain %s to depend on.%s",
					spell.Quote(d.name), alternatives(d.name, byName))
			case !started[d.name]:
				visit(needed, path)
			case !finished[d.name]:
				cycle := path[slices.Index(path, d.name):]
				r.failf(d.node, "depends-on goes in a circle through %s. Remove one of the dependencies.",
					spell.AndMore(spell.QuoteAll(cycle), 10))
			}
		}
		finished[g.name] = true
		sorted = append(sorted, g)
	}
	for _, g := range grains {
		if !started[g.name] {
			visit(g, nil)
		}
	}
	return sorted
}
