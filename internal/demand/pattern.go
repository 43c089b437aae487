package demand

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// maxPatternSize bounds a pattern with its counted repeats written out, and so
// the time to compile and run it. It leaves room to match the longest name.
const maxPatternSize = 4 * api.MaxPatternBytes

// These find two kinds of pattern that are refused before they are parsed: one with
// a Unicode class, and one that ignores case beyond ASCII. To parse either can take a
// quarter of a second, because the parser visits every character that it covers.
var (
	unicodeClass = regexp.MustCompile(`(^|[^\\])(\\\\)*\\[pP]`)
	ignoresCase  = regexp.MustCompile(`\(\?[msU]*i`)
	beyondASCII  = regexp.MustCompile(`[^\x00-\x7f]|\\x\{`)
)

// parsedModel is the model of a bundle key, or what is wrong with it.
type parsedModel struct {
	model   Model
	problem string
}

// model reads the model of a bundle key, once for each claim.
func (r *bundleReader) model(at api.Path, text string) (Model, bool) {
	parsed, seen := r.models[text]
	if !seen {
		if len(r.models) == api.MaxPatterns {
			r.failf(at, "Too many models",
				"This claim names more than the limit of %d different models and patterns. Use fewer.", api.MaxPatterns)
			return Model{}, false
		}
		parsed = parseModel(text)
		r.models[text] = parsed
	}
	if parsed.problem != "" {
		r.failf(at, "Invalid model pattern", "%s", parsed.problem)
	}
	return parsed.model, parsed.problem == ""
}

// parseModel reads the model of a bundle key, which is a name or a regular expression.
func parseModel(text string) parsedModel {
	refuse := func(format string, args ...any) parsedModel {
		return parsedModel{problem: fmt.Sprintf(format, args...)}
	}
	switch {
	case text == "":
		return refuse(`The model is empty. Name one, or write ".+" for any.`)
	case len(text) > api.MaxPatternBytes:
		return refuse("The model pattern is %s bytes long, and the limit is %d. Shorten it.",
			spell.Int(len(text)), api.MaxPatternBytes)
	case unprintable(text) != "":
		return refuse("The model pattern %s has %s, which is not printable. Remove it.",
			spell.Quote(text), unprintable(text))
	case strings.TrimSpace(text) != text:
		return refuse("The model %s starts or ends with a space, as no model does. Remove the space.",
			spell.Quote(text))
	case strings.HasPrefix(text, "^"):
		return refuse("A pattern always matches the whole model name, and may not start with ^. Write %s.",
			spell.Quote(strings.TrimSuffix(text[1:], "$")))
	case text == api.AnyModel:
		return refuse(`No model is named %q. For any model, write ".+".`, text)
	case strings.HasSuffix(text, catalog.SharedSuffix):
		return refuse(
			"%s is a time-sliced share, which only a reservation can ask for. "+
				"For part of a card, name its model and give a count such as 0.25.",
			spell.Quote(text))
	case regexp.QuoteMeta(text) == text:
		return parsedModel{model: Model{Name: text}}
	}
	model, err := compileModel(text)
	if err != nil {
		return refuse(
			"The model %s is not a usable regular expression: %v. "+
				`Write a name, names such as "A100|H100", or ".+" for any.`,
			spell.Quote(text), err)
	}
	return parsedModel{model: model}
}

// compileModel compiles a pattern that must match a whole name. A pattern that is only an escaped name, such as
// `v1\.2`, becomes that name. An error completes the sentence "it is not a usable regular expression: ...".
func compileModel(pattern string) (Model, error) {
	if unicodeClass.MatchString(pattern) {
		return Model{}, errors.New(`it has a Unicode class (\p)`)
	}
	if ignoresCase.MatchString(pattern) && beyondASCII.MatchString(pattern) {
		return Model{}, errors.New("it ignores case (?i) in characters beyond ASCII")
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if bad, ok := errors.AsType[*syntax.Error](err); ok {
		err = errors.New(string(bad.Code)) // The caller's message already quotes the pattern.
	}
	if err != nil {
		return Model{}, err
	}
	isLiteral := tree.Op == syntax.OpLiteral && tree.Flags&syntax.FoldCase == 0
	if isLiteral && unprintable(string(tree.Rune)) == "" {
		return Model{Name: string(tree.Rune)}, nil
	}
	if expandedSize(tree) > maxPatternSize {
		return Model{}, errors.New("it is too large once its repeats are written out")
	}
	// The group around ^ rules out the one-pass matcher, whose tables can take a megabyte a pattern.
	compiled, err := regexp.Compile(`(^)(?:` + pattern + `)$`)
	if err != nil {
		// The pattern parsed by itself, so the only cause is a \Q that quotes the text added after it.
		return Model{}, errors.New(`it lacks a closing \E`)
	}
	return Model{Pattern: pattern, compiled: compiled}, nil
}

// expandedSize is about the size of the program that a pattern compiles to.
func expandedSize(tree *syntax.Regexp) int {
	size := 0
	for _, sub := range tree.Sub {
		size += expandedSize(sub)
	}
	switch tree.Op {
	case syntax.OpLiteral:
		return len(tree.Rune)
	case syntax.OpCharClass:
		return max(len(tree.Rune)/2, 1)
	case syntax.OpRepeat:
		return (size + 1) * max(tree.Min, tree.Max, 1)
	case syntax.OpConcat:
		return size
	default:
		return size + 1
	}
}
