package resources_test

import (
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

const preemptible = "preemptible = true"

// atNoonForAll is [atNoon] after a write, which shows that time to providers in other processes too.
func atNoonForAll(t *testing.T) *acctest.Fleet {
	t.Helper()
	fleet := atNoon(t)
	dibstest.Create(fleet.Fleet, api.Project{Name: "any"})
	return fleet
}

// queueUrgently queues for all eight cards, at a priority that pre-empts their holders.
func queueUrgently(fleet *acctest.Fleet) {
	fleet.MustReserve("H100:8", dibstest.Named("urgent"), dibstest.Detached("1h"), func(r *api.Reservation) {
		r.Priority = new(int64(10))
	})
}

func expectSays(t *testing.T, output string, phrases ...string) {
	t.Helper()
	if !acctest.Says(phrases...).MatchString(output) {
		t.Errorf("want %q in:\n%s", phrases, output)
	}
}

func TestPriorityAndPreemptibleAreEditedInPlaceAndImported(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	config := func(lines string) string {
		return reservation("gpu = 2", lines) + group(`[{ "GPU/H100/count" = 2 }]`, lines)
	}
	staysInPlace := plansUpdate(reservationAddress,
		plancheck.ExpectKnownValue(reservationAddress, tfjsonpath.New("allocations"), knownvalue.MapSizeExact(1)),
		plancheck.ExpectResourceAction(groupAddress, plancheck.ResourceActionUpdate),
		plancheck.ExpectKnownValue(groupAddress, tfjsonpath.New("allocations"), knownvalue.ListSizeExact(1)))
	fleet.MustReserve("H100:3", dibstest.Named("neighbour"))
	fleet.Test(
		step{Config: config("")},
		step{
			// A new placement would now differ.
			PreConfig: func() { dibstest.Delete[api.Reservation](fleet.Fleet, "neighbour") },
			Config:    config("priority = -5\n" + preemptible), ConfigPlanChecks: staysInPlace,
			Check: has(groupAddress, "priority", "-5", "preemptible", "true"),
		},
		importsClaim(reservationAddress, "r"),
		importsClaim(groupAddress, ""),
		step{
			Config: config(""), ConfigPlanChecks: staysInPlace,
			Check: resource.TestCheckNoResourceAttr(reservationAddress, "priority"),
		},
	)
}

func TestAProjectBoundsPriorityAndLendsOnlyToPreemptibleClaims(t *testing.T) {
	t.Parallel()
	config := func(grace string, lines ...string) string {
		return reservation(`gpu = "H100:4"`, append(lines, "project = dibs_project.ml.name")...) + `
			resource "dibs_project" "ml" {
				name         = "ml"
				max_priority = 10
				weight       = 1 / 3
				grace        = "` + grace + `"
				min_runtime  = "30m"
				quota { devices = { H100 = 2 } }
				borrow { devices = { H100 = 2 } }
			}`
	}
	eightCards(t).Test(
		step{Config: config("5m"), ExpectError: acctest.Says("(over_quota)")},
		step{Config: config("5m", preemptible, "priority = 11"), ExpectError: acctest.Says("max_priority", "10")},
		step{Config: config("5m", preemptible, "priority = 10"), Check: has(reservationAddress, "status", "active")},
		step{Config: config("300s", preemptible, "priority = 10"), ConfigPlanChecks: plansNothing},
		step{Config: config("5m", "priority = 10"), ExpectError: acctest.Says("(over_quota)")},
		step{
			ResourceName: "dibs_project.ml", ImportState: true, ImportStateId: "ml", ImportStateVerify: true,
			ImportStateVerifyIgnore: []string{"weight"}, // JSON has fewer digits of a third than Terraform does.
		},
	)
}

func TestANoticeIsAWarningAndOnExpiryDecidesWhatFollows(t *testing.T) {
	t.Parallel()
	fleet := atNoonForAll(t)
	recreated := group(`[{ "GPU/H100/count" = 4 }]`, preemptible+"\n"+`on_expiry = "recreate"`)
	w := fleet.Workspace(recreated + reservation("gpu = 4", preemptible, `ttl = "1h"`))
	w.Apply()
	queueUrgently(fleet)

	// Without -json, Terraform shows only the first of the warnings that share a title.
	output := w.Run("plan", "-detailed-exitcode", "-json")
	expectSays(t, output, "Claim was pre-empted", "at 2100-01-05T12:00:00Z", "until 2100-01-05T12:02:00Z")
	expectSays(t, output, "stays in state and holds nothing")
	expectSays(t, output, "The first apply after that replaces it")

	w.Write("main.tf", recreated+reservation("gpu = 4", preemptible, `ttl = "2h"`))
	refused := acctest.Says("Warning: Apply may be refused", "Error: Claim was pre-empted (conflict)", "-replace")
	w.Fail(refused, "apply", "-auto-approve")

	fleet.Clock.Advance(2 * time.Minute)
	dibstest.Delete[api.Reservation](fleet.Fleet, "urgent")
	refused = acctest.Says("Error: Claim has expired (conflict)", "was pre-empted and expired at")
	w.Fail(refused, "apply", "-auto-approve", "-target="+reservationAddress)

	w.Write("main.tf", recreated+reservation("gpu = 4", preemptible, `ttl = "1h"`)+`
		output "end" { value = "${dibs_reservation.r.end_reason} ${dibs_reservation.r.preempted_at}" }`)
	output = w.Apply("-json")
	expectSays(t, output, "Claim has expired", "was pre-empted for a waiter. It expired at 2100-01-05T12:02:00Z")
	expectEqual(t, "end", acctest.Output[string](w, "end"), "preempted 2100-01-05T12:00:00Z")
	expectEqual(t, "held by the group that was replaced", fleet.Held("H100"), 4)
}

func TestANoticeBetweenPlanAndApplyLeavesTheResultConsistent(t *testing.T) {
	t.Parallel()
	fleet := atNoonForAll(t)
	w := fleet.Workspace(`
		variable "edited" { default = false }
		locals {
			edits = {
				relabelled = { labels = { a = "b" } }
				patient    = { wait = "1m" }
				lowered    = { priority = -1 }
				shortened  = { ttl = "30m" }
				untouched  = {}
			}
		}
		resource "dibs_resource_group" "g" {
			for_each    = { for name, edit in local.edits : name => [{}, edit][var.edited ? 1 : 0] }
			bundles     = [{ "GPU/H100/count" = 1 }]
			labels      = try(each.value.labels, null)
			wait        = try(each.value.wait, null)
			priority    = try(each.value.priority, null)
			preemptible = true
			ttl         = try(each.value.ttl, each.key == "shortened" ? "1h" : null)
		}
		resource "dibs_reservation" "inside" {
			resource_group = dibs_resource_group.g["untouched"].id
			labels         = var.edited ? { a = "b" } : null
			request {
				resources { gpu = "H100:1" }
			}
		}
		output "notices" {
			value = { for name, c in merge(dibs_resource_group.g, { inside = dibs_reservation.inside }) :
				name => c.expires_at if c.preempted_at != null }
		}`)
	w.Apply()
	w.Run("plan", "-var=edited=true", "-out=plan.out")
	queueUrgently(fleet)
	expectSays(t, w.Apply("plan.out"), "Warning: Claim was pre-empted")

	notices := acctest.Output[map[string]string](w, "notices")
	for name := range strings.FieldsSeq("relabelled patient lowered shortened inside") {
		expectEqual(t, "end of "+name, notices[name], "2100-01-05T12:02:00Z")
	}
	w.Apply("-var=edited=true", "-refresh-only") // Only the output of the untouched group is out of date.
	w.ExpectNoChanges("-var=edited=true")
}
