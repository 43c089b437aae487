package resources_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

type (
	step       = resource.TestStep
	planChecks = resource.ConfigPlanChecks
)

// The addresses that the configurations of these tests use.
const (
	typeAddress        = "dibs_resource_type.t"
	instanceAddress    = "dibs_resource_instance.i"
	reservationAddress = "dibs_reservation.r"
	groupAddress       = "dibs_resource_group.g"
)

// eightCards is a fleet of one node, gpu-01, with eight H100.
func eightCards(t *testing.T) *acctest.Fleet {
	t.Helper()
	return acctest.New(t, dibstest.Node("gpu-01", "H100", 8))
}

// reservation is a reservation named "r" that does not wait, with one request
// for the resources given and any further lines.
func reservation(resources string, lines ...string) string {
	return fmt.Sprintf(`
		resource "dibs_reservation" "r" {
			name = "r"
			wait = "0s"
			%s
			request {
				resources {
					%s
				}
			}
		}`, strings.Join(lines, "\n"), resources)
}

// plans checks that a step plans an action on a resource, and passes any further checks.
func plans(address string, action plancheck.ResourceActionType, more ...plancheck.PlanCheck) planChecks {
	return planChecks{PreApply: append(more, plancheck.ExpectResourceAction(address, action))}
}

func plansUpdate(address string, more ...plancheck.PlanCheck) planChecks {
	return plans(address, plancheck.ResourceActionUpdate, more...)
}

var plansNothing = planChecks{PreApply: []plancheck.PlanCheck{plancheck.ExpectEmptyPlan()}}

// importsClaim imports a claim by the id or name given, else by its id in the state, and compares it with the state.
// It ignores wait, which dibs does not store.
func importsClaim(address, idOrName string) step {
	return step{
		ResourceName:            address,
		ImportState:             true,
		ImportStateId:           idOrName,
		ImportStateVerify:       true,
		ImportStateVerifyIgnore: []string{"wait"},
	}
}

// has checks attributes of a resource. The pairs are each a key and then its value.
func has(address string, pairs ...string) resource.TestCheckFunc {
	var checks []resource.TestCheckFunc
	for pair := range slices.Chunk(pairs, 2) {
		checks = append(checks, resource.TestCheckResourceAttr(address, pair[0], pair[1]))
	}
	return resource.ComposeAggregateTestCheckFunc(checks...)
}

// then turns a function that fails the test itself into a step's check.
func then(check func()) resource.TestCheckFunc {
	return func(*terraform.State) error {
		check()
		return nil
	}
}

// meanwhile is a plan check that only runs a function, so that it happens between the plan and the apply.
type meanwhile func()

func (happen meanwhile) CheckPlan(context.Context, plancheck.CheckPlanRequest, *plancheck.CheckPlanResponse) {
	happen()
}

// awaitWaiter returns once a reservation is waiting in the queue.
func awaitWaiter(t *testing.T, fleet *acctest.Fleet) {
	t.Helper()
	isWaiting := func(r api.Reservation) bool { return r.Status == api.Pending }
	timeout := time.After(2 * time.Minute)
	for !slices.ContainsFunc(dibstest.All[api.Reservation](fleet.Fleet), isWaiting) {
		select {
		case <-time.After(20 * time.Millisecond):
		case <-timeout:
			t.Fatal("no reservation joined the queue")
		}
	}
}

// cardsOf lists the cards that the database says a reservation's lone request holds.
func cardsOf(fleet *acctest.Fleet, name string) []string {
	return dibstest.Cards(dibstest.Find[api.Reservation](fleet.Fleet, name).Allocations[api.DefaultRequest]...)
}

func expectEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func expectCards(t *testing.T, got, want []string) {
	t.Helper()
	if len(want) == 0 || !slices.Equal(got, want) {
		t.Errorf("got the cards %q, want %q", got, want)
	}
}

func expectSubset(t *testing.T, subset, of []string) {
	t.Helper()
	if len(subset) == 0 || slices.ContainsFunc(subset, func(s string) bool { return !slices.Contains(of, s) }) {
		t.Errorf("%q is not part of %q", subset, of)
	}
}
