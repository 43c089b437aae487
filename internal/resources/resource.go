// Package resources holds the provider's resources. A resource only translates:
// package demand checks, and the service decides. Their life cycle is written
// once, in [managed]; each has a file for its schema and its own rules.
package resources

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/hashicorp/terraform-plugin-log/tflog"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/admit"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// managed is a resource for the objects of type T.
type managed[T api.Object] struct {
	schema func() schema.Schema
	// check finds what is wrong with a configuration, offline.
	check func(T, demand.Unknown) api.Problems
	// replacedBy lists the attributes whose change needs a new object.
	replacedBy []string
	// plan, if set, works out the computed attributes.
	plan func(planning[T])

	link tfschema.Link
}

var (
	_ resource.ResourceWithConfigure      = (*managed[api.Reservation])(nil)
	_ resource.ResourceWithValidateConfig = (*managed[api.Reservation])(nil)
	_ resource.ResourceWithModifyPlan     = (*managed[api.Reservation])(nil)
	_ resource.ResourceWithImportState    = (*managed[api.Reservation])(nil)
)

func typeName[T api.Object]() string { return "dibs_" + string(api.KindOf[T]()) }

func (*managed[T]) Metadata(_ context.Context, _ resource.MetadataRequest, resp *resource.MetadataResponse) {
	resp.TypeName = typeName[T]()
}

func (m *managed[T]) Schema(_ context.Context, _ resource.SchemaRequest, resp *resource.SchemaResponse) {
	resp.Schema = m.schema()
	resp.Schema.Attributes["id"] = schema.StringAttribute{Computed: true, MarkdownDescription: "Never reused."}
	resp.Schema.Attributes["database_id"] = schema.StringAttribute{
		Computed:            true,
		MarkdownDescription: "The identity of the database that has the object. Meeting any other database is an error, never a deletion.",
	}
}

func (m *managed[T]) Configure(_ context.Context, req resource.ConfigureRequest, _ *resource.ConfigureResponse) {
	m.link = tfschema.LinkOf(req.ProviderData)
}

func (m *managed[T]) ValidateConfig(_ context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse) {
	object, unknown, problems := tfschema.Decode[T](req.Config.Raw)
	resp.Diagnostics.Append(tfschema.Diagnose(slices.Concat(problems, m.check(object, unknown), checkOnExpiry(req.Config.Raw)), req.Config.Raw.Type())...)
}

func (m *managed[T]) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	m.link.Preview.Stop()
	if !m.link.Usable(&resp.Diagnostics) {
		return
	}
	created, err := persist(ctx, 0, func() (T, error) { return client.Claim(ctx, m.link.Client, planned[T](req.Plan.Raw), logStanding(ctx)) })
	if err != nil {
		resp.Diagnostics.Append(m.diagnose(err, req.Plan.Raw)...)
		return
	}
	resp.State.Raw = stateOf(created, req.Plan.Raw)
	identify(resp.Identity, resp.State.Raw)
	resp.Diagnostics.Append(setVersion(ctx, resp.Private, created)...)
}

func (m *managed[T]) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	if !m.link.Usable(&resp.Diagnostics) {
		return
	}
	dibs, id := m.locate(req.State.Raw)
	identify(resp.Identity, req.State.Raw) // the framework wants one even for an object that is gone
	current, err := client.Get[T](ctx, dibs, id)
	switch {
	case api.HasCode(err, api.NotFound):
		resp.State.RemoveResource(ctx)
	case err != nil:
		resp.Diagnostics.Append(m.diagnose(err, req.State.Raw)...)
	default:
		resp.State.Raw = stateOf(current, req.State.Raw)
		resp.Diagnostics.Append(setVersion(ctx, resp.Private, current)...)
		resp.Diagnostics.Append(leaseWarnings(current, req.State.Raw)...)
		m.link.Preview.Refreshed(current.Kind(), id, nameOf(current))
	}
}

func (m *managed[T]) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	m.link.Preview.Stop()
	if !m.link.Usable(&resp.Diagnostics) {
		return
	}
	dibs, id := m.locate(req.State.Raw)
	object := planned[T](req.Plan.Raw)
	api.MetaOf(&object).Version = version(ctx, req.Private)
	updated, err := persist(ctx, takeWait(&object), func() (T, error) {
		if !isEdited(tfschema.Open(req.State.Raw), tfschema.Open(req.Plan.Raw)) {
			return client.Get[T](ctx, dibs, id)
		}
		return client.Update(ctx, dibs, object)
	})
	if err != nil {
		resp.Diagnostics.Append(m.diagnose(err, req.State.Raw)...)
		return
	}
	resp.State.Raw = stateOf(updated, req.Plan.Raw)
	identify(resp.Identity, resp.State.Raw)
	resp.Diagnostics.Append(setVersion(ctx, resp.Private, updated)...)
}

