package dashboard

import (
	"regexp"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// quotedOrTime matches a quoted text, or else a time as spell.Time writes it.
var quotedOrTime = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\b\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ`)

// inZone rewrites the times in a message from dibs, which has them in UTC, like all other times on the page.
// It leaves what is in quotes alone, because that is a user's text or a value to copy.
func (c clock) inZone(message string) string {
	return quotedOrTime.ReplaceAllStringFunc(message, func(match string) string {
		t, err := time.Parse(time.RFC3339, match)
		switch {
		case err != nil:
			return match
		case t.Second() != 0:
			return c.exact(t)
		default:
			return c.short(t)
		}
	})
}

// standingInZone rewrites the times in a waiter's reason, and in its next steps.
func (c clock) standingInZone(standing api.Standing) *api.Standing {
	standing.Reason = c.inZone(standing.Reason)
	standing.Hints = slices.Clone(standing.Hints)
	for i, h := range standing.Hints {
		if h.ID == api.HintStartAt {
			standing.Hints[i].Value = c.inZone(h.Value)
		}
	}
	return &standing
}

// reasonInZone is an event's reason. One that a user may have written stays as it is.
func (c clock) reasonInZone(event api.Event) string {
	wordedByDibs := []api.Action{api.ActionExpiring, api.ActionDegraded, api.ActionPreempted, api.ActionRepaired}
	if slices.Contains(wordedByDibs, api.Action(event.Action)) {
		return c.inZone(event.Reason)
	}
	return event.Reason
}
