// Package datasources holds the provider's data sources. The type [source] implements
// the framework's methods, and each data source gives it a schema and a read function.
package datasources

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// source is a data source that decodes its configuration into a Config, and encodes its state from a Result.
type source[Config, Result any] struct {
	// name is the data source's type without the prefix "dibs_".
	name   string
	schema func(context.Context) schema.Schema
	// validate finds the problems of a configuration, without a database. It may be nil.
	validate func(Config, demand.Unknown) api.Problems
	// read returns the result with any warnings. The result is ignored if there is an error.
	read func(context.Context, readRequest[Config]) (Result, diag.Diagnostics)
	// offline is true if read needs no client.
	offline bool

	provider tfschema.ProviderData
}

// readRequest is the input of one read of a data source.
type readRequest[Config any] struct {
	provider tfschema.ProviderData
	config   Config
	// configType is needed to report a problem on its attribute.
	configType tftypes.Type
}

var (
	_ datasource.DataSourceWithConfigure      = (*source[struct{}, struct{}])(nil)
	_ datasource.DataSourceWithValidateConfig = (*source[struct{}, struct{}])(nil)
)

func (s *source[_, _]) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = "dibs_" + s.name
}

func (s *source[_, _]) Schema(ctx context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = s.schema(ctx)
}

func (s *source[_, _]) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	s.provider = tfschema.ProviderDataOf(req.ProviderData)
}

func (s *source[Config, _]) ValidateConfig(
	_ context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse,
) {
	config, unknown, problems := tfschema.Decode[Config](req.Config.Raw)
	if s.validate != nil {
		problems = append(problems, s.validate(config, unknown)...)
	}
	resp.Diagnostics.Append(tfschema.Diagnose(problems, req.Config.Raw.Type())...)
}

func (s *source[Config, _]) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	if !s.offline && !s.provider.RequireClient(&resp.Diagnostics) {
		return
	}
	given := tfschema.ObjectOf(req.Config.Raw)
	config, _, _ := tfschema.Decode[Config](req.Config.Raw) // ValidateConfig has reported any problems.
	result, diags := s.read(ctx, readRequest[Config]{provider: s.provider, config: config, configType: given.Type})
	resp.Diagnostics.Append(diags...)
	if diags.HasError() {
		return
	}

	// Terraform requires the state to repeat every value that the configuration sets.
	state := tfschema.ObjectOf(tfschema.Encode(result, given.Type))
	for name, value := range given.Attributes {
		if !value.IsNull() {
			state.Attributes[name] = value
		}
	}
	resp.State.Raw = state.Value()
}
