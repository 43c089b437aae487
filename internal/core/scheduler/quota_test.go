package scheduler_test

import (
	"slices"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestRequestForAnyModelGoesOnlyToModelsWithQuotaLeft(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 2)), coretest.Server("b", coretest.Cards("T4", 8)), coretest.Server("c", coretest.Cards("L4", 8)))
	l.Limit("{'devices': {'T4': 3, 'L4': 2}}")
	coretest.WantLayout(t, l.Reserve(coretest.GPU("2")), "b:0,1")
	coretest.WantLayout(t, l.Reserve(coretest.GPU("2")), "c:0,1")
	l.Refuses("", coretest.GPU("T4:2"), api.OverQuota, "T4: the quota is 3 cards, other claims hold 2 cards, and this one needs 2 cards")
	l.Refuses("", coretest.GPU("2"), api.OverQuota, "no other stays within the quota")
}

func TestPartForAnyModelLeavesTheQuotaThatAnotherNeeds(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", "'memory': '90Gi'", coretest.Cards("H100", 2)), coretest.Server("b", coretest.Cards("T4", 1)), coretest.Server("c", coretest.Cards("H100", 1)))
	l.Limit("{'devices': {'H100': 1, 'T4': 1}}")
	coretest.WantLayout(t, l.Reserve(coretest.Group("PACK", "{'GPU/.+/count': 1}", "{'GPU/H100/count': 1, 'Memory': 102400}")), "b:0 c:0")
}

func TestLargeClaimPastItsQuotaIsRefusedAsSuch(t *testing.T) {
	l := coretest.Identical(t, 300, coretest.Cards("H100", 8))
	l.Limit("{'devices': {'H100': 900}}")
	l.Refuses("", coretest.Group("PACK", slices.Repeat([]string{"{'GPU/.+/count': 1}"}, 1000)...), api.OverQuota)
	l.Refuses("", "{'requests': [{'selector': {'quantity': 200}}]}", api.OverQuota, "needs 1,600 cards")
}

func TestUpdateThatDoesNotGrowIsAllowedUnderALoweredQuota(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 8)))
	l.Hold("train", coretest.Portion("'gpu': 'H100:4', 'cpu': 1"))
	l.Limit("{'devices': {}}")
	l.Hold("train", coretest.Portion("'gpu': 'H100:3', 'cpu': 2"))
	l.Refuses("train", coretest.GPU("H100:4"), api.OverQuota, "the quota is 0 cards")
}
