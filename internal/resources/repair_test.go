package resources_test

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// nodes is a fleet of so many nodes, each with eight H100.
func nodes(t *testing.T, count int) *acctest.Fleet {
	t.Helper()
	instances := make([]api.ResourceInstance, count)
	for i := range instances {
		instances[i] = dibstest.Node(fmt.Sprintf("gpu-%02d", i), "H100", 8)
	}
	return acctest.New(t, instances...)
}

// gangs has a gang of whole nodes in both its forms, each with a lease.
var gangs = map[string]string{
	"reservation": `
		resource "dibs_reservation" "gang" {
			name        = "gang"
			wait        = "0s"
			ttl         = "30d"
			on_degraded = var.on_degraded
			labels      = var.labels
			request {
				name = "workers"
				selector { quantity = var.size }
			}
		}
		locals {
			gang  = dibs_reservation.gang
			parts = dibs_reservation.gang.allocations.workers
		}`,
	"group": `
		resource "dibs_resource_group" "gang" {
			name        = "gang"
			wait        = "0s"
			ttl         = "30d"
			on_degraded = var.on_degraded
			labels      = var.labels
			bundles     = [for i in range(var.size) : { "GPU/H100/count" = 8, CPU = 4000 }]
		}
		locals {
			gang  = dibs_resource_group.gang
			parts = dibs_resource_group.gang.allocations
		}`,
}

// ranks has a resource for each part of a gang, which is replaced when that part or the lease changes.
const ranks = `
	variable "size" { default = 8 }
	variable "on_degraded" { default = "repair" }
	variable "labels" {
		type    = map(string)
		default = null
	}
	resource "terraform_data" "rank" {
		count            = var.size
		triggers_replace = [local.parts[count.index], local.gang.expires_at]
	}
	output "instances" { value = local.parts[*].instance }
	output "health" { value = local.gang.health }`

func instancesOf(w *acctest.Workspace) []string { return acctest.Output[[]string](w, "instances") }

// savePlan saves a plan as plan.out, and returns what it prints.
func savePlan(w *acctest.Workspace, args ...string) string {
	return w.Run("plan", append(args, "-out=plan.out")...)
}

