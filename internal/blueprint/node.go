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
	// what names the map in messages, as in "a grain".
	what  string
	known []string
	// ignored are accepted with no effect, because they only describe or display things.
	ignored []string
	// refused are real keys that dibs cannot honour, each with what to do instead.
	refused map[string]string
}

func isNull(node *yaml.Node) bool { return node == nil || node.ShortTag() == "!!null" }

// describe names the kind of a node, for messages.
func describe(node *yaml.Node) string {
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

// isUnquotedTemplate reports whether node is text such as {{ a }}, which YAML reads as a map whose key is a map.
func isUnquotedTemplate(node *yaml.Node) bool {
	return node.Kind == yaml.MappingNode && len(node.Content) > 0 && node.Content[0].Kind == yaml.MappingNode
}

func hasKey(node *yaml.Node, name string) bool {
	if node.Kind != yaml.MappingNode {
		return false
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Value == name {
			return true
		}
	}
	return false
}

var standardTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!timestamp", "!!map", "!!seq", "!!merge"}

// checkTag refuses a tag such as !env, whose meaning dibs cannot know.
func (r *reader) checkTag(node *yaml.Node) bool {
	if slices.Contains(standardTags, node.ShortTag()) {
		return true
	}
	r.failf(node, "dibs does not read the YAML tag %s. If it is part of the value, quote the value.",
		spell.Quote(node.Tag))
	return false
}

// text reads a scalar as it is written. In messages, what names the value.
func (r *reader) text(node *yaml.Node, what string) (string, bool) {
	switch {
	case isNull(node):
		r.failf(node, "%s is null. Give it a value; '' is the empty string.", what)
	case isUnquotedTemplate(node):
		r.failf(node, "%s starts with {{, which YAML reads as a map. Put it in quotes: '{{ ... }}'.", what)
	case node.Kind != yaml.ScalarNode:
		r.failf(node, "%s must be a single value, and is %s.", what, describe(node))
	case r.checkTag(node):
		return node.Value, true
	}
	return "", false
}

// optionalText reads a scalar, and returns "" if it is absent.
func (r *reader) optionalText(e entry) string {
	if isNull(e.value) {
		return ""
	}
	text, _ := r.text(e.value, e.name)
	return text
}

// boolean reads a boolean, which is false if it is absent.
func (r *reader) boolean(e entry) bool {
	text := r.optionalText(e)
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return true
	case "", "false", "no", "off":
		return false
	}
	r.failf(e.value, "%s is %s. Write true or false.", e.name, spell.Quote(text))
	return false
}

// splitAtCommas returns the items between commas, without spaces around them and without empty items.
func splitAtCommas(text string) []string {
	var items []string
	for item := range strings.SplitSeq(text, ",") {
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// list reads a list, which may be absent.
func (r *reader) list(node *yaml.Node, what string) []*yaml.Node {
	if isNull(node) || !r.checkTag(node) {
		return nil
	}
	if node.Kind != yaml.SequenceNode {
		r.failf(node, `%s must be a list, and is %s. Start each item with "- ".`, what, describe(node))
		return nil
	}
	return node.Content
}

// entries reads a map, which may be absent, in order and with any repeated keys.
// Those merged in by << come last.
func (r *reader) entries(node *yaml.Node, what string) []entry {
	if isNull(node) || !r.checkTag(node) {
		return nil
	}
	if node.Kind != yaml.MappingNode {
		r.failf(node, `%s must be a map of "key: value" lines, and is %s.`, what, describe(node))
		return nil
	}
	var own, merged []entry
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := pair[0], pair[1]
		if key.ShortTag() == "!!merge" {
			merged = append(merged, r.pairs(value, "What << merges")...)
		} else if name, ok := r.text(key, "A key"); ok {
			own = append(own, entry{name, key, value})
		}
	}
	return withDefaults(own, merged)
}

// withDefaults appends to own each default whose key it lacks.
func withDefaults(own, defaults []entry) []entry {
	taken := make(map[string]bool, len(own))
	for _, e := range own {
		taken[e.name] = true
	}
	for _, e := range defaults {
		if !taken[e.name] {
			own = append(own, e)
			taken[e.name] = true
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
	capitalized := strings.ToUpper(s.what[:1]) + s.what[1:]
	return r.pick(r.entries(node, capitalized), s)
}

// pick returns the entries that the schema knows, by key, and reports those that it does not allow.
func (r *reader) pick(entries []entry, s schema) map[string]entry {
	fields := make(map[string]entry, len(entries))
	for _, e := range r.distinct(entries) {
		instead, refused := s.refused[e.name]
		switch {
		case refused && isEmpty(e.value):
			// A key with nothing under it asks for nothing.
		case refused:
			r.failf(e.key, "dibs does not support %s in %s. %s", spell.Quote(e.name), s.what, instead)
		case slices.Contains(s.known, e.name):
			fields[e.name] = e
		case !slices.Contains(s.ignored, e.name) && !r.stopped():
			keys := slices.Concat(s.known, s.ignored)
			r.failf(e.key, "%s is not a key that dibs reads in %s.%s The keys are %s.",
				spell.Quote(e.name), s.what, spell.DidYouMean(e.name, keys), spell.And(keys))
		}
	}
	return fields
}

func isEmpty(node *yaml.Node) bool {
	return isNull(node) || node.Kind != yaml.ScalarNode && len(node.Content) == 0
}
