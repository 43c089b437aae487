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
	what := fmt.Sprintf("The %s %s is no longer in dibs, and the event log does not say why.", kind.Noun(), id)
	if event, found := lastEventOf(ctx, dibs, id); found && event.Action == string(api.ActionDeleted) {
		reason := "No reason was given."
		if event.Reason != "" {
			reason = fmt.Sprintf("The reason given was %q.", event.Reason)
		}
		what = fmt.Sprintf("The %s %s was released at %s by %s. %s",
			kind.Noun(), spell.Quote(event.Name), spell.Time(event.At), spell.Quote(event.Actor), reason)
	}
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
