package discover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Problem is one thing that keeps a source from being read.
type Problem struct {
	Source string
	// Place is a line, a row and column, or a node. It is empty for the whole source.
	Place  string
	Detail string
}

func (p Problem) String() string { return joinFilled(", ", p.Source, p.Place) + ": " + p.Detail }

// Error is the first few things that are wrong with the input.
type Error struct{ Problems []Problem }

func (e *Error) Error() string {
	var lines []string
	for _, p := range e.Problems {
		lines = append(lines, p.String())
	}
	if len(lines) == source.MaxProblems {
		lines = append(lines, fmt.Sprintf("Reading stopped at %d errors. Fix those to see any others.", len(lines)))
	}
	return strings.Join(lines, "\n")
}

// Note says what was left out of the input, or how it was read.
type Note struct {
	Source string `json:"source,omitempty"`
	// Places are the first few of the Count places to which the note applies.
	Places []string `json:"places,omitempty"`
	Count  int      `json:"count"`
	Text   string   `json:"text"`
}

func (n Note) String() string {
	places := strings.Join(n.Places, "; ")
	if more := n.Count - len(n.Places); more > 0 && places != "" {
		places += " and " + spell.Int(more) + " more"
	}
	return joinFilled(": ", joinFilled(", ", n.Source, places), n.Text)
}

func joinFilled(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(part string) bool { return part == "" }), separator)
}

func problemsOf(inputs []input) []Problem {
	var problems []Problem
	for _, in := range inputs {
		for _, p := range in.listing.Problems {
			problems = append(problems, Problem{Source: in.name, Place: string(p.At), Detail: withFlags(p.Message)})
		}
	}
	return problems[:min(len(problems), source.MaxProblems)]
}

func notesOf(inputs []input) []Note {
	var notes []Note
	for _, in := range inputs {
		for _, n := range in.listing.Notes {
			if len(notes) == source.MaxNotes {
				const more = "Further notes are not shown. Read fewer files or rows at a time to see them."
				return append(notes, Note{Count: 1, Text: more})
			}
			note := Note{Source: in.name, Count: n.Count, Text: withFlags(n.Message)}
			for _, at := range n.Places {
				note.Places = append(note.Places, string(at))
			}
			notes = append(notes, note)
		}
	}
	return notes
}

// withFlags returns a reader's message, with a sentence that names the flag for each piece of its advice.
func withFlags(message source.Message) string {
	sentences := []string{message.Text}
	for _, advice := range message.Advice {
		var flag string
		switch advice.Setting {
		case source.ColumnSetting:
			flag = "--column HEADER=" + advice.Value
			if advice.Key != "" {
				flag = "--column " + spell.Quote(advice.Key+"="+advice.Value)
			}
		case source.DecimalSetting:
			flag = "--decimal " + spell.Quote(advice.Value)
		case source.QuerySetting:
			flag = "--query with the fields that --query-gpu was given"
		}
		sentences = append(sentences, advice.Goal+", pass "+flag+".")
	}
	return strings.Join(sentences, " ")
}
