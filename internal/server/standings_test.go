package server

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func TestTheHintsOfWaitersHaveTheirText(t *testing.T) {
	standing := api.Standing{Hints: []api.Hint{{ID: api.HintShareCores}}}
	reservation := api.Reservation{Claim: api.Claim{Queue: &standing}}
	group := api.ResourceGroup{Claim: api.Claim{Queue: &standing}}

	for _, body := range []any{
		withHintText(reservation),
		withHintText(group),
		withHintText(api.Page[api.Reservation]{Items: []api.Reservation{{}, reservation}}),
		withHintText(api.Page[api.ResourceGroup]{Items: []api.ResourceGroup{group}}),
		withHintText(api.Queue{Items: []api.Waiter{{Standing: standing}}}),
	} {
		encoded, err := json.Marshal(body)
		if err != nil || !strings.Contains(string(encoded), `"text":"To share, set cpu_limit above cpu."`) {
			t.Errorf("a %T is sent as %s (%v)", body, encoded, err)
		}
	}
	if standing.Hints[0].Text != "" {
		t.Error("the service's own standing was changed")
	}
}
