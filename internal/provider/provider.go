// Package provider is the dibs provider. It reads the provider block, and lists
// the resources, data sources and functions that other packages implement.
package provider

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/ephemeral"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/list"
	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/resource"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/datasources"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/functions"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/resources"
)

// Address is the provider's source address.
const Address = "terraform.local/dibs/dibs"

var _ provider.ProviderWithFunctions = (*Provider)(nil)

// Metadata implements [provider.Provider].
func (p *Provider) Metadata(_ context.Context, _ provider.MetadataRequest, resp *provider.MetadataResponse) {
	resp.TypeName = "dibs"
	resp.Version = p.Version
}

// Resources implements [provider.Provider].
func (*Provider) Resources(context.Context) []func() resource.Resource {
	return []func() resource.Resource{
		resources.ResourceType,
		resources.ResourceInstance,
		resources.Reservation,
		resources.ResourceGroup,
		resources.Maintenance,
		resources.Project,
		resources.Settings,
		resources.Token,
		resources.Webhook,
	}
}

// EphemeralResources implements [provider.ProviderWithEphemeralResources].
func (p *Provider) EphemeralResources(context.Context) []func() ephemeral.EphemeralResource {
	return []func() ephemeral.EphemeralResource{
		func() ephemeral.EphemeralResource { return resources.EphemeralToken(&p.tokens) },
	}
}

// ListResources implements [provider.ProviderWithListResources].
func (*Provider) ListResources(context.Context) []func() list.ListResource { return resources.Lists() }

// DataSources implements [provider.Provider].
func (*Provider) DataSources(context.Context) []func() datasource.DataSource {
	return []func() datasource.DataSource{
		datasources.Accelerators,
		datasources.Capacity,
		datasources.GPUConfig,
		datasources.Project,
		datasources.Reservation,
		datasources.ResourceGroup,
		datasources.ResourceInstances,
		datasources.ResourceType,
		datasources.Usage,
	}
}

// Functions implements [provider.ProviderWithFunctions].
func (*Provider) Functions(context.Context) []func() function.Function {
	return []func() function.Function{
		functions.ParseResources,
		functions.Docker,
		functions.Kubernetes,
		functions.Placement,
		functions.PlacementOf,
		functions.Launch,
		functions.Gang,
		functions.Blueprint,
		functions.BlueprintRequests,
		functions.BlueprintGrains,
		functions.BlueprintOutputs,
		functions.IsKnownTrue,
	}
}