func (m *managed[T]) Delete(ctx context.Context, req resource.DeleteRequest, resp *resource.DeleteResponse) {
	m.link.Preview.Stop()
	if !m.link.Usable(&resp.Diagnostics) {
		return
	}
	dibs, id := m.locate(req.State.Raw)
	err := client.Persist(ctx, func(err error) time.Duration { return admit.Patience(err, 0) }, func() error { return client.Delete[T](ctx, dibs, id) })
	if !api.HasCode(err, api.NotFound) {
		resp.Diagnostics.Append(m.diagnose(err, req.State.Raw)...)
	}
}

func (m *managed[T]) ImportState(ctx context.Context, req resource.ImportStateRequest, resp *resource.ImportStateResponse) {
	if !m.link.Usable(&resp.Diagnostics) {
		return
	}
	found, err := m.imported(ctx, req)
	if err != nil {
		resp.Diagnostics.Append(tfschema.DiagnoseError(err, resp.State.Raw.Type())...)
		return
	}
	resp.State.Raw = stateOf(found, resp.State.Raw)
	identify(resp.Identity, resp.State.Raw)
}

// locate gives the id of the object in a state or an identity, and a client that will talk only to its database.
func (m *managed[T]) locate(state tftypes.Value) (*client.Client, string) {
	o := tfschema.Open(state)
	return m.link.Client.Expecting(tfschema.Get[string](o, "database_id")), tfschema.Get[string](o, "id")
}

// planned is the object that a plan, which has been validated, asks for.
func planned[T api.Object](plan tftypes.Value) T {
	object, _, _ := tfschema.Decode[T](withoutResults(plan))
	return object
}

// takeWait removes a claim's wait and returns it. An update does not queue, but is tried again.
func takeWait[T api.Object](object *T) time.Duration {
	claim := api.ClaimOf(object)
	if claim == nil || claim.Wait == nil {
		return 0
	}
	wait, _ := asDuration(*claim.Wait)
	claim.Wait = nil
	return wait
}

func logStanding(ctx context.Context) func(api.Standing) {
	return func(s api.Standing) {
		tflog.Info(ctx, "Waiting in the queue", map[string]any{"position": s.Position, "reason": s.Reason})
	}
}

// persist sends a write until it is accepted or there is no point in waiting.
func persist[T api.Object](ctx context.Context, wait time.Duration, send func() (T, error)) (written T, err error) {
	err = client.Persist(ctx, func(err error) time.Duration { return admit.Patience(err, wait) }, func() (err error) {
		written, err = send()
		return err
	})
	return written, err
}

// diagnose reports an error, adding the next step that only Terraform's users have.
func (*managed[T]) diagnose(err error, object tftypes.Value) diag.Diagnostics {
	failure, ok := errors.AsType[*api.Error](err)
	if !ok {
		return tfschema.DiagnoseError(err, object.Type())
	}
	advised, database := *failure, tfschema.Get[string](tfschema.Open(object), "database_id")
	switch {
	case failure.ExistingID != "" && database == "":
		advised.Detail += fmt.Sprintf("\n\nTo manage it here, put this resource's own label for NAME in:\n\n  terraform import %s.NAME %s", typeName[T](), failure.ExistingID)
	case failure.Code == api.Infeasible && !isInGroup(tfschema.Open(object)):
		advised.Detail += "\n\nIf this apply also creates or changes the instances that the claim needs, add depends_on."
	case failure.Code == api.InUse:
		advised.Detail += "\n\nIf this apply also shrinks or releases what is in the way, apply that first with -target."
	case failure.Code == api.WrongDatabase && database != "":
		advised.Detail += fmt.Sprintf("\n\nThis %s was made in the database %s, and may still be there. Point the provider at that one, "+
			"with database or endpoint (DIBS_DATABASE, DIBS_ENDPOINT), or restore its backup. "+
			"If it is gone for good, forget the resource with `terraform state rm`, and apply again.", api.KindOf[T]().Noun(), database)
	}
	return tfschema.DiagnoseError(&advised, object.Type())
}
