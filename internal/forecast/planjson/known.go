package planjson

import (
	"bytes"
	"encoding/json"
	"strings"
)

// scopedExpression is an expression, with what is needed to follow its references.
type scopedExpression struct {
	expression json.RawMessage
	// prefix is that of the module in which it stands, and forEach is the for_each of its block.
	prefix  string
	forEach json.RawMessage
}

// attribute returns the expression to which a block sets an attribute. The expression is nil if there is none.
func (g graph) attribute(node, name string) scopedExpression {
	declaration := g.blocks[node]
	return scopedExpression{declaration.Expressions[name], g.prefixes[node], declaration.ForEach}
}

// isKnown reports whether Terraform surely knew the value of an expression when it planned. If such an attribute
// is unknown in the plan, then it was null, and the provider chooses its value.
func (g graph) isKnown(e scopedExpression) bool {
	var fields expressions
	if e.expression == nil || (json.Unmarshal(e.expression, &fields) == nil && fields["constant_value"] != nil) {
		return true
	}
	references := referencesIn(e.expression)
	for _, reference := range references {
		if !g.isKnownReference(reference, e) {
			return false
		}
	}
	return len(references) > 0 // An expression that has none calls a function, which may be one such as uuid.
}

// isKnownReference is [graph.isKnown] for one reference in an expression.
func (g graph) isKnownReference(reference string, in scopedExpression) bool {
	node := nodeOf(reference)
	root, _, _ := strings.Cut(node, ".")
	switch {
	case node == "each.value":
		// A for_each such as toset(["a"]) has no references, and is known.
		forEach := scopedExpression{expression: in.forEach, prefix: in.prefix}
		return len(referencesIn(in.forEach)) == 0 || g.isKnown(forEach)
	case root == "var":
		return g.isKnown(g.arguments[in.prefix+node]) // With no argument, it has its default or is the root's.
	case root == "local", root == "data":
		return g.othersAreKnown
	default:
		return root == "each" || root == "count" || root == "path" || root == "terraform"
	}
}

// othersAreKnown reports whether a plan has no unknown values outside dibs. A plan does not show what its locals
// refer to, so only then is none of them taken to be unknown.
func othersAreKnown(doc *document) bool {
	for i := range doc.ResourceChanges {
		if resource := &doc.ResourceChanges[i]; !resource.isDibs() {
			if bytes.Contains(resource.Change.AfterUnknown, []byte("true")) {
				return false
			}
		}
	}
	return len(doc.DeferredChanges) == 0
}
