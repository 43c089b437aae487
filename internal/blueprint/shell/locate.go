package shell

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// place is where a value stands in a command.
type place struct {
	quoting quoting
	rules   []*rule
	// inString is set within double quotes or a here-document, and inBackquotes
	// within `...`.
	inString, inBackquotes bool
}

func (p place) withRule(r *rule) place {
	if r != nil && !slices.Contains(p.rules, r) {
		p.rules = append(slices.Clip(p.rules), r)
	}
	return p
}

// locator walks the syntax tree of a command, and finds the place of each value in it.
type locator struct {
	source string
	// places has an item for each marker in source.
	places []place
	// edits rewrite the quoted here-documents that hold a value.
	edits []edit
	// rules and quotings are set on a node by its ancestors, before it is visited.
	rules    map[syntax.Node]*rule
	quotings map[syntax.Node]quoting
	// integers are the variables whose assignments are arithmetic.
	integers map[string]bool
}

// locate returns the place of each of the markers in source, and the edits without which some of those
// places would not expand a variable.
func locate(source string, markers int) ([]place, []edit, error) {
	parser := syntax.NewParser(syntax.Variant(syntax.LangBash), syntax.KeepComments(true))
	file, err := parser.Parse(strings.NewReader(source), "")
	if err != nil {
		return nil, nil, notBash(err)
	}
	l := &locator{
		source:   source,
		places:   make([]place, markers),
		rules:    map[syntax.Node]*rule{},
		quotings: map[syntax.Node]quoting{},
		// Bash declares these as integers itself.
		integers: map[string]bool{"OPTIND": true, "RANDOM": true, "SRANDOM": true, "HISTCMD": true, "SECONDS": true},
	}
	stack := []place{{quoting: bare}}
	syntax.Walk(file, func(node syntax.Node) bool {
		// Walk passes nil after the last child of a node.
		if node == nil {
			stack = stack[:len(stack)-1]
		} else {
			stack = append(stack, l.visit(node, stack[len(stack)-1]))
		}
		return true
	})
	return l.places, l.edits, nil
}

func notBash(err error) error {
	reason := err.Error()
	if bad, ok := errors.AsType[syntax.ParseError](err); ok {
		reason = fmt.Sprintf("on its line %d, %s", bad.Pos.Line(), bad.Text)
	}
	reason = marker.ReplaceAllString(reason, "{{ }}")
	return fmt.Errorf("the command is not valid bash with text in place of each {{ }}: %.200s", reason)
}

// visit records the values that node holds itself, and returns the place of its children.
func (l *locator) visit(node syntax.Node, at place) place {
	at = at.withRule(l.rules[node])
	if q, set := l.quotings[node]; set {
		at.quoting = q
		at.inString = at.inString || q == expanding
	}
	l.restrict(node)
	switch node := node.(type) {
	case *syntax.Comment:
		l.record(node.Text, place{quoting: literal})
	case *syntax.Word:
		l.recordParts(node.Parts, at)
		l.recordBeforeVariables(node, at)
	case *syntax.DblQuoted:
		if at.quoting != noExpansion {
			at.quoting, at.inString = expanding, true
		}
		l.recordParts(node.Parts, at)
	case *syntax.SglQuoted:
		l.recordSingleQuoted(node, at)
	case *syntax.ParamExp:
		l.visitParameter(node, at)
	case *syntax.CmdSubst:
		return l.visitSubstitution(node, at)
	case *syntax.ProcSubst:
		at.quoting, at.inString = bare, false
	case *syntax.Redirect:
		l.visitHereDocument(node, at)
	}
	return at
}

// record notes the place of each marker in text.
func (l *locator) record(text string, at place) {
	for _, m := range marker.FindAllStringSubmatch(text, -1) {
		i, _ := strconv.Atoi(m[1])
		l.places[i] = at
	}
}

func (l *locator) recordParts(parts []syntax.WordPart, at place) {
	for _, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok {
			l.record(lit.Value, at)
		}
	}
}

