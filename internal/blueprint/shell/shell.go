// Package shell puts values into bash commands so that they stay text.
//
// A value never enters the command. It goes into an environment variable, and
// the command gets a reference to that, quoted to suit the place where it
// stands. Where bash, or a well-known program that the command starts, would
// read the variable's text again as arithmetic, a name or code, a value is
// accepted only if it means nothing special there. What the command itself goes
// on to do with the text is its author's business.
//
// The references are POSIX, so a command written for sh still runs in sh.
package shell

import (
	"errors"
	"fmt"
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

// Environment holds the variables of some commands. The zero value is empty.
type Environment struct {
	variables map[string]string
	// names finds the variable that already carries a value.
	names map[template.Piece]string
}

// Variables is what the commands must be run with. It is never nil.
func (e *Environment) Variables() map[string]string {
	if e.variables == nil {
		e.variables, e.names = map[string]string{}, map[template.Piece]string{}
	}
	return e.variables
}

// Set adds a variable that the author named.
func (e *Environment) Set(name, value string) error {
	switch {
	case !syntax.ValidName(name):
		return fmt.Errorf("%s cannot name a variable of the shell. Use letters, digits and _, and no digit first", spell.Quote(name))
	case strings.HasPrefix(name, ValuePrefix):
		return fmt.Errorf("names that start with %s carry the values in commands. Choose another than %s", ValuePrefix, spell.Quote(name))
	}
	e.Variables()[name] = value
	return checkText("the value of "+name, value)
}

func (e *Environment) carry(value template.Piece) string {
	variables := e.Variables()
	if e.names[value] == "" {
		e.names[value] = ValuePrefix + strconv.Itoa(len(e.names)+1)
		variables[e.names[value]] = value.Text
	}
	return e.names[value]
}

func checkText(what, text string) error {
	switch {
	case len(text) > MaxTextBytes:
		return fmt.Errorf("%s is %s bytes long, and the limit for a shell is 127 KiB. Print less of it", what, spell.Int(len(text)))
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return fmt.Errorf("%s has a NUL character or is not UTF-8. Remove the character, or encode the value", what)
	}
	return nil
}

// Command joins rendered pieces into a command, and adds its values to the
// environment. Its errors never quote a value.
func (e *Environment) Command(pieces []template.Piece) (string, error) {
	source, values := mark(pieces)
	if err := checkText("the command", source); err != nil || len(values) == 0 {
		return source, err
	}
	if strings.Count(source, markerStart) != len(values) {
		return "", errors.New("the command has the character U+FDD0, which is not text. Remove it")
	}
	s, err := survey(source, len(values))
	if err != nil {
		return "", err
	}
	for i, at := range marker.FindAllStringIndex(source, -1) {
		reference, err := e.refer(values[i], s.places[i], source[:at[0]])
		if err != nil {
			return "", err
		}
		s.edits = append(s.edits, edit{at[0], at[1], reference})
	}
	command := apply(source, s.edits)
	return command, checkText("the command", command)
}

func mark(pieces []template.Piece) (source string, values []template.Piece) {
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

// refer spells the reference to a value that follows the text before.
func (e *Environment) refer(value template.Piece, at place, before string) (string, error) {
	expression := spell.Quote(value.Expression)
	if err := checkText("the value of "+expression, value.Text); err != nil {
		return "", err
	}
	if at.quoting == nowhere {
		return "", fmt.Errorf("%s stands where the shell takes no variable, so it cannot be kept as text. "+
			"Put it in an argument, a quoted string or a here-document", expression)
	}
	if at.quoting == tooEarly {
		return "", fmt.Errorf("%s stands in a range {a..b} or after a ~, which the shell expands before it reads variables. "+
			"Write $(seq 1 {{ ... }}) for a range and a full path for a folder, or quote the word if it is only text", expression)
	}
	if at.quoting.swallows(before) {
		return "", fmt.Errorf(`%s follows a \ or $ that would join with it. Write \\ or \$ for the character itself`, expression)
	}
	for _, r := range at.rules {
		if !r.accepts.MatchString(value.Text) {
			return "", fmt.Errorf("%s stands %s, so its value must be %s", expression, r.where, r.mustBe)
		}
	}
	return at.quoting.reference(e.carry(value)), nil
}

// edit replaces the bytes from start to end.
type edit struct {
	start, end int
	text       string
}

func apply(source string, edits []edit) string {
	slices.SortFunc(edits, func(a, b edit) int { return a.start - b.start })
	var out strings.Builder
	done := 0
	for _, e := range edits {
		out.WriteString(source[done:e.start] + e.text)
		done = e.end
	}
	return out.String() + source[done:]
}
