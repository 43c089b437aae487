package tfschema

import (
	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
)

// Link is what a configured provider hands to its resources and data sources.
type Link struct {
	// Client is nil while the provider's configuration has unknown values.
	Client *client.Client
	// Project is the project of claims that name none, or "" to leave it to dibs.
	Project string
	// Preview is nil unless capacity is checked.
	Preview *forecast.Preview
}

// LinkOf reads the provider's data, which is nil during validation.
func LinkOf(providerData any) Link {
	link, _ := providerData.(Link)
	return link
}

// Usable reports whether there is a client, and adds an error if not.
func (l Link) Usable(diags *diag.Diagnostics) bool {
	if l.Client == nil {
		diags.AddError("Provider configuration is not known yet",
			"The dibs provider's configuration has a value that is known only after apply, so it cannot tell which database to read, "+
				"and it never falls back to the default. Give the provider fixed values, or first apply what they depend on with -target.")
	}
	return l.Client != nil
}