var (
	braceRange  = regexp.MustCompile(`\{[^{},./]+(\.\.[^{},./]+){1,2}\}`)
	tildePrefix = regexp.MustCompile(`^~[^/]*`)
)

// recordBeforeVariables finds the values in a range such as {1..n}, or in ~user. With a variable there,
// the shell would silently keep the word as text and not expand it.
func (l *locator) recordBeforeVariables(word *syntax.Word, at place) {
	if at.quoting != bare || at.inString {
		return
	}
	for i, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok {
			early := braceRange.FindAllString(lit.Value, -1)
			if i == 0 {
				early = append(early, tildePrefix.FindString(lit.Value))
			}
			l.record(strings.Join(early, ""), place{quoting: beforeVariables})
		}
	}
}

func (l *locator) recordSingleQuoted(node *syntax.SglQuoted, at place) {
	switch {
	case at.quoting != bare || at.inString:
		// Shells disagree on "${a:-'b'}", so the place stays noExpansion and the value is refused.
		return
	case node.Dollar:
		at.quoting = dollarQuoted
	default:
		at.quoting = singleQuoted
	}
	l.record(node.Value, at)
}

// visitParameter treats the operands of ${a:-b}, ${a#b} and ${a/b/c} as unquoted,
// because quotes around the whole expansion do not keep a pattern from matching.
func (l *locator) visitParameter(node *syntax.ParamExp, at place) {
	if at.quoting == noExpansion {
		return
	}
	if node.Exp != nil && node.Exp.Word != nil {
		l.quotings[node.Exp.Word] = bare
	}
	if node.Repl != nil {
		l.quotings[node.Repl.Orig], l.quotings[node.Repl.With] = bare, bare
	}
}

func (l *locator) visitSubstitution(node *syntax.CmdSubst, at place) place {
	if node.Backquotes && strings.Contains(l.text(node), `\`) {
		at = at.withRule(inEscapedBackquotes)
	}
	at.quoting = bare
	at.inString = false
	at.inBackquotes = at.inBackquotes || node.Backquotes
	return at
}

// text returns the source of a node. The parser's offsets are clamped, so that a wrong one cannot cause a panic.
func (l *locator) text(node syntax.Node) string {
	start := min(int(node.Pos().Offset()), len(l.source))
	end := min(int(node.End().Offset()), len(l.source))
	return l.source[start:max(start, end)]
}

var plainDelimiter = regexp.MustCompile(`^(?:'\w[\w.-]*'|"\w[\w.-]*"|\\\w[\w.-]*)$`)

// visitHereDocument turns <<'EOF' into <<EOF if it holds a value, and escapes what
// the shell would then expand.
func (l *locator) visitHereDocument(r *syntax.Redirect, at place) {
	if r.Op != syntax.Hdoc && r.Op != syntax.DashHdoc {
		return
	}
	l.quotings[r.Word] = noExpansion
	delimiter := l.text(r.Word)
	switch {
	case r.Hdoc == nil:
	case !strings.ContainsAny(delimiter, `'"\`):
		l.quotings[r.Hdoc] = expanding
	case at.inBackquotes || !plainDelimiter.MatchString(delimiter) || !marker.MatchString(l.text(r.Hdoc)):
		l.quotings[r.Hdoc] = noExpansion
	default:
		l.quotings[r.Hdoc] = literal
		unquoted := strings.Trim(delimiter, `'"\`)
		l.edits = append(l.edits, edit{int(r.Word.Pos().Offset()), int(r.Word.End().Offset()), unquoted})
		l.escapeHereDocument(r.Hdoc)
	}
}

func (l *locator) escapeHereDocument(body *syntax.Word) {
	start := int(body.Pos().Offset())
	end := start + len(l.text(body))
	// Go back to the start of the line, because the parser skips a first line that is one backslash.
	start = strings.LastIndexByte(l.source[:start], '\n') + 1
	for at := start; at < end; at++ {
		if c := l.source[at : at+1]; c == `\` || c == "$" || c == "`" {
			l.edits = append(l.edits, edit{at, at + 1, `\` + c})
		}
	}
}
