// Package shell puts values into bash commands so that they stay text.
//
// A value never enters the command. It goes into an environment variable, and
// the command gets a reference to that, quoted to suit the place where it
// stands. Where bash, or a well-known program that the command starts, would
// read the variable's text again as arithmetic, a name or code, a value is
// accepted only if it means nothing special there. What the command itself goes
// on to do with the text is its author's business.
//
// The output of an earlier command is not known while rendering. A command that prints one starts with
// a few lines that read it from a file into a variable, and make the same checks on it.
//
// All that this package adds to a command is POSIX, so a command written for sh still runs in sh.
package shell

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"mvdan.cc/sh/v3/syntax"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/template"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// ValuePrefix starts the name of each variable that carries a value.
const ValuePrefix = "DIBS_VALUE_"

// MaxTextBytes bounds a command or a variable. Linux starts no program with an
// argument or variable of 128 KiB, its name included.
const MaxTextBytes = 127 << 10

// While a command is parsed, each value is its index between two characters
// that Unicode never assigns.
const markerStart, markerEnd = "\ufdd0", "\ufdd1"

var marker = regexp.MustCompile(markerStart + `(\d+)` + markerEnd)

// Environment holds the variables that the commands of one activity share. The zero value is empty.
type Environment struct {
	// SkipIfOutputMissing makes a command succeed without running if an output that it prints was never saved.
	// By default, such a command fails.
	SkipIfOutputMissing bool

	variables map[string]string
	// valueNames has the variable that was made for each value.
	valueNames map[template.Piece]string
	// exports starts every command. It sets the author's variables that hold an output.
	exports []template.Piece
}

// Variables returns the variables that the commands must be run with. It is never nil.
func (e *Environment) Variables() map[string]string {
	variables := map[string]string{}
	maps.Copy(variables, e.variables)
	return variables
}

// CheckName returns an error unless name can be the name of a variable.
func CheckName(name string) error {
	if !syntax.ValidName(name) {
		return fmt.Errorf("%s cannot name a variable of the shell. Use letters, digits and _, and no digit first",
			spell.Quote(name))
	}
	return nil
}

// Set adds a variable that the author named. Call it before [Environment.Command].
func (e *Environment) Set(name string, value []template.Piece) error {
	if err := CheckName(name); err != nil {
		return err
	}
	if strings.HasPrefix(name, ValuePrefix) {
		return fmt.Errorf("names that start with %s carry the values in commands. Choose another than %s",
			ValuePrefix, spell.Quote(name))
	}
	if slices.ContainsFunc(value, isOutput) {
		e.addExport(name, value)
	} else {
		e.setVariable(name, template.Join(value))
	}
	return checkText("the value of "+name, template.Join(value))
}

func (e *Environment) setVariable(name, value string) {
	if e.variables == nil {
		e.variables = map[string]string{}
	}
	e.variables[name] = value
}

// addExport makes every command start by setting a variable.
func (e *Environment) addExport(name string, value []template.Piece) {
	e.exports = append(e.exports, template.Piece{Text: "export " + name + "="})
	for _, piece := range value {
		if piece.Expression == "" {
			// The author's text in a variable is not shell code, so it is passed as a value too.
			piece.Expression = name
		}
		e.exports = append(e.exports, piece)
	}
	e.exports = append(e.exports, template.Piece{Text: "; "})
}

// variableFor returns the name of the variable that holds a value, and adds the variable if it is new.
func (e *Environment) variableFor(value template.Piece) string {
	if isOutput(value) {
		return outputVariable(value.DeferredID)
	}
	if name, found := e.valueNames[value]; found {
		return name
	}
	if e.valueNames == nil {
		e.valueNames = map[template.Piece]string{}
	}
	name := ValuePrefix + strconv.Itoa(len(e.valueNames)+1)
	e.valueNames[value] = name
	e.setVariable(name, value.Text)
	return name
}