// expectActions checks all that a plan does, as lines such as "update dibs_reservation.gang".
func expectActions(t *testing.T, plan *tfjson.Plan, want ...string) {
	t.Helper()
	var got []string
	for _, resource := range plan.ResourceChanges {
		if actions := resource.Change.Actions; actions.Replace() {
			got = append(got, "replace "+resource.Address)
		} else if !actions.NoOp() {
			got = append(got, string(actions[0])+" "+resource.Address)
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("the plan has %q, want %q", got, want)
	}
}

// expectMoved checks that just the parts at some indices have other instances than before.
func expectMoved(t *testing.T, before, after []string, want ...int) {
	t.Helper()
	var moved []int
	for i := range after {
		if after[i] != before[i] {
			moved = append(moved, i)
		}
	}
	if !slices.Equal(moved, want) {
		t.Errorf("the parts went from %q to %q, and only %v should have moved", before, after, want)
	}
}

func TestRepairMovesOnePartOfAGangAtATimeAndAShrinkGivesUpTheDeadNode(t *testing.T) {
	t.Parallel()
	for form, address := range map[string]string{
		"reservation": "dibs_reservation.gang", "group": "dibs_resource_group.gang",
	} {
		t.Run(form, func(t *testing.T) {
			t.Parallel()
			fleet := nodes(t, 10)
			w := fleet.Workspace(gangs[form] + ranks)
			w.Apply()
			for _, dead := range []int{3, 6} {
				before := instancesOf(w)
				fleet.Down(before[dead])
				expectActions(t, w.Plan(), "update "+address, fmt.Sprintf("replace terraform_data.rank[%d]", dead))
				expectSays(t, w.Apply("plan.out"), "1 added, 1 changed, 1 destroyed")
				expectMoved(t, before, instancesOf(w), dead)
				expectEqual(t, "health", acctest.Output[string](w, "health"), "ok")
			}

			// No spare is left.
			before := instancesOf(w)
			fleet.Down(before[1])
			output := savePlan(w)
			expectSays(t, output, "Claim is degraded", before[1], "Xid 79", "each apply tries to move")
			expectSays(t, output, "Apply may be refused: No room for the repair")
			held := fleet.Held("H100")
			w.Fail(acctest.Says("No room for the repair", "keeps all that it has"), "apply", "plan.out")
			expectMoved(t, before, instancesOf(w))
			expectEqual(t, "the cards held", fleet.Held("H100"), held)

			output = w.Apply("-var=size=7", "-var=on_degraded=keep")
			expectSays(t, output, "Apply will shrink a degraded claim", "would give up part", before[1], "becomes")
			expectEqual(t, "the instance of rank 1", instancesOf(w)[1], before[7])
			expectMoved(t, before, instancesOf(w), 1)
			w.ExpectNoChanges("-var=size=7", "-var=on_degraded=keep")
		})
	}
}

func TestWithoutRepairADegradedClaimOnlyWarnsAndAShrinkKeepsTheOtherRanks(t *testing.T) {
	t.Parallel()
	fleet := nodes(t, 9)
	config := strings.NewReplacer("var.on_degraded", "null", `"30d"`, "null").Replace(gangs["reservation"])
	w := fleet.Workspace(config + ranks + "\n" + `provider "dibs" { list_cores = false }`)
	w.Apply()
	before := instancesOf(w)
	fleet.Down(before[2], 5)
	output := w.Run("plan")
	expectSays(t, output, "Claim is degraded", "Part workers[2]: GPU card 5", "Xid 79", "dibs repair")
	if strings.Contains(output, "will be updated") {
		t.Errorf("got\n%s", output)
	}

	expectActions(t, w.Plan("-var=size=7"),
		"update dibs_reservation.gang", "replace terraform_data.rank[2]", "delete terraform_data.rank[7]")
	fleet.Down(before[0]) // The plan has promised to keep this one.
	w.Apply("plan.out")
	expectMoved(t, before, instancesOf(w), 2)
	expectEqual(t, "health", acctest.Output[string](w, "health"), "degraded")
}

func TestRepairEndsConsistentlyWhateverHappensAfterThePlan(t *testing.T) {
	t.Parallel()
	fleet := nodes(t, 8)
	w := fleet.Workspace(gangs["reservation"] + ranks)
	w.Write("terraform.tfvars", "size = 3")
	w.Apply()
	id := dibstest.Find[api.Reservation](fleet.Fleet, "gang").ID

	// Another node fails, and is left to the next plan.
	before := instancesOf(w)
	fleet.Down(before[0])
	savePlan(w)
	fleet.Down(before[1])
	expectSays(t, w.Apply("plan.out"), "Claim is degraded", "workers[1]")
	expectMoved(t, before, instancesOf(w), 0)

	// That node recovers, under a plan that also edits the claim.
	before = instancesOf(w)
	savePlan(w, `-var=labels={a="b"}`)
	fleet.Up(before[1])
	w.Apply("plan.out")
	expectMoved(t, before, instancesOf(w))

	// Someone else repairs a part that the plan has promised to keep, and renews the lease.
	fleet.Down(before[1])
	savePlan(w, `-var=labels={a="b"}`)
	fleet.Down(before[2])
	repair := api.Repair{Parts: []string{"workers[2]"}}
	if _, err := client.Repair[api.Reservation](t.Context(), fleet.Client, id, repair); err != nil {
		t.Fatal(err)
	}
	if _, err := client.Renew[api.Reservation](t.Context(), fleet.Client, id, nil); err != nil {
		t.Fatal(err)
	}
	expectSays(t, w.Apply("plan.out"), "Allocations have changed since the plan")
	expectMoved(t, before, instancesOf(w), 1)
	w.Apply(`-var=labels={a="b"}`)
	expectMoved(t, before, instancesOf(w), 1, 2)
}

func TestRepairOfTwoGangsThatNeedEachOthersSurvivorLosesNothing(t *testing.T) {
	t.Parallel()
	fleet := nodes(t, 4)
	w := fleet.Workspace(`
		resource "dibs_reservation" "gang" {
			count       = 2
			wait        = "200ms"
			on_degraded = "repair"
			request {
				selector { quantity = 2 }
			}
		}
		output "instances" { value = flatten(dibs_reservation.gang[*].allocations.default[*].instance) }`)
	w.Apply()
	before := instancesOf(w)
	fleet.Down(before[0])
	fleet.Down(before[3])
	w.Fail(acctest.Says("Error: No room for the repair", "Error: No room for the repair"), "apply", "-auto-approve")
	var held []string
	for _, gang := range dibstest.All[api.Reservation](fleet.Fleet) {
		for _, allocation := range gang.Allocations[api.DefaultRequest] {
			held = append(held, allocation.Instance)
		}
	}
	expectCards(t, slices.Sorted(slices.Values(held)), slices.Sorted(slices.Values(before)))

	// One node is back. It mends its own gang, and the other is still planned for repair.
	fleet.Up(before[0])
	expectActions(t, w.Plan(), "update dibs_reservation.gang[1]")
}

func TestRepairOfAGroupTakesTheReservationsInsideAlong(t *testing.T) {
	t.Parallel()
	fleet := nodes(t, 3)
	w := fleet.Workspace(`
		resource "dibs_resource_group" "g" {
			on_degraded = "repair"
			bundles     = [{ "GPU/H100/count" = 8, CPU = 4000 }, { "GPU/H100/count" = 8 }]
		}
		resource "dibs_reservation" "inner" {
			for_each = {
				broken    = { bundle = 0, on_degraded = "repair" }
				healthy   = { bundle = 0, on_degraded = "repair" }
				keeps     = { bundle = 0, on_degraded = "keep" }
				elsewhere = { bundle = 1, on_degraded = "repair" }
			}
			name           = each.key
			resource_group = dibs_resource_group.g.id
			on_degraded    = each.value.on_degraded
			request {
				bundle_index = each.value.bundle
				resources { gpu = 2 }
			}
		}
		resource "terraform_data" "job" {
			for_each         = dibs_reservation.inner
			triggers_replace = each.value.allocations.default[0]
		}`)
	w.Apply()
	broken := dibstest.Find[api.Reservation](fleet.Fleet, "broken").Allocations[api.DefaultRequest][0]
	fleet.Down(broken.Instance, broken.Devices[0].Index)

	expectActions(t, w.Plan(),
		`update dibs_reservation.inner["broken"]`, `update dibs_reservation.inner["healthy"]`,
		"update dibs_resource_group.g", `replace terraform_data.job["broken"]`, `replace terraform_data.job["healthy"]`)
	w.Apply("plan.out")
	expectActions(t, w.Plan(), `replace terraform_data.job["keeps"]`)
}

func TestRepairOfOneTPUSliceKeepsTheOtherKnown(t *testing.T) {
	t.Parallel()
	var hosts []api.ResourceInstance
	addSlice := func(slice string, count int64) {
		for i := range count {
			host := dibstest.Node(fmt.Sprint(slice, i), "V5P", 8/count)
			host.Devices[0].Partition, host.Devices[0].Slice = new("2x2x2"), new(slice)
			hosts = append(hosts, host)
		}
	}
	addSlice("a", 2)
	addSlice("b", 2)
	addSlice("c", 2)
	addSlice("wide", 4)
	fleet := acctest.New(t, hosts...)
	fleet.Down("wide0")
	w := fleet.Workspace(`
		resource "dibs_reservation" "gang" {
			on_degraded = "repair"
			request {
				selector { quantity = 2 }
				resources {
					device {
						name      = "V5P"
						partition = "2x2x2"
					}
				}
			}
		}
		resource "terraform_data" "host" {
			count            = 4
			triggers_replace = dibs_reservation.gang.allocations.default[count.index]
		}
		output "instances" { value = dibs_reservation.gang.allocations.default[*].instance }`)
	w.Apply()
	before := instancesOf(w)
	fleet.Down(before[3])
	expectActions(t, w.Plan(),
		"update dibs_reservation.gang", "replace terraform_data.host[2]", "replace terraform_data.host[3]")
	w.Apply("plan.out")
	expectMoved(t, before, instancesOf(w), 2, 3)

	// The only slice that is left has twice as many hosts.
	fleet.Up("wide0")
	fleet.Down(before[0])
	w.Fail(acctest.Says("Claim has other allocations than planned", "Apply again"), "apply", "-auto-approve")
	w.Apply("-refresh=false")
	expectEqual(t, "the hosts", len(instancesOf(w)), 6)
}

func TestAnUpdateNamesDegradedPartsOnlyToAServerThatReportsHealth(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	var isOld atomic.Bool
	var lastPut atomic.Value
	health := regexp.MustCompile(`,\s*"health":\s*"ok",\s*"problems":\s*\[\]`)
	fleet.WrapTransport = func(next http.RoundTripper) http.RoundTripper {
		return transport(func(request *http.Request) (*http.Response, error) {
			if request.Method == http.MethodPut {
				sent, _ := io.ReadAll(request.Body)
				lastPut.Store(string(sent))
				request.Body = io.NopCloser(bytes.NewReader(sent))
			}
			response, err := next.RoundTrip(request)
			if err != nil || !isOld.Load() {
				return response, err
			}
			body, err := io.ReadAll(response.Body)
			err = errors.Join(err, response.Body.Close())
			response.Body = io.NopCloser(bytes.NewReader(health.ReplaceAll(body, nil)))
			return response, err
		})
	}
	expectSent := func(text string, want bool) {
		sent, _ := lastPut.Load().(string)
		expectEqual(t, text+" in "+sent, strings.Contains(sent, text), want)
	}
	fleet.Test(
		step{Config: reservation("gpu = 1")},
		step{Config: reservation("gpu = 2"), Check: then(func() { expectSent(`"degraded_parts":[]`, true) })},
		step{
			PreConfig: func() { isOld.Store(true) },
			Config:    reservation("gpu = 3"),
			Check:     then(func() { expectSent("degraded", false) }),
		},
	)
}
