package scheduler_test

import (
	"fmt"
	"testing"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestOverTimeAClaimIsPlacedExactlyWhenBruteForceCanAndNoInstantIsOvercommitted(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := &coretest.Timeline{Scene: coretest.NewScene(t, coretest.Themes...)}
		s.RunClaims("", func() string { return s.DrawSpec(2).String() })
	})
}

func TestOverTimeReservationsInsideAGroupAgreeWithBruteForce(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		s := &coretest.Timeline{Scene: coretest.NewScene(t, coretest.Themes[0])}
		if s.Offer("outer", coretest.Group("PACK", "{'CPU': 2000, 'Memory': 1024, 'GPU/.+/count': 2}", "{'CPU': 1000, 'Memory': 1024, 'GPU/.+/count': 1}")) {
			s.RunClaims("outer", func() string { return s.InnerSpec().String() })
		}
	})
}

func TestAMovedBookingKeepsItsHardwareIfItCan(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 2)))
	l.Book("first", coretest.GPU("H100:1"), coretest.Hours(1, 2))
	coretest.WantLayout(t, l.Book("moved", coretest.GPU("H100:1"), coretest.Hours(1, 2)), "a:1")
	l.Book("later", coretest.GPU("H100:1"), coretest.Hours(5, 6))
	o := l.RequestFor(coretest.GPU("H100:1"), coretest.Hours(3, 4))
	o.MayMove = true
	holds, _ := l.Try("moved", o)
	coretest.WantLayout(t, holds, "a:1")
	o.During = coretest.Hours(5, 6)
	holds, _ = l.Try("first", o)
	coretest.WantLayout(t, holds, "a:1")
}

func TestGapsBetweenBookingsAreUsedFirstInFleetsOfAnySize(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 8)), coretest.Server("b", coretest.Cards("H100", 8), coretest.InRack("r1")))
	l.Book("booked", "{'selector': {"+coretest.InRack("r1")+"}, 'bundles': ["+coretest.H100(8)+"]}", coretest.Hours(2, 3))
	coretest.WantLayout(t, l.Book("short", coretest.GPU("H100:1"), coretest.Hours(0, 1)), "b:0")

	l = coretest.NewLab(t)
	for i := range 200 {
		l.Put(coretest.Server(fmt.Sprint("node-", i), coretest.Cards("H100", 8)))
	}
	for i := range 400 {
		l.Book(fmt.Sprint(i), coretest.GPU("H100:8"), coretest.Hours(1+i/200, 2+i/200))
	}
	l.Book("short", coretest.GPU("H100:8"), coretest.Hours(0, 1))
	l.IsBusy("long", coretest.GPU("H100:1"), coretest.Hours(0, 2), "fits from 2027-01-05T15:00:00Z")
}

func TestEachLeaseSeesItsOwnBookingsWhateverWasAskedBefore(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 8)))
	for start := 1; start <= 6; start++ {
		l.Book(fmt.Sprint("from-", start), coretest.GPU("H100:1"), coretest.Hours(start, 10))
	}
	for _, length := range []int{3, 6, 2, 5, 3, 7, 4, 6} {
		free := 8 - (length - 1)
		coretest.WantSame(t, coretest.CodeOf(l.Place(l.RequestFor(coretest.GPU(fmt.Sprint("H100:", free)), coretest.Hours(0, length)))), "")
		coretest.WantSame(t, coretest.CodeOf(l.Place(l.RequestFor(coretest.GPU(fmt.Sprint("H100:", free+1)), coretest.Hours(0, length)))), api.Busy)
	}
}
