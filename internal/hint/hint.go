// Package hint words the next steps that errors carry, for each audience of dibs.
//
// The detail of an error holds facts, and advice that is the same for everyone. A next step that names a field, a
// block, a flag or Terraform travels as an [api.Hint], because each audience has its own name for those things.
// To add a step, declare its id in package api and add its sentences to wording.go.
package hint

import (
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Audience is a group of users who share one way of writing a request.
type Audience int

// The audiences.
const (
	API         Audience = iota // programs that send JSON
	Terraform                   // people who write HCL
	CommandLine                 // people who pass flags to dibs
	Dashboard                   // people who use the web pages
)

// Text words a hint as one or more whole sentences. A hint whose id this version does not know, as a newer server
// may send, keeps the text that it came with.
func (a Audience) Text(h api.Hint) string {
	wording, known := wordings[h.ID]
	if !known {
		return h.Text
	}
	return a.expand(wording.templateFor(a), h)
}

// Detail is the whole explanation of an error: its detail, or a line for each of its problems, and then its hints.
func (a Audience) Detail(e *api.Error) string {
	if len(e.Problems) == 0 {
		return a.withHints(e.Detail, e.Hints)
	}

	var lines []string
	var worded []api.Hint
	for _, problem := range e.Problems {
		lines = append(lines, a.ProblemWithField(problem))
		worded = append(worded, problem.Hints...)
	}
	// Several fields may come from one flag, and then their lines are the same.
	lines = slices.Compact(lines)

	remaining := slices.DeleteFunc(slices.Clone(e.Hints), func(h api.Hint) bool { return slices.Contains(worded, h) })
	return a.withHints(strings.Join(lines, "\n"), remaining)
}

// Problem is the detail of a problem followed by its hints, for a caller that points at the field itself.
func (a Audience) Problem(p api.Problem) string {
	return a.withHints(p.Detail, p.Hints)
}

// ProblemWithField is [Audience.Problem] after the name of the field, if the audience has a name for it.
func (a Audience) ProblemWithField(p api.Problem) string {
	field := a.Field(p.Field)
	if field == "" {
		return a.Problem(p)
	}
	return field + ": " + a.Problem(p)
}

// Standing is the reason why a claim waits, followed by its hints. It leaves out the advice to wait.
func (a Audience) Standing(s api.Standing) string {
	hints := slices.DeleteFunc(slices.Clone(s.Hints), func(h api.Hint) bool { return h.ID == api.HintWaitInQueue })
	return a.withHints(s.Reason, hints)
}

// withHints continues a detail of one line with the hints. After a longer detail, they get a line of their own.
func (a Audience) withHints(detail string, hints []api.Hint) string {
	var sentences []string
	for _, h := range hints {
		text := a.Text(h)
		if text != "" && !slices.Contains(sentences, text) {
			sentences = append(sentences, text)
		}
	}
	if len(sentences) == 0 {
		return detail
	}

	separator := " "
	if strings.Contains(detail, "\n") {
		separator = "\n"
	}
	return strings.TrimSpace(strings.TrimSpace(detail) + separator + strings.Join(sentences, " "))
}

// WithText is [Audience.WithText] in the words of the HTTP API.
func WithText(hints []api.Hint) []api.Hint { return API.WithText(hints) }

// ErrorWithText is [Audience.ErrorWithText] in the words of the HTTP API.
func ErrorWithText(e *api.Error) *api.Error { return API.ErrorWithText(e) }

// WithText is a copy of the hints in which each has its Text, in the audience's words.
func (a Audience) WithText(hints []api.Hint) []api.Hint {
	hints = slices.Clone(hints)
	for i := range hints {
		hints[i].Text = a.Text(hints[i])
	}
	return hints
}

// ErrorWithText is a copy of an error in which every hint has its Text, those of its problems included.
func (a Audience) ErrorWithText(e *api.Error) *api.Error {
	worded := *e
	worded.Hints = a.WithText(e.Hints)
	worded.Problems = slices.Clone(e.Problems)
	for i, problem := range worded.Problems {
		worded.Problems[i].Hints = a.WithText(problem.Hints)
	}
	return &worded
}
