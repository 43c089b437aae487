package where

import (
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// mistake is a syntax error before it is worded as an [Error].
type mistake struct {
	// at is an offset in bytes.
	at         int
	cause, fix string
	// corrected is a guess at what was meant. It is shown in place of fix, but only if it parses.
	corrected string
}

const (
	// otherQuotes are what shells, SQL and word processors put in place of a double quote.
	otherQuotes = "'`‘’“”„"

	fixOperator = "Use ==, !=, <, <=, >, >=, in or notin."
	fixQuote    = "If it is part of a name or a value, put all of that in double quotes."
	fixList     = `Write a list as in "fabric in (ib, roce)".`
	fixName     = `Start with the name of an attribute, as in "rack != r2".`
)

// foreignOperators maps the operators of other languages, in lower case, to ours.
var foreignOperators = map[string]Operator{
	"=": Equal, "===": Equal, "eq": Equal, "is": Equal,
	"<>": NotEqual, "!==": NotEqual, "=!": NotEqual, "≠": NotEqual, "ne": NotEqual, "is not": NotEqual,
	"=<": AtMost, "≤": AtMost, "le": AtMost, "lt": Less,
	"=>": AtLeast, "≥": AtLeast, "ge": AtLeast, "gt": Greater,
	"in": In, "notin": NotIn, "not in": NotIn, "not_in": NotIn, "not-in": NotIn, "! in": NotIn,
	"= =": Equal, "! =": NotEqual,
}

// replacing is the condition with other text in place of the tokens from first to last.
func (p *parser) replacing(first, last token, text string) string {
	return p.text[:first.start] + " " + text + " " + p.text[last.end:]
}

// rest is the text from a token on.
func (p *parser) rest(from token) string { return strings.TrimSpace(p.text[from.start:]) }

func wrongQuotes(text string, at int) *mistake {
	straighten := func(r rune) rune {
		if strings.ContainsRune(otherQuotes, r) {
			return '"'
		}
		return r
	}
	return &mistake{
		at:        at,
		cause:     "Only straight double quotes hold text.",
		fix:       "Put the whole name or value in those.",
		corrected: text[:at] + strings.Map(straighten, text[at:]),
	}
}

func unknownEscape(at int) *mistake {
	return &mistake{
		at:    at,
		cause: "A backslash may stand only before a double quote or another backslash.",
		fix:   "To mean a backslash, write two.",
	}
}

func unclosedQuote(at int) *mistake {
	return &mistake{at: at, cause: "This double quote is never closed.", fix: "Add another after the text."}
}

func unsuitedToName(first token) *mistake {
	return &mistake{
		at:    first.start,
		cause: "Every instance has a name, and names have no order.",
		fix:   "Test " + Instance + " with ==, !=, in or notin.",
	}
}

func (p *parser) notAName() *mistake {
	next := p.peek()
	m := &mistake{at: next.start, cause: "The name of an attribute is missing.", fix: fixName}
	switch {
	case next.kind == reference:
		m.cause = "The only name with an @ is " + Instance + ", which is the instance's name."
		m.fix = "Write that, or the name of an attribute without the @."
		if spell.Alike(next.text, "@name") || spell.DidYouMean(next.text, []string{Instance}) != "" {
			m.corrected = p.replacing(next, next, Instance)
		}
		if spell.Alike(next.text, "@type") {
			m.fix = "To ask for a type, use the selector's own field for it."
		}
	case next.isSymbol("("):
		m.cause = "Parentheses hold only the values of in and notin."
		m.fix = "Remove them. For the opposite of a test, use != or notin."
	case next.kind == symbol && !strings.ContainsAny(next.text, operatorCharacters):
		return strayCharacter(next)
	}
	return m
}

func strayCharacter(t token) *mistake {
	return &mistake{at: t.start, cause: spell.Quote(t.text) + " has no meaning here.", fix: fixQuote}
}

// notAnOperator is for what follows a name.
func (p *parser) notAnOperator() *mistake {
	next, second := p.peek(), p.peekSecond()
	m := &mistake{at: next.start, cause: spell.Quote(next.text) + " is not an operator.", fix: fixOperator}
	ofTwo, isOfTwo := foreignOperators[strings.ToLower(next.text+" "+second.text)]
	ofOne, isOfOne := foreignOperators[strings.ToLower(next.text)]
	switch {
	case isOfTwo && next.kind != quoted && second.kind != quoted:
		m.cause = spell.Quote(p.text[next.start:second.end]) + " is not an operator."
		m.corrected = p.replacing(next, second, string(ofTwo))
	case isOfOne && next.kind != quoted:
		m.corrected = p.replacing(next, next, string(ofOne))
	case p.last.isKeyword("not"):
		m.at = p.last.start
		m.cause = `A condition cannot start with "not".`
		m.fix = "Use != or notin, or ! before a name that must have no value."
		m.corrected = "!" + p.rest(next)
	case next.isKeyword("exists"):
		m.fix = "To ask for any value, write the name alone."
	case joinsConditions(next):
		return joined(next)
	case next.isKeyword("like") || next.isKeyword("matches") || strings.Contains(next.text, "~"):
		m.cause += " Conditions have no patterns."
	case next.isText():
		m.fix += " Put a name that has spaces in double quotes."
	case !strings.ContainsAny(next.text, operatorCharacters):
		m.fix += " " + fixQuote
	}
	return m
}

func (p *parser) notAValue() *mistake {
	next := p.peek()
	m := &mistake{at: next.start, cause: "A value is missing.", fix: "Add one after " + spell.Quote(p.last.text) + "."}
	switch {
	case next.kind == quoted:
		m.cause = "An empty value counts as no value."
		m.fix = "To ask for no value, write ! and the name. To ask for any value, write the name alone."
	case next.isSymbol(")") && p.last.isSymbol("("):
		m.cause = "The list is empty."
		m.fix = "Add a value, or remove the condition."
	case p.last.isSymbol(",") && (next.isSymbol(")") || next.isSymbol(",")):
		m.fix = "Add one, or remove the comma."
		m.corrected = p.replacing(p.last, p.last, "")
	case next.isSymbol("=") && (p.last.isSymbol("<") || p.last.isSymbol(">")):
		m.cause = "An operator has no space in it."
		m.fix = fixOperator
		m.corrected = p.replacing(p.last, next, p.last.text+"=")
	case next.kind != endOfText && !next.isSymbol(",") && !next.isSymbol(")"):
		return strayCharacter(next)
	}
	return m
}

// parenthesized is the rest of the text as a list, whatever brackets it has.
func (p *parser) parenthesized() string { return "(" + strings.Trim(p.rest(p.peek()), "()[]{}") + ")" }

func (p *parser) notAList() *mistake {
	return &mistake{
		at:        p.peek().start,
		cause:     "The values after " + p.last.text + " stand in parentheses.",
		fix:       fixList,
		corrected: p.text[:p.last.end] + p.parenthesized(),
	}
}

// listOperators has the operator that makes the same test with several values.
var listOperators = map[Operator]Operator{Equal: In, NotEqual: NotIn}

func (p *parser) listAfterComparison(operator Operator) *mistake {
	m := &mistake{
		at:    p.peek().start,
		cause: string(operator) + " takes one value, with no brackets.",
		fix:   "Only in and notin take a list.",
	}
	if forLists, ok := listOperators[operator]; ok {
		m.corrected = p.text[:p.last.start] + " " + string(forLists) + p.parenthesized()
	}
	return m
}

// listNotContinued is for what follows a value in a list.
func (p *parser) listNotContinued() *mistake {
	next := p.peek()
	if next.kind == endOfText {
		return &mistake{at: next.start, cause: "The list is never closed.", corrected: p.text + ")", fix: fixList}
	}
	return &mistake{
		at:    next.start,
		cause: "A comma or a closing parenthesis is missing.",
		fix:   "Separate the values with commas, and put a value with spaces or signs in double quotes.",
	}
}

// textAfter is for what follows a complete condition.
func (p *parser) textAfter(c Condition) *mistake {
	next := p.peek()
	if values := p.furtherValues(); values != nil && listOperators[c.Operator] != "" {
		list := Condition{c.Attribute, listOperators[c.Operator], slices.Concat(c.Values, values)}
		return &mistake{
			at: next.start, cause: string(c.Operator) + " takes one value.", fix: fixList, corrected: list.String(),
		}
	}
	switch {
	case joinsConditions(next):
		return joined(next)
	case c.Operator == Lacks:
		return &mistake{
			at:    next.start,
			cause: "! stands only before a name that must have no value.",
			fix:   "For the opposite of a test, use != or notin.",
		}
	case next.isSymbol("*") || next.isSymbol("?"):
		return &mistake{
			at:    next.start,
			cause: "Conditions have no patterns.",
			fix:   "List the values with in or notin. " + fixQuote,
		}
	case next.isText():
		return &mistake{
			at:    next.start,
			cause: "The condition is complete before " + spell.Quote(next.text) + ".",
			fix:   "Put a value that has spaces in double quotes, and give each condition by itself.",
		}
	default:
		return strayCharacter(next)
	}
}

// furtherValues reads the rest as values that each follow a comma or an "or". It returns nil if it is anything else.
func (p *parser) furtherValues() []string {
	var values []string
	for rest := p.tokens; rest[0].kind != endOfText; rest = rest[2:] {
		if (!rest[0].isSymbol(",") && !meansOr(rest[0])) || !rest[1].isText() {
			return nil
		}
		values = append(values, rest[1].text)
	}
	return values
}

func meansOr(t token) bool { return t.isSymbol("||") || t.isSymbol("|") || t.isKeyword("or") }

func joinsConditions(t token) bool {
	return meansOr(t) || t.isKeyword("and") || slices.ContainsFunc([]string{"&&", "&", ",", ";"}, t.isSymbol)
}

func joined(t token) *mistake {
	m := &mistake{
		at:    t.start,
		cause: "Conditions cannot be joined with " + spell.Quote(t.text) + ".",
		fix:   "Give each condition by itself. All of them must hold.",
	}
	if meansOr(t) {
		m.fix = `To allow several values of one attribute, list them as in "fabric in (ib, roce)".`
	}
	return m
}
