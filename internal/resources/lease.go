package resources

import (
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

const (
	defaultWait = "5s"

	keepExpired     = "keep"
	recreateExpired = "recreate"
)

// leaseAttributes are those of a claim that have to do with time.
func leaseAttributes() attributes {
	wait := textOr(defaultWait, "How long to wait while the claim is `busy`, `infeasible` or `over_quota`, such as `\"10m\"`. A new claim waits in the queue. "+
		"Default `5s`, which lets a release or a new instance in the same apply finish.")
	wait.PlanModifiers = []planmodifier.String{meaning[time.Duration](asDuration)}
	return attributes{
		"wait": wait,
		"ttl": spelled(asDuration, "How long the lease lasts from its start, such as `\"90m\"` or `\"7d\"`. By default, until released. "+
			"An edit moves `expires_at` by the difference, so a renewal from elsewhere is kept."),
		"starts_at": spelled(asInstant, "An RFC 3339 time with its zone, which makes the claim a booking: hardware is chosen now, and held from then for `ttl`. "+
			"A change may choose other hardware."),
		"on_expiry": textOr(keepExpired, "`keep` (default) leaves an expired claim in state, holding nothing. With `recreate`, the next plan replaces it."),
		"status": schema.StringAttribute{
			Computed: true, MarkdownDescription: "`scheduled` before `starts_at`, `active`, or `expired`. A claim that is `pending` in the queue was made elsewhere.",
		},
		"expires_at": schema.StringAttribute{Computed: true, MarkdownDescription: "When the lease ends, in RFC 3339 and UTC; null if it does not."},
	}
}

// checkOnExpiry checks the one setting that package demand does not know.
func checkOnExpiry(config tftypes.Value) api.Problems {
	choices := []string{keepExpired, recreateExpired}
	given := tfschema.Get[*string](tfschema.Open(config), "on_expiry")
	if given == nil || slices.Contains(choices, *given) {
		return nil
	}
	return api.Problems{{
		Field: api.Root.Field("on_expiry"), Summary: "Unknown on_expiry",
		Detail: spell.Quote(*given) + " is not a choice." + spell.DidYouMean(*given, choices) + " Choose " + spell.Or(choices) + ".",
	}}
}

// planLease plans an existing claim's status and end.
func planLease[T api.Object](p planning[T]) {
	status, edited := tfschema.Get[api.ClaimStatus](p.state, "status"), isEdited(p.state, p.plan)
	timed := status != api.Active || !p.state.Attributes["expires_at"].IsNull() || !p.config.Attributes["ttl"].IsNull() || isInGroup(p.config)
	switch {
	case status == api.Expired && tfschema.Get[string](p.plan, "on_expiry") == recreateExpired:
		p.forget("status", "expires_at")
		p.response.RequiresReplace.Append(path.Root("status"))
	case status == api.Expired && edited && len(p.replacing()) == 0:
		// Not an error, since a plan with -replace comes this way too.
		p.keep("status", "expires_at")
		p.response.Diagnostics.AddWarning("An expired claim cannot be updated",
			`Unless this plan replaces the claim, applying it will fail. Plan with -replace, or set on_expiry = "recreate".`)
	case timed && (edited || settingsChange(p.state, p.plan)):
		p.forget("status", "expires_at") // a renewal, or the clock, may change them before the apply
	default:
		p.keep("status", "expires_at")
	}
}

// leaseWarnings tells at a refresh what has happened to a claim, if the object is one.
func leaseWarnings[T api.Object](object T, state tftypes.Value) diag.Diagnostics {
	var diags diag.Diagnostics
	claim := api.ClaimOf(&object)
	if claim == nil {
		return nil
	}
	what := fmt.Sprintf("The %s %s", object.Kind().Noun(), spell.Quote(ptr.Deref(claim.Name, claim.ID)))
	if claim.Status == api.Expired {
		next := `To get hardware again, apply with -replace, or set on_expiry = "recreate".`
		if tfschema.Get[string](tfschema.Open(state), "on_expiry") == recreateExpired {
			next = "The next apply replaces it."
		}
		diags.AddWarning("Claim has expired", fmt.Sprintf("%s expired at %s and holds nothing. Its allocations are only a record, "+
			"and that hardware may be someone else's. %s", what, spell.Time(claim.ExpiresAt), next))
	}
	if len(claim.Drained) > 0 {
		diags.AddWarning("Booking on drained hardware", fmt.Sprintf("%s is booked from %s on %s, where its hardware has been drained since. "+
			"The booking stands, but the hardware may not be fit to use. To book other hardware, apply with -replace.",
			what, spell.Time(claim.HeldFrom), spell.AndMore(spell.QuoteAll(claim.Drained), 5)))
	}
	return diags
}
