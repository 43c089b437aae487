package resources

import (
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

const defaultWait = "5s"

// The values of on_expiry.
const (
	keepExpired     = "keep"
	recreateExpired = "recreate"
)

// leaseAttributes returns the attributes of a claim that have to do with time.
func leaseAttributes() attributes {
	wait := stringWithDefault(defaultWait,
		"How long to wait while the claim is `busy`, `infeasible` or `over_quota`, such as `\"10m\"`. "+
			"A new claim waits in the queue. "+
			"Default `5s`, which lets a release or a new instance in the same apply finish.")
	wait.PlanModifiers = []planmodifier.String{keepEquivalent[time.Duration]{parseDuration}}

	return attributes{
		"wait": wait,
		"ttl": parsedString(parseDuration,
			"How long the lease lasts from its start, such as `\"90m\"` or `\"7d\"`. By default, until released. "+
				"An edit moves `expires_at` by the difference, so a renewal from elsewhere is kept."),
		"starts_at": parsedString(parseTime,
			"An RFC 3339 time with its zone, which makes the claim a booking: "+
				"hardware is chosen now, and held from then for `ttl`. A change may choose other hardware."),
		"on_expiry": stringWithDefault(keepExpired,
			"`keep` (default) leaves an expired claim in state, holding nothing. "+
				"With `recreate`, the next plan replaces it."),
		"status": computedString("`scheduled` before `starts_at`, `active`, or `expired`. " +
			"A claim that is `pending` in the queue was made elsewhere."),
		"expires_at": computedString("When the lease ends, in RFC 3339 and UTC; null if it does not."),
	}
}

// validateOnExpiry checks on_expiry. Package demand cannot, because the API has no such field.
func validateOnExpiry(config tftypes.Value) api.Problems {
	choices := []string{keepExpired, recreateExpired}
	given := tfschema.Get[*string](tfschema.ObjectOf(config), "on_expiry")
	if given == nil || slices.Contains(choices, *given) {
		return nil
	}
	return api.Problems{tfschema.NotAChoice("on_expiry", *given, choices)}
}

// planLease plans the status and the end of an existing claim.
func planLease[T api.Object](p planner[T]) {
	expired := tfschema.Get[api.ClaimStatus](p.state, "status") == api.Expired
	edited := isEdited(p.state, p.plan)
	updated := edited || changesAny(p.state, p.plan, IsSetting)

	switch {
	case expired && tfschema.Get[string](p.plan, "on_expiry") == recreateExpired:
		p.markUnknown("status", "expires_at")
		p.response.RequiresReplace.Append(path.Root("status"))
	case expired && edited && len(p.replacingAttributes()) == 0:
		// This is not an error, because a plan with -replace looks the same to the provider.
		p.keepFromState("status", "expires_at")
		p.response.Diagnostics.AddWarning("An expired claim cannot be updated",
			"Unless this plan replaces the claim, applying it will fail. "+
				`Plan with -replace, or set on_expiry = "recreate".`)
	case updated && !isHeldUntilReleased(p):
		// A renewal, or the passing of time, may change both before the apply.
		p.markUnknown("status", "expires_at")
	default:
		p.keepFromState("status", "expires_at")
	}
}

// isHeldUntilReleased reports whether a claim is active, has no end and gets none from the plan.
// A reservation inside a group never counts, because it may end with the group.
func isHeldUntilReleased[T api.Object](p planner[T]) bool {
	return tfschema.Get[api.ClaimStatus](p.state, "status") == api.Active &&
		p.state.Attributes["expires_at"].IsNull() &&
		p.config.Attributes["ttl"].IsNull() &&
		!isInGroup(p.config)
}

// leaseWarnings warns, at a refresh, that a claim has expired or that the hardware it has booked is drained.
// It returns nothing for an object that is not a claim.
func leaseWarnings[T api.Object](object T, state tftypes.Value) diag.Diagnostics {
	claim := api.ClaimOf(&object)
	if claim == nil {
		return nil
	}
	subject := fmt.Sprintf("The %s %s", object.Kind().Noun(), spell.Quote(ptr.Deref(claim.Name, claim.ID)))

	var diags diag.Diagnostics
	if claim.Status == api.Expired {
		nextStep := `To get hardware again, apply with -replace, or set on_expiry = "recreate".`
		if tfschema.Get[string](tfschema.ObjectOf(state), "on_expiry") == recreateExpired {
			nextStep = "The next apply replaces it."
		}
		const format = "%s expired at %s and holds nothing. " +
			"Its allocations are only a record, and that hardware may be someone else's. %s"
		diags.AddWarning("Claim has expired", fmt.Sprintf(format, subject, spell.Time(claim.ExpiresAt), nextStep))
	}
	if len(claim.Drained) > 0 {
		const maxNamed = 5
		const format = "%s is booked from %s on %s, where its hardware has been drained since. " +
			"The booking stands, but the hardware may not be fit to use. To book other hardware, apply with -replace."
		instances := spell.AndMore(spell.QuoteAll(claim.Drained), maxNamed)
		detail := fmt.Sprintf(format, subject, spell.Time(claim.HeldFrom), instances)
		diags.AddWarning("Booking on drained hardware", detail)
	}
	return diags
}
