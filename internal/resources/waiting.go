package resources

import (
	"context"
	"errors"
	"fmt"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// logStanding logs a waiting claim's place in the queue, or that dibs cannot be reached.
// The log is the only way for a provider to say anything before a create has ended.
func logStanding(ctx context.Context, standing api.Standing) {
	fields := map[string]any{
		"position":       standing.Position,
		"reason":         hint.Terraform.Standing(standing),
		"gives_up_at":    spell.Time(standing.GivesUpAt),
		"expected_start": "unknown",
	}
	if !standing.ExpectedStart.IsZero() {
		fields["expected_start"] = spell.Time(standing.ExpectedStart)
	}
	if standing.Code == api.Unavailable {
		tflog.Warn(ctx, "Cannot reach dibs, and still waiting", fields)
		return
	}
	tflog.Info(ctx, "Waiting in the queue", fields)
}

// withLostPlace adds to the error of an interrupted wait where the claim last stood.
// The standing is zero if the claim never waited.
func withLostPlace(err error, last api.Standing) error {
	refusal, fromDibs := errors.AsType[*api.Error](err)
	if !fromDibs || last.Code == "" {
		return err
	}
	start := "had no expected start"
	if !last.ExpectedStart.IsZero() {
		start = "was expected to start at " + spell.Time(last.ExpectedStart)
	}
	const format = " The claim was number %d in the queue, and %s. The next apply joins the queue anew."
	explained := *refusal
	explained.Detail += fmt.Sprintf(format, last.Position, start)
	return &explained
}
