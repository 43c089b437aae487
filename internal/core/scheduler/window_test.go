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
		outer := group("PACK",
			"{'CPU': 2000, 'Memory': 1024, 'GPU/.+/count': 2}",
			"{'CPU': 1000, 'Memory': 1024, 'GPU/.+/count': 1}")
		if s.Offer("outer", outer) {
			s.RunClaims("outer", func() string { return s.InnerSpec().String() })
		}
	})
}

func TestAMovedBookingKeepsItsHardwareIfItCan(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 2))
	l.Book("first", gpu("H100:1"), hours(1, 2))
	wantLayout(t, l.Book("moved", gpu("H100:1"), hours(1, 2)), "a:1")
	l.Book("later", gpu("H100:1"), hours(5, 6))
	r := l.RequestFor(gpu("H100:1"), hours(3, 4))
	r.MayMove = true
	holds, _ := l.Try("moved", r)
	wantLayout(t, holds, "a:1")
	r.During = hours(5, 6)
	holds, _ = l.Try("first", r)
	wantLayout(t, holds, "a:1")
}

func TestGapsBetweenBookingsAreUsedFirstInFleetsOfAnySize(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 8), h100Server("b", 8, inRack("r1")))
	l.Book("booked", "{'selector': {"+inRack("r1")+"}, 'bundles': ["+h100(8)+"]}", hours(2, 3))
	wantLayout(t, l.Book("short", gpu("H100:1"), hours(0, 1)), "b:0")

	l = coretest.NewLab(t)
	for i := range 200 {
		l.Put(h100Server(fmt.Sprint("node-", i), 8))
	}
	for i := range 400 {
		l.Book(fmt.Sprint(i), gpu("H100:8"), hours(1+i/200, 2+i/200))
	}
	l.Book("short", gpu("H100:8"), hours(0, 1))
	l.IsBusy("long", gpu("H100:1"), hours(0, 2), "fits from 2027-01-05T15:00:00Z")
}

func TestEachLeaseSeesItsOwnBookingsWhateverWasAskedBefore(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 8))
	for start := 1; start <= 6; start++ {
		l.Book(fmt.Sprint("from-", start), gpu("H100:1"), hours(start, 10))
	}
	for _, length := range []int{3, 6, 2, 5, 3, 7, 4, 6} {
		free := 8 - (length - 1)
		codeFor := func(count int) api.Code {
			return coretest.CodeOf(l.Place(l.RequestFor(gpu(fmt.Sprint("H100:", count)), hours(0, length))))
		}
		coretest.WantSame(t, codeFor(free), "")
		coretest.WantSame(t, codeFor(free+1), api.Busy)
	}
}
