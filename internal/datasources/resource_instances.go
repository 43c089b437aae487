package datasources

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// ResourceInstances is the data source dibs_resource_instances.
func ResourceInstances() datasource.DataSource {
	return &source[selection, instanceList]{
		name:     "resource_instances",
		schema:   instancesSchema,
		validate: validateSelection,
		read:     readInstances,
	}
}

type instanceList struct {
	Names     []string         `json:"names"`
	Instances []listedInstance `json:"instances"`
}

type listedInstance struct {
	ID          string             `json:"id"`
	Name        string             `json:"name"`
	Type        string             `json:"type"`
	Attributes  map[string]string  `json:"attributes"`
	Cores       []int              `json:"cores"`
	MemoryBytes int64              `json:"memory_bytes"`
	DiskBytes   int64              `json:"disk_bytes"`
	Drain       bool               `json:"drain"`
	Devices     []listedCard       `json:"devices"`
	Status      api.InstanceStatus `json:"status"`
	Holders     []api.Holder       `json:"holders"`
}

type listedCard struct {
	Class     api.Class `json:"class"`
	Model     string    `json:"model"`
	Index     int       `json:"index"`
	UUID      string    `json:"uuid,omitzero"`
	Drained   bool      `json:"drained"`
	MIG       bool      `json:"mig"`
	Shares    int       `json:"shares,omitzero"`
	Partition string    `json:"partition,omitzero"`
	Slice     string    `json:"slice,omitzero"`
}

func instancesSchema(context.Context) schema.Schema {
	return schema.Schema{
		MarkdownDescription: "The instances that a selector matches, and who holds them at the moment of the read.",
		Attributes: map[string]schema.Attribute{
			"names": computed(tfschema.TypeOf[[]string](), "Their names, sorted."),
			"instances": computed(tfschema.TypeOf[[]listedInstance](),
				"The instances, in the order of `names`. `attributes` has the type's defaults applied, "+
					"and `devices` has one element for each card. "+
					"`status` is `available` (nothing is held), `partial`, "+
					"`reserved` (nothing is left) or `drained`. "+
					"Of a holder in another project, a member sees only `project` and `expires_at`."),
		},
		Blocks: selectorBlock(),
	}
}

func readInstances(ctx context.Context, req readRequest[selection]) (instanceList, diag.Diagnostics) {
	list := instanceList{Names: []string{}, Instances: []listedInstance{}}
	query := api.Query{Filter: client.FilterOf(req.config.Selector)}
	instances, err := client.List[api.ResourceInstance](ctx, req.provider.Client, query)
	if err != nil {
		return list, diagnoseSelection(err, req.configType)
	}
	slices.SortFunc(instances, func(a, b api.ResourceInstance) int { return cmp.Compare(a.Name, b.Name) })
	for _, instance := range instances {
		parsed, problems := demand.ParseInstance(instance, nil)
		if len(problems) > 0 {
			return list, tfschema.Diagnose(problems, req.configType)
		}
		list.Names = append(list.Names, instance.Name)
		list.Instances = append(list.Instances, newListedInstance(instance, parsed))
	}
	return list, nil
}

// newListedInstance leaves no list or map nil, which Terraform would get as null.
func newListedInstance(instance api.ResourceInstance, parsed demand.Instance) listedInstance {
	listed := listedInstance{
		ID:          instance.ID,
		Name:        instance.Name,
		Type:        instance.Type,
		Attributes:  map[string]string{},
		Cores:       append([]int{}, parsed.Cores...),
		MemoryBytes: parsed.MemoryBytes,
		DiskBytes:   parsed.DiskBytes,
		Drain:       parsed.Drain,
		Devices:     []listedCard{},
		Status:      instance.Status,
		Holders:     append([]api.Holder{}, instance.Holders...),
	}
	maps.Copy(listed.Attributes, instance.EffectiveAttributes)
	for _, card := range parsed.Cards {
		listed.Devices = append(listed.Devices, listedCard{
			Class:     card.Class,
			Model:     card.Model,
			Index:     card.Index,
			UUID:      card.UUID,
			Drained:   card.Drained,
			MIG:       card.MIG,
			Shares:    card.Shares,
			Partition: card.Partition,
			Slice:     card.Slice,
		})
	}
	return listed
}
