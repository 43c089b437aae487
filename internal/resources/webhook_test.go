package resources_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/webhooktest"
)

func TestAWebhookKeepsItsSecretUntilAWriteOnlyOneReplacesIt(t *testing.T) {
	t.Parallel()
	fleet := acctest.Of(t, dibstest.LocalFile.New(t))
	receiver := webhooktest.New(t)
	config := func(attributes string) string {
		return fmt.Sprintf(`
			resource "dibs_webhook" "chat" {
				url = %q
				%s
			}
			output "secret" {
				value     = dibs_webhook.chat.secret
				sensitive = true
			}`, receiver.URL, attributes)
	}
	expectSignedWith := func(secret, printed string) {
		t.Helper()
		receiver.SetSecret(secret)
		result, err := fleet.Client.TestWebhook(t.Context(), dibstest.All[api.Webhook](fleet.Fleet)[0].ID)
		if err != nil || !result.Delivered {
			t.Errorf("the test gave %+v and %v", result, err)
		}
		if strings.Contains(printed, secret) || strings.Contains(printed, "hidden-path") {
			t.Errorf("a secret was printed:\n%s", printed)
		}
	}

	w := fleet.Workspace(config(`name = "chat"`))
	printed := w.Apply()
	generated := acctest.Output[string](w, "secret")
	expectSignedWith(generated, printed)
	if !acctest.Says("Webhook is not delivering", "dibs serve").MatchString(printed) {
		t.Errorf("the apply did not say that no server runs:\n%s", printed)
	}

	w.Write("main.tf", config("name = \"renamed\"\nevents = [\"expiring\"]\ntext_only = true"))
	expectSignedWith(generated, w.Apply())

	chosen := api.NewWebhookSecret()
	w.Write("main.tf", config(fmt.Sprintf("name = \"renamed\"\nsecret_wo = %q\nsecret_wo_version = 1", chosen)))
	expectSignedWith(chosen, w.Apply())
	if state := w.Read("terraform.tfstate"); strings.Contains(state, api.WebhookSecretPrefix) {
		t.Errorf("the state has a secret:\n%s", state)
	}
	w.ExpectNoChanges()
}

func TestAWebhookIsImportedAndItsPlanIsChecked(t *testing.T) {
	t.Parallel()
	fleet := acctest.Of(t, dibstest.LocalFile.New(t))
	receiver := webhooktest.New(t)
	dibstest.Create(fleet.Fleet, receiver.Webhook("chat", "expired"))
	w := fleet.Workspace(fmt.Sprintf(`
		import {
			to = dibs_webhook.chat
			id = "chat"
		}
		resource "dibs_webhook" "chat" {
			name   = "chat"
			url    = %[1]q
			events = ["expired"]
		}
		resource "dibs_webhook" "twin" {
			name = "chat"
			url  = %[1]q
		}
		resource "dibs_webhook" "lost" {
			name    = "lost"
			url     = %[1]q
			project = "nowhere"
		}`, receiver.URL))
	printed := w.Run("plan", "-out=plan.out")
	if !acctest.Says("1 to import, 2 to add, 0 to change").MatchString(printed) {
		t.Errorf("the plan printed:\n%s", printed)
	}

	shell := clitest.Shell{Env: fleet.Env, Stdin: w.Run("show", "-json", "plan.out")}
	result := shell.Run(t, "check", "-")
	printed = result.Stdout + result.Stderr
	refusals := acctest.Says(`There is no project "nowhere"`).MatchString(printed) &&
		acctest.Says(`The webhook "chat" already exists`).MatchString(printed)
	if result.Status == 0 || !refusals || strings.Contains(printed, "hidden-path") {
		t.Errorf("the check ended with %d, and printed:\n%s", result.Status, printed)
	}
}

func TestAWebhookIsValidatedOfflineAndUnknownValuesPass(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(`
		variable "later" { type = string }
		resource "dibs_webhook" "unknown" {
			name              = var.later
			url               = var.later
			events            = [var.later]
			project           = var.later
			secret_wo         = var.later
			secret_wo_version = 1
		}
		resource "dibs_webhook" "wrong" {
			name              = "wrong"
			url               = "localhost/path"
			events            = ["expired", "expird"]
			secret_wo         = "too plain"
			secret_wo_version = 1
		}`)
	var got []string
	for _, diagnostic := range w.Validate() {
		attribute, _, _ := strings.Cut(strings.TrimSpace(diagnostic.Snippet.Code), " ")
		got = append(got, attribute+": "+diagnostic.Summary)
	}
	slices.Sort(got)
	want := []string{"events: Unknown event", "secret_wo: Invalid secret", "url: Invalid URL"}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
