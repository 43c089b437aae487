package server

import (
	"errors"
	"net/http"
	"regexp"
	"strings"
	"sync"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/validation"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

const problemJSON = "application/problem+json"

// failure is an [api.Error] as Huma wants one.
type failure api.Error

func (f *failure) Error() string           { return (*api.Error)(f).Error() }
func (f *failure) GetStatus() int          { return f.Status }
func (*failure) ContentType(string) string { return problemJSON }

// configureHuma sets what Huma keeps in package variables.
var configureHuma = sync.OnceFunc(func() {
	huma.ValidateStrictCasing = true
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		return (*failure)(api.ErrorOf(translate(status, message, causes)))
	}
	huma.NewErrorWithContext = func(ctx huma.Context, status int, message string, causes ...error) huma.StatusError {
		return exchangeOf(ctx.Context()).fail(translate(status, message, causes))
	}
})

// translate gives a code to an error that Huma found before any handler ran.
func translate(status int, message string, causes []error) error {
	const mostProblems = 200
	switch {
	case status == http.StatusRequestEntityTooLarge:
		return api.BodyTooLarge()
	case status == http.StatusRequestTimeout, message == "cannot read request body":
		return api.Errorf(api.Unavailable, "Request incomplete", "The body was cut off, or took more than %s to arrive. Try again.", bodyTimeout)
	case status >= http.StatusInternalServerError:
		return errors.Join(append([]error{errors.New(message)}, causes...)...)
	case len(causes) == 0:
		return api.Errorf(api.Invalid, "Malformed request", "%s", message)
	}
	var problems api.Problems
	for _, cause := range causes[:min(len(causes), mostProblems)] {
		problems = append(problems, fieldProblem(cause))
	}
	return problems.Err()
}

func fieldProblem(cause error) api.Problem {
	problem := api.Problem{Summary: "Malformed request", Detail: cause.Error()}
	detail, ok := errors.AsType[*huma.ErrorDetail](cause)
	if !ok {
		return problem
	}
	location, inBody := strings.CutPrefix(detail.Location, "body")
	if !inBody {
		problem.Detail = detail.Location + ": " + detail.Message
		return problem
	}
	problem.Field = pathOf(location)
	problem.Detail = detail.Message
	switch {
	case detail.Message == validation.MsgUnexpectedProperty:
		problem.Summary, problem.Detail = "Unknown key", "There is no such key. Remove it, or check its spelling against /openapi.json."
	case detail.Message == validation.MsgExpectedMatchExactlyOneSchema: // only a quantity has several
		problem.Detail = "expected a string or a number"
	case location == "" && !strings.HasPrefix(detail.Message, "expected"): // not the schema's, so from decodeBody
		problem.Detail = "The body cannot be read: " + detail.Message + "."
	}
	return problem
}

// inMap splits a location at a key of the user's, which may itself have dots and brackets.
var inMap = regexp.MustCompile(`(?s)^(.*?\.(?:labels|attributes|devices|bundles\[\d+\]))\.(.*)$`)

// pathOf reads a location of Huma's, such as ".requests[0].name".
func pathOf(location string) api.Path {
	var key []string
	if parts := inMap.FindStringSubmatch(location); parts != nil {
		location, key = parts[1], parts[2:]
	}
	path := api.Root
	for _, step := range append(strings.FieldsFunc(location, func(r rune) bool { return r == '.' || r == '[' || r == ']' }), key...) {
		path = path.Field(step)
	}
	return path
}
