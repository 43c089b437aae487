package resources

import (
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// priorityAttributes returns the attributes that rank a claim against others.
// They have no default in the schema, because a state that lacks them would then plan an update.
func priorityAttributes() attributes {
	return attributes{
		"priority": optionalNumber("A whole number from -100 to 100; default 0. Waiters of higher priority go first, " +
			"and may pre-empt `preemptible` claims of lower priority. The project's `max_priority` bounds it. " +
			"See [priorities](../guides/priorities.md)."),
		"preemptible": schema.BoolAttribute{
			Optional: true,
			MarkdownDescription: "Whether a waiter may cut the lease short; default false. " +
				"Only such a claim can use what its project may `borrow`. " +
				"Inside a resource group, only a waiter in that group may pre-empt it.",
		},
		"preempted_at": computedString("When the claim was given notice of pre-emption; null if it was not. " +
			"It then ends at `expires_at`, and cannot be extended."),
	}
}

// mayBePreempted reports whether a claim could be given notice before or while the plan is applied.
// A reservation inside a group always could, because it ends with the group.
func mayBePreempted[T api.Object](p planner[T]) bool {
	return tfschema.Get[bool](p.state, "preemptible") ||
		tfschema.Get[bool](p.config, "preemptible") ||
		p.unknown.Covers("/preemptible") ||
		isInGroup(p.config)
}

// wasPreemptedSince reports whether an object is a claim with a notice that its earlier state did not have.
func wasPreemptedSince[T api.Object](state tftypes.Value, object T) bool {
	claim := api.ClaimOf(&object)
	return claim != nil && !claim.PreemptedAt.IsZero() && tfschema.ObjectOf(state).Attributes["preempted_at"].IsNull()
}

// noticeWarning says when a pre-empted claim ends, and what Terraform does then. The subject names the claim.
func noticeWarning(subject string, claim *api.Claim, onExpiry string) diag.Diagnostic {
	afterwards := `After that it stays in state and holds nothing, because on_expiry is "keep". ` +
		`To ask for hardware again, apply with -replace, or set on_expiry = "recreate".`
	if onExpiry == recreateExpired {
		afterwards = `The first apply after that replaces it, because on_expiry is "recreate".`
	}
	const format = "%s was pre-empted for a waiter at %s. It keeps its hardware until %s, and cannot be extended. " +
		"Stop its workload by then.\n\n%s"
	detail := fmt.Sprintf(format, subject, spell.Time(claim.PreemptedAt), spell.Time(claim.ExpiresAt), afterwards)
	return diag.NewWarningDiagnostic("Claim was pre-empted", detail)
}
