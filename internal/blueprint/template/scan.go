package template

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

type chunkKind uint8

const (
	textChunk   chunkKind = iota
	outputChunk           // {{ body }}
	tagChunk              // {% name body %}
)

// chunk is a run of text, a {{ }} or a {% %}.
type chunk struct {
	kind chunkKind
	// source is the markup as written, with its braces.
	source string
	// name is the name of a tag, and body is the text or the expression.
	name, body string
}

var (
	opening  = regexp.MustCompile(`\{[{%]`)
	tagName  = regexp.MustCompile(`^(#|\w*)\s*`)
	blockEnd = map[string]*regexp.Regexp{
		"raw":     regexp.MustCompile(`\{%-?\s*endraw\s*-?%\}`),
		"comment": regexp.MustCompile(`\{%-?\s*endcomment\s*-?%\}`),
	}
)

const rawHint = "Text that is not meant for Liquid goes between {% raw %} and {% endraw %}"

// scan cuts a template into chunks. It applies whitespace control, drops
// comments and turns raw blocks into text.
//
// The library's own scanner is not used, because it takes quadratic time over some text,
// and passes an unclosed or multi-line {{ through as text.
func scan(source string, emit func(chunk) error) error {
	for {
		at := opening.FindStringIndex(source)
		if at == nil {
			return emit(chunk{body: source})
		}
		markup, err := markupAt(source[at[0]:])
		if err != nil {
			return err
		}
		text := source[:at[0]]
		if trimsBefore(markup.source) {
			text = strings.TrimRightFunc(text, unicode.IsSpace)
		}
		if err := emit(chunk{body: text}); err != nil {
			return err
		}
		source = trimAfter(markup.source, source[at[0]+len(markup.source):])
		switch markup.name {
		case "#":
			continue
		case "raw", "comment":
			markup, source, err = readBlock(markup.name, source)
			if err != nil {
				return err
			}
		}
		if err := emit(markup); err != nil {
			return err
		}
	}
}

// markupAt reads the output or tag that source starts with.
func markupAt(source string) (chunk, error) {
	kind, closing := outputChunk, "}}"
	if source[1] == '%' {
		kind, closing = tagChunk, "%}"
	}
	inside, _, closed := strings.Cut(source[2:], closing)
	if !closed {
		return chunk{}, fmt.Errorf("%s has no closing %s. %s", spell.Quote(source), closing, rawHint)
	}
	c := chunk{kind: kind, source: source[:2] + inside + closing}
	c.body = strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(inside, "-"), "-"))
	if kind == tagChunk {
		match := tagName.FindStringSubmatch(c.body)
		c.name = match[1]
		c.body = c.body[len(match[0]):]
	}
	return c, nil
}

// readBlock reads the rest of a raw or comment block.
func readBlock(name, source string) (text chunk, rest string, err error) {
	at := blockEnd[name].FindStringIndex(source)
	if at == nil {
		return chunk{}, "", fmt.Errorf("{%% %s %%} has no {%% end%[1]s %%}. Add one", name)
	}
	if name == "raw" {
		text.body = source[:at[0]]
	}
	return text, trimAfter(source[at[0]:at[1]], source[at[1]:]), nil
}

// trimsBefore reports whether markup starts with {{- or {%-.
func trimsBefore(markup string) bool { return markup[2] == '-' }

// trimAfter removes the leading white space of text if the markup before it ends with -}} or -%}.
func trimAfter(markup, text string) string {
	if markup[len(markup)-3] == '-' {
		return strings.TrimLeftFunc(text, unicode.IsSpace)
	}
	return text
}
