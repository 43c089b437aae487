package dashboard_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestTheTimelineShowsWhereEightCardsAreFreeNextTuesday(t *testing.T) {
	t.Parallel()
	oneShort := dibstest.Node("gpu-01", "H100", 8)
	oneShort.Devices[0].DrainedIndices = []int64{7}
	s := newSite(t, oneShort, dibstest.Node("gpu-02", "H100", 8), dibstest.Node("gpu-03", "H100", 8))
	s.reserve("default", "today", "H100:2", on("gpu-01"), dibstest.TTL("3h"))
	s.reserve("default", "for-good", "H100:1", on("gpu-02"))
	_ = api.Root

	s.get("timeline?model=H100&ahead=7").shows("Card 7 drained", "gpu-03")
}
