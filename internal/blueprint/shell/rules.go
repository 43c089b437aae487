package shell

import (
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// rule limits the values that may stand in a place where text is read a second time.
type rule struct {
	// where and advice are parts of the error message. The advice may be empty.
	where, advice string
	allowed       valueSet
}

// valueSet describes the values that mean nothing special in some place. It does so twice, because an input
// is checked while rendering, and an output is checked by the shell when the command runs.
type valueSet struct {
	description string
	accepts     *regexp.Regexp
	// rejects is a pattern of the shell's case command that matches every value outside the set.
	rejects string
}

var (
	// Eighteen digits always fit the shell's 64-bit integers, and a leading 0 would mean octal.
	wholeNumbers = valueSet{
		description: "a whole number with no leading 0",
		accepts:     regexp.MustCompile(`^(0|-?[1-9]\d{0,17})$`),
		rejects:     `''|-|*[!0123456789-]*|?*-*|0?*|-0*|` + strings.Repeat("?", 19) + `*`,
	}
	variableNames = valueSet{
		description: "made of letters, digits and _",
		accepts:     regexp.MustCompile(`^\w*$`),
		rejects:     `*[![:alnum:]_]*`,
	}
	plainWords = valueSet{
		description: "a plain word: letters, digits and _ . , : / @ + -, with no - first",
		accepts:     regexp.MustCompile(`^([\pL\pN_.,:/@+][\pL\pM\pN_.,:/@+-]*)?$`),
		rejects:     `-*|*[![:alnum:]_.,:/@+-]*`,
	}
	plainFormats = valueSet{
		description: `free of %, \ and a leading -`,
		accepts:     regexp.MustCompile(`^([^-%\\][^%\\]*)?$`),
		rejects:     `-*|*%*|*\\*`,
	}
)

var (
	inArithmetic = &rule{where: "in arithmetic, where the shell runs text as code", allowed: wholeNumbers}
	asDescriptor = &rule{where: "after >& or <&, as a file descriptor", allowed: wholeNumbers}
	asName       = &rule{where: "where the shell reads the name of a variable", allowed: variableNames}
	inArray      = &rule{
		where:   "where declare reads an array",
		allowed: plainWords,
		advice:  "Write NAME=( ... ) instead",
	}
	inFormat = &rule{
		where:   "in the format of printf",
		allowed: plainFormats,
		advice:  "Write printf '%s' {{ ... }} instead",
	}
	asProgram = &rule{
		where:   "as the name of a program",
		allowed: plainWords,
		advice:  "A value is one word, never a command line",
	}
	inCode = &rule{
		where:   "in text that is run as code",
		allowed: plainWords,
		advice:  `Pass other text in env-vars, on standard input or as an argument: sh -c 'echo "$1"' sh {{ ... }}`,
	}
	inEscapedBackquotes = &rule{
		where:   "between backquotes that hold a backslash",
		allowed: plainWords,
		advice:  "Write $( ... ) instead",
	}
)

// refusal is the message for a value that breaks the rule. It names the quoted expression, and never the value.
func (r *rule) refusal(expression string) string {
	message := expression + " stands " + r.where + ", so its value must be " + r.allowed.description
	if r.advice != "" {
		message += ". " + r.advice
	}
	return message
}

// restrict sets the rules of the children of node.
func (l *locator) restrict(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.ArithmExp, *syntax.ArithmCmd, *syntax.CStyleLoop, *syntax.LetClause:
		l.restrictArithmeticClause(node)
	case *syntax.ParamExp:
		l.restrictArithmetic(node.Index)
		if node.Slice != nil {
			l.restrictArithmetic(node.Slice.Offset, node.Slice.Length)
		}
	case *syntax.ArrayElem:
		l.restrictArithmetic(node.Index)
	case *syntax.Assign:
		l.restrictArithmetic(node.Index)
		if node.Name != nil && l.integers[node.Name.Value] {
			l.rules[node.Value], l.rules[node.Array] = inArithmetic, inArithmetic
		}
	case *syntax.BinaryTest:
		if slices.Contains(numericTests, node.Op) {
			l.rules[node.X], l.rules[node.Y] = inArithmetic, inArithmetic
		}
	case *syntax.UnaryTest:
		if node.Op == syntax.TsVarSet || node.Op == syntax.TsRefVar {
			l.rules[node.X] = asName
		}
	case *syntax.Redirect:
		if node.Op == syntax.DplIn || node.Op == syntax.DplOut {
			l.rules[node.Word] = asDescriptor
		}
	case *syntax.DeclClause:
		l.restrictDeclaration(node)
	case *syntax.Stmt:
		l.restrictStatement(node)
	case *syntax.BinaryCmd:
		if (node.Op == syntax.Pipe || node.Op == syntax.PipeAll) && runsItsInput(node.Y) {
			l.rules[node.X] = inCode
		}
	}
}

var numericTests = []syntax.BinTestOperator{
	syntax.TsEql, syntax.TsNeq, syntax.TsLeq, syntax.TsGeq, syntax.TsLss, syntax.TsGtr,
}

func (l *locator) restrictArithmetic(expressions ...syntax.ArithmExpr) {
	for _, x := range expressions {
		if x != nil {
			l.rules[x] = inArithmetic
			l.quotings[x] = expanding
		}
	}
}

func (l *locator) restrictArithmeticClause(node syntax.Node) {
	switch node := node.(type) {
	case *syntax.ArithmExp:
		l.restrictArithmetic(node.X)
	case *syntax.ArithmCmd:
		l.restrictArithmetic(node.X)
	case *syntax.CStyleLoop:
		l.restrictArithmetic(node.Init, node.Cond, node.Post)
	case *syntax.LetClause:
		// The arguments of let are ordinary words, so their quoting does not change.
		for _, x := range node.Exprs {
			l.rules[x] = inArithmetic
		}
	}
}

// restrictDeclaration sets the rules for declare, local, export, readonly and typeset,
// whose options change how they read a value.
func (l *locator) restrictDeclaration(clause *syntax.DeclClause) {
	var options []rune
	for _, arg := range clause.Args {
		if arg.Name == nil {
			text := literalText(arg.Value)
			if strings.HasPrefix(text, "-") {
				options = append(options, []rune(text)...)
			}
			// In export "a=b", with no options, what follows the = is only a value.
			name, _, assigns := strings.Cut(text, "=")
			if !assigns || !syntax.ValidName(name) || len(options) > 0 {
				l.rules[arg] = asName
			}
			continue
		}
		switch {
		case slices.Contains(options, 'i'):
			l.integers[arg.Name.Value] = true
		case slices.Contains(options, 'n'):
			l.rules[arg.Value] = asName
		case slices.Contains(options, 'a'), slices.Contains(options, 'A'):
			l.rules[arg.Value] = inArray
		}
	}
}

// literalText returns a word without its quotes. $SHELL and $BASH become "sh", so that they are
// recognised as shells, and every other expansion becomes "$".
func literalText(word *syntax.Word) string { return literalTextOfParts(word.Parts) }

func literalTextOfParts(parts []syntax.WordPart) string {
	var text strings.Builder
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			text.WriteString(strings.ReplaceAll(part.Value, `\`, ""))
		case *syntax.SglQuoted:
			text.WriteString(part.Value)
		case *syntax.DblQuoted:
			text.WriteString(literalTextOfParts(part.Parts))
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
