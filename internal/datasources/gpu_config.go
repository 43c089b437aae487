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
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/docker"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/gpuconfig"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/kubernetes"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// GPUConfig is the data source dibs_gpu_config.
func GPUConfig() datasource.DataSource { return gpuConfig{} }

// gpuConfig does not use [source], because it has an attribute of dynamic type and warns during validation.
type gpuConfig struct{}

var _ datasource.DataSourceWithValidateConfig = gpuConfig{}

func (gpuConfig) Metadata(_ context.Context, req datasource.MetadataRequest, resp *datasource.MetadataResponse) {
	resp.TypeName = req.ProviderTypeName + "_gpu_config"
}

func (gpuConfig) Schema(_ context.Context, _ datasource.SchemaRequest, resp *datasource.SchemaResponse) {
	resp.Schema = schema.Schema{
		MarkdownDescription: "Checks the GPU settings of a container and renders them for Docker or Kubernetes. " +
			"It needs no database and reserves nothing. " +
			"To run on reserved cards, use the functions `docker` and `kubernetes`.",
		Attributes: map[string]schema.Attribute{
			"backend": schema.StringAttribute{
				Required:            true,
				MarkdownDescription: "`docker` or `kubernetes`.",
			},
			"gpu_count": schema.Int64Attribute{
				Optional: true,
				MarkdownDescription: "How many GPUs: 0 (the default) asks for none, and -1 for all, " +
					"which Kubernetes cannot do. Excludes `device_ids`. " +
					"Docker answers a count with the first cards, whoever is using them.",
			},
			"device_ids": schema.ListAttribute{
				Optional:    true,
				ElementType: types.StringType,
				MarkdownDescription: "The indices or UUIDs of the cards. " +
					"Kubernetes ignores them, with a warning, and gives no GPU.",
			},
			"shm_size": schema.Int64Attribute{
				Optional:            true,
				MarkdownDescription: "The size of `/dev/shm` in MiB. 0 (the default) leaves it to the runtime.",
			},
			"ulimits": schema.MapAttribute{
				Optional:    true,
				ElementType: types.Int64Type,
				MarkdownDescription: "Limits by name, such as `memlock` or `nofile`, soft and hard alike; " +
					"-1 is unlimited. Kubernetes ignores them, with a warning.",
			},
			"driver": schema.DynamicAttribute{
				Optional: true,
				MarkdownDescription: "A vendor's name, which is the Docker device driver " +
					"and gives the Kubernetes resource `NAME.com/gpu`; default `nvidia`. " +
					"Or an object with either or both of `docker` (the driver) and `kubernetes` (the resource), " +
					"in which a key left out stays NVIDIA's.",
			},
			"docker": computed(tfschema.TypeOf[docker.Settings](),
				"The settings, shaped like the result of the function `docker`. Null for the other backend."),
			"kubernetes": computed(tfschema.TypeOf[kubernetes.Settings](),
				"The settings, shaped like the result of the function `kubernetes`. Null for the other backend."),
		},
	}
}

func (gpuConfig) ValidateConfig(
	_ context.Context, req datasource.ValidateConfigRequest, resp *datasource.ValidateConfigResponse,
) {
	config, diags := readGPUConfig(req.Config.Raw)
	resp.Diagnostics.Append(diags...)
	for _, ignored := range config.Ignored() {
		attribute := path.Root(ignored.Field.Steps()[0])
		resp.Diagnostics.AddAttributeWarning(attribute, ignored.Summary, hint.Terraform.Problem(ignored))
	}
}

func (gpuConfig) Read(ctx context.Context, req datasource.ReadRequest, resp *datasource.ReadResponse) {
	config, diags := readGPUConfig(req.Config.Raw)
	resp.Diagnostics.Append(diags...)
	if diags.HasError() {
		return
	}
	if config.Backend == gpuconfig.BackendDocker {
		setSettings(ctx, resp, "docker", config.Container().Settings())
	} else {
		setSettings(ctx, resp, "kubernetes", config.Pod().Settings())
	}
}

// setSettings writes a backend's settings to an attribute of the state.
func setSettings[T docker.Settings | kubernetes.Settings](
	ctx context.Context, resp *datasource.ReadResponse, attribute string, settings T,
) {
	settingsType := tfschema.TypeOf[T]()
	encoded := tfschema.Encode(settings, settingsType.TerraformType(ctx))
	value, err := settingsType.ValueFromTerraform(ctx, encoded)
	if err != nil {
		resp.Diagnostics.AddError("Cannot encode the settings", err.Error())
		return
	}
	resp.Diagnostics.Append(resp.State.SetAttribute(ctx, path.Root(attribute), value)...)
}

// givenGPUConfig is [gpuconfig.Config] with the driver left undecoded, because it may be a string or an object.
type givenGPUConfig struct {
	gpuconfig.Config
	Driver *tftypes.Value `json:"driver"`
}

// readGPUConfig decodes and validates a configuration.
func readGPUConfig(raw tftypes.Value) (gpuconfig.Config, diag.Diagnostics) {
	given, unknown, problems := tfschema.Decode[givenGPUConfig](raw)
	config := given.Config
	if given.Driver != nil {
		// The paths from decodeDriver are relative to the driver.
		const at api.Path = "/driver"
		driver, driverUnknown, driverProblems := decodeDriver(*given.Driver)
		config.Driver = driver
		for field := range driverUnknown {
			unknown[at+field] = true
		}
		for _, problem := range driverProblems {
			problem.Field = at + problem.Field
			problems = append(problems, problem)
		}
	}
	problems = append(problems, config.Check(unknown)...)
	return config, tfschema.Diagnose(problems, raw.Type())
}

// decodeDriver accepts a vendor's name, or an object with a value for each backend.
func decodeDriver(value tftypes.Value) (gpuconfig.Driver, demand.Unknown, api.Problems) {
	t := value.Type()
	switch {
	case t.Is(tftypes.String):
		vendor, _, _ := tfschema.DecodeStrictly[*string](value)
		return gpuconfig.Driver{Vendor: vendor}, nil, nil
	case t.Is(tftypes.Object{}) || t.Is(tftypes.Map{}):
		return tfschema.DecodeStrictly[gpuconfig.Driver](value)
	default:
		const detail = `Write a vendor's name, such as "amd", ` +
			`or an object such as { docker = "amd", kubernetes = "amd.com/gpu" }.`
		return gpuconfig.Driver{}, nil, api.Problems{{Summary: "Invalid driver", Detail: detail}}
	}
}
