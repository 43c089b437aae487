package claims_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
)

func TestEachChangeInHealthIsReportedOnce(t *testing.T) {
	down := api.PartProblem{Part: "0", Reason: "It is\ndown."}
	var watch claims.HealthWatch
	for i, step := range []struct {
		health   api.Health
		problems int
		want     string
	}{
		{api.Healthy, 0, ""},
		{api.Degraded, 1, "is degraded.\n  Part 0: It is down.\nAdvice."},
		{api.Degraded, 1, ""},
		{api.Degraded, 7, "lists 2 more problems.\nAdvice."},
		{"", 0, ""},
		{api.Healthy, 0, "is no longer degraded."},
		{api.Healthy, 0, ""},
	} {
		claim := api.Claim{Health: step.health, Problems: slices.Repeat([]api.PartProblem{down}, step.problems)}
		got := watch.Change(claims.Of(api.Reservation{Claim: claim}), "Advice.")
		if !strings.HasSuffix(got, step.want) || (got == "") != (step.want == "") {
			t.Errorf("step %d: got %q, want %q", i, got, step.want)
		}
	}
}
