package resources

import (
	"context"

	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/identityschema"
	"github.com/hashicorp/terraform-plugin-framework/tfsdk"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

var _ resource.ResourceWithIdentity = (*managed[api.Reservation])(nil)

// IdentitySchema leaves the name out: a claim can be renamed, and any name can pass to a later object.
func (*managed[T]) IdentitySchema(_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse) {
	resp.IdentitySchema = identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"id": identityschema.StringAttribute{RequiredForImport: true, Description: "The id of the " + api.KindOf[T]().Noun() + "."},
		"database_id": identityschema.StringAttribute{
			OptionalForImport: true, Description: "The identity of the database that has it. If given, importing from any other is an error.",
		},
	}}
}

// identify copies an object's identity from its state, so a state that was written without one gains it.
func identify(identity *tfsdk.ResourceIdentity, state tftypes.Value) {
	from, to := tfschema.Open(state), tfschema.Open(identity.Raw)
	for name := range to.Type.AttributeTypes {
		to.Attributes[name] = from.Attributes[name]
	}
	identity.Raw = to.Value()
}

// imported finds the object that an import names: by identity, else by id or name.
func (m *managed[T]) imported(ctx context.Context, req resource.ImportStateRequest) (T, error) {
	if req.ID != "" || req.Identity == nil || req.Identity.Raw.IsNull() {
		return client.Find[T](ctx, m.link.Client, req.ID, m.link.Project)
	}
	dibs, id := m.locate(req.Identity.Raw)
	var found T
	noun := found.Kind().Noun()
	missing := api.Errorf(api.NotFound, "No such "+noun, "There is no %s with the id %s. Check that this is the right database. "+
		"To import by name, write id = NAME in place of identity.", noun, spell.Quote(id))
	if id == "" {
		return found, missing
	}
	found, err := client.Get[T](ctx, dibs, id)
	if api.HasCode(err, api.NotFound) {
		return found, missing
	}
	return found, err
}
