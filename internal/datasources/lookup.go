package datasources

import (
	"cmp"
	"context"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/datasource"
	"github.com/hashicorp/terraform-plugin-framework/datasource/schema"
	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-framework/types/basetypes"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/resources"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// ResourceType is the data source dibs_resource_type.
func ResourceType() datasource.DataSource { return lookup[api.ResourceType](resources.ResourceType) }

// Project is the data source dibs_project.
func Project() datasource.DataSource { return lookup[api.Project](resources.Project) }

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

// lookup returns a data source that reads one object. It has the attributes of the resource that manages the object.
func lookup[T api.Object](newResource func() resource.Resource) datasource.DataSource {
	kind := api.KindOf[T]()
	return &source[reference, T]{
		name:     string(kind),
		schema:   func(ctx context.Context) schema.Schema { return lookupSchema(ctx, kind, newResource()) },
		validate: validateReference,
		read:     readObject[T],
	}
}

func validateReference(ref reference, unknown demand.Unknown) api.Problems {
	problem := func(field, summary, detail string) api.Problems {
		return api.Problems{{Field: api.Root.Field(field), Summary: summary, Detail: detail}}
	}
	isEmpty := func(value *string) bool { return value != nil && *value == "" }
	switch {
	case ref.ID != nil && ref.Name != nil:
		return problem("name", "Both id and name", "Either finds the object. Keep one of the two.")
	case ref.ID != nil && ref.Project != nil:
		return problem("project", "Both id and project", "An id finds the object in any project. Remove project.")
	case ref.ID == nil && ref.Name == nil && !unknown.Covers("/id") && !unknown.Covers("/name"):
		return problem("name", "Neither id nor name", "Set id or name, to say which object to read.")
	case isEmpty(ref.ID):
		return problem("id", "Empty id", "Give the object's id, or set name instead.")
	case isEmpty(ref.Name):
		return problem("name", "Empty name", "Give the object's name, or set id instead.")
	case isEmpty(ref.Project):
		return problem("project", "Empty project", "Give the project's name, or omit project.")
	default:
		return nil
	}
}

func readObject[T api.Object](ctx context.Context, req readRequest[reference]) (T, diag.Diagnostics) {
	found, err := findObject[T](ctx, req.provider, req.config)
	if req.provider.OmitCores {
		found = tfschema.WithoutCoreLists(found)
	}
	return withDefaults(found), tfschema.DiagnoseError(err, req.configType)
}

func findObject[T api.Object](ctx context.Context, provider tfschema.ProviderData, ref reference) (T, error) {
	if ref.ID != nil {
		return client.Get[T](ctx, provider.Client, *ref.ID)
	}
	project := cmp.Or(ptr.Deref(ref.Project, ""), provider.Project)
	return client.Named[T](ctx, provider.Client, ptr.Deref(ref.Name, ""), project)
}

// withDefaults fills in the settings that an object leaves out, so that an expression needs no null check.
func withDefaults[T api.Object](object T) T {
	if t, isType := any(&object).(*api.ResourceType); isType {
		t.NeedsCleaning = new(ptr.Deref(t.NeedsCleaning, false))
	}
	if project, isProject := any(&object).(*api.Project); isProject {
		project.OwnersOnly = new(ptr.Deref(project.OwnersOnly, false))
	}
	if claim := api.ClaimOf(&object); claim != nil {
		claim.Priority = new(ptr.Deref(claim.Priority, 0))
		claim.Preemptible = new(ptr.Deref(claim.Preemptible, false))
		claim.SameModel = new(ptr.Deref(claim.SameModel, false))
		claim.AllowMove = new(ptr.Deref(claim.AllowMove, true))
		claim.OnDegraded = new(ptr.Deref(claim.OnDegraded, api.OnDegradedKeep))
	}
	return object
}

// lookupSchema turns a resource's attributes and blocks into computed attributes, and adds the keys to search by.
func lookupSchema(ctx context.Context, kind api.Kind, managed resource.Resource) schema.Schema {
	var described resource.SchemaResponse
	managed.Schema(ctx, resource.SchemaRequest{}, &described)

	attributes := map[string]schema.Attribute{}
	asInResource := "As in the [resource](../resources/" + string(kind) + ".md)."
	for name, attribute := range described.Schema.Attributes {
		if !resources.IsSetting(name) {
			attributes[name] = computed(attribute.GetType(), asInResource)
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
		attributes["project"] = key("Where to look for `name`. " +
			"By default the provider's project or, if it has none, every project.")
	}
	return schema.Schema{
		MarkdownDescription: "One " + kind.Noun() + ", by id or by name. It is an error if there is none.",
		Attributes:          attributes,
	}
}

// computed returns a computed attribute of the given type.
func computed(t attr.Type, description string) schema.Attribute {
	switch t := t.(type) {
	case types.ListType:
		return schema.ListAttribute{Computed: true, ElementType: t.ElemType, MarkdownDescription: description}
	case types.MapType:
		return schema.MapAttribute{Computed: true, ElementType: t.ElemType, MarkdownDescription: description}
	case types.ObjectType:
		return schema.ObjectAttribute{Computed: true, AttributeTypes: t.AttrTypes, MarkdownDescription: description}
	case basetypes.NumberType:
		return schema.NumberAttribute{Computed: true, MarkdownDescription: description}
	case basetypes.BoolType:
		return schema.BoolAttribute{Computed: true, MarkdownDescription: description}
	default:
		return schema.StringAttribute{Computed: true, MarkdownDescription: description}
	}
}
