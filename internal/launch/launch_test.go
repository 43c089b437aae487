package launch_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// parse reads JSON that may leave out its outer braces and quote with ' for ".
func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if text = strings.ReplaceAll(text, "'", `"`); !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{") {
		text = "{" + text + "}"
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func expect[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func expectNoProblems(t *testing.T, problems api.Problems) {
	t.Helper()
	if len(problems) > 0 {
		t.Fatal(problems.Err())
	}
}

// expectPhrases checks that there is one message for each phrase, in order.
func expectPhrases(t *testing.T, messages []string, phrases ...string) {
	t.Helper()
	matched := len(messages) == len(phrases)
	for i := 0; matched && i < len(phrases); i++ {
		matched = strings.Contains(messages[i], phrases[i])
	}
	if !matched {
		t.Errorf(" got: %q\nwant: %q", messages, phrases)
	}
}

func expectProblem(t *testing.T, problems api.Problems, phrase string) {
	t.Helper()
	var messages []string
	for _, p := range problems {
		messages = append(messages, p.String())
	}
	expectPhrases(t, messages, phrase)
}

// sized is the start of an allocation of which Docker enforces everything.
const (
	sized     = `'instance': 'n1', 'cores': [4], 'memory_bytes': 1073741824, `
	sizedArgs = "--cpuset-cpus 4 --cpus 1 --memory 1024m --memory-swap 1024m "
	noGPUArgs = "--env NVIDIA_VISIBLE_DEVICES=void"
)
