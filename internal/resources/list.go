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

// Lists are the list resources, with which `terraform query` finds what there is to import.
func Lists() []func() list.ListResource {
	return []func() list.ListResource{
		listing[api.ResourceType], listing[api.ResourceInstance], listing[api.Reservation], listing[api.ResourceGroup], listing[api.Project],
	}
}

func listing[T api.Object]() list.ListResource { return &managed[T]{} }

var _ list.ListResourceWithConfigure = (*managed[api.Reservation])(nil)

// listFilter is the configuration of a list. Each kind's schema has the fields that apply to it.
type listFilter struct {
	NamePrefix string            `json:"name_prefix"`
	Type       *string           `json:"type"`
	Attributes map[string]string `json:"attributes"`
	Project    *string           `json:"project"`
	Labels     map[string]string `json:"labels"`
}

func (*managed[T]) ListResourceConfigSchema(_ context.Context, _ list.ListResourceSchemaRequest, resp *list.ListResourceSchemaResponse) {
	kind := api.KindOf[T]()
	filters := map[string]listschema.Attribute{"name_prefix": textFilter("Only those whose names start with this.")}
	description := "Finds " + kind.Noun() + "s for `terraform query`, in order of name. "
	switch {
	case kind == api.KindResourceInstance:
		filters["type"] = textFilter("Only those of this `dibs_resource_type`.")
		filters["attributes"] = mapFilter("Only those with these attributes, compared by each attribute's type.")
	case kind.IsClaim():
		filters["project"] = textFilter("Only those of this project. By default, of all that the token may see.")
		filters["labels"] = mapFilter("Only those with these labels.")
		description += "Those that are `pending` or `expired` hold nothing, and are left out. "
	}
	resp.Schema = listschema.Schema{MarkdownDescription: description + "See [Adopting a fleet](../guides/adoption.md).", Attributes: filters}
}

func textFilter(description string) listschema.Attribute {
	return listschema.StringAttribute{Optional: true, MarkdownDescription: description}
}

func mapFilter(description string) listschema.Attribute {
	return listschema.MapAttribute{Optional: true, ElementType: types.StringType, MarkdownDescription: description + " `\"\"` matches any value."}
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
			result.DisplayName, result.Resource.Raw = displayName(object), stateOf(object, result.Resource.Raw)
			identify(result.Identity, result.Resource.Raw)
			if i == 0 { // Terraform reads no further than its limit
				result.Diagnostics = diags
			}
			if !push(result) {
				return
			}
		}
	}
}

// search gives the objects that a list asks for, with a warning if its limit leaves any out.
func (m *managed[T]) search(ctx context.Context, req list.ListRequest) (found []T, diags diag.Diagnostics) {
	if !m.link.Usable(&diags) {
		return nil, diags
	}
	filter, unknown, problems := tfschema.Decode[listFilter](req.Config.Raw)
	if problems = append(problems, filter.check(unknown)...); len(problems) > 0 {
		return nil, tfschema.Diagnose(problems, req.Config.Raw.Type())
	}
	found, err := matching[T](ctx, m.link.Client, filter)
	if err != nil {
		return nil, tfschema.DiagnoseError(err, req.Config.Raw.Type())
	}
	if req.Limit > 0 && int64(len(found)) > req.Limit {
		diags.AddWarning("List is incomplete", fmt.Sprintf("%s match, and the limit is %d. Set limit = %d in the list block to get them all.",
			spell.Count(len(found), api.KindOf[T]().Noun()), req.Limit, len(found)))
		found = found[:req.Limit]
	}
	return found, diags
}

// check refuses what would otherwise be read as no filter, and so list too much.
func (f listFilter) check(unknown demand.Unknown) (problems api.Problems) {
	for at := range unknown {
		problems = append(problems, api.Problem{Field: at, Summary: "Unknown filter", Detail: "A query applies nothing, so give this a value that is known now."})
	}
	for name, value := range map[string]*string{"type": f.Type, "project": f.Project} {
		if value != nil && *value == "" {
			problems = append(problems, api.Problem{Field: api.Root.Field(name), Summary: "Empty " + name, Detail: "Name a " + name + ", or omit it to list those of all."})
		}
	}
	return problems
}

func matching[T api.Object](ctx context.Context, dibs *client.Client, f listFilter) ([]T, error) {
	if f.Project != nil { // a misspelt project would look like one without claims
		if _, err := client.Named[api.Project](ctx, dibs, *f.Project, ""); err != nil {
			return nil, err
		}
	}
	found, err := client.List[T](ctx, dibs, api.Query{
		Project: ptr.Deref(f.Project, ""), Live: true, Filter: client.FilterOf(&api.Selector{Type: f.Type, Attributes: f.Attributes}),
	})
	found = slices.DeleteFunc(found, func(object T) bool {
		return !strings.HasPrefix(nameOf(object), f.NamePrefix) || !f.admits(api.ClaimOf(&object))
	})
	slices.SortStableFunc(found, func(a, b T) int { return strings.Compare(nameOf(a), nameOf(b)) })
	return found, err
}

// admits reports whether a claim passes the filter. What is no claim does.
func (f listFilter) admits(claim *api.Claim) bool {
	if claim == nil {
		return true
	}
	for key, wanted := range f.Labels {
		if value, has := claim.Labels[key]; !has || wanted != "" && value != wanted {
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
	default:
		return ptr.Deref(api.ClaimOf(&object).Name, "")
	}
}

func displayName[T api.Object](object T) string {
	if claim := api.ClaimOf(&object); claim != nil {
		return ptr.Deref(claim.Project, api.DefaultProject) + "/" + nameOf(object)
	}
	return nameOf(object)
}
