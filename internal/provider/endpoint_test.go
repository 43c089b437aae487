package provider_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/server"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

const twoCards = `
resource "dibs_reservation" "train" {
  wait = "0s"
  request {
    resources { gpu = "H100:2" }
  }
}
output "project" { value = dibs_reservation.train.project }
`

// serve puts a server with TLS in front of a fleet, and returns its URL and its certificate's file.
func serve(t *testing.T, fleet *acctest.Fleet) (endpoint, certFile string) {
	t.Helper()
	certFile, keyFile := dibstest.Certificate(t)
	config := server.Config{Database: fleet.Database, TLSCert: certFile, TLSKey: keyFile}
	running, err := server.Start(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = running.Close() })
	return running.URL, certFile
}

func memberOf(fleet *acctest.Fleet, project string) api.Token {
	dibstest.Create(fleet.Fleet, api.Project{Name: project})
	return dibstest.Create(fleet.Fleet, api.Token{Name: project, Role: api.Member, Project: &project})
}

func TestSettingsInHCLReachAServerWhateverTheEnvironmentSays(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, dibstest.Node("gpu-01", "H100", 8))
	endpoint, certFile := serve(t, fleet)
	secret := memberOf(fleet, "ml").Secret
	w := fleet.Workspace(twoCards + fmt.Sprintf(`
		provider "dibs" {
			endpoint = %q
			token    = %q
			ca_file  = %q
		}`, endpoint, secret, certFile))
	w.Env = map[string]string{
		connect.EnvDatabase: "other.db",
		connect.EnvToken:    "other",
		connect.EnvCAFile:   "other.pem",
	}

	output := w.Apply()
	if project := acctest.Output[string](w, "project"); project != "ml" || fleet.Held("H100") != 2 {
		t.Errorf("the claim went to the project %q, and %v cards are held", project, fleet.Held("H100"))
	}
	if strings.Contains(output+w.Read("terraform.tfstate"), secret) {
		t.Error("the output or the state has the token")
	}
	w.ExpectNoChanges()
	w.Destroy()
	if _, err := os.Stat(filepath.Join(w.Dir, "other.db")); err == nil || fleet.Held("H100") != 0 {
		t.Error("the environment's database was made, or the cards are still held")
	}
}

func TestAWrongTokenOrCertificateNeverMakesTerraformForgetAClaim(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, dibstest.Node("gpu-01", "H100", 8))
	endpoint, certFile := serve(t, fleet)
	ml, rival := memberOf(fleet, "ml"), memberOf(fleet, "rival")
	w := fleet.Workspace(twoCards)
	w.Env = map[string]string{connect.EnvEndpoint: endpoint, connect.EnvToken: ml.Secret, connect.EnvCAFile: certFile}
	w.Apply()

	w.Env[connect.EnvToken] = rival.Secret
	w.Fail(acctest.Says("forbidden", `cannot reach the project "ml"`), "refresh")
	dibstest.Delete[api.Token](fleet.Fleet, rival.ID)
	w.Fail(acctest.Says("unauthenticated", "revoked"), "refresh")
	w.Env = map[string]string{connect.EnvEndpoint: endpoint, connect.EnvToken: ml.Secret}
	w.Fail(acctest.Says("certificate", "ca_file"), "refresh")

	// The same state also works on the database itself, with no server.
	w.Env = map[string]string{connect.EnvDatabase: fleet.Database}
	w.ExpectNoChanges()
}

func TestADatabaseAndAnEndpointExcludeEachOther(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(twoCards)
	w.Env = map[string]string{connect.EnvDatabase: "dibs.db", connect.EnvEndpoint: "https://127.0.0.1:1"}
	w.Fail(acctest.Says("DIBS_DATABASE", "DIBS_ENDPOINT", "not both"), "plan")
	w.Write("provider.tf", "provider \"dibs\" {\n database = \"dibs.db\"\n endpoint = \"https://127.0.0.1:1\"\n}")
	w.Fail(acctest.Says("Both a database and an endpoint", "provider.tf line 3"), "validate")
}

func TestAnUnknownEndpointWaitsForItsValue(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, dibstest.Node("gpu-01", "H100", 8))
	endpoint, certFile := serve(t, fleet)
	w := fleet.Workspace(twoCards + fmt.Sprintf(`
resource "terraform_data" "server" { input = %q }
provider "dibs" { endpoint = terraform_data.server.output }`, endpoint))
	decoy := acctest.New(t, dibstest.Node("gpu-01", "H100", 8))
	w.Env = map[string]string{
		connect.EnvDatabase: decoy.Database,
		connect.EnvToken:    memberOf(fleet, "ml").Secret,
		connect.EnvCAFile:   certFile,
	}
	w.Apply()
	w.Fail(acctest.Says("not known yet"), "plan", "-replace=terraform_data.server")
	if onServer, inDecoy := fleet.Held("H100"), decoy.Held("H100"); onServer != 2 || inDecoy != 0 {
		t.Errorf("the server has %v cards held, and the environment's database %v", onServer, inDecoy)
	}
}
