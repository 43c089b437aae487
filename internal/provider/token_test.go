package provider_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// reserveWith asks a server for one card, as the holder of a secret.
func reserveWith(
	t *testing.T, endpoint, certFile, secret string, options ...func(*api.Reservation),
) (api.Reservation, error) {
	t.Helper()
	settings := connect.Settings{Endpoint: endpoint, CAFile: certFile, Token: secret}
	connection, err := connect.Open(settings, connect.Hooks{})
	if err != nil {
		t.Fatal(err)
	}
	defer connection.Close()
	return client.Create(t.Context(), connection.Client, dibstest.GPUs("H100:1", options...))
}

func TestATokenWorksUntilItIsReplacedOrDestroyed(t *testing.T) {
	t.Parallel()
	const format = `
		resource "dibs_project" "ml" { name = "ml" }
		resource "dibs_token" "ci" {
			name    = "ci"
			project = dibs_project.ml.name
			%s
		}
		output "secret" {
			value     = dibs_token.ci.secret
			sensitive = true
		}`
	fleet := acctest.New(t, dibstest.Node("gpu-01", "H100", 8))
	endpoint, certFile := serve(t, fleet)
	expectOwner := func(secret, owner string) {
		t.Helper()
		claim, err := reserveWith(t, endpoint, certFile, secret)
		if err != nil || *claim.Project != "ml" || claim.Owner != owner {
			t.Fatalf("got %+v, %v; want a claim of %q in the project ml", claim.Claim, err, owner)
		}
		dibstest.Delete[api.Reservation](fleet.Fleet, claim.ID)
	}
	expectRevoked := func(secret string) {
		t.Helper()
		_, err := reserveWith(t, endpoint, certFile, secret)
		dibstest.ExpectError(t, err, api.Unauthenticated)
	}

	w := fleet.Workspace(fmt.Sprintf(format, "owner = \"ada\"\nttl = \"2d\""))
	output := w.Apply()
	first := acctest.Output[string](w, "secret")
	expectOwner(first, "ada")
	token := dibstest.Find[api.Token](fleet.Fleet, "ci")
	if lasts := token.ExpiresAt.Sub(token.CreatedAt); lasts != 48*time.Hour || strings.Contains(output, first) {
		t.Errorf("the token lasts %s, and the apply printed:\n%s", lasts, output)
	}

	w.Write("main.tf", fmt.Sprintf(format, "owner = \"ada\"\nttl = \"48h\""))
	w.ExpectNoChanges()

	fleet.MustReserve("H100:1", dibstest.Named("train"), func(r *api.Reservation) { r.Owner = "ada" })
	w.Write("main.tf", fmt.Sprintf(format, `ttl = "2d"`))
	output = w.Apply()
	if !acctest.Says("If a new token has the same owner", `"ada" still has 1 claim`, `"train"`).MatchString(output) {
		t.Errorf("the replacement printed:\n%s", output)
	}
	second := acctest.Output[string](w, "secret")
	expectRevoked(first)
	expectOwner(second, "ci")

	w.Destroy()
	expectRevoked(second)
}

func TestAnExpiredTokenIsImportedWithAWarningAndARevokedOneIsMadeAgain(t *testing.T) {
	t.Parallel()
	fleet := acctest.Of(t, dibstest.LocalFile.New(t))
	fleet.Clock.Set(time.Now().Add(-2 * time.Hour))
	dibstest.Create(fleet.Fleet, api.Token{Name: "metrics", Role: api.Viewer, TTL: new("1h")})
	w := fleet.Workspace(`
		resource "dibs_token" "metrics" {
			name = "metrics"
			role = "viewer"
			ttl  = "60m"
		}`)
	w.Write("import.tf", "import {\nto = dibs_token.metrics\nid = \"metrics\"\n}")
	output := w.Apply()
	if !acctest.Says("Token has expired", "-replace", "1 imported, 0 added, 0 changed").MatchString(output) {
		t.Errorf("the apply printed:\n%s", output)
	}

	w.Write("import.tf", "")
	dibstest.Delete[api.Token](fleet.Fleet, "metrics")
	w.Apply()
	if token := dibstest.Find[api.Token](fleet.Fleet, "metrics"); token.Role != api.Viewer {
		t.Errorf("the new token is %+v", token)
	}
}

