// Package datasources holds the provider's data sources.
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

// source is a data source that reads its configuration as In, and gives Out.
type source[In, Out any] struct {
	name   string
	schema func(context.Context) schema.Schema
	// check, if set, finds what is wrong with a configuration, offline.
	check func(In, demand.Unknown) api.Problems
	// read adds its errors and warnings to the call.
	read func(context.Context, *call, In) Out

	link tfschema.Link
}

// call is one read of a data source.
type call struct {
	tfschema.Link
	diags  *diag.Diagnostics
	object tftypes.Type
}

// failed reports an error, and whether there was one.
func (c *call) failed(err error) bool {
	c.diags.Append(tfschema.DiagnoseError(err, c.object)...)
	return err != nil
}

var (
	_ datasource.DataSourceWithConfigure      = (*source[struct{}, struct{}])(nil)
	_ datasource.DataSourceWithValidateConfig = (*source[struct{}, struct{}])(nil)
)

func (s *source[In, Out]) Metadata(_ context.Context, _ datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = "dibs_" + s.name
}

func (s *source[In, Out]) Schema(ctx context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = s.schema(ctx)
}

func (s *source[In, Out]) Configure(_ context.Context, req datasource.ConfigureRequest, _ *datasource.ConfigureResponse) {
	s.link = tfschema.LinkOf(req.ProviderData)
}

func (s *source[In, Out]) ValidateConfig(_ context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	in, unknown, problems := tfschema.Decode[In](req.Config.Raw)
	if s.check != nil {
		problems = append(problems, s.check(in, unknown)...)
	}
	resp.Diagnostics.Append(tfschema.Diagnose(problems, req.Config.Raw.Type())...)
}

func (s *source[In, Out]) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config := tfschema.Open(req.Config.Raw)
	in, _, _ := tfschema.Decode[In](req.Config.Raw) // validation has reported any problems
	out := s.read(ctx, &call{Link: s.link, diags: &resp.Diagnostics, object: config.Type}, in)
	if resp.Diagnostics.HasError() {
		return
	}
	state := tfschema.Open(tfschema.Encode(out, config.Type))
	for name, given := range config.Attributes {
		if !given.IsNull() {
			state.Attributes[name] = given
		}
	}
	resp.State.Raw = state.Value()
}
