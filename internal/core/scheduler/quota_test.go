package scheduler_test

import (
	"slices"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestRequestForAnyModelGoesOnlyToModelsWithQuotaLeft(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 2), server("b", cards("T4", 8)), server("c", cards("L4", 8)))
	l.Limit("{'devices': {'T4': 3, 'L4': 2}}")
	wantLayout(t, l.Reserve(gpu("2")), "b:0,1")
	wantLayout(t, l.Reserve(gpu("2")), "c:0,1")
	l.Refuses("", gpu("T4:2"), api.OverQuota,
		"T4: the quota is 3 cards, other claims hold 2 cards, and this one needs 2 cards")
	l.Refuses("", gpu("2"), api.OverQuota, "no other stays within the quota")
}

func TestPartForAnyModelLeavesTheQuotaThatAnotherNeeds(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 2, "'memory': '90Gi'"), server("b", cards("T4", 1)), h100Server("c", 1))
	l.Limit("{'devices': {'H100': 1, 'T4': 1}}")
	wantLayout(t, l.Reserve(group("PACK", "{'GPU/.+/count': 1}", "{'GPU/H100/count': 1, 'Memory': 102400}")), "b:0 c:0")
}

func TestLargeClaimPastItsQuotaIsRefusedAsSuch(t *testing.T) {
	l := coretest.Identical(t, 300, cards("H100", 8))
	l.Limit("{'devices': {'H100': 900}}")
	l.Refuses("", group("PACK", slices.Repeat([]string{"{'GPU/.+/count': 1}"}, 1000)...), api.OverQuota)
	l.Refuses("", "{'requests': [{'selector': {'quantity': 200}}]}", api.OverQuota, "needs 1,600 cards")
}

func TestUpdateThatDoesNotGrowIsAllowedUnderALoweredQuota(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 8))
	l.Hold("train", portion("'gpu': 'H100:4', 'cpu': 1"))
	l.Limit("{'devices': {}}")
	l.Hold("train", portion("'gpu': 'H100:3', 'cpu': 2"))
	l.Refuses("train", gpu("H100:4"), api.OverQuota, "the quota is 0 cards")
}

func TestWholeInstanceCountsWithWhatItHasNow(t *testing.T) {
	const small = "'cpu': 2, 'memory': '2Gi'"
	for name, c := range map[string]struct{ quota, grown, request, phrase string }{
		"cards":  {"{'devices': {'H100': 4}}", cards("H100", 8), gpu("H100:2"), "hold 8 cards"},
		"cores":  {"{'cpu': 4}", "'cpu': 8", portion("'cpu': 2"), "hold 8 cores"},
		"memory": {"{'memory': '4Gi'}", "'memory': '8Gi'", portion("'memory': '2Gi'"), "hold 8Gi"},
	} {
		t.Run(name, func(t *testing.T) {
			l := coretest.NewLab(t, h100Server("a", 2, small), h100Server("b", 8))
			l.Limit(c.quota)
			l.Book("whole", whole("'instance': 'a'"), hours(0, 2))
			request := l.RequestFor(c.request, hours(0, 1))
			placedEarlier, _ := l.Try("", request)

			l.Put(h100Server("a", 2, small, c.grown))
			_, refusal := l.Try("", request)
			wantError(t, refusal, api.OverQuota, c.phrase)
			wantError(t, l.Verify(request, placedEarlier), api.Conflict, "quota")
			l.Book("whole", whole("'instance': 'a'"), hours(0, 4)) // The lease can still be extended.
			l.Book("after", c.request, hours(4, 5))

			l.Put(h100Server("a", 2, small))
			l.Apply("beside", request)
		})
	}
}

func TestFractionCountsAsItsShareOfStreamsIfThatIsLarger(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 8), h100Server("b", 2))
	allStreams := "{'GPU/H100/count': 0.0001, 'GPU/H100/stream': 110}"
	ten := group("PACK", slices.Repeat([]string{allStreams}, 10)...)
	unbounded, _ := l.Try("", l.Request(ten))

	l.Limit("{'devices': {'H100': 2}}")
	l.Refuses("", ten, api.OverQuota, "this one needs 10 cards", "its share of the card's streams")
	wantError(t, l.Verify(l.Request(ten), unbounded), api.Conflict, "quota")
	coretest.WantSame(t, l.Request(ten).Demand.Totals.Devices, map[string]float64{"H100": 0.001})

	l.Reserve(group("PACK", allStreams))
	l.Reserve(group("PACK", "{'GPU/H100/count': 0.5, 'GPU/H100/stream': 1}", "{'GPU/H100/stream': 55}"))
	l.Refuses("", h100s("PACK", 0.01), api.OverQuota, "other claims hold 2 cards")
}

func TestStreamsGoToTheCardWhereTheyCostLeastIfTheQuotaNeedsThat(t *testing.T) {
	l := coretest.NewLab(t, server("a", "'devices': [{'model': 'H100', 'streams': 50}, {'model': 'H100'}]"))
	l.Limit("{'devices': {'H100': 0.5}}")
	wantLayout(t, l.Reserve(group("PACK", "{'GPU/H100/stream': 50}")), "a:1")
}
