// Package launchtest has the helpers that the tests of the launch packages share.
package launchtest

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Sized is the start of an allocation whose cores and memory need no warning, for [Parse].
const Sized = `'instance': 'n1', 'cores': [4], 'memory_bytes': 1073741824, `

// Parse reads JSON that may leave out its outer braces, and that quotes with ' in place of ".
func Parse[T any](t *testing.T, text string) T {
	t.Helper()
	text = strings.ReplaceAll(text, "'", `"`)
	if !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") {
		text = "{" + text + "}"
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	var value T
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

// Expect checks that two values are equal.
func Expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

// ExpectNoProblems ends the test if there is a problem.
func ExpectNoProblems(t *testing.T, problems api.Problems) {
	t.Helper()
	if len(problems) > 0 {
		t.Fatal(problems.Err())
	}
}

// ExpectPhrases checks that there is one message for each phrase, in order.
func ExpectPhrases(t *testing.T, messages []string, phrases ...string) {
	t.Helper()
	if !slices.EqualFunc(messages, phrases, strings.Contains) {
		t.Errorf(" got: %q\nwant: %q", messages, phrases)
	}
}

// ExpectProblem checks that there is exactly one problem, and that it has the phrase.
func ExpectProblem(t *testing.T, problems api.Problems, phrase string) {
	t.Helper()
	var messages []string
	for _, p := range problems {
		messages = append(messages, p.String())
	}
	ExpectPhrases(t, messages, phrase)
}
