package coretest

import (
	"fmt"
	"strings"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// WantError checks the code of an error, and that its text has some phrases.
func WantError(t Failer, err error, code api.Code, phrases ...string) {
	t.Helper()
	if !api.HasCode(err, code) {
		t.Fatalf("got %#v, want %s", err, code)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Fatalf("the error lacks %q:\n%v", phrase, err)
		}
	}
}

// WantSame checks that two values are deeply equal.
func WantSame[T any](t Failer, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("-want +got:\n%s", diff)
	}
}

// WantLayout checks the [Layout] of holds.
func WantLayout(t Failer, holds []api.Hold, want string) {
	t.Helper()
	if got := Layout(holds); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}

// Layout spells holds as instances and card indices, with MIG starts: "a:0,1 b:2@4".
func Layout(holds []api.Hold) string {
	var parts []string
	for _, h := range holds {
		var cards []string
		for _, d := range h.Devices {
			card := fmt.Sprint(d.Index)
			if d.Profile != "" {
				card = fmt.Sprint(d.Index, "@", d.Start)
			}
			cards = append(cards, card)
		}
		parts = append(parts, strings.TrimSuffix(h.Instance+":"+strings.Join(cards, ","), ":"))
	}
	return strings.Join(parts, " ")
}

// CountInstances counts the different instances that holds are on.
func CountInstances(holds []api.Hold) int {
	instances := map[string]bool{}
	for _, h := range holds {
		instances[h.Instance] = true
	}
	return len(instances)
}

// CodeOf is the code of a refusal, or empty if there is none.
func CodeOf(_ []api.Hold, refusal *api.Error) api.Code {
	if refusal == nil {
		return ""
	}
	return refusal.Code
}

// HintIDs lists the ids of hints.
func HintIDs(hints []api.Hint) []api.HintID {
	var ids []api.HintID
	for _, h := range hints {
		ids = append(ids, h.ID)
	}
	return ids
}
