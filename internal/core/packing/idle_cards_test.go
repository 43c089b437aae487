package packing_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

const gpuJob = "'gpu': 'H100:1', 'cpu': 4, 'memory': '32Gi', 'disk': '100Gi'"

// gpuHosts makes hosts that have just what eight gpuJobs need, and gives the first one such job.
func gpuHosts(t *testing.T, count int) *coretest.Lab {
	l := coretest.Identical(t, count, cards("H100", 8), "'cpu': 32, 'memory': '256Gi', 'disk': '800Gi'")
	l.Reserve(portion(gpuJob))
	return l
}

// onSmallAndLargeFleets runs a test where every node is compared, and where only a sample is.
func onSmallAndLargeFleets(t *testing.T, test func(*testing.T, *coretest.Lab)) {
	for _, count := range []int{4, 200} {
		t.Run(fmt.Sprint(count, " hosts"), func(t *testing.T) { test(t, gpuHosts(t, count)) })
	}
}

func wantAllOn(t *testing.T, holds []api.Hold, prefix string) {
	t.Helper()
	isElsewhere := func(h api.Hold) bool { return !strings.HasPrefix(h.Instance, prefix) }
	if len(holds) == 0 || slices.ContainsFunc(holds, isElsewhere) {
		t.Fatalf("got %q, want all on %s", coretest.Layout(holds), prefix)
	}
}

func TestWorkWithoutCardsGoesToAnIdleHostWithoutCards(t *testing.T) {
	for _, resources := range []string{"'cpu': 2", "'cpu': '500m'", "'memory': '16Gi'", "'disk': '50Gi'"} {
		t.Run(resources, func(t *testing.T) {
			onSmallAndLargeFleets(t, func(t *testing.T, l *coretest.Lab) {
				l.Put(server("plain", "'disk': '800Gi'"))
				for range 8 {
					wantAllOn(t, l.Reserve(portion(resources)), "plain")
				}
				for range 7 {
					wantAllOn(t, l.Reserve(portion(gpuJob)), "node-00000")
				}
			})
		})
	}
}

func TestWorkWithoutCardsTakesWhatIdleCardsCanSpare(t *testing.T) {
	for _, resources := range []string{"'cpu': 2", "'memory': '16Gi'", "'disk': '50Gi'"} {
		t.Run(resources, func(t *testing.T) {
			onSmallAndLargeFleets(t, func(t *testing.T, l *coretest.Lab) {
				l.Put(h100Server("spare", 16, "'disk': '1600Gi'"))
				l.Reserve("{'requests': [{'selector': {'instance': 'spare'}, 'resources': {'gpu': 'H100:4'}}]}")
				for range 8 {
					wantAllOn(t, l.Reserve(portion(resources)), "spare")
				}
			})
		})
	}
}

func TestGangsWithoutCardsKeepOffIdleCards(t *testing.T) {
	for _, strategy := range []string{"PACK", "SPREAD", "STRICT_SPREAD", "None"} {
		t.Run(strategy, func(t *testing.T) {
			onSmallAndLargeFleets(t, func(t *testing.T, l *coretest.Lab) {
				// These are smaller than the hosts with cards, but the gang needs as many of either.
				l.Put(server("plain-a", "'cpu': 24"))
				l.Put(server("plain-b", "'cpu': 24"))
				bundles := slices.Repeat([]string{"{'CPU': 4000}"}, 10)
				if strings.HasSuffix(strategy, "SPREAD") {
					bundles = bundles[:2]
				}
				wantAllOn(t, l.Reserve(group(strategy, bundles...)), "plain")
			})
		})
	}
}

func TestColocatedWorkWithoutCardsTakesTheRackWithoutIdleCards(t *testing.T) {
	l := coretest.NewLab(t,
		h100Server("cards", 8, "'cpu': 32", coretest.InRack("small")), server("plain", coretest.InRack("big")))
	gang := "{'colocate_by': 'rack', 'requests': [{'selector': {'quantity': 2}, 'resources': {'cpu': 2}}]}"
	wantAllOn(t, l.Reserve(gang), "plain")
}

func TestAGangWithoutCardsStillGetsTheFewestNodes(t *testing.T) {
	l := gpuHosts(t, 2)
	l.Put(server("plain-a", "'cpu': 16"))
	l.Put(server("plain-b", "'cpu': 16"))
	wantAllOn(t, l.Reserve(group("PACK", "{'CPU': 15000}", "{'CPU': 15000}")), "node-00001")
}

func TestPartsThatAnEditAddsKeepOffIdleCards(t *testing.T) {
	onSmallAndLargeFleets(t, func(t *testing.T, l *coretest.Lab) {
		l.Put(server("plain-a", "'cpu': 8"))
		l.Put(server("plain-b", "'cpu': 8"))
		l.Hold("gang", group("PACK", "{'CPU': 8000}"))
		wantAllOn(t, l.Hold("gang", group("PACK", "{'CPU': 8000}", "{'CPU': 4000}", "{'CPU': 4000}")), "plain")
	})
}

func TestWholeInstancesOfAnyTypeAreThoseWithoutCards(t *testing.T) {
	onSmallAndLargeFleets(t, func(t *testing.T, l *coretest.Lab) {
		for _, name := range []string{"plain-a", "plain-b", "plain-c"} {
			l.Put(server(name))
		}
		wantAllOn(t, l.Reserve(coretest.Whole("'quantity': 2")), "plain")
		wantAllOn(t, l.Reserve(coretest.Whole("'quantity': 1")), "plain")
	})
}

func TestLaterBookingsDoNotHideWhichCardsAreIdle(t *testing.T) {
	for _, work := range []string{portion("'cpu': 2"), coretest.Whole("'quantity': 1")} {
		onSmallAndLargeFleets(t, func(t *testing.T, l *coretest.Lab) {
			l.Put(server("plain"))
			l.Book("cards", gpu("H100:8"), coretest.Hours(5, 6))
			l.Book("plain", coretest.Whole("'instance': 'plain'"), coretest.Hours(5, 6))
			wantAllOn(t, l.Book("work", work, coretest.Hours(0, 1)), "plain")
		})
	}
}

func TestPlansOfWaitersWithoutCardsKeepOffIdleCards(t *testing.T) {
	for name, end := range map[string]int{"holders that end": 1, "holders that do not": 0} {
		t.Run(name, func(t *testing.T) {
			l := coretest.NewLab(t, h100Server("cards", 8), server("plain"))
			for _, host := range []string{"cards", "plain"} {
				holder := "{'requests': [{'selector': {'instance': '" + host + "'}, 'resources': {'cpu': 64}}]}"
				l.Book(host, holder, coretest.Hours(0, end))
			}
			l.AddWaiter("waiter", portion("'cpu': 2"), 1)
			l.ServeAll(coretest.Noon)
			wantAllOn(t, l.Queue.Plan("waiter").Holds, "plain")
		})
	}
}
