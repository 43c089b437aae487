package datasources

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// Accelerators is the data source dibs_accelerators.
func Accelerators() datasource.DataSource {
	return &source[struct{}, acceleratorList]{
		name:    "accelerators",
		schema:  acceleratorsSchema,
		read:    readAccelerators,
		offline: true,
	}
}

type acceleratorList struct {
	Models     map[string]accelerator `json:"models"`
	Classes    []api.Class            `json:"classes"`
	GPUStrings []string               `json:"gpu_strings"`
}

type accelerator struct {
	Name        string    `json:"name"`
	Class       api.Class `json:"class"`
	Counts      []int     `json:"counts"`
	Partitions  []string  `json:"partitions"`
	MIGProfiles []string  `json:"mig_profiles"`
	MemoryGB    int       `json:"memory_gb,omitzero"`
	ShareOf     string    `json:"share_of,omitzero"`
}

func acceleratorsSchema(context.Context) schema.Schema {
	stringList := tfschema.TypeOf[[]string]()
	return schema.Schema{
		MarkdownDescription: "The catalog: the accelerators that may be named without a `class`. It needs no database.",
		Attributes: map[string]schema.Attribute{
			"models": computed(tfschema.TypeOf[map[string]accelerator](),
				"By name. `counts` are those that a `gpu` string may carry. "+
					"`partitions` are the MIG profiles or TPU topologies that a `device` block "+
					"may name without a `class`, and `mig_profiles` all that the hardware has. "+
					"`memory_gb` is of one card, of the smaller variant where there are two, and null where it is "+
					"not fixed. For an MI250 or MI250X it covers both dies, though each die counts as a device. "+
					"`share_of` is the model of which this is a time-sliced share."),
			"classes":     computed(stringList, "Every device class."),
			"gpu_strings": computed(stringList, "Every string that `gpu` accepts, other than a bare count."),
		},
	}
}

func readAccelerators(context.Context, readRequest[struct{}]) (acceleratorList, diag.Diagnostics) {
	list := acceleratorList{Models: map[string]accelerator{}, Classes: api.AcceleratorClasses()}
	for _, known := range catalog.All() {
		// No list may be nil, which Terraform would get as null.
		model := accelerator{
			Name:        known.Name,
			Class:       known.Class,
			Counts:      append([]int{}, known.Counts...),
			Partitions:  append([]string{}, known.Partitions...),
			MIGProfiles: []string{},
			MemoryGB:    known.MemoryGB,
			ShareOf:     known.ShareOf,
		}
		if card := catalog.MIG(known.Name); card != nil {
			model.MIGProfiles = card.ProfileNames()
		}
		list.Models[known.Name] = model
		list.GPUStrings = append(list.GPUStrings, known.Strings()...)
	}
	return list, nil
}
