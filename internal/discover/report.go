package discover

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	maxProblems = 20
	placesShown = 3
	maxNotes    = 1000
)

// place locates something in a source, in the words of its format: "line 4".
type place string

// whole is the place of what concerns a source as a whole.
const whole place = ""

func line(n int) place { return place("line " + strconv.Itoa(n)) }

// Problem is one thing that keeps a source from being read.
type Problem struct {
	Source string
	// Place is a line, a row and column, or a node. It is empty for the whole source.
	Place  string
	Detail string
}

func (p Problem) String() string { return joinFilled(", ", p.Source, p.Place) + ": " + p.Detail }

// Error is the first few things wrong with the input.
type Error struct{ Problems []Problem }

func (e *Error) Error() string {
	var lines []string
	for _, p := range e.Problems {
		lines = append(lines, p.String())
	}
	if len(lines) == maxProblems {
		lines = append(lines, fmt.Sprintf("Reading stopped at %d errors. Fix those to see any others.", maxProblems))
	}
	return strings.Join(lines, "\n")
}

// Note says what was left out of the input, or how it was read.
type Note struct {
	Source string `json:"source,omitempty"`
	// Places are the first few of the Count to which the note applies.
	Places []string `json:"places,omitempty"`
	Count  int      `json:"count"`
	Text   string   `json:"text"`

	last place
}

func (n Note) String() string {
	places := strings.Join(n.Places, "; ")
	if more := n.Count - len(n.Places); more > 0 && places != "" {
		places += " and " + spell.Int(more) + " more"
	}
	return joinFilled(": ", joinFilled(", ", n.Source, places), n.Text)
}

func joinFilled(separator, first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + separator + second
}

// report collects the problems and notes of a run.
type report struct {
	source   string
	problems []Problem
	// halted is set by a limit, past which nothing more is read.
	halted bool
	notes  []Note
	noted  map[[2]string]int // positions in notes, by source and text
}

// stopped reports whether reading on would report nothing new.
func (r *report) stopped() bool { return r.halted || len(r.problems) >= maxProblems }

func (r *report) failf(at place, format string, args ...any) {
	if !r.stopped() {
		r.problems = append(r.problems, Problem{Source: r.source, Place: string(at), Detail: fmt.Sprintf(format, args...)})
	}
}

// notef adds a note, or one more place to an equal one.
func (r *report) notef(at place, format string, args ...any) {
	key := [2]string{r.source, fmt.Sprintf(format, args...)}
	i, seen := r.noted[key]
	if !seen && len(r.notes) >= maxNotes {
		key = [2]string{"", "Further notes are not shown. Read fewer files or rows at a time to see them."}
		i, seen = r.noted[key]
	}
	if !seen {
		i, r.noted[key] = len(r.notes), len(r.notes)
		r.notes = append(r.notes, Note{Source: key[0], Text: key[1]})
	}
	note := &r.notes[i]
	if seen && note.last == at {
		return
	}
	note.Count, note.last = note.Count+1, at
	if at != whole && len(note.Places) < placesShown {
		note.Places = append(note.Places, string(at))
	}
}
