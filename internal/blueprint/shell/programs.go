package shell

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

var (
	shellCode = regexp.MustCompile(`^-[a-zA-Z]*c[a-zA-Z]*$`)
	evalCode  = regexp.MustCompile(`^(-[a-zA-Z]*[eE]|--eval)`)

	// codeOptions has each interpreter's option that is followed by code. Given
	// neither that nor a script, it runs its standard input.
	codeOptions = map[string]*regexp.Regexp{
		"sh": shellCode, "bash": shellCode, "dash": shellCode, "ash": shellCode, "ksh": shellCode, "zsh": shellCode,
		"su": regexp.MustCompile(`^(-[a-z]*c|--command)`), "python": regexp.MustCompile(`^-[A-Za-z]*c`),
		"perl": evalCode, "ruby": evalCode, "node": evalCode, "sbatch": regexp.MustCompile(`^--wrap`),
	}

	// optionsWithValues are followed by a word that is not an operand.
	optionsWithValues = map[string]*regexp.Regexp{
		"ssh":    regexp.MustCompile(`^-[a-zA-Z0-9]*[BbcDEeFIiJLlmOoPpQRSWw]$`),
		"python": regexp.MustCompile(`^-[WX]$`),
		"awk":    regexp.MustCompile(`^-[Fv]$`),
		"read":   regexp.MustCompile(`^-[a-z]*[dinNptu]$`),
	}
	shellOption = regexp.MustCompile(`^[-+][a-z]*[oO]$`)
)

// call is a simple command, from the word that names its program on.
type call struct {
	words []*syntax.Word
	texts []string
}

func callOf(stmt *syntax.Stmt) call {
	var c call
	if simple, ok := stmt.Cmd.(*syntax.CallExpr); ok {
		c.words = simple.Args
	}
	for _, word := range c.words {
		c.texts = append(c.texts, spelling(word))
	}
	for len(c.words) > 1 && slices.Contains([]string{"command", "builtin", "exec", "--"}, c.texts[0]) {
		c = c.from(1)
	}
	return c
}

func (c call) from(i int) call { return call{c.words[i:], c.texts[i:]} }

// program is the name of the program, without its folder and version.
func (c call) program() string { return strings.TrimRight(path.Base(c.texts[0]), "0123456789.") }

// operands are the positions of the arguments that are not options.
func (c call) operands() []int {
	takesValue := optionsWithValues[c.program()]
	if takesValue == nil {
		takesValue = shellOption
	}
	var positions []int
	for i := 1; i < len(c.texts); i++ {
		if takesValue.MatchString(c.texts[i]) {
			i++
		} else if !strings.HasPrefix(c.texts[i], "-") {
			positions = append(positions, i)
		}
	}
	return positions
}

// interpreters finds each word that may start a program that runs code, also
// behind one that only starts it: sudo sh, docker exec box python3. The first
// such word may be something else, as in srun -w node1 sh.
func (c call) interpreters() []call {
	const most = 32 // bounds the work on a very long command
	if len(c.words) == 0 || slices.Contains([]string{"echo", "printf", "grep"}, c.program()) {
		return nil
	}
	var found []call
	for i := 0; i < len(c.words) && len(found) < most; i++ {
		if rest := c.from(i); rest.program() == "ssh" || codeOptions[rest.program()] != nil {
			found = append(found, rest)
		}
	}
	return found
}

// code is the arguments that an interpreter runs.
func (c call) code() []*syntax.Word {
	operands := c.operands()
	if c.program() == "ssh" { // its arguments are joined and parsed on the other side
		if len(operands) == 0 {
			return nil
		}
		return c.words[operands[0]:]
	}
	option := slices.IndexFunc(c.texts, codeOptions[c.program()].MatchString)
	switch {
	case option < 0, len(operands) > 0 && operands[0] < option && c.program() != "su" && c.program() != "sbatch":
		return nil
	case marker.MatchString(c.texts[option]): // --wrap=code
		return c.words[option : option+1]
	}
	last := len(c.words) - 1
	if next := slices.IndexFunc(operands, func(i int) bool { return i > option }); next >= 0 {
		last = operands[next]
	}
	return c.words[option : last+1]
}

// runsItsInput reports whether a statement runs its standard input as code.
func runsItsInput(stmt *syntax.Stmt) bool {
	return slices.ContainsFunc(callOf(stmt).interpreters(), call.runsItsInput)
}

func (c call) runsItsInput() bool {
	operands := c.operands()
	switch c.program() {
	case "ssh":
		if len(operands) < 2 {
			return true
		}
		return slices.ContainsFunc(strings.Fields(strings.Join(c.texts[operands[1]:], " ")), func(field string) bool {
			return codeOptions[call{texts: []string{field}}.program()] != nil
		})
	case "su":
		return c.code() == nil
	}
	if len(operands) == 0 {
		return c.code() == nil
	}
	options := c.texts[:operands[0]]
	return slices.Contains(options, "-s") || slices.Contains(options, "-") || c.texts[operands[0]] == "/dev/stdin"
}

// statement sets the rules that depend on which program a statement runs.
func (s *surveyor) statement(stmt *syntax.Stmt) {
	c := callOf(stmt)
	if len(c.words) == 0 {
		return
	}
	if !strings.Contains(c.texts[0], "/") {
		s.rules[c.words[0]] = asProgram
	}
	s.byName(c)
	for _, interpreter := range c.interpreters() {
		s.restrictAll(interpreter.code(), inCode)
		s.generatedScript(interpreter)
	}
	if runsItsInput(stmt) {
		for _, r := range stmt.Redirs {
			if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc || r.Op == syntax.WordHdoc {
				s.rules[r] = inCode
			}
		}
	}
}

func (s *surveyor) byName(c call) {
	switch c.texts[0] {
	case "eval", "trap", "alias", "watch":
		s.restrictAll(c.words, inCode)
	case "source", ".":
		s.generatedScript(c)
	case "awk":
		if operands := c.operands(); len(operands) > 0 && !slices.Contains(c.texts, "-f") {
			s.rules[c.words[operands[0]]] = inCode
		}
	case "let":
		s.restrictAll(c.words, inArithmetic)
	case "unset", "wait", "declare", "typeset", "local":
		s.restrictAll(c.words, asName)
	case "read", "mapfile", "readarray":
		for _, i := range c.operands() {
			s.rules[c.words[i]] = asName
		}
	case "test", "[":
		if i := slices.Index(c.texts, "-v"); i >= 0 && i+1 < len(c.words) {
			s.rules[c.words[i+1]] = asName
		}
	case "printf":
		s.printf(c.from(1))
	}
}

func (s *surveyor) printf(args call) {
	if len(args.words) > 1 && args.texts[0] == "-v" {
		s.rules[args.words[1]] = asName
		args = args.from(2)
	}
	if len(args.words) > 1 && args.texts[0] == "--" {
		args = args.from(1)
	}
	if len(args.words) > 0 {
		s.rules[args.words[0]] = inFormat
	}
}

// generatedScript covers a script that comes from another command: sh <(...).
func (s *surveyor) generatedScript(c call) {
	if operands := c.operands(); len(operands) > 0 {
		if generator, ok := c.words[operands[0]].Parts[0].(*syntax.ProcSubst); ok {
			s.rules[generator] = inCode
		}
	}
}

func (s *surveyor) restrictAll(words []*syntax.Word, r *rule) {
	for _, word := range words {
		s.rules[word] = r
	}
}