func TestMistakesInTokensAreFoundOffline(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(`
		variable "unknown" { type = string }
		resource "dibs_token" "no_project" { name = "a" }
		resource "dibs_token" "unknown_values" {
			name    = var.unknown
			project = var.unknown
			owner   = var.unknown
			ttl     = var.unknown
		}
		resource "dibs_token" "unknown_role" {
			name    = "b"
			role    = var.unknown
			project = "ml"
			owner   = ""
		}
		ephemeral "dibs_token" "empty_role" {
			name = "c"
			role = ""
		}`)
	var summaries []string
	for _, diagnostic := range w.Validate() {
		summaries = append(summaries, diagnostic.Summary)
	}
	slices.Sort(summaries)
	if want := []string{"Invalid owner", "Member without a project", "Unknown role"}; !slices.Equal(summaries, want) {
		t.Errorf("got %q, want %q", summaries, want)
	}
}

func TestAnEphemeralTokenServesOneRunAndIsThenRevoked(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, dibstest.Node("gpu-01", "H100", 8))
	endpoint, certFile := serve(t, fleet)
	dibstest.Create(fleet.Fleet, api.Project{Name: "ml"})
	viewer := dibstest.Create(fleet.Fleet, api.Token{Name: "ci", Role: api.Viewer}) // This stands for another run's.
	before := dibstest.All[api.Token](fleet.Fleet)
	w := fleet.Workspace(fmt.Sprintf(`
		variable "gpu" { default = "H100:2" }
		ephemeral "dibs_token" "ci" {
			name    = "ci"
			project = "ml"
		}
		provider "dibs" {
			alias    = "member"
			endpoint = %q
			ca_file  = %q
			token    = ephemeral.dibs_token.ci.secret
		}
		resource "dibs_reservation" "train" {
			provider = dibs.member
			name     = "train"
			wait     = "0s"
			request {
				resources { gpu = var.gpu }
			}
		}`, endpoint, certFile))
	expectRevoked := func(after string) {
		t.Helper()
		if diff := cmp.Diff(before, dibstest.All[api.Token](fleet.Fleet)); diff != "" {
			t.Errorf("after %s, the tokens differ:\n%s", after, diff)
		}
	}

	plan, _ := json.Marshal(w.Plan())
	expectRevoked("the plan")
	check := clitest.Shell{Stdin: string(plan)}
	check.Env = map[string]string{"DIBS_ENDPOINT": endpoint, "DIBS_CA_FILE": certFile, "DIBS_TOKEN": viewer.Secret}
	if report := check.Run(t, "check", "-").Expect(t, 3).Stdout; !strings.Contains(report, "--project") {
		t.Errorf("the check printed:\n%s", report)
	}
	check.Run(t, "check", "-", "--project=ml").Expect(t, 0)
	w.Run("apply", "plan.out")
	expectRevoked("the apply")
	if claim := dibstest.Find[api.Reservation](fleet.Fleet, "train"); *claim.Project != "ml" || claim.Owner != "ci" {
		t.Errorf("the claim is %+v", claim.Claim)
	}
	if secretPattern.MatchString(string(plan) + w.Read("terraform.tfstate")) {
		t.Error("the plan or the state has a secret")
	}

	w.Fail(acctest.Says("infeasible"), "apply", "-auto-approve", "-var=gpu=A100:1")
	expectRevoked("a failed apply")

	w.Write("main.tf", strings.Replace(w.Read("main.tf"), `"ml"`, `"new"`, 1))
	w.Fail(acctest.Says(`There is no project "new"`, "first apply its dibs_project with -target"), "plan")
}

var secretPattern = regexp.MustCompile(api.SecretPrefix + "[A-Z2-7]{26}")
