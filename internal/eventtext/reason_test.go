package eventtext_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/eventtext"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

func TestAReasonEndsBeforeTheNextSentenceBegins(t *testing.T) {
	const handedOver = `It was handed over from "ada" to "grace".`
	for reason, want := range map[string]string{
		"":              handedOver,
		"Ada has left":  "Ada has left. " + handedOver,
		"Ada has left.": "Ada has left. " + handedOver,
		"At last! ":     "At last! " + handedOver,
	} {
		event := api.Event{
			Kind: api.KindReservation, Reason: reason,
			Changes: []api.Change{{Field: "owner", From: "ada", To: "grace"}},
		}
		if got := eventtext.Details(event, spell.Time); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
