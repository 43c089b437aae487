package resources

import (
	"context"
	"fmt"

	"github.com/hashicorp/terraform-plugin-framework/diag"
	"github.com/hashicorp/terraform-plugin-framework/path"
	"github.com/hashicorp/terraform-plugin-framework/resource"
	"github.com/hashicorp/terraform-plugin-framework/resource/schema"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// The attributes of a secret that stays out of plans and states.
const (
	writeOnlySecret        = "secret_wo"
	writeOnlySecretVersion = "secret_wo_version"
)

// webhookResource differs from other resources in that dibs never returns the secret that it has been given.
type webhookResource struct {
	*managed[api.Webhook]
}

// Webhook is the resource dibs_webhook.
func Webhook() resource.Resource {
	return webhookResource{&managed[api.Webhook]{
		schema:   webhookSchema,
		validate: validatorOf(demand.ParseWebhook),
		plan:     planWebhook,
	}}
}

func webhookSchema() schema.Schema {
	url := requiredString("Where events are posted, over `https://` or `http://`. No redirect is followed.")
	url.Sensitive = true
	secret := optionalComputedString("The key of the signatures: `whsec_`, and 24 to 64 bytes in base64. " +
		"By default dibs makes one. It is kept in Terraform's state, and is null after an import or with `secret_wo`.")
	secret.Sensitive = true
	writeOnly := optionalString("Like `secret`, but never kept in a plan or a state. It needs `secret_wo_version`.")
	writeOnly.Sensitive = true
	writeOnly.WriteOnly = true

	return schema.Schema{
		MarkdownDescription: "Has `dibs serve` post events to a URL, such as that of a chat channel. " +
			"Every attribute updates in place. Failures to deliver are warnings, and never drift. " +
			"Through a server, managing it needs an administrator's token. See [Webhooks](../guides/webhooks.md).",
		Attributes: attributes{
			"name":                 requiredString("Unique among webhooks."),
			"url":                  url,
			"secret":               secret,
			writeOnlySecret:        writeOnly,
			writeOnlySecretVersion: optionalNumber("Change it to have an update send `secret_wo`."),
			"events": optionalList(types.StringType,
				"Each is an action such as `\"expiring\"`, a kind such as `\"maintenance\"`, both as in "+
					"`\"resource_instance.down\"`, or `\"*\"`. By default, all but `renewed`, `janitor` and "+
					"the events of tokens and webhooks."),
			"project": optionalString("Only the events of this project and of what belongs to it. " +
				"By default, those of the whole fleet."),
			"text_only": schema.BoolAttribute{
				Optional: true,
				MarkdownDescription: "Post only the field `text`. " +
					"Google Chat and Mattermost need this, because they refuse the other fields.",
			},
		},
	}
}

func (r webhookResource) ValidateConfig(
	ctx context.Context, req resource.ValidateConfigRequest, resp *resource.ValidateConfigResponse,
) {
	r.managed.ValidateConfig(ctx, req, resp)

	const summary = "Invalid secret"
	config := tfschema.ObjectOf(req.Config.Raw)
	isOmitted := func(name string) bool { return config.Attributes[name].IsNull() }
	isSet := func(name string) bool { return config.Attributes[name].IsKnown() && !isOmitted(name) }
	switch {
	case isSet(writeOnlySecret) && isSet("secret"):
		resp.Diagnostics.AddAttributeError(path.Root(writeOnlySecret), summary,
			"A webhook has one secret. Remove secret or secret_wo.")
	case isSet(writeOnlySecret) && isOmitted(writeOnlySecretVersion):
		resp.Diagnostics.AddAttributeError(path.Root(writeOnlySecret), summary,
			"Terraform cannot see when secret_wo changes. Add secret_wo_version = 1, and raise it for a new secret.")
	case isSet(writeOnlySecretVersion) && isOmitted(writeOnlySecret):
		resp.Diagnostics.AddAttributeError(path.Root(writeOnlySecretVersion), summary,
			"secret_wo_version has no effect without secret_wo. Set both, or neither.")
	case isSet(writeOnlySecret):
		secret := tfschema.Get[string](config, writeOnlySecret)
		for _, problem := range demand.CheckWebhookSecret(api.Root, secret, nil) {
			resp.Diagnostics.AddAttributeError(path.Root(writeOnlySecret), problem.Summary, problem.Detail)
		}
	}
}

func planWebhook(p planner[api.Webhook]) {
	p.keepFromState("secret")
	if p.config.Attributes["secret"].IsNull() && !p.config.Attributes[writeOnlySecretVersion].IsNull() {
		tfschema.Set[*string](p.plan, "secret", nil)
	}
}

func (r webhookResource) Create(ctx context.Context, req resource.CreateRequest, resp *resource.CreateResponse) {
	r.provider.Preview.Stop()
	if !r.provider.RequireClient(&resp.Diagnostics) {
		return
	}
	wanted := decodeInputs[api.Webhook](req.Plan.Raw)
	if secret := tfschema.Get[*string](tfschema.ObjectOf(req.Config.Raw), writeOnlySecret); secret != nil {
		wanted.Secret = secret
	}
	var created api.Webhook
	err := retry(ctx, 0, func() (err error) {
		created, err = r.provider.Client.CreateWebhook(ctx, wanted)
		return err
	})
	if err != nil {
		resp.Diagnostics.Append(diagnose[api.Webhook](err, req.Plan.Raw)...)
		return
	}
	resp.State.Raw = webhookState(created, req.Plan.Raw)
	setIdentity(resp.Identity, resp.State.Raw)
	resp.Diagnostics.Append(saveVersion(ctx, resp.Private, created)...)
	resp.Diagnostics.Append(deliveryWarnings(created)...)
}

func (r webhookResource) Read(ctx context.Context, req resource.ReadRequest, resp *resource.ReadResponse) {
	current, found := r.readCurrent(ctx, req, resp)
	if !found {
		return
	}
	resp.State.Raw = webhookState(current, req.State.Raw)
	resp.Diagnostics.Append(saveVersion(ctx, resp.Private, current)...)
	resp.Diagnostics.Append(deliveryWarnings(current)...)
	r.provider.Preview.Refreshed(api.KindWebhook, current.ID, current.Name)
}

func (r webhookResource) Update(ctx context.Context, req resource.UpdateRequest, resp *resource.UpdateResponse) {
	r.provider.Preview.Stop()
	if !r.provider.RequireClient(&resp.Diagnostics) {
		return
	}
	dibs, _ := r.clientAndID(req.State.Raw)
	wanted := decodeInputs[api.Webhook](req.Plan.Raw)
	wanted.Version = savedVersion(ctx, req.Private)
	wanted.Secret = secretOfUpdate(tfschema.ObjectOf(req.Config.Raw), tfschema.ObjectOf(req.State.Raw))

	var updated api.Webhook
	err := retry(ctx, 0, func() (err error) {
		updated, err = client.Update(ctx, dibs, wanted)
		return err
	})
	if err != nil {
		resp.Diagnostics.Append(diagnose[api.Webhook](err, req.State.Raw)...)
		return
	}
	resp.State.Raw = webhookState(updated, req.Plan.Raw)
	setIdentity(resp.Identity, resp.State.Raw)
	resp.Diagnostics.Append(saveVersion(ctx, resp.Private, updated)...)
}

// secretOfUpdate is the secret that an update sends, if any. A write-only one may be new in every run, so it is
// sent only if its version has changed.
func secretOfUpdate(config, state tfschema.Object) *string {
	writeOnly := tfschema.Get[*string](config, writeOnlySecret)
	if writeOnly != nil && !config.Attributes[writeOnlySecretVersion].Equal(state.Attributes[writeOnlySecretVersion]) {
		return writeOnly
	}
	return tfschema.Get[*string](config, "secret")
}

// webhookState is [stateOf] with what dibs does not return taken from the plan or the state that came before.
func webhookState(webhook api.Webhook, prior tftypes.Value) tftypes.Value {
	old := tfschema.ObjectOf(prior)
	state := tfschema.ObjectOf(stateOf(webhook, prior))
	state.Attributes[writeOnlySecretVersion] = old.Attributes[writeOnlySecretVersion]
	if old.Attributes["secret"].IsKnown() {
		state.Attributes["secret"] = old.Attributes["secret"]
	}
	return state.Value()
}

func deliveryWarnings(webhook api.Webhook) diag.Diagnostics {
	if webhook.Delivery == nil || webhook.Delivery.Warning == "" {
		return nil
	}
	summary := "Webhook is not delivering"
	if webhook.Delivery.Status == api.DeliveryOK {
		summary = "Webhook has skipped events"
	}
	detail := fmt.Sprintf("The webhook %s needs attention. %s", spell.Quote(webhook.Name), webhook.Delivery.Warning)
	return diag.Diagnostics{diag.NewWarningDiagnostic(summary, detail)}
}
