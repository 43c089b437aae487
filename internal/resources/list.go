package resources

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/list"
	listschema "github.com/hashicorp/terraform-plugin-framework/list/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// Lists returns the list resources, with which `terraform query` finds objects to import.
func Lists() []func() list.ListResource {
	return []func() list.ListResource{
		newList[api.ResourceType],
		newList[api.ResourceInstance],
		newList[api.Reservation],
		newList[api.ResourceGroup],
		newList[api.Project],
		newList[api.Maintenance],
	}
}

func newList[T api.Object]() list.ListResource { return &managed[T]{} }

var _ list.ListResourceWithConfigure = (*managed[api.Reservation])(nil)

// listFilter is the configuration of a list block. The schema of each kind has only the fields that apply to it.
type listFilter struct {
	NamePrefix string            `json:"name_prefix"`
	Type       *string           `json:"type"`
	Attributes map[string]string `json:"attributes"`
	Where      []string          `json:"where"`
	Project    *string           `json:"project"`
	Owner      *string           `json:"owner"`
	Labels     map[string]string `json:"labels"`
}

func (*managed[T]) ListResourceConfigSchema(
	_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse,
) {
	kind := api.KindOf[T]()
	filters := map[string]listschema.Attribute{"name_prefix": stringFilter("Only those whose names start with this.")}
	description := "Finds " + kind.Noun() + "s for `terraform query`, in order of name. "
	switch {
	case kind == api.KindResourceInstance:
		filters["type"] = stringFilter("Only those of this `dibs_resource_type`.")
		filters["attributes"] = mapFilter("Only those with these attributes, compared by each attribute's type.")
		filters["where"] = listschema.ListAttribute{
			Optional:            true,
			ElementType:         types.StringType,
			MarkdownDescription: "Only those that meet all these conditions, such as `rack != r2`.",
		}
	case kind.IsClaim():
		filters["project"] = stringFilter("Only those of this project. By default, of all that the token may see.")
		filters["owner"] = stringFilter("Only those of this owner.")
		filters["labels"] = mapFilter("Only those with these labels.")
		description += "Those that are `pending` or `expired` hold nothing, and are left out. "
	}
	description += "See [Adopting a fleet](../guides/adoption.md)."
	resp.Schema = listschema.Schema{MarkdownDescription: description, Attributes: filters}
}

func stringFilter(description string) listschema.Attribute {
	return listschema.StringAttribute{Optional: true, MarkdownDescription: description}
}

func mapFilter(description string) listschema.Attribute {
	return listschema.MapAttribute{
		Optional:            true,
		ElementType:         types.StringType,
		MarkdownDescription: description + " `\"\"` matches any value.",
	}
}

func (m *managed[T]) List(ctx context.Context, req list.ListRequest, stream *list.ListResultsStream) {
	found, diags := m.search(ctx, req)
	if diags.HasError() {
		stream.Results = list.ListResultsStreamDiagnostics(diags)
		return
	}
	stream.Results = func(push func(list.ListResult) bool) {
		for i, object := range found {
			result := req.NewListResult(ctx)
			result.DisplayName = displayName(object)
			result.Resource.Raw = m.refreshedState(object, result.Resource.Raw)
			setIdentity(result.Identity, result.Resource.Raw)
			// Warnings go with the first result, because Terraform stops reading at its limit.
			if i == 0 {
				result.Diagnostics = diags
			}
			if !push(result) {
				return
			}
		}
	}
}

