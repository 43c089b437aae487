package planjson

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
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

// assumptions says what counts as known, among the values whose expressions a plan does not show.
type assumptions struct {
	// locals is for local values and data sources.
	locals bool
	// sets is for a bare each.value whose for_each only calls functions. That is usually toset(["a"]), but a map
	// with timestamp() in it looks the same.
	sets bool
}

// projectIsKnown reports whether Terraform surely knew the value to which a claim's block sets project.
func (g graph) projectIsKnown(claim string) bool {
	project := g.attribute(claim, "project")
	if g.isKnown(project, assumptions{sets: true}) {
		return true
	}
	return g.isKnown(project, assumptions{sets: true, locals: true}) && !g.localsMayBeUnknownTo(claim)
}

// isKnown reports whether Terraform surely knew the value of an expression when it planned. If such an attribute
// is unknown in the plan, then it was null, and the provider chooses its value.
func (g graph) isKnown(e scopedExpression, assumed assumptions) bool {
	if e.expression == nil || isConstant(e.expression) {
		return true
	}
	references := referencesIn(e.expression)
	for _, reference := range references {
		if !g.isKnownReference(reference, e, assumed) {
			return false
		}
	}
	return len(references) > 0 // An expression that has none calls a function, which may be one such as uuid.
}

// isKnownReference is [graph.isKnown] for one reference in an expression.
func (g graph) isKnownReference(reference string, in scopedExpression, assumed assumptions) bool {
	node := nodeOf(reference)
	root, _, _ := strings.Cut(node, ".")
	switch {
	case node == "each.value":
		if len(referencesIn(in.forEach)) == 0 {
			return isConstant(in.forEach) || (assumed.sets && reference == node)
		}
		return g.isKnown(scopedExpression{expression: in.forEach, prefix: in.prefix}, assumed)
	case root == "var":
		return g.isKnown(g.arguments[in.prefix+node], assumed) // With no argument, it has its default or is the root's.
	case root == "local", root == "data":
		return assumed.locals
	default:
		return root == "each" || root == "count" || root == "path" || root == "terraform"
	}
}

// localsMayBeUnknownTo reports whether a local that a claim's block uses could have an unknown value. A plan does
// not show what its locals refer to. That may be any block but the claim's own, and those that depend on it.
func (g graph) localsMayBeUnknownTo(claim string) bool {
	return slices.ContainsFunc(g.withUnknownValues, func(block string) bool {
		return block != claim && !slices.Contains(g.dibsDependencies(block), claim)
	})
}

// blocksWithUnknownValues lists the resource and data blocks that have values which are known only after apply.
func blocksWithUnknownValues(doc *document) []string {
	blocks := map[string]bool{}
	for i := range doc.ResourceChanges {
		if resource := &doc.ResourceChanges[i]; bytes.Contains(resource.Change.AfterUnknown, []byte("true")) {
			blocks[blockOf(resource.Address)] = true
		}
	}
	for _, deferred := range doc.DeferredChanges {
		blocks[blockOf(deferred.ResourceChange.Address)] = true
	}
	return slices.Sorted(maps.Keys(blocks))
}
