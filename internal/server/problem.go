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

// humaError is an [api.Error] with the methods that Huma needs to send it.
type humaError api.Error

func (e *humaError) Error() string           { return (*api.Error)(e).Error() }
func (e *humaError) GetStatus() int          { return e.Status }
func (*humaError) ContentType(string) string { return problemJSON }

// configureHuma sets what Huma keeps in package variables.
var configureHuma = sync.OnceFunc(func() {
	huma.ValidateStrictCasing = true
	huma.NewError = func(status int, message string, causes ...error) huma.StatusError {
		return (*humaError)(api.ErrorOf(fromHumaError(status, message, causes)))
	}
	huma.NewErrorWithContext = func(ctx huma.Context, status int, message string, causes ...error) huma.StatusError {
		return exchangeOf(ctx.Context()).fail(fromHumaError(status, message, causes))
	}
})

// fromHumaError converts an error that Huma found before any handler ran, such as a body that breaks the schema.
func fromHumaError(status int, message string, causes []error) error {
	const mostProblems = 200
	switch {
	case status == http.StatusRequestEntityTooLarge:
		return api.BodyTooLarge()
	case status == http.StatusRequestTimeout, message == "cannot read request body":
		// Huma gives a body that was cut off no status or type of its own, so only its message tells.
		return api.Errorf(api.Unavailable, "Request incomplete",
			"The body was cut off, or took more than %s to arrive. Try again.", bodyTimeout)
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

// fieldProblem converts one of the causes of such an error.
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
		problem.Summary = "Unknown key"
		problem.Detail = "There is no such key. Remove it, or check its spelling against /openapi.json."
	case detail.Message == validation.MsgExpectedMatchExactlyOneSchema:
		// Only a quantity has more than one schema.
		problem.Detail = "expected a string or a number"
	case location == "" && !strings.HasPrefix(detail.Message, "expected"):
		// Every message of the schema starts with "expected", so this one is from decodeBody.
		problem.Detail = "The body cannot be read: " + detail.Message + "."
	}
	return problem
}

// mapEntry splits a location into a map and a key of the user's own, which may itself have dots and brackets.
var mapEntry = regexp.MustCompile(`(?s)^(.*?\.(?:labels|attributes|devices|bundles\[\d+\]))\.(.*)$`)

// pathOf converts a location as Huma writes it, such as ".requests[0].name", to a path.
func pathOf(location string) api.Path {
	if match := mapEntry.FindStringSubmatch(location); match != nil {
		return pathOfFields(match[1]).Field(match[2])
	}
	return pathOfFields(location)
}

// pathOfFields converts a location that has only names of fields and indices.
func pathOfFields(location string) api.Path {
	isSeparator := func(r rune) bool { return r == '.' || r == '[' || r == ']' }
	path := api.Root
	for _, step := range strings.FieldsFunc(location, isSeparator) {
		path = path.Field(step)
	}
	return path
}
