package functions_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/gang"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/launchtest"
)

func TestGangOfAReservationKeepsOddNamesAsTextAndPlansNoChange(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(`
		resource "dibs_resource_type" "server" {
			name = "server"
			attribute {
				name = "ip"
			}
		}
		resource "dibs_resource_instance" "node" {
			for_each   = { "rack 1, \"top\"" = "10.0.0.1", "$(id) {{ 7 * 7 }}" = "fd00::2" }
			name       = each.key
			type       = dibs_resource_type.server.name
			attributes = { ip = each.value }
			cpu        = 2
		}
		resource "dibs_reservation" "all" {
			dynamic "request" {
				for_each = { for node in dibs_resource_instance.node : node.attributes.ip => node.name }
				content {
					name = request.key == "10.0.0.1" ? "first" : "second"
					selector { instance = request.value }
				}
			}
		}
		output "gang" {
			value = provider::dibs::gang(flatten(values(dibs_reservation.all.allocations)), {
				address_attribute = "ip"
			})
		}`)
	w.Apply()
	w.ExpectNoChanges()

	got := acctest.Output[gang.Gang](w, "gang")
	launchtest.Expect(t, "hostfile", got.Hostfile, "10.0.0.1 slots=2\nfd00::2 slots=2\n")
	launchtest.Expect(t, "second instance", got.Nodes[1].Instance, "$(id) {{ 7 * 7 }}")
	launchtest.Expect(t, "its rank", got.Nodes[1].Env["NODE_RANK"], "1")
	if strings.Contains(got.AnsibleInventoryJSON, "$(id)") {
		t.Errorf("the inventory has a name that Ansible would interpret: %s", got.AnsibleInventoryJSON)
	}
}

func TestGangBlamesTheArgumentAtFault(t *testing.T) {
	t.Parallel()
	expectRefusals(t, map[string]string{
		`provider::dibs::gang([{ instance = "a b" }])`:                 `[0].instance: "a b" is not a host name`,
		`provider::dibs::gang({ instance = "a" })`:                     `This must be a list`,
		`provider::dibs::gang([{ instance = "a", devices = [{}] }])`:   `The device has no index`,
		`provider::dibs::gang([{ instance = "a" }], { port = 0 })`:     `"options" parameter: port: The port is 0`,
		`provider::dibs::gang([{ instance = "a" }], { address = "" })`: `There is no key "address"`,
	})
}