// search returns the objects that a list block asks for, with a warning if its limit leaves any out.
func (m *managed[T]) search(ctx context.Context, req list.ListRequest) ([]T, diag.Diagnostics) {
	var diags diag.Diagnostics
	if !m.provider.RequireClient(&diags) {
		return nil, diags
	}
	filter, unknown, problems := tfschema.Decode[listFilter](req.Config.Raw)
	problems = append(problems, filter.validate(unknown)...)
	if len(problems) > 0 {
		return nil, tfschema.Diagnose(problems, req.Config.Raw.Type())
	}

	found, err := listMatching[T](ctx, m.provider.Client, filter)
	if err != nil {
		return nil, tfschema.DiagnoseError(err, req.Config.Raw.Type())
	}
	if req.Limit > 0 && int64(len(found)) > req.Limit {
		const format = "%s match, and the limit is %d. Set limit = %d in the list block to get them all."
		count := spell.Count(len(found), api.KindOf[T]().Noun())
		diags.AddWarning("List is incomplete", fmt.Sprintf(format, count, req.Limit, len(found)))
		found = found[:req.Limit]
	}
	return found, diags
}

// validate refuses unknown and empty values. They would be read as no filter, and so would list too much.
func (f listFilter) validate(unknown demand.Unknown) api.Problems {
	_, problems := demand.ParseSelector(api.Root, &api.Selector{Where: f.Where}, unknown)
	for at := range unknown {
		problems = append(problems, api.Problem{
			Field:   at,
			Summary: "Unknown filter",
			Detail:  "A query applies nothing, so give this a value that is known now.",
		})
	}
	for name, value := range map[string]*string{"type": f.Type, "project": f.Project} {
		if value != nil && *value == "" {
			problems = append(problems, api.Problem{
				Field:   api.Root.Field(name),
				Summary: "Empty " + name,
				Detail:  "Name a " + name + ", or omit it to list those of all.",
			})
		}
	}
	if f.Owner != nil {
		problems = append(problems, demand.CheckOwner(api.Root.Field("owner"), *f.Owner)...)
	}
	return problems
}

// listMatching returns the objects that pass a filter, sorted by name.
func listMatching[T api.Object](ctx context.Context, dibs *client.Client, f listFilter) ([]T, error) {
	// Without this check, a misspelt project would look like one that has no claims.
	if f.Project != nil {
		if _, err := client.Named[api.Project](ctx, dibs, *f.Project, ""); err != nil {
			return nil, err
		}
	}
	query := api.Query{
		Project: ptr.Deref(f.Project, ""),
		Owner:   ptr.Deref(f.Owner, ""),
		Live:    true,
		Filter:  client.FilterOf(&api.Selector{Type: f.Type, Attributes: f.Attributes, Where: f.Where}),
	}
	objects, err := client.List[T](ctx, dibs, query)
	if err != nil {
		return nil, err
	}

	// The API cannot filter by a name's prefix or by labels.
	var matching []T
	for _, object := range objects {
		claim := api.ClaimOf(&object)
		if strings.HasPrefix(nameOf(object), f.NamePrefix) && (claim == nil || f.matchesClaim(claim)) {
			matching = append(matching, object)
		}
	}
	slices.SortStableFunc(matching, func(a, b T) int { return strings.Compare(nameOf(a), nameOf(b)) })
	return matching, nil
}

// matchesClaim reports whether a claim has been granted and has the filter's labels.
func (f listFilter) matchesClaim(claim *api.Claim) bool {
	for key, wanted := range f.Labels {
		value, has := claim.Labels[key]
		if !has || (wanted != "" && value != wanted) {
			return false
		}
	}
	return claim.Status != api.Pending
}

func nameOf[T api.Object](object T) string {
	switch o := any(object).(type) {
	case api.ResourceType:
		return o.Name
	case api.ResourceInstance:
		return o.Name
	case api.Project:
		return o.Name
	case api.Maintenance:
		return o.Name
	case api.Webhook:
		return o.Name
	case api.Token:
		return o.Name
	case api.Settings:
		return api.SettingsName
	default:
		return ptr.Deref(api.ClaimOf(&object).Name, "")
	}
}

// displayName returns PROJECT/NAME for a claim, and the name for any other object.
func displayName[T api.Object](object T) string {
	if claim := api.ClaimOf(&object); claim != nil {
		return ptr.Deref(claim.Project, api.DefaultProject) + "/" + nameOf(object)
	}
	return nameOf(object)
}