func checkText(what, text string) error {
	switch {
	case len(text) > MaxTextBytes:
		return fmt.Errorf("%s is %s bytes long, and the limit for a shell is 127 KiB. Print less of it",
			what, spell.Int(len(text)))
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return fmt.Errorf("%s has a NUL character or is not UTF-8. Remove the character, or encode the value", what)
	}
	return nil
}

// Command joins rendered pieces into a command, and adds its values to the
// environment. Its errors never quote a value.
func (e *Environment) Command(pieces []template.Piece) (string, error) {
	source, values := withMarkers(slices.Concat(e.exports, pieces))
	if err := checkText("the command", source); err != nil {
		return "", err
	}
	if len(values) == 0 {
		return source, nil
	}
	if strings.Count(source, markerStart) != len(values) {
		return "", errors.New("the command has the character U+FDD0, which is not text. Remove it")
	}
	places, edits, err := locate(source, len(values))
	if err != nil {
		return "", err
	}
	for i, bounds := range marker.FindAllStringIndex(source, -1) {
		start, end := bounds[0], bounds[1]
		if err := checkPlace(values[i], places[i], source[:start]); err != nil {
			return "", err
		}
		reference := places[i].quoting.reference(e.variableFor(values[i]))
		edits = append(edits, edit{start, end, reference})
	}
	command := e.loadOutputs(values, places) + applyEdits(source, edits)
	return command, checkText("the command", command)
}

// withMarkers joins pieces with a marker in place of each value, and returns the values in order.
func withMarkers(pieces []template.Piece) (source string, values []template.Piece) {
	var text strings.Builder
	for _, piece := range pieces {
		if piece.Expression == "" {
			text.WriteString(piece.Text)
			continue
		}
		text.WriteString(markerStart + strconv.Itoa(len(values)) + markerEnd)
		values = append(values, piece)
	}
	return text.String(), values
}

// checkPlace returns an error unless a value stays text in its place, which follows the text before.
func checkPlace(value template.Piece, at place, before string) error {
	expression := spell.Quote(value.Expression)
	if err := checkText("the value of "+expression, value.Text); err != nil {
		return err
	}
	switch {
	case at.quoting == noExpansion:
		return fmt.Errorf("%s stands where the shell takes no variable, so it cannot be kept as text. "+
			"Put it in an argument, a quoted string or a here-document", expression)
	case at.quoting == beforeVariables:
		return fmt.Errorf("%s stands in a range {a..b} or after a ~, which the shell expands before it reads "+
			"variables. Write $(seq 1 {{ ... }}) for a range and a full path for a folder, "+
			"or quote the word if it is only text", expression)
	case at.quoting.joinsWithReference(before):
		return fmt.Errorf(`%s follows a \ or $ that would join with it. Write \\ or \$ for the character itself`,
			expression)
	case isOutput(value):
		// The command checks an output against the rules when it runs.
		return nil
	}
	for _, r := range at.rules {
		if !r.allowed.accepts.MatchString(value.Text) {
			return errors.New(r.refusal(expression))
		}
	}
	return nil
}

// edit replaces the bytes from start to end.
type edit struct {
	start, end int
	text       string
}

func applyEdits(source string, edits []edit) string {
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, e := range edits {
		out.WriteString(source[done:e.start] + e.text)
		done = e.end
	}
	return out.String() + source[done:]
}

// Notice returns a line of shell code that prints a message on standard error.
func Notice(message string) string { return printCommand(message) + "\n" }

// RequireFile returns a line of shell code that fails with a message unless the current folder has the file.
func RequireFile(name, message string) string {
	return fmt.Sprintf("[ -e %s ] || { %s; exit 1; }\n", quote("./"+name), printCommand(message))
}

// Prepend puts lines from [Notice] or [RequireFile] before a command.
func Prepend(lines []string, command string) (string, error) {
	command = strings.Join(lines, "") + command
	return command, checkText("the command", command)
}

func printCommand(message string) string { return `printf '%s\n' ` + quote(message) + " >&2" }
