package demand

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// maxPatternSize bounds a pattern with its counted repeats written out, and so
// the time to compile and run it. It leaves ample room for the longest name.
const maxPatternSize = 1000

// parsedModel is the model of a bundle key, or what is wrong with it.
type parsedModel struct {
	model   Model
	problem string
}

func (r *bundleReader) model(at api.Path, text string) (Model, bool) {
	parsed, seen := r.models[text]
	if !seen {
		parsed = r.parseModel(text)
		r.models[text] = parsed
	}
	if parsed.problem != "" {
		r.failf(at, "Invalid model pattern", "%s", parsed.problem)
	}
	return parsed.model, parsed.problem == ""
}

func (r *bundleReader) parseModel(text string) parsedModel {
	refuse := func(format string, args ...any) parsedModel {
		return parsedModel{problem: fmt.Sprintf(format, args...)}
	}
	switch {
	case text == "":
		return refuse(`The model is empty. Name one, or write ".+" for any.`)
	case len(text) > api.MaxPatternBytes:
		return refuse("The model pattern is %s bytes long, and the limit is %d. Shorten it.", spell.Int(len(text)), api.MaxPatternBytes)
	case strings.ContainsFunc(text, unprintable):
		return refuse("The model pattern %s has a character that is not printable. Remove it.", spell.Quote(text))
	case strings.HasPrefix(text, "^"):
		return refuse("A pattern always matches the whole model name, and may not start with ^. Write %s.", spell.Quote(strings.TrimSuffix(text[1:], "$")))
	case regexp.QuoteMeta(text) == text:
		return parsedModel{model: Model{Name: text}}
	}
	if r.patterns++; r.patterns > api.MaxPatterns {
		return refuse("This claim has more than the limit of %d different model patterns. Use fewer.", api.MaxPatterns)
	}
	model, err := compileModel(text)
	if err != nil {
		return refuse(`The model %s is not a usable regular expression: %v. Write a name, names such as "A100|H100", or ".+" for any.`, spell.Quote(text), err)
	}
	return parsedModel{model: model}
}

func compileModel(pattern string) (Model, error) {
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		return Model{}, errors.New(string(bad.Code))
	} else if err != nil {
		return Model{}, err
	}
	if tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase == 0 {
		return Model{Name: string(tree.Rune)}, nil
	}
	if expandedSize(tree) > maxPatternSize {
		return Model{}, errors.New("it repeats too much")
	}
	compiled, err := regexp.Compile(`^(?:` + pattern + `)$`)
	if err != nil { // an open \Q has swallowed the anchor
		return Model{}, errors.New(`it lacks a closing \E`)
	}
	return Model{Pattern: pattern, compiled: compiled}, nil
}

func expandedSize(tree *syntax.Regexp) int {
	size := 0
	for _, sub := range tree.Sub {
		size += expandedSize(sub)
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return len(tree.Rune)
	case syntax.OpRepeat:
		return size * max(tree.Min, tree.Max, 1)
	default:
		return max(size, 1)
	}
}
