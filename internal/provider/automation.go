package provider

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
)

// automationVariables are set where a program runs Terraform: the first by Terraform's own convention, the second
// by most CI systems, and the others by HCP Terraform, Jenkins and Azure Pipelines.
var automationVariables = []string{"TF_IN_AUTOMATION", "CI", "TFC_RUN_ID", "JENKINS_URL", "TF_BUILD"}

// defaultDatabaseWarning returns a function that warns, once, that a run in automation is about to put its first
// inventory in the default database, in its working directory. It returns nil outside automation, or for any other.
func defaultDatabaseWarning(
	settings connect.Settings, getenv func(string) string, dibs *client.Client,
) func(context.Context) diag.Diagnostics {
	isSet := func(name string) bool { return !slices.Contains([]string{"", "0", "false"}, getenv(name)) }
	i := slices.IndexFunc(automationVariables, isSet)
	if i < 0 || settings.Database != "" || settings.Endpoint != "" {
		return nil
	}
	detail := "Nothing names a database or an endpoint, so apply writes to " + connect.DefaultDatabase +
		" in the working directory. " + automationVariables[i] + " is set, and automation usually discards that " +
		"directory. The inventory and every claim would be lost with it, and the next plan would fail.\n\n" +
		"Set endpoint (DIBS_ENDPOINT) to a dibs server, or database (DIBS_DATABASE) to a place that lasts. " +
		`If this directory does last, set database = "` + connect.DefaultDatabase + `".`
	var given atomic.Bool
	return func(ctx context.Context) diag.Diagnostics {
		if given.Swap(true) || !lacksInventory(ctx, dibs) {
			return nil
		}
		return diag.Diagnostics{diag.NewWarningDiagnostic("The default database may be lost", detail)}
	}
}

// lacksInventory reports whether a database is missing or has no resource type. That the file exists says little,
// since an ephemeral token creates it during a plan.
func lacksInventory(ctx context.Context, dibs *client.Client) bool {
	fleet, err := dibs.Fleet(ctx) // The plan's other calls report an error.
	return err == nil && len(fleet.Types) == 0
}
