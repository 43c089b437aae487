package datasources

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/resources"
)

// ResourceType is the data source dibs_resource_type.
func ResourceType() datasource.DataSource { return lookup[api.ResourceType](resources.ResourceType) }

// Reservation is the data source dibs_reservation.
func Reservation() datasource.DataSource { return lookup[api.Reservation](resources.Reservation) }

// ResourceGroup is the data source dibs_resource_group.
func ResourceGroup() datasource.DataSource { return lookup[api.ResourceGroup](resources.ResourceGroup) }

// reference says which object to read.
type reference struct {
	ID      *string `json:"id"`
	Name    *string `json:"name"`
	Project *string `json:"project"`
}

// lookup reads one object, in the shape of the resource that manages it.
func lookup[T api.Object](managed func() resource.Resource) datasource.DataSource {
	return &source[reference, T]{
		name:   string(api.KindOf[T]()),
		schema: func(ctx context.Context) schema.Schema { return lookupSchema(ctx, api.KindOf[T](), managed()) },
		check:  checkReference,
		read:   find[T],
	}
}

func checkReference(ref reference, unknown demand.Unknown) api.Problems {
	problem := func(field, summary, detail string) api.Problems {
		return api.Problems{{Field: api.Root.Field(field), Summary: summary, Detail: detail}}
	}
	switch {
	case ref.ID != nil && ref.Name != nil:
		return problem("name", "Both id and name", "Either finds the object. Keep one of the two.")
	case ref.ID != nil && ref.Project != nil:
		return problem("project", "Both id and project", "An id finds the object in any project. Remove project.")
	case ref.ID == nil && ref.Name == nil && !unknown.Covers(api.Root.Field("id")) && !unknown.Covers(api.Root.Field("name")):
		return problem("name", "Neither id nor name", "Set id or name, to say which object to read.")
	case ptr.Deref(ref.ID, "-") == "":
		return problem("id", "Empty id", "Give the object's id, or set name instead.")
	case ptr.Deref(ref.Name, "-") == "":
		return problem("name", "Empty name", "Give the object's name, or set id instead.")
	case ptr.Deref(ref.Project, "-") == "":
		return problem("project", "Empty project", "Give the project's name, or omit project.")
	default:
		return nil
	}
}

func find[T api.Object](ctx context.Context, c *call, ref reference) (found T) {
	if !c.Usable(c.diags) {
		return found
	}
	var err error
	if ref.ID != nil {
		found, err = client.Get[T](ctx, c.Client, *ref.ID)
	} else {
		found, err = client.Named[T](ctx, c.Client, ptr.Deref(ref.Name, ""), cmp.Or(ptr.Deref(ref.Project, ""), c.Project))
	}
	c.failed(err)
	return found
}

func lookupSchema(ctx context.Context, kind api.Kind, managed resource.Resource) schema.Schema {
	var described resource.SchemaResponse
	managed.Schema(ctx, resource.SchemaRequest{}, &described)
	attributes := map[string]schema.Attribute{}
	asInResource := "As in the [resource](../resources/" + string(kind) + ".md)."
	for name, a := range described.Schema.Attributes {
		if !resources.IsSetting(name) {
			attributes[name] = computed(a.GetType(), asInResource)
		}
	}
	for name, block := range described.Schema.Blocks {
		attributes[name] = computed(block.Type(), asInResource)
	}
	key := func(description string) schema.Attribute {
		return schema.StringAttribute{Optional: true, Computed: true, MarkdownDescription: description}
	}
	attributes["id"] = key("Set this or `name`.")
	attributes["name"] = key("Set this or `id`.")
	if kind.IsClaim() {
		attributes["project"] = key("Where to look for `name`. By default the provider's project or, if it has none, every project.")
	}
	return schema.Schema{MarkdownDescription: "One " + kind.Noun() + ", by id or by name. It is an error if there is none.", Attributes: attributes}
}

// computed is a result of any type.
func computed(t attr.Type, description string) schema.Attribute {
	switch t := t.(type) {
	case types.ListType:
		return schema.ListAttribute{Computed: true, ElementType: t.ElemType, MarkdownDescription: description}
	case types.MapType:
		return schema.MapAttribute{Computed: true, ElementType: t.ElemType, MarkdownDescription: description}
	case types.ObjectType:
		return schema.ObjectAttribute{Computed: true, AttributeTypes: t.AttrTypes, MarkdownDescription: description}
	default: // the claims and types of dibs have no other attribute than strings at their top
		return schema.StringAttribute{Computed: true, MarkdownDescription: description}
	}
}
