package provider_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

const benchClaims = 1000

var manyReservations = fmt.Sprintf(`
	resource "dibs_reservation" "r" {
		count = %d
		request {
			resources {
				cpu    = 4
				memory = "32Gi"
				gpu    = "H100:1"
			}
		}
	}`, benchClaims)

// releasedProvider builds the provider as it ships, and returns a CLI configuration that uses it.
func releasedProvider(b *testing.B) string {
	b.Helper()
	program := filepath.Join(b.TempDir(), "provider")
	build := exec.CommandContext(b.Context(), "go", "build", "-ldflags=-s -w", "-o", program, acctest.Root())
	if output, err := build.CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	binary, err := os.ReadFile(program)
	if err != nil {
		b.Fatal(err)
	}
	config, err := acctest.WriteMirror(b.TempDir(), binary)
	if err != nil {
		b.Fatal(err)
	}
	return config
}

// roomForAll is a fleet with exactly enough cards for the benchmark's reservations.
func roomForAll(b *testing.B) *acctest.Fleet {
	b.Helper()
	return fleetOf(b, benchClaims/8)
}

// timed runs a command, and returns how many seconds it took without terraform init.
func timed(w *acctest.Workspace, subcommand string, args ...string) float64 {
	cmd := w.Command(subcommand, args...) // This initialises the workspace.
	start := time.Now()
	w.Run(subcommand, cmd.Args[2:]...)
	return time.Since(start).Seconds()
}

// Terraform rewrites its whole state after each resource, and that takes most of the time.
// So this compares dibs with terraform_data resources whose state is as large, and with plain ones that have no input.
func BenchmarkApplyBesideTerraformData(b *testing.B) {
	config := releasedProvider(b)
	var dibs, peer, plain, stateRatio float64
	for b.Loop() {
		w := roomForAll(b).Workspace(manyReservations)
		w.Env["TF_CLI_CONFIG_FILE"] = config
		dibs += timed(w, "apply", "-auto-approve")
		size := len(w.Read("terraform.tfstate"))

		data := terraformDataOf(b, size/benchClaims)
		peer += timed(data, "apply", "-auto-approve")
		stateRatio = float64(size) / float64(len(data.Read("terraform.tfstate")))

		plain += timed(declareTerraformData(b, benchClaims, "null"), "apply", "-auto-approve")
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(dibs/float64(b.N), "dibs-s")
	b.ReportMetric(peer/float64(b.N), "terraform_data-s")
	b.ReportMetric(dibs/peer, "time-ratio")
	b.ReportMetric(stateRatio, "state-size-ratio")
	b.ReportMetric(plain/float64(b.N), "plain-terraform_data-s")
	b.ReportMetric(dibs/plain, "plain-time-ratio")
}

// terraformDataOf declares terraform_data resources that each take that many bytes of state.
func terraformDataOf(b *testing.B, bytesEach int) *acctest.Workspace {
	b.Helper()
	const sample = 20
	bare := declareTerraformData(b, sample, `""`)
	bare.Apply()
	overhead := len(bare.Read("terraform.tfstate")) / sample
	padding := strings.Repeat("x", (bytesEach-overhead)/2) // the input is stored again as the output
	return declareTerraformData(b, benchClaims, `"`+padding+`"`)
}

// declareTerraformData declares terraform_data resources whose input is an HCL expression.
func declareTerraformData(b *testing.B, count int, input string) *acctest.Workspace {
	b.Helper()
	const format = "resource \"terraform_data\" \"d\" {\ncount = %d\ninput = %s\n}"
	w := acctest.New(b).Workspace(fmt.Sprintf(format, count, input))
	w.Write("requirements.tf", "")
	return w
}
