package provider_test

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// groupOf declares a group of bundles that each have one card and four cores.
func groupOf(bundles int) string {
	// Terraform's range stops at 1,024 elements.
	return fmt.Sprintf(`
		resource "dibs_resource_group" "large" {
			wait    = "10m"
			bundles = [for _ in split("", format("%%%ds", "")) : { "GPU/H100/count" = 1, CPU = 4000, Memory = 32768 }]
		}`, bundles)
}

const wholeNodes = `
	resource "dibs_reservation" "large" {
		request {
			selector { quantity = 64 }
		}
	}`

// fleetOf is a fleet of nodes that each have eight cards.
func fleetOf(t testing.TB, count int) *acctest.Fleet {
	t.Helper()
	nodes := make([]api.ResourceInstance, count)
	for i := range nodes {
		nodes[i] = dibstest.Node(fmt.Sprintf("gpu-%03d", i), "H100", 8)
	}
	return acctest.New(t, nodes...)
}

// The target is at most twice the time of a terraform_data whose input is all the attributes of the claim.
func BenchmarkLargeClaim(b *testing.B) {
	config := releasedProvider(b)
	for _, claim := range []struct {
		name  string
		nodes int
		hcl   string
	}{
		{"200-bundles", 25, groupOf(200)},
		{"2000-bundles", 250, groupOf(2000)},
		{"5000-bundles", 625, groupOf(5000)},
		{"64-nodes", 64, wholeNodes},
	} {
		b.Run(claim.name, func(b *testing.B) {
			var apply, plan comparison
			for b.Loop() {
				w := fleetOf(b, claim.nodes).Workspace(claim.hcl)
				w.Env["TF_CLI_CONFIG_FILE"] = config
				apply.dibs.add(b, w, "apply", "-auto-approve")
				plan.dibs.add(b, w, "plan", "-detailed-exitcode")

				peer := declareTerraformData(b, 1, `jsondecode(file("value.json"))`)
				peer.Write("value.json", onlyResourceOf(b, w))
				apply.peer.add(b, peer, "apply", "-auto-approve")
				plan.peer.add(b, peer, "plan", "-detailed-exitcode")
			}
			apply.report(b, "apply")
			plan.report(b, "plan")
		})
	}
}

// The target is at most four times the time of as many terraform_data with the same arguments as their input.
func BenchmarkPlanInventory(b *testing.B) {
	const (
		instances = 2000
		arguments = `
			name       = "gpu-${count.index}"
			type       = "server"
			cpu        = 64
			memory     = "512Gi"
			attributes = { rack = "r${floor(count.index / 20)}" }`
		device = `{
			model = "H100"
			count = 8
		}`
	)
	config := releasedProvider(b)
	var plan comparison
	for b.Loop() {
		const format = "resource \"dibs_resource_instance\" \"i\" {\ncount = %d\n%s\ndevice %s\n}"
		fleet := acctest.New(b, dibstest.Node("other", "H100", 8)) // It has the type.
		w := fleet.Workspace(fmt.Sprintf(format, instances, arguments, device))
		w.Env["TF_CLI_CONFIG_FILE"] = config
		plan.dibs.add(b, w, "plan")
		plan.peer.add(b, declareTerraformData(b, instances, "{"+arguments+"\ndevice = ["+device+"]\n}"), "plan")
	}
	plan.report(b, "plan")
}

// onlyResourceOf returns, as JSON, the attributes of the one resource in a workspace's state.
func onlyResourceOf(t testing.TB, w *acctest.Workspace) string {
	t.Helper()
	var state struct {
		Resources []struct {
			Instances []struct{ Attributes json.RawMessage }
		}
	}
	if err := json.Unmarshal([]byte(w.Read("terraform.tfstate")), &state); err != nil || len(state.Resources) != 1 {
		t.Fatalf("the state has %d resources: %v", len(state.Resources), err)
	}
	return string(state.Resources[0].Instances[0].Attributes)
}

// cost adds up the time of commands. Processor time includes the providers that Terraform has started.
type cost struct {
	wall, processor time.Duration
}

func (c *cost) add(b *testing.B, w *acctest.Workspace, subcommand string, args ...string) {
	b.Helper()
	cmd := w.Command(subcommand, args...) // This initialises the workspace.
	start := time.Now()
	if output, err := cmd.CombinedOutput(); err != nil {
		b.Fatalf("terraform %s: %v\n%.4000s", subcommand, err, output)
	}
	c.wall += time.Since(start)
	c.processor += cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
}

// comparison has the cost of the same step with dibs and with terraform_data.
type comparison struct {
	dibs, peer cost
}

func (c comparison) report(b *testing.B, step string) {
	b.Helper()
	b.ReportMetric(0, "ns/op")
	report := func(clock string, dibs, peer time.Duration) {
		b.ReportMetric(dibs.Seconds()/float64(b.N), step+"-"+clock+"-dibs-s")
		b.ReportMetric(peer.Seconds()/float64(b.N), step+"-"+clock+"-terraform_data-s")
		b.ReportMetric(dibs.Seconds()/peer.Seconds(), step+"-"+clock+"-ratio")
	}
	report("wall", c.dibs.wall, c.peer.wall)
	report("cpu", c.dibs.processor, c.peer.processor)
}
