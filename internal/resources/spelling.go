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

// meaning reads text as a value that is equal for all its spellings.
type meaning[V comparable] func(text string) (V, api.Problems)

// spelled is an optional attribute whose respelling plans no change.
//
// Each value is judged alone. Judging a whole block would go wrong when part of
// it is unknown at first: apply plans again, and may not alter what was known.
func spelled[V comparable](read meaning[V], description string) schema.StringAttribute {
	return schema.StringAttribute{Optional: true, MarkdownDescription: description, PlanModifiers: []planmodifier.String{read}}
}

func (meaning[V]) Description(context.Context) string {
	return "Another spelling of the same value plans no change."
}

func (read meaning[V]) MarkdownDescription(ctx context.Context) string { return read.Description(ctx) }

func (read meaning[V]) PlanModifyString(_ context.Context, req planmodifier.StringRequest, resp *planmodifier.StringResponse) {
	if req.StateValue.IsNull() || req.PlanValue.IsNull() || req.PlanValue.IsUnknown() || req.PlanValue.Equal(req.StateValue) {
		return
	}
	planned, plannedProblems := read(tfschema.WithoutNoise(req.PlanValue.ValueString()))
	prior, priorProblems := read(tfschema.WithoutNoise(req.StateValue.ValueString()))
	if len(plannedProblems)+len(priorProblems) == 0 && planned == prior {
		resp.PlanValue = req.StateValue
	}
}

func asBytes(text string) (int64, api.Problems) { return demand.Bytes(api.Root, text) }

func asDuration(text string) (time.Duration, api.Problems) { return demand.Duration(api.Root, text) }

func asInstant(text string) (time.Time, api.Problems) { return demand.Instant(api.Root, text) }

func asMillicores(text string) (int64, api.Problems) {
	portion, problems := demand.ParseResources(api.Resources{CPU: new(api.Quantity(text))})
	return portion.CPUMillis, problems
}

func asGPU(text string) (demand.Device, api.Problems) {
	portion, problems := demand.ParseResources(api.Resources{GPU: new(api.Quantity(text))})
	if portion.Device == nil {
		return demand.Device{}, problems
	}
	return *portion.Device, problems
}

func asCores(text string) (string, api.Problems) {
	instance, problems := demand.ParseInstance(api.ResourceInstance{Name: "any", Type: "any", Cores: &text}, nil)
	return fmt.Sprint(instance.Cores), problems
}
