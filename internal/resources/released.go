package resources

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// releaseWarning says who released a claim that is in Terraform's state and no longer in dibs, and why.
// It returns nothing for an object that is not a claim.
func releaseWarning(ctx context.Context, dibs *client.Client, kind api.Kind, id string) diag.Diagnostics {
	if !kind.IsClaim() {
		return nil
	}
	event, found := lastEventOf(ctx, dibs, id)
	if !found || event.Action != string(api.ActionDeleted) {
		const format = "The %s %s is no longer in dibs, and the event log does not say why."
		return warnOfRelease(fmt.Sprintf(format, kind.Noun(), id))
	}
	claim := kind.Noun() + " " + spell.Quote(event.Name)
	whenAndWho := "at " + spell.Time(event.At) + " by " + spell.Quote(event.Actor)
	if successor := event.TakenOverBy(); successor != "" {
		const format = "The %s was taken over %s, and its hardware went to the claim with the id %s.\n\n" +
			"If an apply of this state was killed, that is the claim that it made. Otherwise another resource " +
			"or configuration uses the same name, so give one of them another."
		detail := fmt.Sprintf(format, claim, whenAndWho, successor)
		return diag.Diagnostics{diag.NewWarningDiagnostic("Claim was taken over", detail)}
	}
	reason := "No reason was given."
	if event.Reason != "" {
		reason = fmt.Sprintf("The reason given was: %q", event.Reason)
	}
	return warnOfRelease(fmt.Sprintf("The %s was released %s. %s", claim, whenAndWho, reason))
}

func warnOfRelease(what string) diag.Diagnostics {
	const next = "\n\nIts hardware may be someone else's by now. If the claim is still in the configuration, " +
		"apply makes a new one, which may get other hardware."
	return diag.Diagnostics{diag.NewWarningDiagnostic("Claim was released outside Terraform", what+next)}
}

// lastEventOf reads the newest event of the object with an id. A refresh can do without it, so it reports no error.
func lastEventOf(ctx context.Context, dibs *client.Client, id string) (api.Event, bool) {
	for event, err := range dibs.Events(ctx, api.EventQuery{Object: id, Newest: true, Limit: 1}) {
		if err != nil || event.ID == id { // The query also matches an object that has this id as its name.
			return event, err == nil
		}
	}
	return api.Event{}, false
}
