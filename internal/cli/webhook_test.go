package cli_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/webhooktest"
)

func TestAnUpdateOfAWebhookChangesOnlyWhatItsFlagsName(t *testing.T) {
	t.Parallel()
	fleet := dibstest.New(t, dibstest.Node("gpu-01", "H100", 8))
	old, next := webhooktest.New(t), webhooktest.New(t)
	shell := clitest.Shell{Env: fleet.Env()}
	secret := shell.Must(t, "webhook", "create", "chat", "--url", old.URL, "--project", "default", "--text-only")
	shell.Run(t, "webhook", "update", "chat").Expect(t, 1, "Say what to change")
	shell.Run(t, "webhook", "update", "chat", "--url", "localhost").Expect(t, 1, "--url: ")

	next.SetSecret(strings.TrimSpace(secret))
	printed := shell.Must(t, "webhook", "update", "chat", "--url", next.URL, "--events", "expiring", "--json")
	updated := clitest.Decode[api.Webhook](t, printed)
	if updated.URL != nil || updated.Secret != nil || updated.Project == nil || updated.TextOnly == nil {
		t.Errorf("got %s", printed)
	}
	shell.Must(t, "webhook", "test", "chat")
	if events := shell.Must(t, "events", "--kind", "webhook"); !strings.Contains(events, `Set events to ["expiring"]`) {
		t.Errorf("the events are\n%s", events)
	}

	next.SetSecret(strings.TrimSpace(shell.Must(t, "webhook", "update", "chat", "--new-secret")))
	shell.Must(t, "webhook", "test", "chat")

	shell.Stdin = api.NewWebhookSecret()
	shell.Run(t, "webhook", "update", "chat", "--secret-file", "-", "--new-secret").Expect(t, 1, "not both")
	if printed := shell.Must(t, "webhook", "update", "chat", "--secret-file", "-", "--text-only=false"); printed != "" {
		t.Errorf("an update with a given secret printed %q", printed)
	}
	shell.Run(t, "webhook", "test", "chat").Expect(t, 1, "401")
	next.SetSecret(shell.Stdin)
	shell.Must(t, "webhook", "test", "chat")

	stored := dibstest.Find[api.Webhook](fleet, "chat")
	if stored.TextOnly != nil || len(stored.Events) != 1 {
		t.Errorf("the webhook is %+v", stored)
	}
	if events := shell.Must(t, "events", "--json"); strings.Contains(events, api.WebhookSecretPrefix) ||
		strings.Contains(events, webhooktest.Path) {
		t.Errorf("the events have a secret:\n%s", events)
	}
}

func TestAWebhookOfAProjectRefusesEventsThatNoProjectHas(t *testing.T) {
	t.Parallel()
	shell := clitest.Shell{Env: dibstest.New(t, dibstest.Node("gpu-01", "H100", 8)).Env()}
	create := []string{"webhook", "create", "chat", "--url", webhooktest.New(t).URL, "--project", "default", "--events"}
	for _, events := range []string{"maintenance", "expiring,down", "resource_instance.updated", "*.reset"} {
		shell.Run(t, append(create, events)...).Expect(t, 1, "--events", "no project")
	}
	shell.Must(t, append(create, "*,created,project.updated,token,webhook,degraded")...)
}
