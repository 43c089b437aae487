package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

func (a *app) webhookCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "webhook",
		Short: "Have a server post events to a chat channel or a program",
		RunE:  offerSubcommands,
	}
	cmd.AddCommand(
		a.webhookCreateCommand(),
		a.webhookUpdateCommand(),
		&cobra.Command{
			Use:   "list",
			Short: "List webhooks and how their delivery stands, without their secrets and the paths of their URLs",
			Args:  noArguments,
			RunE:  func(cmd *cobra.Command, _ []string) error { return a.listWebhooks(cmd.Context()) },
		},
		a.oneWebhookCommand("test", "Post a test message, and fail unless the receiver accepts it", a.testWebhook),
		a.oneWebhookCommand("resume", "End a webhook's pause, and try its next event at once", a.resumeWebhook),
		a.oneWebhookCommand("delete", "Delete a webhook, which gets no more events", a.deleteWebhook),
	)
	return cmd
}

// withoutURL is a webhook as it is printed. Output often ends up in a log, and the URL of a chat tool is a secret.
func withoutURL(webhook api.Webhook) api.Webhook {
	webhook.URL = nil
	return webhook
}

func (a *app) listWebhooks(ctx context.Context) error {
	dibs, err := a.connect()
	if err != nil {
		return err
	}
	webhooks, err := client.List[api.Webhook](ctx, dibs.Client, api.Query{Project: a.flags.Project})
	if err != nil {
		return err
	}
	table := output.NewTable("NAME", "RECEIVER", "PROJECT", "EVENTS", "STATUS", "DELIVERED", "SKIPPED", "LAST-DELIVERY")
	for i, webhook := range webhooks {
		webhooks[i] = withoutURL(webhook)
		delivery := ptr.Deref(webhook.Delivery, api.Delivery{})
		table.Add(
			webhook.Name, webhook.Receiver, ptr.Deref(webhook.Project, ""),
			cmp.Or(strings.Join(webhook.Events, ","), "default"), string(delivery.Status),
			output.Count(delivery.Delivered), output.Count(delivery.Skipped), output.Time(delivery.LastDeliveredAt),
		)
	}
	if err := a.print(webhooks, table); err != nil || a.json {
		return err
	}
	for _, webhook := range webhooks {
		a.warnOfDelivery(webhook)
	}
	return nil
}

func (a *app) warnOfDelivery(webhook api.Webhook) {
	if webhook.Delivery != nil && webhook.Delivery.Warning != "" {
		a.warnOfWebhook(webhook.Name, webhook.Delivery.Warning)
	}
}

func (a *app) warnOfWebhook(name, warning string) {
	a.notef("\nWarning: The webhook %s needs attention. %s", spell.Quote(name), warning)
}

// oneWebhookCommand is a command that finds the webhook which its argument names, and acts on it.
func (a *app) oneWebhookCommand(
	verb, summary string, act func(context.Context, *client.Client, api.Webhook) error,
) *cobra.Command {
	return &cobra.Command{
		Use:   verb + " NAME_OR_ID",
		Short: summary,
		Args:  oneArgument("the webhook's name or id"),
		RunE: func(cmd *cobra.Command, args []string) error {
			dibs, err := a.connect()
			if err != nil {
				return err
			}
			webhook, err := client.Find[api.Webhook](cmd.Context(), dibs.Client, args[0], "")
			if err != nil {
				return err
			}
			return act(cmd.Context(), dibs.Client, withoutURL(webhook))
		},
	}
}

func (a *app) testWebhook(ctx context.Context, dibs *client.Client, webhook api.Webhook) error {
	result, err := dibs.TestWebhook(ctx, webhook.ID)
	if err != nil {
		return err
	}
	switch {
	case a.json:
		err = output.WriteJSON(a.Stdout, result)
	case result.Delivered:
		a.notef("%s accepted the test message, with the status %d.", webhook.Receiver, result.HTTPStatus)
		a.warnOfDelivery(webhook)
	default:
		a.notef("Error: The test message did not get through to %s. %s", webhook.Receiver, result.Error)
	}
	if err == nil && !result.Delivered {
		return &exitError{status: statusFailed}
	}
	return err
}

func (a *app) resumeWebhook(ctx context.Context, dibs *client.Client, webhook api.Webhook) error {
	resumed, err := dibs.ResumeWebhook(ctx, webhook.ID)
	if err != nil {
		return err
	}
	if a.json {
		return output.WriteJSON(a.Stdout, withoutURL(resumed))
	}
	a.notef("Resumed the webhook %q. `dibs webhook list` shows how its next attempt goes.", resumed.Name)
	return nil
}

func (a *app) deleteWebhook(ctx context.Context, dibs *client.Client, webhook api.Webhook) error {
	if err := client.Delete[api.Webhook](ctx, dibs, webhook.ID); err != nil {
		return err
	}
	if a.json {
		return output.WriteJSON(a.Stdout, webhook)
	}
	a.notef("Deleted the webhook %q.", webhook.Name)
	return nil
}
