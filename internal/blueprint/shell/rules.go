package shell

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// rule narrows the values for a place where text is read a second time.
type rule struct {
	where   string
	accepts *regexp.Regexp
	mustBe  string
}

const plainWordText = "a plain word: letters, digits and _ . , : / @ + -, with no - first"

var (
	wholeNumber = regexp.MustCompile(`^(0|-?[1-9]\d{0,17})$`)
	plainWord   = regexp.MustCompile(`^([\pL\pN_.,:/@+][\pL\pM\pN_.,:/@+-]*)?$`)

	inArithmetic = &rule{"in arithmetic, where the shell runs text as code", wholeNumber, "a whole number with no leading 0"}
	asDescriptor = &rule{"after >& or <&", wholeNumber, "the number of a file descriptor"}
	asName       = &rule{"where the shell reads the name of a variable", regexp.MustCompile(`^\w*$`), "made of letters, digits and _"}
	inArray      = &rule{"where declare reads an array", plainWord, plainWordText + ". Write NAME=( ... ) instead"}
	inFormat     = &rule{"in the format of printf", regexp.MustCompile(`^([^-%\\][^%\\]*)?$`), `free of %, \ and a leading -. Write printf '%s' {{ ... }} instead`}
	asProgram    = &rule{"as the name of a program", plainWord, plainWordText + ". A value is one word, never a command line"}
	inCode       = &rule{"in text that is run as code", plainWord, plainWordText +
		`. Pass other text in env-vars, on standard input or as an argument: sh -c 'echo "$1"' sh {{ ... }}`}
	inEscapedBackquotes = &rule{"between backquotes that hold a backslash", plainWord, plainWordText + ". Write $( ... ) instead"}
)

// restrict sets the rules of the children of node.
func (s *surveyor) restrict(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.CStyleLoop, *syntax.LetClause:
		s.arithmeticIn(node)
	case *syntax.ParamExp:
		s.arithmetic(node.Index)
		if node.Slice != nil {
			s.arithmetic(node.Slice.Offset, node.Slice.Length)
		}
	case *syntax.ArrayElem:
		s.arithmetic(node.Index)
	case *syntax.Assign:
		s.arithmetic(node.Index)
		if node.Name != nil && s.integers[node.Name.Value] {
			s.rules[node.Value], s.rules[node.Array] = inArithmetic, inArithmetic
		}
	case *syntax.BinaryTest:
		if slices.Contains(numericTests, node.Op) {
			s.rules[node.X], s.rules[node.Y] = inArithmetic, inArithmetic
		}
	case *syntax.UnaryTest:
		if node.Op == syntax.TsVarSet || node.Op == syntax.TsRefVar {
			s.rules[node.X] = asName
		}
	case *syntax.Redirect:
		if node.Op == syntax.DplIn || node.Op == syntax.DplOut {
			s.rules[node.Word] = asDescriptor
		}
	case *syntax.DeclClause:
		s.declaration(node)
	case *syntax.Stmt:
		s.statement(node)
	case *syntax.BinaryCmd:
		if (node.Op == syntax.Pipe || node.Op == syntax.PipeAll) && runsItsInput(node.Y) {
			s.rules[node.X] = inCode
		}
	}
}

var numericTests = []syntax.BinTestOperator{syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr}

func (s *surveyor) arithmetic(expressions ...syntax.ArithmExpr) {
	for _, x := range expressions {
		if x != nil {
			s.rules[x], s.quotings[x] = inArithmetic, expanding
		}
	}
}

func (s *surveyor) arithmeticIn(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.ArithmExp:
		s.arithmetic(node.X)
	case *syntax.ArithmCmd:
		s.arithmetic(node.X)
	case *syntax.CStyleLoop:
		s.arithmetic(node.Init, node.Cond, node.Post)
	case *syntax.LetClause:
		for _, x := range node.Exprs { // ordinary words, quoted in the ordinary way
			s.rules[x] = inArithmetic
		}
	}
}

// declaration covers declare, local, export and their kin, whose options change
// how they read a value.
func (s *surveyor) declaration(clause *syntax.DeclClause) {
	var options []rune
	for _, arg := range clause.Args {
		if arg.Name == nil {
			// What follows a name and = is only a value, also within quotes.
			text := spelling(arg.Value)
			if strings.HasPrefix(text, "-") {
				options = append(options, []rune(text)...)
			}
			if name, _, assigns := strings.Cut(text, "="); !assigns || !syntax.ValidName(name) || len(options) > 0 {
				s.rules[arg] = asName
			}
			continue
		}
		switch {
		case slices.Contains(options, 'i'):
			s.integers[arg.Name.Value] = true
		case slices.Contains(options, 'n'):
			s.rules[arg.Value] = asName
		case slices.Contains(options, 'a'), slices.Contains(options, 'A'):
			s.rules[arg.Value] = inArray
		}
	}
}

// spelling is a word without its quotes, and with $ for each expansion but that
// of a shell's name.
func spelling(word *syntax.Word) string { return spellParts(word.Parts) }

func spellParts(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(spellParts(part.Parts))
		case *syntax.ParamExp:
			if part.Param != nil && (part.Param.Value == "SHELL" || part.Param.Value == "BASH") {
				text.WriteString("sh")
			} else {
				text.WriteString("$")
			}
		default:
			text.WriteString("$")
		}
	}
	return text.String()
}
