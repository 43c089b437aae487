package resources_test

import (
	"fmt"
	"maps"
	"os"
	"strings"
	"testing"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func nodeInRack(name, model, rack string) api.ResourceInstance {
	node := dibstest.Node(name, model, 8)
	node.Attributes = map[string]string{"rack": rack}
	return node
}

func readTestdata(t *testing.T, name string) string {
	t.Helper()
	return string(must(os.ReadFile("testdata/" + name))(t))
}

func TestAGrantStaysWhenBetterHardwareComesFree(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, nodeInRack("a1", "A100", "r1"), nodeInRack("a2", "A100", "r2"),
		dibstest.Node("t1", "T4", 4))
	w := fleet.Workspace(`
		resource "dibs_reservation" "r" {
			name = "r"
			request {
				selector {
					max_quantity = 4
					prefer       = ["rack == r3"]
				}
				resources {
					device {
						names    = ["H100", "A100"]
						quantity = 8
					}
				}
			}
			topology_level {
				attribute = "rack"
				rule      = "fewest"
			}
		}
		resource "dibs_reservation" "cards" {
			ttl = "1h"
			request {
				selector { instance = "t1" }
				resources {
					device {
						name    = "T4"
						indices = [3, 1]
					}
				}
			}
		}
		data "dibs_reservation" "r" { id = dibs_reservation.r.id }
		output "got" {
			value = join(" ", concat(
				sort(dibs_reservation.r.allocations.default[*].instance),
				data.dibs_reservation.r.totals.device_choices[0].models,
				[dibs_reservation.r.totals.device_choices[0].count, data.dibs_reservation.r.topology_level[0].rule],
			))
		}`)
	if printed := w.Apply(); !strings.Contains(printed, `got = "a1 a2 H100 A100 32 fewest"`) {
		t.Errorf("the grant is not of both nodes:\n%s", printed)
	}
	for i := range 4 {
		dibstest.Create(fleet.Fleet, nodeInRack(fmt.Sprint("h", i), "H100", "r3"))
	}
	w.ExpectNoChanges()
}

// plannedLists describes the planned allocations of a reservation, such as "a:kk? b:?" for a list whose third element
// is unknown and a list that is unknown as a whole. It is "?" if not even the names are known.
func plannedLists(change *tfjson.Change) string {
	after, _ := change.After.(map[string]any)
	lists, isKnown := after["allocations"].(map[string]any)
	if !isKnown {
		return "?"
	}
	var described []string
	for _, name := range []string{"a", "b"} {
		elements, isKnown := lists[name].([]any)
		text := []byte(name + ":")
		if !isKnown {
			text = append(text, '?')
		}
		for _, element := range elements {
			if element == nil {
				text = append(text, '?')
			} else {
				text = append(text, 'k')
			}
		}
		described = append(described, string(text))
	}
	return strings.Join(described, " ")
}

func TestAnEditPlansAsKnownJustTheAllocationsThatStay(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t,
		nodeInRack("n1", "H100", "r1"), nodeInRack("n2", "H100", "r2"),
		nodeInRack("n3", "H100", "r3"), nodeInRack("n5", "H100", "r5"))
	w := fleet.Workspace(readTestdata(t, "edits_of_choices.hcl"))
	w.Apply()
	dibstest.Create(fleet.Fleet, nodeInRack("n4", "H100", "r4"))
	fleet.Down("n1")

	got := map[string]string{}
	for _, resource := range w.Plan("-var=edited=true").ResourceChanges {
		if name, isEdit := resource.Index.(string); isEdit {
			got[name] = plannedLists(resource.Change)
		}
	}
	want := map[string]string{
		"same":           "a:kkk b:k",
		"preferring":     "a:kkk b:k",
		"prefer_unknown": "a:kkk b:k",
		"higher_most":    "a:kkk b:k",
		"made_elastic":   "a:kkk b:k",
		"respelt":        "a:k b:k",
		"higher_least":   "a:kk? b:k",
		"lower_most":     "a:kk b:k",
		"degraded":       "a:?k b:k",
		"repaired":       "a:?kk b:k",
		"most_unknown":   "a:? b:k",
		"levelled":       "?",
		"level_unknown":  "?",
		"one_model":      "?",
		"pinned":         "a:k b:k",
		"regrouped":      "?",
	}
	if !maps.Equal(got, want) {
		t.Errorf("got\n%v, want\n%v", got, want)
	}
	if printed := w.Apply("-var=edited=true"); strings.Contains(printed, "since the plan") {
		t.Errorf("the apply did not keep what the plan promised:\n%s", printed)
	}
}
