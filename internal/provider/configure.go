package provider

import (
	"context"
	"errors"
	"os"
	"runtime"

	"github.com/hashicorp/terraform-plugin-framework/provider"
	"github.com/hashicorp/terraform-plugin-framework/provider/schema"
	"github.com/hashicorp/terraform-plugin-go/tfprotov6/tf6server"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/resources"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// listCores is the attribute that says whether allocations list their cores one by one.
const listCores = "list_cores"

// Provider is the dibs provider. Terraform starts one for each provider block.
type Provider struct {
	Version string
	// Getenv reads the environment.
	Getenv func(string) string
	Hooks  connect.Hooks

	// connections has one connection for each call of Configure, so that Close can close them all.
	connections []*connect.Connection
	tokens      resources.OpenTokens
}

var _ provider.ProviderWithValidateConfig = (*Provider)(nil)

// Serve serves the provider until Terraform is done with it.
func Serve(version string, debug bool) error {
	if err := matchTerraformLogLevel(); err != nil {
		return err
	}
	defer runtime.KeepAlive(heapBallast())

	p := &Provider{Version: version, Getenv: os.Getenv}
	var options []tf6server.ServeOpt
	if debug {
		options = append(options, tf6server.WithManagedDebug())
	}
	err := tf6server.Serve(Address, p.Server, options...)
	return errors.Join(err, p.Close())
}

// Close revokes any ephemeral token that Terraform has left open, and closes every database that the provider has
// opened. That merges SQLite's write-ahead log into the main file.
func (p *Provider) Close() error {
	errs := []error{p.tokens.RevokeAll(context.Background())}
	for _, connection := range p.connections {
		errs = append(errs, connection.Close())
	}
	return errors.Join(errs...)
}

// Schema implements [provider.Provider].
func (*Provider) Schema(_ context.Context, _ provider.SchemaRequest, resp *provider.SchemaResponse) {
	setting := func(description string) schema.StringAttribute {
		return schema.StringAttribute{Optional: true, MarkdownDescription: description}
	}
	resp.Schema = schema.Schema{
		MarkdownDescription: "Keeps an inventory of accelerators, machines and other scarce equipment, " +
			"and grants it without ever granting the same thing twice.",
		Attributes: map[string]schema.Attribute{
			"database": setting("The path of a SQLite file on a local disk, created if missing, " +
				"or a `postgres://` URL, opened with no server. Any number of Terraform runs may share it. " +
				"By default `DIBS_DATABASE`, else `dibs.db` in the working directory."),
			"endpoint": setting("The URL of a `dibs serve`, such as `https://dibs.example.com:7419`. " +
				"Excludes `database`. With neither set, by default `DIBS_ENDPOINT`."),
			"token": schema.StringAttribute{
				Optional:            true,
				Sensitive:           true,
				MarkdownDescription: "The bearer token for `endpoint`. By default `DIBS_TOKEN`.",
			},
			"ca_file": setting("The path of a PEM file of certificates to trust for `endpoint`, " +
				"besides the system's. By default `DIBS_CA_FILE`."),
			"project": setting("The project of claims that name none. " +
				"By default `DIBS_PROJECT`, else the token's, else `default`."),
			"origin": setting(originDescription),
			listCores: schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "If false, each allocation leaves `cores` empty, and has its cores as ranges in " +
					"`attributes[\"" + tfschema.CPUSetAttribute + "\"]`. That makes plans and state far shorter. " +
					"Default true. See [allocations](guides/claims.md#cores-as-ranges).",
			},
			capacityCheck: setting("With `warn` (default), a plan tries its changes on a private copy of the fleet, " +
				"and warns of what apply would refuse. " +
				"With `off`, it does not. See [capacity checks](guides/capacity-checks.md)."),
		},
	}
}

// ValidateConfig implements [provider.ProviderWithValidateConfig].
func (*Provider) ValidateConfig(
	_ context.Context, req provider.ValidateConfigRequest, resp *provider.ValidateConfigResponse,
) {
	config := tfschema.ObjectOf(req.Config.Raw)
	problems := append(validateNotEmpty(config), validateCapacityCheck(config)...)
	problems = append(problems, validateOrigin(config)...)
	resp.Diagnostics.Append(tfschema.Diagnose(problems, config.Type)...)

	settings, _, _ := tfschema.Decode[connect.Settings](req.Config.Raw)
	resp.Diagnostics.Append(tfschema.DiagnoseError(settings.CheckGiven(), config.Type)...)
}

// validateNotEmpty refuses empty strings. One is most often a variable that was never set,
// so it must not silently mean the default.
func validateNotEmpty(config tfschema.Object) api.Problems {
	var problems api.Problems
	for name := range config.Attributes {
		if value := tfschema.Get[*string](config, name); value != nil && *value == "" {
			problems = append(problems, api.Problem{
				Field:   api.Root.Field(name),
				Summary: "Empty " + name,
				Detail:  "Give " + name + " a value, or set it to null to use the default.",
			})
		}
	}
	return problems
}

// Configure implements [provider.Provider]. The connection opens its database only on first use,
// so functions run without a database, and a plan creates one only to store an ephemeral token.
func (p *Provider) Configure(_ context.Context, req provider.ConfigureRequest, resp *provider.ConfigureResponse) {
	settings, unknown, _ := tfschema.Decode[connect.Settings](req.Config.Raw)
	config := tfschema.ObjectOf(req.Config.Raw)
	if len(unknown) > 0 || !config.Attributes[listCores].IsKnown() {
		if req.ClientCapabilities.DeferralAllowed {
			resp.Deferred = &provider.Deferred{Reason: provider.DeferredReasonProviderConfigUnknown}
		}
		return
	}
	origin, err := p.origin(settings)
	if err != nil {
		resp.Diagnostics.Append(tfschema.DiagnoseError(err, req.Config.Raw.Type())...)
		return
	}
	settings = settings.Or(p.Getenv)
	connection, err := connect.Open(settings, p.Hooks)
	if err != nil {
		resp.Diagnostics.Append(tfschema.DiagnoseError(err, req.Config.Raw.Type())...)
		return
	}
	if connection.Warning != "" {
		resp.Diagnostics.AddWarning(connect.WarningTitle, connection.Warning)
	}
	p.connections = append(p.connections, connection)

	data := tfschema.ProviderData{Client: connection.Client, Project: connection.Project, Origin: origin}
	data.WarnOfCreate = defaultDatabaseWarning(settings, p.Getenv, connection.Client)
	data.RepairedBundles = new(tfschema.RepairedBundles)
	data.OmitCores = !ptr.Deref(tfschema.Get[*bool](config, listCores), true)
	if checksCapacity(config) {
		data.Preview = forecast.NewPreview(connection.Client.Fleet)
		data.Preview.ReadClaimsWith(forecast.ClaimReaderOf(connection.Client))
		data.Preview.ReadCallerWith(connection.Client.Caller)
		data.Preview.ExpectReplacements(replaceOptions(p.Getenv))
	}
	resp.ResourceData = data
	resp.DataSourceData = data
	resp.ListResourceData = data
	resp.EphemeralResourceData = data
}
