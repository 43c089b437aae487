package where

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

type tokenKind uint8

const (
	endOfText tokenKind = iota
	word                // letters, digits and wordPunctuation
	quoted              // text in double quotes
	reference           // @ and a word
	symbol              // a run of operatorCharacters, or any one other character
)

const (
	wordPunctuation    = "_-./:+"
	operatorCharacters = "=!<>~&|"
)

// token is one piece of a condition.
type token struct {
	kind tokenKind
	// text is as written, except that quoted text has lost its quotes and escapes.
	text string
	// start and end are offsets in bytes.
	start, end int
}

func (t token) isSymbol(text string) bool { return t.kind == symbol && t.text == text }

// isKeyword ignores case, so that IN can be told apart from an unknown word.
func (t token) isKeyword(text string) bool { return t.kind == word && strings.EqualFold(t.text, text) }

func (t token) isText() bool { return t.kind == word || t.kind == quoted }

// tokenize splits a condition. The last token is always endOfText.
func tokenize(text string) ([]token, *mistake) {
	var tokens []token
	for at := 0; ; {
		rest := strings.TrimLeftFunc(text[at:], unicode.IsSpace)
		at = len(text) - len(rest)
		if rest == "" {
			return append(tokens, token{kind: endOfText, start: at, end: at}), nil
		}
		next, problem := readToken(text, at)
		if problem != nil {
			return nil, problem
		}
		tokens = append(tokens, next)
		at = next.end
	}
}

func readToken(text string, start int) (token, *mistake) {
	rest := text[start:]
	first, length := utf8.DecodeRuneInString(rest)
	kind := symbol
	switch {
	case first == '"':
		return readQuoted(text, start)
	case strings.ContainsRune(otherQuotes, first):
		return token{}, wrongQuotes(text, start)
	case first == '@':
		kind = reference
		length += wordLength(rest[length:])
	case isWordCharacter(first):
		kind = word
		length = wordLength(rest)
	case strings.ContainsRune(operatorCharacters, first):
		length = len(rest) - len(strings.TrimLeft(rest, operatorCharacters))
	}
	return token{kind: kind, text: rest[:length], start: start, end: start + length}, nil
}

func readQuoted(text string, start int) (token, *mistake) {
	var content strings.Builder
	for at := start + 1; at < len(text); at++ {
		if text[at] == '"' {
			return token{kind: quoted, text: content.String(), start: start, end: at + 1}, nil
		}
		if text[at] == '\\' {
			if at+1 == len(text) || (text[at+1] != '"' && text[at+1] != '\\') {
				return token{}, unknownEscape(at)
			}
			at++
		}
		content.WriteByte(text[at])
	}
	return token{}, unclosedQuote(start)
}

// wordLength is how many bytes at the start of a text may stand without quotes.
func wordLength(text string) int { return len(text) - len(strings.TrimLeftFunc(text, isWordCharacter)) }

func isWordCharacter(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsDigit(r) || unicode.IsMark(r) || strings.ContainsRune(wordPunctuation, r)
}
