package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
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

// webhookFlags are those of dibs webhook create.
type webhookFlags struct {
	url, urlFile, secretFile string
	events                   []string
	textOnly                 bool
}

func (a *app) webhookCreateCommand() *cobra.Command {
	var given webhookFlags
	cmd := &cobra.Command{
		Use:   "create NAME",
		Short: "Create a webhook, and print its secret once",
		Long: `Create a webhook, which gets the events that happen from now on. Only dibs serve posts them.
--project narrows them to one project. Unless it is given a secret, dibs makes one and prints it once.`,
		Example: `  dibs webhook create audit --url https://audit.example.com/dibs --events '*'
  dibs webhook create ml-chat --url-file chat-url.txt --project ml --events expiring,preempted,degraded`,
		Args: oneArgument("a name for the webhook"),
		RunE: func(cmd *cobra.Command, args []string) error {
			webhook, err := a.webhookOf(cmd, args[0], given)
			if err != nil {
				return err
			}
			return a.createWebhook(cmd.Context(), webhook)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&given.url, "url", "", "where events are posted")
	flags.StringVar(&given.urlFile, "url-file", "",
		"read the URL from this `FILE`, or from standard input for -, to keep it out of the shell's history")
	flags.StringVar(&given.secretFile, "secret-file", "", "read the secret from this `FILE`, or standard input for -")
	flags.StringSliceVar(&given.events, "events", nil,
		"actions, kinds, KIND.ACTION or * (default all but renewed, janitor, token and webhook)")
	flags.BoolVar(&given.textOnly, "text-only", false, "post only the field text, as Google Chat and Mattermost need")
	return cmd
}

// webhookOf reads and checks the flags of dibs webhook create.
func (a *app) webhookOf(cmd *cobra.Command, name string, given webhookFlags) (api.Webhook, error) {
	webhook := api.Webhook{Name: name, URL: &given.url, Events: given.events}
	isGiven := cmd.Flags().Changed
	if isGiven("url") == isGiven("url-file") {
		return webhook, usageError(cmd, "Give either --url or --url-file.")
	}
	if given.urlFile == "-" && given.secretFile == "-" {
		return webhook, usageError(cmd, "Only one of the URL and the secret can come from standard input.")
	}
	var err error
	if isGiven("url-file") {
		if webhook.URL, err = a.readSecretFile("--url-file", given.urlFile); err != nil {
			return webhook, err
		}
	}
	if isGiven("secret-file") {
		if webhook.Secret, err = a.readSecretFile("--secret-file", given.secretFile); err != nil {
			return webhook, err
		}
	}
	if a.flags.Project != "" { // DIBS_PROJECT is only a default for claims, and would silently narrow the events.
		webhook.Project = &a.flags.Project
	}
	if given.textOnly {
		webhook.TextOnly = new(true)
	}
	_, problems := demand.ParseWebhook(webhook, nil)
	return webhook, problems.Err()
}

// readSecretFile reads one value from a file, or from standard input for "-". Its error does not quote the path,
// which by mistake may be the value itself.
func (a *app) readSecretFile(flag, path string) (*string, error) {
	unreadable := api.Errorf(api.Invalid, "File not readable",
		"The file that %s names cannot be read. Give the path of a file, or - for standard input.", flag)
	source := a.Stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, unreadable
		}
		defer file.Close()
		source = file
	}
	content, err := io.ReadAll(io.LimitReader(source, 2*api.MaxValueBytes))
	if err != nil {
		return nil, unreadable
	}
	const byteOrderMark = "\ufeff"
	return new(strings.TrimSpace(strings.TrimPrefix(string(content), byteOrderMark))), nil
}

func (a *app) createWebhook(ctx context.Context, webhook api.Webhook) error {
	dibs, err := a.connect()
	if err != nil {
		return err
	}
	created, err := dibs.Client.CreateWebhook(ctx, webhook)
	if err != nil {
		return err
	}
	if a.json {
		return output.WriteJSON(a.Stdout, withoutURL(created))
	}
	defer a.warnOfDelivery(created)
	if created.Secret == nil {
		a.notef("Created the webhook %q, which posts to %s.", created.Name, created.Receiver)
		return nil
	}
	a.notef("Created the webhook %q, which posts to %s. Its secret is shown only once:", created.Name, created.Receiver)
	return a.printLine(*created.Secret)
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
