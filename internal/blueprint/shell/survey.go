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

func (p place) under(r *rule) place {
	if r != nil && !slices.Contains(p.rules, r) {
		p.rules = append(slices.Clip(p.rules), r)
	}
	return p
}

// surveyor finds the place of each value in a command.
type surveyor struct {
	source string
	places []place
	edits  []edit
	// rules and quotings are set on a node by its ancestors, before it is visited.
	rules    map[syntax.Node]*rule
	quotings map[syntax.Node]quoting
	// integers are the variables whose assignments are arithmetic.
	integers map[string]bool
}

func survey(source string, values int) (*surveyor, error) {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash), syntax.KeepComments(true)).Parse(strings.NewReader(source), "")
	if err != nil {
		return nil, notBash(err)
	}
	s := &surveyor{
		source: source, places: make([]place, values),
		rules: map[syntax.Node]*rule{}, quotings: map[syntax.Node]quoting{},
		integers: map[string]bool{"OPTIND": true, "RANDOM": true, "SRANDOM": true, "HISTCMD": true, "SECONDS": true},
	}
	stack := []place{{quoting: bare}}
	syntax.Walk(file, func(node syntax.Node) bool {
		if node == nil {
			stack = stack[:len(stack)-1]
		} else {
			stack = append(stack, s.visit(node, stack[len(stack)-1]))
		}
		return true
	})
	return s, nil
}

func notBash(err error) error {
	reason := err.Error()
	if bad, ok := errors.AsType[syntax.ParseError](err); ok {
		reason = fmt.Sprintf("on its line %d, %s", bad.Pos.Line(), bad.Text)
	}
	return fmt.Errorf("the command is not valid bash with text in place of each {{ }}: %.200s", marker.ReplaceAllString(reason, "{{ }}"))
}

// visit records the values that node holds itself, and returns the place of its children.
func (s *surveyor) visit(node syntax.Node, at place) place {
	at = at.under(s.rules[node])
	if q, set := s.quotings[node]; set {
		at.quoting, at.inString = q, at.inString || q == expanding
	}
	s.restrict(node)
	switch node := node.(type) {
	case *syntax.Comment:
		s.record(node.Text, place{quoting: literal})
	case *syntax.Word:
		s.recordParts(node.Parts, at)
		s.recordTooEarly(node, at)
	case *syntax.DblQuoted:
		if at.quoting != nowhere {
			at.quoting, at.inString = expanding, true
		}
		s.recordParts(node.Parts, at)
	case *syntax.SglQuoted:
		s.recordSingleQuoted(node, at)
	case *syntax.ParamExp:
		s.parameter(node, at)
	case *syntax.CmdSubst:
		return s.substitution(node, at)
	case *syntax.ProcSubst:
		at.quoting, at.inString = bare, false
	case *syntax.Redirect:
		s.hereDocument(node, at)
	}
	return at
}

func (s *surveyor) record(text string, at place) {
	for _, m := range marker.FindAllStringSubmatch(text, -1) {
		i, _ := strconv.Atoi(m[1])
		s.places[i] = at
	}
}

func (s *surveyor) recordParts(parts []syntax.WordPart, at place) {
	for _, part := range parts {
		if lit, ok := part.(*syntax.Lit); ok {
			s.record(lit.Value, at)
		}
	}
}

var (
	braceRange  = regexp.MustCompile(`\{[^{},./]+(\.\.[^{},./]+){1,2}\}`)
	tildePrefix = regexp.MustCompile(`^~[^/]*`)
)

// recordTooEarly finds the values that a reference would turn, without an error,
// from a range or a home folder into plain text.
func (s *surveyor) recordTooEarly(word *syntax.Word, at place) {
	for i, part := range word.Parts {
		if lit, ok := part.(*syntax.Lit); ok && at.quoting == bare && !at.inString {
			early := braceRange.FindAllString(lit.Value, -1)
			if i == 0 {
				early = append(early, tildePrefix.FindString(lit.Value))
			}
			s.record(strings.Join(early, ""), place{quoting: tooEarly})
		}
	}
}

func (s *surveyor) recordSingleQuoted(node *syntax.SglQuoted, at place) {
	switch {
	case at.quoting != bare || at.inString: // shells disagree on "${a:-'b'}"
		return
	case node.Dollar:
		at.quoting = dollarQuoted
	default:
		at.quoting = singleQuoted
	}
	s.record(node.Value, at)
}

// parameter quotes the operands of ${a:-b}, ${a#b} and ${a/b/c} afresh, since
// the quotes around the whole do not keep a pattern from matching.
func (s *surveyor) parameter(node *syntax.ParamExp, at place) {
	if at.quoting == nowhere {
		return
	}
	if node.Exp != nil && node.Exp.Word != nil {
		s.quotings[node.Exp.Word] = bare
	}
	if node.Repl != nil {
		s.quotings[node.Repl.Orig], s.quotings[node.Repl.With] = bare, bare
	}
}

func (s *surveyor) substitution(node *syntax.CmdSubst, at place) place {
	if node.Backquotes && strings.Contains(s.text(node), `\`) {
		at = at.under(inEscapedBackquotes)
	}
	at.quoting, at.inString, at.inBackquotes = bare, false, at.inBackquotes || node.Backquotes
	return at
}

func (s *surveyor) text(node syntax.Node) string {
	start := min(int(node.Pos().Offset()), len(s.source))
	return s.source[start:max(start, min(int(node.End().Offset()), len(s.source)))]
}

var plainDelimiter = regexp.MustCompile(`^(?:'\w[\w.-]*'|"\w[\w.-]*"|\\\w[\w.-]*)$`)

// hereDocument turns <<'EOF' into <<EOF if it holds a value, and escapes what
// the shell would then expand.
func (s *surveyor) hereDocument(r *syntax.Redirect, at place) {
	if r.Op != syntax.Hdoc && r.Op != syntax.DashHdoc {
		return
	}
	s.quotings[r.Word] = nowhere
	delimiter := s.text(r.Word)
	switch {
	case r.Hdoc == nil:
	case !strings.ContainsAny(delimiter, `'"\`):
		s.quotings[r.Hdoc] = expanding
	case at.inBackquotes || !plainDelimiter.MatchString(delimiter) || !marker.MatchString(s.text(r.Hdoc)):
		s.quotings[r.Hdoc] = nowhere
	default:
		s.quotings[r.Hdoc] = literal
		s.edits = append(s.edits, edit{int(r.Word.Pos().Offset()), int(r.Word.End().Offset()), strings.Trim(delimiter, `'"\`)})
		s.escape(r.Hdoc)
	}
}

func (s *surveyor) escape(body *syntax.Word) {
	start := int(body.Pos().Offset())
	end := start + len(s.text(body))
	start = strings.LastIndexByte(s.source[:start], '\n') + 1 // the parser skips a first line of one backslash
	for at := start; at < end; at++ {
		if c := s.source[at : at+1]; c == `\` || c == "$" || c == "`" {
			s.edits = append(s.edits, edit{at, at + 1, `\` + c})
		}
	}
}
