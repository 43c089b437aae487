package cli

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// webhookFlags are those that dibs webhook create and dibs webhook update share.
type webhookFlags struct {
	url, urlFile, secretFile string
	events                   []string
	textOnly                 bool
}

func (f *webhookFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.url, "url", "", "where events are posted")
	flags.StringVar(&f.urlFile, "url-file", "",
		"read the URL from this `FILE`, or from standard input for -, to keep it out of the shell's history")
	flags.StringVar(&f.secretFile, "secret-file", "", "read the secret from this `FILE`, or standard input for -")
	flags.StringSliceVar(&f.events, "events", nil,
		"actions, kinds, KIND.ACTION or * (a new webhook gets all but renewed, janitor, token and webhook)")
	flags.BoolVar(&f.textOnly, "text-only", false, "post only the field text, as Google Chat and Mattermost need")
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
			if !cmd.Flags().Changed("url") && !cmd.Flags().Changed("url-file") {
				return usageError(cmd, "Give either --url or --url-file.")
			}
			webhook, err := a.withWebhookFlags(cmd, api.Webhook{Name: args[0]}, given)
			if err != nil {
				return err
			}
			return a.createWebhook(cmd.Context(), webhook)
		},
	}
	given.addTo(cmd)
	return cmd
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
	return a.printWrittenWebhook("Created", created)
}

func (a *app) webhookUpdateCommand() *cobra.Command {
	var given webhookFlags
	var newSecret bool
	cmd := &cobra.Command{
		Use:   "update NAME_OR_ID",
		Short: "Change a webhook's URL, secret or events",
		Long: `Change what the flags name, and keep the rest of a webhook, including the events that it has yet to post.
--project narrows it to another project. If Terraform manages the webhook, change it there instead.`,
		Example: `  dibs webhook update audit --new-secret
  dibs webhook update ml-chat --url-file chat-url.txt`,
		Args: oneArgument("the webhook's name or id"),
		RunE: func(cmd *cobra.Command, args []string) error {
			changes := []string{"url", "url-file", "secret-file", "new-secret", "events", "text-only", "project"}
			if !slices.ContainsFunc(changes, cmd.Flags().Changed) {
				return usageError(cmd, "Say what to change, such as --url, --new-secret or --events.")
			}
			if newSecret && cmd.Flags().Changed("secret-file") {
				return usageError(cmd, "Give --new-secret or --secret-file, not both.")
			}
			return a.updateWebhook(cmd, args[0], given, newSecret)
		},
	}
	given.addTo(cmd)
	cmd.Flags().BoolVar(&newSecret, "new-secret", false, "make a new secret, and print it once")
	return cmd
}

func (a *app) updateWebhook(cmd *cobra.Command, nameOrID string, given webhookFlags, newSecret bool) error {
	dibs, err := a.connect()
	if err != nil {
		return err
	}
	current, err := client.Find[api.Webhook](cmd.Context(), dibs.Client, nameOrID, "")
	if err != nil {
		return err
	}
	wanted, err := a.withWebhookFlags(cmd, withoutURL(current), given)
	if err != nil {
		return err
	}
	if newSecret {
		wanted.Secret = new(api.NewWebhookSecret())
	}
	updated, err := client.Update(cmd.Context(), dibs.Client, wanted)
	if err != nil {
		return err
	}
	if newSecret {
		updated.Secret = wanted.Secret
	}
	return a.printWrittenWebhook("Updated", updated)
}

// withWebhookFlags returns a webhook with the changes that the given flags ask for, and checks the result.
func (a *app) withWebhookFlags(cmd *cobra.Command, webhook api.Webhook, given webhookFlags) (api.Webhook, error) {
	isGiven := cmd.Flags().Changed
	if isGiven("url") && isGiven("url-file") {
		return webhook, usageError(cmd, "Give --url or --url-file, not both.")
	}
	if given.urlFile == "-" && given.secretFile == "-" {
		return webhook, usageError(cmd, "Only one of the URL and the secret can come from standard input.")
	}
	if isGiven("url") {
		webhook.URL = &given.url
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
	if isGiven("events") {
		webhook.Events = given.events
	}
	if isGiven("project") { // DIBS_PROJECT is only a default for claims, and would silently narrow the events.
		webhook.Project = &a.flags.Project
	}
	if given.textOnly {
		webhook.TextOnly = new(true)
	} else if isGiven("text-only") {
		webhook.TextOnly = nil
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
	text := transform.NewReader(source, unicode.BOMOverride(encoding.Nop.NewDecoder()))
	content, err := io.ReadAll(io.LimitReader(text, 2*api.MaxValueBytes))
	if err != nil {
		return nil, unreadable
	}
	value := strings.TrimSpace(string(content))
	if value == "" {
		return nil, api.Errorf(api.Invalid, "Empty file", "The file that %s names is empty. Put the value in it.", flag)
	}
	return &value, nil
}

// printWrittenWebhook says what was done to a webhook, and prints its secret if dibs has made one.
func (a *app) printWrittenWebhook(done string, webhook api.Webhook) error {
	if a.json {
		return output.WriteJSON(a.Stdout, withoutURL(webhook))
	}
	defer a.warnOfDelivery(webhook)
	if webhook.Secret == nil {
		a.notef("%s the webhook %q, which posts to %s.", done, webhook.Name, webhook.Receiver)
		return nil
	}
	a.notef("%s the webhook %q, which posts to %s. Its secret is shown only once:",
		done, webhook.Name, webhook.Receiver)
	return a.printLine(*webhook.Secret)
}
