package blueprint

import (
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// vertex is a grain in the graph of dependencies.
type vertex struct {
	Grain
	needs           []entry
	visited, placed bool
}

// dependencies reads depends-on: names between commas, or a list of them.
func (r *reader) dependencies(node *yaml.Node) []entry {
	if isNull(node) {
		return nil
	}
	if node.Kind == yaml.SequenceNode {
		var needs []entry
		for _, item := range node.Content {
			if name, ok := r.text(item, "A name in depends-on"); ok {
				needs = append(needs, entry{name: name, key: item})
			}
		}
		return needs
	}
	var needs []entry
	names, _ := r.text(node, "depends-on")
	for name := range strings.SplitSeq(names, ",") {
		if name = strings.TrimSpace(name); name != "" {
			needs = append(needs, entry{name: name, key: node})
		}
	}
	return needs
}

// order puts each grain after those that it needs.
func (r *reader) order(vertices []*vertex) []Grain {
	byName := make(map[string]*vertex, len(vertices))
	for _, v := range vertices {
		byName[v.Name] = v
	}
	var grains []Grain
	var place func(v *vertex, path []string)
	place = func(v *vertex, path []string) {
		v.visited, path = true, append(path, v.Name)
		for _, need := range v.needs {
			switch needed := byName[need.name]; {
			case r.stopped():
			case needed == nil:
				r.failf(need.key, "There is no grain %s to depend on.%s", spell.Quote(need.name), alternatives(need.name, slices.Sorted(maps.Keys(byName))))
			case !needed.visited:
				place(needed, path)
			case !needed.placed:
				circle := spell.QuoteAll(path[slices.Index(path, need.name):])
				r.failf(need.key, "depends-on goes in a circle through %s. Remove one of the dependencies.", spell.AndMore(circle, 10))
			}
		}
		v.placed, grains = true, append(grains, v.Grain)
	}
	for _, v := range vertices {
		if !v.visited {
			place(v, nil)
		}
	}
	return grains
}
