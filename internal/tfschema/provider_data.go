package tfschema

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
)

// ProviderData is what a configured provider gives its resources and data sources.
type ProviderData struct {
	// Client is nil while the provider's configuration has unknown values.
	Client *client.Client
	// Project is the project of claims that name none. If it is empty, dibs chooses.
	Project string
	// Origin is recorded on each claim that the provider creates.
	Origin string
	// OmitCores is true if list_cores is false.
	OmitCores bool
	// Preview checks planned changes against the fleet. It is nil if capacity_check is off.
	Preview *forecast.Preview
	// RepairedBundles collects the bundles that this run plans to repair.
	RepairedBundles *RepairedBundles
	// WarnOfCreate, unless nil, gives the warnings for a plan that creates something.
	WarnOfCreate func(context.Context) diag.Diagnostics
}

// ProviderDataOf converts the value that the framework passes to Configure, which is nil during validation.
func ProviderDataOf(value any) ProviderData {
	data, _ := value.(ProviderData)
	return data
}

// RequireClient reports whether there is a client. If there is none, it adds an error to diags.
func (p ProviderData) RequireClient(diags *diag.Diagnostics) bool {
	if p.Client == nil {
		diags.AddError("Provider configuration is not known yet",
			"The dibs provider's configuration has a value that is known only after apply, "+
				"so it cannot tell which database to read, and it never falls back to the default. "+
				"Give the provider fixed values, or first apply what they depend on with -target.")
	}
	return p.Client != nil
}
