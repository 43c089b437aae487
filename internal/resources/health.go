package resources

import (
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// healthResults lists the computed attributes that follow what happens to a claim's hardware.
var healthResults = []string{"health", "problems"}

// healthAttributes returns the attributes of a claim that have to do with faults.
func healthAttributes() attributes {
	return attributes{
		// It has no default in the schema, because a state that lacks it would then plan an update.
		"on_degraded": optionalString("With `keep` (default), a degraded claim plans no change. " +
			"With `repair`, the next plan moves only its degraded parts, and a booking that has not begun " +
			"moves by itself. See [repair](../guides/faults.md#repair)."),
		"health": computedString("`ok`, or `degraded` if there are `problems`. Null once the claim has expired."),
		"problems": schema.ListAttribute{
			Computed:    true,
			ElementType: tfschema.TypeOf[api.PartProblem](),
			MarkdownDescription: "What is wrong with the claim's hardware. " +
				"`part` is like `3` for a bundle and `workers[3]` for a request. " +
				"`cause` is `down`, `drained`, `maintenance`, `cleaning`, `selector` or `colocate_by`, " +
				"and `reason` says the same in a sentence. " +
				"See [what makes a claim degraded](../guides/faults.md#what-makes-a-claim-degraded).",
		},
	}
}
