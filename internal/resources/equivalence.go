package resources

import (
	"context"
	"fmt"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema/planmodifier"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// keepEquivalent is a plan modifier. If the configuration and the state have
// equivalent strings, such as "1Gi" and "1024Mi", it plans the one in the state.
//
// It compares one attribute at a time. Comparing a whole block would go wrong when part of the
// block is unknown at first, because the apply plans again and may not change a value that was known.
type keepEquivalent[V comparable] struct {
	// parse returns equal values for equivalent strings.
	parse func(text string) (V, api.Problems)
}

// parsedString is an optional string attribute for which an equivalent string plans no change.
func parsedString[V comparable](parse func(string) (V, api.Problems), description string) schema.StringAttribute {
	attribute := optionalString(description)
	attribute.PlanModifiers = []planmodifier.String{keepEquivalent[V]{parse}}
	return attribute
}

func (keepEquivalent[V]) Description(context.Context) string {
	return "Another spelling of the same value plans no change."
}

func (k keepEquivalent[V]) MarkdownDescription(ctx context.Context) string { return k.Description(ctx) }

func (k keepEquivalent[V]) PlanModifyString(
	_ context.Context, req planmodifier.StringRequest, resp *planmodifier.StringResponse,
) {
	bothKnown := !req.StateValue.IsNull() && !req.PlanValue.IsNull() && !req.PlanValue.IsUnknown()
	if !bothKnown || req.PlanValue.Equal(req.StateValue) {
		return
	}
	planned, plannedProblems := k.parse(tfschema.RoundComputed(req.PlanValue.ValueString()))
	prior, priorProblems := k.parse(tfschema.RoundComputed(req.StateValue.ValueString()))
	if len(plannedProblems) == 0 && len(priorProblems) == 0 && planned == prior {
		resp.PlanValue = req.StateValue
	}
}

func parseBytes(text string) (int64, api.Problems) { return demand.Bytes(api.Root, text) }

func parseDuration(text string) (time.Duration, api.Problems) { return demand.Duration(api.Root, text) }

func parseTime(text string) (time.Time, api.Problems) { return demand.Instant(api.Root, text) }

func parseCPU(text string) (millis int64, problems api.Problems) {
	portion, problems := demand.ParseResources(api.Resources{CPU: new(api.Quantity(text))})
	return portion.CPUMillis, problems
}

func parseGPU(text string) (demand.Device, api.Problems) {
	portion, problems := demand.ParseResources(api.Resources{GPU: new(api.Quantity(text))})
	if portion.Device == nil {
		return demand.Device{}, problems
	}
	return *portion.Device, problems
}

// parseCores returns the core numbers as a string, because a slice is not comparable.
func parseCores(text string) (string, api.Problems) {
	cores, problems := demand.Cores(api.Root, text)
	return fmt.Sprint(cores), problems
}
