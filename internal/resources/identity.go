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

// IdentitySchema leaves out the name, because a claim can be renamed and a later object can reuse any name.
func (*managed[T]) IdentitySchema(
	_ context.Context, _ resource.IdentitySchemaRequest, resp *resource.IdentitySchemaResponse,
) {
	resp.IdentitySchema = identityschema.Schema{Attributes: map[string]identityschema.Attribute{
		"id": identityschema.StringAttribute{
			RequiredForImport: true,
			Description:       "The id of the " + api.KindOf[T]().Noun() + ".",
		},
		"database_id": identityschema.StringAttribute{
			OptionalForImport: true,
			Description: "The identity of the database that has it. If given, importing from any other is " +
				"an error.",
		},
	}}
}

// setIdentity copies an object's identity from its state. A state that was written without an identity gains one.
func setIdentity(identity *tfsdk.ResourceIdentity, state tftypes.Value) {
	from := tfschema.ObjectOf(state)
	to := tfschema.ObjectOf(identity.Raw)
	for name := range to.Type.AttributeTypes {
		to.Attributes[name] = from.Attributes[name]
	}
	identity.Raw = to.Value()
}

// findImported returns the object that an import names. An import gives either an
// import id, which may be the object's id or its name, or a resource identity.
func (m *managed[T]) findImported(ctx context.Context, req resource.ImportStateRequest) (T, error) {
	hasIdentity := req.Identity != nil && !req.Identity.Raw.IsNull()
	if req.ID != "" || !hasIdentity {
		find := m.find
		if find == nil {
			find = client.Find[T]
		}
		return find(ctx, m.provider.Client, req.ID, m.provider.Project)
	}

	var none T
	dibs, id := m.clientAndID(req.Identity.Raw)
	if id == "" {
		return none, identityNotFound(none.Kind(), id)
	}
	found, err := client.Get[T](ctx, dibs, id)
	if api.HasCode(err, api.NotFound) {
		return none, identityNotFound(none.Kind(), id)
	}
	return found, err
}

func identityNotFound(kind api.Kind, id string) error {
	const format = "There is no %s with the id %s. Check that this is the right database. " +
		"To import by name, write id = NAME in place of identity."
	return api.Errorf(api.NotFound, "No such "+kind.Noun(), format, kind.Noun(), spell.Quote(id))
}
