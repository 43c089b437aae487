package provider_test

import (
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/provider"
)

// This speaks the plugin protocol, because a provider that Terraform starts cannot be given a hook.
func TestADatabaseOnANetworkFileSystemGetsAWarning(t *testing.T) {
	t.Parallel()
	p := &provider.Provider{
		Getenv: func(string) string { return "" },
		Hooks:  connect.Hooks{NetworkFileSystem: func(string) string { return "NFS" }},
	}
	server := p.Server()
	schemas, err := server.GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	if err != nil {
		t.Fatal(err)
	}
	omitted := map[string]tftypes.Value{}
	for _, attribute := range schemas.Provider.Block.Attributes {
		omitted[attribute.Name] = tftypes.NewValue(attribute.ValueType(), nil)
	}
	configType := schemas.Provider.ValueType()
	config, err := tfprotov6.NewDynamicValue(configType, tftypes.NewValue(configType, omitted))
	if err != nil {
		t.Fatal(err)
	}

	response, err := server.ConfigureProvider(t.Context(), &tfprotov6.ConfigureProviderRequest{Config: &config})
	if err != nil || len(response.Diagnostics) != 1 {
		t.Fatalf("got %+v and %v, want one warning", response, err)
	}
	got := response.Diagnostics[0]
	if got.Severity != tfprotov6.DiagnosticSeverityWarning || !strings.Contains(got.Detail, "dibs.db is on a network") {
		t.Errorf("got %+v", got)
	}
}
