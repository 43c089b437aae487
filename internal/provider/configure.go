package provider

import (
	"context"
	"os"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/providerserver"
)

// Provider is one provider block.
type Provider struct {
	Version string
	// Getenv reads the environment.
	Getenv func(string) string
}

// Serve serves the provider until Terraform is done with it.
func Serve(version string, debug bool) error {
	p := &Provider{Version: version, Getenv: os.Getenv}
	return providerserver.Serve(context.Background(), func() provider.Provider { return p }, providerserver.ServeOpts{Address: Address, Debug: debug})
}

// Schema implements [provider.Provider].
func (*Provider) Schema(context.Context, provider.SchemaRequest, *provider.SchemaResponse) {}

// Configure implements [provider.Provider].
func (*Provider) Configure(context.Context, provider.ConfigureRequest, *provider.ConfigureResponse) {}
