package source

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// The limits on what one run reports.
const (
	MaxProblems = 20
	MaxNotes    = 1000
	placesShown = 3
)

// Place locates something in a source, in the words of its format, such as "line 4".
type Place string

// Whole is the place of what concerns the source as a whole.
const Whole Place = ""

// Line is the place of a line, counted from 1.
func Line(number int) Place { return Place("line " + strconv.Itoa(number)) }

// LineAt is the place of the line that holds a byte of the text.
func LineAt(text string, offset int) Place {
	return Line(1 + strings.Count(text[:min(offset, len(text))], "\n"))
}

// Setting names something that a reader's caller can choose.
type Setting string

// The settings that readers give advice about.
const (
	ColumnSetting  Setting = "column"
	DecimalSetting Setting = "decimal"
	QuerySetting   Setting = "query"
)

// Advice says that a setting would reach a goal. The caller knows how its users set it, and words the advice.
type Advice struct {
	// Goal starts a sentence, as in "To keep the column as text".
	Goal    string
	Setting Setting
	// Key is the header that a [ColumnSetting] is for, or empty if the user is to choose one.
	Key   string
	Value string
}

// Message is some sentences for the user, with any advice that follows them.
type Message struct {
	Text   string
	Advice []Advice
}

// Messagef formats a message without advice.
func Messagef(format string, args ...any) Message { return Message{Text: fmt.Sprintf(format, args...)} }

// With returns the message with more advice.
func (m Message) With(advice ...Advice) Message {
	return Message{Text: m.Text, Advice: slices.Concat(m.Advice, advice)}
}

// Err returns an error from which [Report.Fail] recovers the message with its advice.
func (m Message) Err() error { return messageError{m} }

type messageError struct{ message Message }

func (e messageError) Error() string { return e.message.Text }

// MessageOf returns the message of an error, with any advice that it carries.
func MessageOf(err error) Message {
	if carrier, ok := errors.AsType[messageError](err); ok {
		return carrier.message
	}
	return Message{Text: err.Error()}
}

// Problem is one thing that keeps a source from being read.
type Problem struct {
	At      Place
	Message Message
}

// Note says what was left out of a source, or how it was read.
type Note struct {
	// Places are the first few of the Count places to which the note applies.
	Places  []Place
	Count   int
	Message Message

	lastPlace Place
}

// Report collects the problems and notes of one source. The zero value is ready to use.
type Report struct {
	Problems []Problem
	Notes    []Note

	stopped   bool
	noteIndex map[string]int // positions in Notes, by message
}

// Failed reports whether there is any problem.
func (r *Report) Failed() bool { return len(r.Problems) > 0 }

// Stopped reports whether reading on would report nothing new.
func (r *Report) Stopped() bool { return r.stopped || len(r.Problems) >= MaxProblems }

// Fail adds a problem.
func (r *Report) Fail(at Place, err error) {
	if !r.Stopped() {
		r.Problems = append(r.Problems, Problem{At: at, Message: MessageOf(err)})
	}
}

// Failf adds a problem without advice.
func (r *Report) Failf(at Place, format string, args ...any) {
	r.Fail(at, Messagef(format, args...).Err())
}

// Stopf adds a problem after which nothing more is read.
func (r *Report) Stopf(at Place, format string, args ...any) {
	r.Failf(at, format, args...)
	r.stopped = true
}

// Notef adds a note without advice.
func (r *Report) Notef(at Place, format string, args ...any) { r.Note(at, Messagef(format, args...)) }

// Note adds a note, or one more place to an equal note. It keeps one note more than [MaxNotes], so that the caller
// can tell that some are missing.
func (r *Report) Note(at Place, message Message) {
	key := message.Text
	if message.Advice != nil {
		key += fmt.Sprint(message.Advice)
	}
	i, seen := r.noteIndex[key]
	if !seen {
		if len(r.Notes) > MaxNotes {
			return
		}
		if r.noteIndex == nil {
			r.noteIndex = map[string]int{}
		}
		i = len(r.Notes)
		r.noteIndex[key] = i
		r.Notes = append(r.Notes, Note{Message: message})
	}
	note := &r.Notes[i]
	if seen && note.lastPlace == at {
		return
	}
	note.Count++
	note.lastPlace = at
	if at != Whole && len(note.Places) < placesShown {
		note.Places = append(note.Places, at)
	}
}
