package datasources

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/docker"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/gpuconfig"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/kubernetes"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// GPUConfig is the data source dibs_gpu_config.
func GPUConfig() datasource.DataSource { return gpuConfig{} }

type gpuConfig struct{}

var _ datasource.DataSourceWithValidateConfig = gpuConfig{}

func (gpuConfig) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_gpu_config"
}

func (gpuConfig) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Checks the GPU settings of a container and renders them for Docker or Kubernetes. It needs no database and reserves nothing. " +
			"To run on reserved cards, use the functions `docker` and `kubernetes`.",
		Attributes: map[string]schema.Attribute{
			"backend": schema.StringAttribute{
				Required:            true,
				MarkdownDescription: "`docker` or `kubernetes`.",
			},
			"gpu_count": schema.Int64Attribute{
				Optional: true,
				MarkdownDescription: "How many GPUs: 0 (the default) asks for none, and -1 for all, which Kubernetes cannot do. Excludes `device_ids`. " +
					"Docker answers a count with the first cards, whoever is using them.",
			},
			"device_ids": schema.ListAttribute{
				Optional:            true,
				ElementType:         types.StringType,
				MarkdownDescription: "The indices or UUIDs of the cards. Kubernetes ignores them, with a warning, and gives no GPU.",
			},
			"shm_size": schema.Int64Attribute{
				Optional:            true,
				MarkdownDescription: "The size of `/dev/shm` in MiB. 0 (the default) leaves it to the runtime.",
			},
			"ulimits": schema.MapAttribute{
				Optional:            true,
				ElementType:         types.Int64Type,
				MarkdownDescription: "Limits by name, such as `memlock` or `nofile`, soft and hard alike; -1 is unlimited. Kubernetes ignores them, with a warning.",
			},
			"driver": schema.DynamicAttribute{
				Optional: true,
				MarkdownDescription: "A vendor's name, which is the Docker device driver and gives the Kubernetes resource `NAME.com/gpu`; default `nvidia`. " +
					"Or an object with either or both of `docker` (the driver) and `kubernetes` (the resource), in which a key left out stays NVIDIA's.",
			},
			"docker": schema.ObjectAttribute{
				Computed:            true,
				AttributeTypes:      tfschema.AttributesOf[docker.Settings](),
				MarkdownDescription: "The settings, shaped like the result of the function `docker`. Null for the other backend.",
			},
			"kubernetes": schema.ObjectAttribute{
				Computed:            true,
				AttributeTypes:      tfschema.AttributesOf[kubernetes.Settings](),
				MarkdownDescription: "The settings, shaped like the result of the function `kubernetes`. Null for the other backend.",
			},
		},
	}
}

func (gpuConfig) ValidateConfig(_ context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse) {
	config, diags := readGPUConfig(req.Config.Raw)
	resp.Diagnostics.Append(diags...)
	for _, ignored := range config.Ignored() {
		resp.Diagnostics.AddAttributeWarning(path.Root(ignored.Field.Steps()[0]), ignored.Summary, ignored.Detail)
	}
}

func (gpuConfig) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config, diags := readGPUConfig(req.Config.Raw)
	if resp.Diagnostics.Append(diags...); diags.HasError() {
		return
	}
	if config.Backend == gpuconfig.BackendDocker {
		setSettings(ctx, resp, config.Backend, config.Container().Settings())
	} else {
		setSettings(ctx, resp, config.Backend, config.Pod().Settings())
	}
}

func setSettings[T docker.Settings | kubernetes.Settings](ctx context.Context, resp *datasource.ReadResponse, name string, settings T) {
	as := tfschema.TypeOf[T]()
	value, err := as.ValueFromTerraform(ctx, tfschema.Encode(settings, as.TerraformType(ctx)))
	if err != nil {
		resp.Diagnostics.AddError("Cannot encode the settings", err.Error())
		return
	}
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root(name), value)...)
}

// givenGPUConfig is [gpuconfig.Config] with a driver in either of its forms.
type givenGPUConfig struct {
	gpuconfig.Config
	Driver *tftypes.Value `json:"driver"`
}

func readGPUConfig(raw tftypes.Value) (gpuconfig.Config, diag.Diagnostics) {
	given, unknown, problems := tfschema.Decode[givenGPUConfig](raw)
	config := given.Config
	if given.Driver != nil {
		problems = append(problems, readDriver(*given.Driver, &config.Driver, unknown)...)
	}
	return config, tfschema.Diagnose(append(problems, config.Check(unknown)...), raw.Type())
}

func readDriver(value tftypes.Value, driver *gpuconfig.Driver, unknown demand.Unknown) api.Problems {
	const at api.Path = "/driver"
	switch t := value.Type(); {
	case t.Is(tftypes.String):
		driver.Vendor, _, _ = tfschema.DecodeStrictly[*string](value)
		return nil
	case !t.Is(tftypes.Object{}) && !t.Is(tftypes.Map{}):
		return api.Problems{{Field: at, Summary: "Invalid driver",
			Detail: `Write a vendor's name, such as "amd", or an object such as { docker = "amd", kubernetes = "amd.com/gpu" }.`}}
	}
	byBackend, unknownKeys, problems := tfschema.DecodeStrictly[gpuconfig.Driver](value)
	*driver = byBackend
	for key := range unknownKeys {
		unknown[at+key] = true
	}
	for i, p := range problems {
		problems[i].Field = at + p.Field
	}
	return problems
}
