package resources_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/terraform"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

type step = resource.TestStep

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

func plans(address string, action plancheck.ResourceActionType, more ...plancheck.PlanCheck) resource.ConfigPlanChecks {
	return resource.ConfigPlanChecks{PreApply: append(more, plancheck.ExpectResourceAction(address, action))}
}

func plansUpdate(address string, more ...plancheck.PlanCheck) resource.ConfigPlanChecks {
	return plans(address, plancheck.ResourceActionUpdate, more...)
}

var plansNothing = resource.ConfigPlanChecks{PreApply: []plancheck.PlanCheck{plancheck.ExpectEmptyPlan()}}

// has checks attributes of a resource, given as key and value in turn.
func has(address string, pairs ...string) resource.TestCheckFunc {
	var checks []resource.TestCheckFunc
	for pair := range slices.Chunk(pairs, 2) {
		checks = append(checks, resource.TestCheckResourceAttr(address, pair[0], pair[1]))
	}
	return resource.ComposeAggregateTestCheckFunc(checks...)
}

// then runs a check that reports to the test itself.
func then(check func()) resource.TestCheckFunc {
	return func(*terraform.State) error { check(); return nil }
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
