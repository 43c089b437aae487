package blueprint

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// entry is a key of a map with its value. In the zero entry both are nil.
type entry struct {
	name       string
	key, value *yaml.Node
}

// schema says which keys a map may have.
type schema struct {
	what  string
	known []string
	// prose only describes or displays things, so there is nothing to honour.
	prose []string
	// refused are real keys that dibs cannot honour, each with what to do instead.
	refused map[string]string
}

func isNull(node *yaml.Node) bool { return node == nil || node.ShortTag() == "!!null" }

func shape(node *yaml.Node) string {
	switch {
	case node.Kind == yaml.MappingNode:
		return "a map"
	case node.Kind == yaml.SequenceNode:
		return "a list"
	case isNull(node):
		return "null"
	}
	return "a single value"
}

// text reads a scalar as it is spelled.
func (r *reader) text(node *yaml.Node, what string) (string, bool) {
	switch {
	case isNull(node):
		r.failf(node, "%s is null. Give it a value; '' is the empty string.", what)
	case node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode:
		r.failf(node, "%s starts with {{, which YAML reads as a map. Put it in quotes: '{{ ... }}'.", what)
	case node.Kind != yaml.ScalarNode:
		r.failf(node, "%s must be a single value, and is %s.", what, shape(node))
	default:
		return node.Value, true
	}
	return "", false
}

// list reads a list, which may be absent.
func (r *reader) list(node *yaml.Node, what string) []*yaml.Node {
	if isNull(node) {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		r.failf(node, `%s must be a list, and is %s. Start each item with "- ".`, what, shape(node))
		return nil
	}
	return node.Content
}

// entries reads a map, which may be absent, in order and with any repeated keys.
// Those merged in by << come last.
func (r *reader) entries(node *yaml.Node, what string) []entry {
	if isNull(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		r.failf(node, `%s must be a map of "key: value" lines, and is %s.`, what, shape(node))
		return nil
	}
	var own, merged []entry
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].ShortTag() == "!!merge" {
			merged = append(merged, r.pairs(pair[1], "What << merges")...)
		} else if name, ok := r.text(pair[0], "A key"); ok {
			own = append(own, entry{name, pair[0], pair[1]})
		}
	}
	return withDefaults(own, merged)
}

func withDefaults(own, defaults []entry) []entry {
	taken := make(map[string]bool, len(own))
	for _, e := range own {
		taken[e.name] = true
	}
	for _, e := range defaults {
		if !taken[e.name] {
			own, taken[e.name] = append(own, e), true
		}
	}
	return own
}

// pairs reads a map, or a list of maps, as one.
func (r *reader) pairs(node *yaml.Node, what string) []entry {
	if node == nil || node.Kind != yaml.SequenceNode {
		return r.entries(node, what)
	}
	var all []entry
	for _, item := range node.Content {
		if isNull(item) {
			r.failf(item, `This item is null. Write "- name: value", or remove it.`)
		}
		all = append(all, r.entries(item, "Each item here")...)
	}
	return all
}

// distinct drops and reports each repeat of a key.
func (r *reader) distinct(entries []entry) []entry {
	first := make(map[string]*yaml.Node, len(entries))
	return slices.DeleteFunc(entries, func(e entry) bool {
		if earlier := first[e.name]; earlier != nil {
			r.failf(e.key, "%s is already set on line %d. Remove or rename one.", spell.Quote(e.name), earlier.Line)
			return true
		}
		first[e.name] = e.key
		return false
	})
}

// fields reads a map with fixed keys.
func (r *reader) fields(node *yaml.Node, s schema) map[string]entry {
	return r.pick(r.entries(node, strings.ToUpper(s.what[:1])+s.what[1:]), s)
}

func (r *reader) pick(entries []entry, s schema) map[string]entry {
	fields := make(map[string]entry, len(entries))
	for _, e := range r.distinct(entries) {
		switch instead, refused := s.refused[e.name]; {
		case refused:
			r.refuse(e, s.what, instead)
		case slices.Contains(s.known, e.name):
			fields[e.name] = e
		case !slices.Contains(s.prose, e.name) && !r.stopped():
			keys := slices.Concat(s.known, s.prose)
			r.failf(e.key, "%s is not a key that dibs reads in %s.%s The keys are %s.",
				spell.Quote(e.name), s.what, spell.DidYouMean(e.name, keys), spell.And(keys))
		}
	}
	return fields
}

// refuse reports a key that dibs cannot honour, unless it asks for nothing.
func (r *reader) refuse(e entry, where, instead string) {
	if !isNull(e.value) && (e.value.Kind == yaml.ScalarNode || len(e.value.Content) > 0) {
		r.failf(e.key, "dibs does not support %s in %s. %s", spell.Quote(e.name), where, instead)
	}
}
