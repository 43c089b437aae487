package template

import (
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The library's own scanner takes quadratic time over some text, and passes an
// unclosed or multi-line {{ through as text.

type chunkKind uint8

const (
	textChunk   chunkKind = iota
	outputChunk           // {{ body }}
	tagChunk              // {% name body %}
)

type chunk struct {
	kind               chunkKind
	source, name, body string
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
		if markup.source[2] == '-' {
			text = strings.TrimRightFunc(text, unicode.IsSpace)
		}
		if err := emit(chunk{body: text}); err != nil {
			return err
		}
		source = after(markup.source, source[at[0]+len(markup.source):])
		if end := blockEnd[markup.name]; end != nil {
			if markup, source, err = verbatim(markup.name, end, source); err != nil {
				return err
			}
		} else if markup.name == "#" {
			continue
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
	c := chunk{kind: kind, source: source[:len(inside)+4]}
	c.body = strings.TrimSpace(strings.TrimSuffix(strings.TrimPrefix(inside, "-"), "-"))
	if kind == tagChunk {
		m := tagName.FindStringSubmatch(c.body)
		c.name, c.body = m[1], c.body[len(m[0]):]
	}
	return c, nil
}

// verbatim reads the rest of a raw or comment block.
func verbatim(name string, end *regexp.Regexp, source string) (text chunk, rest string, err error) {
	at := end.FindStringIndex(source)
	if at == nil {
		return chunk{}, "", fmt.Errorf("{%% %s %%} has no {%% end%[1]s %%}. Add one", name)
	}
	if name == "raw" {
		text.body = source[:at[0]]
	}
	return text, after(source[at[0]:at[1]], source[at[1]:]), nil
}

// after is the text that follows markup, trimmed if the markup asks for it.
func after(markup, text string) string {
	if markup[len(markup)-3] == '-' {
		return strings.TrimLeftFunc(text, unicode.IsSpace)
	}
	return text
}
