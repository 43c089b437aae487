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

	// codeOptions has, for each interpreter, the option that is followed by code. An interpreter
	// that gets neither that option nor a script runs its standard input.
	codeOptions = map[string]*regexp.Regexp{
		"sh":     shellCode,
		"bash":   shellCode,
		"dash":   shellCode,
		"ash":    shellCode,
		"ksh":    shellCode,
		"zsh":    shellCode,
		"perl":   evalCode,
		"ruby":   evalCode,
		"node":   evalCode,
		"python": regexp.MustCompile(`^-[A-Za-z]*c`),
		"su":     regexp.MustCompile(`^(-[a-z]*c|--command)`),
		"sbatch": regexp.MustCompile(`^--wrap`),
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
	// texts has the literal text of each word.
	texts []string
}

func newCall(stmt *syntax.Stmt) call {
	var c call
	if simple, ok := stmt.Cmd.(*syntax.CallExpr); ok {
		c.words = simple.Args
	}
	for _, word := range c.words {
		c.texts = append(c.texts, literalText(word))
	}
	for len(c.words) > 1 && slices.Contains([]string{"command", "builtin", "exec", "--"}, c.texts[0]) {
		c = c.from(1)
	}
	return c
}

// from returns the call that starts at word i.
func (c call) from(i int) call { return call{c.words[i:], c.texts[i:]} }

func (c call) program() string { return programName(c.texts[0]) }

// programName drops the folder and the version from a program: /usr/bin/python3.12 is python.
func programName(text string) string { return strings.TrimRight(path.Base(text), "0123456789.") }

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

// interpreters returns a call for each word that may start a program that runs code. It looks at every word,
// because another program may start the interpreter, as in sudo sh or docker exec box python3.
// It goes on after a match, because a match may be wrong: in srun -w node1 sh, node1 is not Node.js.
func (c call) interpreters() []call {
	const maxInterpreters = 32 // bounds the work on a very long command
	if len(c.words) == 0 || slices.Contains([]string{"echo", "printf", "grep"}, c.program()) {
		return nil
	}
	var found []call
	for i := 0; i < len(c.words) && len(found) < maxInterpreters; i++ {
		if rest := c.from(i); rest.program() == "ssh" || codeOptions[rest.program()] != nil {
			found = append(found, rest)
		}
	}
	return found
}

// code returns the arguments that an interpreter runs as code.
func (c call) code() []*syntax.Word {
	operands := c.operands()
	if c.program() == "ssh" {
		// ssh joins its arguments, and the remote shell parses them.
		if len(operands) == 0 {
			return nil
		}
		return c.words[operands[0]:]
	}
	option := slices.IndexFunc(c.texts, codeOptions[c.program()].MatchString)
	if option < 0 {
		return nil
	}
	// In python train.py -c x, the option belongs to the script. Only su and sbatch take it after an operand.
	followsOperand := len(operands) > 0 && operands[0] < option
	if followsOperand && c.program() != "su" && c.program() != "sbatch" {
		return nil
	}
	if marker.MatchString(c.texts[option]) {
		// The code is in the same word as the option, as in --wrap=code.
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
	return slices.ContainsFunc(newCall(stmt).interpreters(), call.runsItsInput)
}

func (c call) runsItsInput() bool {
	operands := c.operands()
	switch c.program() {
	case "ssh":
		if len(operands) < 2 {
			return true
		}
		remoteCommand := strings.Join(c.texts[operands[1]:], " ")
		return slices.ContainsFunc(strings.Fields(remoteCommand), func(field string) bool {
			return codeOptions[programName(field)] != nil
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

// restrictStatement sets the rules that depend on which program a statement runs.
func (l *locator) restrictStatement(stmt *syntax.Stmt) {
	c := newCall(stmt)
	if len(c.words) == 0 {
		return
	}
	if !strings.Contains(c.texts[0], "/") {
		l.rules[c.words[0]] = asProgram
	}
	l.restrictByProgram(c)
	for _, interpreter := range c.interpreters() {
		l.restrictAll(interpreter.code(), inCode)
		l.restrictGeneratedScript(interpreter)
	}
	if runsItsInput(stmt) {
		for _, r := range stmt.Redirs {
			if r.Op == syntax.Hdoc || r.Op == syntax.DashHdoc || r.Op == syntax.WordHdoc {
				l.rules[r] = inCode
			}
		}
	}
}

func (l *locator) restrictByProgram(c call) {
	switch c.texts[0] {
	case "eval", "trap", "alias", "watch":
		l.restrictAll(c.words, inCode)
	case "source", ".":
		l.restrictGeneratedScript(c)
	case "awk":
		if operands := c.operands(); len(operands) > 0 && !slices.Contains(c.texts, "-f") {
			l.rules[c.words[operands[0]]] = inCode
		}
	case "let":
		l.restrictAll(c.words, inArithmetic)
	case "unset", "wait", "declare", "typeset", "local":
		l.restrictAll(c.words, asName)
	case "read", "mapfile", "readarray":
		for _, i := range c.operands() {
			l.rules[c.words[i]] = asName
		}
	case "test", "[":
		if i := slices.Index(c.texts, "-v"); i >= 0 && i+1 < len(c.words) {
			l.rules[c.words[i+1]] = asName
		}
	case "printf":
		l.restrictPrintf(c.from(1))
	}
}

func (l *locator) restrictPrintf(args call) {
	if len(args.words) > 1 && args.texts[0] == "-v" {
		l.rules[args.words[1]] = asName
		args = args.from(2)
	}
	if len(args.words) > 1 && args.texts[0] == "--" {
		args = args.from(1)
	}
	if len(args.words) > 0 {
		l.rules[args.words[0]] = inFormat
	}
}

// restrictGeneratedScript treats a command that prints a script as code, as in sh <(...).
func (l *locator) restrictGeneratedScript(c call) {
	if operands := c.operands(); len(operands) > 0 {
		if generator, ok := c.words[operands[0]].Parts[0].(*syntax.ProcSubst); ok {
			l.rules[generator] = inCode
		}
	}
}

func (l *locator) restrictAll(words []*syntax.Word, r *rule) {
	for _, word := range words {
		l.rules[word] = r
	}
}
