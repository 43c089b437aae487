package scheduler_test

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestMain(m *testing.M) { coretest.Main(m) }

func TestClaimIsPlacedExactlyWhenBruteForceCanAndOnTheBestNumberOfInstances(t *testing.T) {
	var fromIndex, narrowed int
	rapid.Check(t, func(t *rapid.T) {
		s := coretest.NewScene(t, coretest.Themes...)
		mostParts := 5
		if strings.Contains(s.Devices[0], "'mig'") { // their positions are too many for the oracle
			mostParts = 4
		}
		text := s.DrawSpec(mostParts).String()
		s.Agrees(text)

		paths := scheduler.New(s.Ledger, s.Request(text), solve.Unlimited())
		if paths.PlacesFromIndex() {
			fromIndex++
		}
		if paths.IsNarrowed() {
			narrowed++
		}
	})
	if fromIndex == 0 || narrowed == 0 {
		t.Errorf("too few cases took the paths for large fleets: %d placed from the index, %d narrowed",
			fromIndex, narrowed)
	}
}

func TestReservationInsideAGroupAgreesWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := coretest.NewScene(t, coretest.Themes[0])
		outer := coretest.Spec{IsGroup: true, Rules: coretest.Pick(t, "'strategy': 'PACK'", "'strategy': 'SPREAD'")}
		for range coretest.Pick(t, 1, 2, 3, 4) {
			cpu := coretest.Pick(t, "'CPU': 2000", "'CPU': 1500", "'CPU': 1000")
			outer.Parts = append(outer.Parts, cpu+", 'Memory': 1024, "+coretest.Pick(t, s.Bundles...))
		}
		if !s.Offer("outer", outer.String()) {
			return
		}
		s.Offer("inner", s.InnerSpec().String())
		s.Agrees(s.InnerSpec().String())
	})
}

func TestVerdictIsTheSameInAnyOrderOfParts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := coretest.NewScene(t, coretest.Themes...)
		claim := s.DrawSpec(5)
		holds, refusal := s.Try("new", s.Request(claim.String()))
		claim.Parts = rapid.Permutation(claim.Parts).Draw(t, "order")
		shuffled, again := s.Try("new", s.Request(claim.String()))
		sameCode := coretest.CodeOf(holds, refusal) == coretest.CodeOf(shuffled, again)
		if !sameCode || coretest.CountInstances(holds) != coretest.CountInstances(shuffled) {
			t.Fatalf("%s, %+v became %s, %+v", layout(holds), refusal, layout(shuffled), again)
		}
	})
}

func TestUpdateKeepsUnchangedPartsAndFitsWheneverThatCanBe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := coretest.NewScene(t, coretest.Themes...)
		claim := s.DrawSpec(3)
		if !s.Offer("claim", claim.String()) {
			return
		}
		s.Offer("later", s.DrawSpec(2).String())
		if s.OneIn(4) {
			s.DrawQuota()
		}
		before, text := s.Requests["claim"].Demand, s.Edit(claim).String()
		s.Log("update", text)
		order, o := s.Request(text), s.OracleFor("claim", "")
		if d := order.Demand; d.SameRules(before) {
			s.CheckKeeps(o, order, coretest.ByPart(before, s.Holds["claim"]))
		} else {
			s.CheckMovesFewest(o, order, coretest.ByPart(before, s.Holds["claim"]))
		}
	})
}

func TestGroupUpdateLeavesRoomForWhatIsInside(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := coretest.NewScene(t, coretest.Themes[0])
		outer := coretest.Spec{IsGroup: true, Rules: s.Rules()}
		outer.Parts = []string{"'CPU': 2000, 'GPU/.+/count': 2", s.Part(outer)}
		if !s.Offer("outer", outer.String()) || !s.Offer("inner", s.InnerSpec().String()) {
			return
		}
		if !s.Offer("outer", s.Edit(outer).String()) {
			return
		}
		for _, h := range s.Holds["inner"] {
			bundle := s.Holds["outer"][h.Bundle]
			isOutside := func(core int) bool { return !slices.Contains(bundle.Cores, core) }
			if bundle.Instance != h.Instance || slices.ContainsFunc(h.Cores, isOutside) {
				t.Fatalf("%+v is outside %+v", h, bundle)
			}
		}
		if !s.OracleFor("", "outer").RoomFor(nil) {
			t.Fatalf("%+v does not fit %+v", s.Holds["inner"], s.Holds["outer"])
		}
	})
}

func TestUpdateOnDrainedHardwareTakesNothingMoreOfIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := coretest.NewScene(t, coretest.Themes...)
		claim := s.DrawSpec(3)
		if !s.Offer("claim", claim.String()) {
			return
		}
		for _, instance := range s.Instances {
			instance.Drain, instance.Cards = s.OneIn(3), slices.Clone(instance.Cards)
			for i := range instance.Cards {
				instance.Cards[i].Drained = s.OneIn(3)
			}
			s.PutInstance(instance)
		}
		if holds, _ := s.Try("claim", s.Requests["claim"]); !reflect.DeepEqual(holds, s.Holds["claim"]) {
			t.Fatalf("an update that changes nothing gave %+v", holds)
		}
		s.Offer("claim", s.Edit(claim).String()) // which verifies the answer
	})
}

func TestAfterAnyAcceptedInventoryEditEveryClaimStillVerifiesAndRenews(t *testing.T) {
	t.Parallel()
	accepted := 0
	rapid.Check(t, func(t *rapid.T) {
		s := coretest.NewScene(t, coretest.Themes...)
		for id := range s.Holds {
			s.Drop(id) // These may be over the quota, which was set after they were granted.
		}
		for i := range 5 {
			r := s.RequestFor(s.DrawSpec(2).String(), hours(0, 1))
			if holds, refusal := s.Try("", r); refusal == nil {
				s.Log(r.Demand.Parts, layout(holds))
				s.Record(fmt.Sprint("c", i), r, holds)
			}
		}
		for range 6 {
			edited := editInstance(s, coretest.Pick(t, s.Instances...).Name)
			if s.CheckInstance(edited, noon) != nil {
				continue
			}
			s.Log("edit", edited)
			s.PutInstance(edited)
			if len(s.State(edited.Name).Entries) > 0 {
				accepted++
			}
			for _, id := range slices.Sorted(maps.Keys(s.Holds)) {
				wantRenewal(t, s.Lab, id)
			}
		}
	})
	if accepted == 0 {
		t.Error("no edit of a held instance was accepted")
	}
}

// editInstance draws a new version of an instance. Most are small changes, which are likely to be accepted.
func editInstance(s *coretest.Scene, name string) demand.Instance {
	instance, _ := s.Instance(name)
	instance.Cards = slices.Clone(instance.Cards)
	other := s.ParseInstance(s.DrawInstance(name))
	change := coretest.Pick(s.T, "all", "amounts", "cards", "split", "merge", "remove", "streams", "drain")
	switch {
	case change == "all" || len(instance.Cards) == 0:
		return other
	case change == "amounts":
		other.Cards = instance.Cards
		return other
	case change == "cards":
		instance.Cards = other.Cards
		return instance
	}
	at := rapid.IntRange(0, len(instance.Cards)-1).Draw(s.T, "card")
	switch change {
	case "split":
		for i := at; i < len(instance.Cards); i++ {
			instance.Cards[i].Block++
		}
	case "merge":
		instance.Cards[at].Block = instance.Cards[0].Block
	case "remove":
		instance.Cards = slices.Delete(instance.Cards, at, at+1)
	case "streams":
		instance.Cards[at].Streams = coretest.Pick[int64](s.T, 40, 60, 70, 200)
	case "drain":
		instance.Cards[at].Drained = true
	}
	return instance
}

// wantRenewal checks that a claim's holds still verify, and that it can keep them for an hour more.
func wantRenewal(t *rapid.T, l *coretest.Lab, id string) {
	r := l.Requests[id]
	r.Replaces = id
	r.Before = r.Demand
	if err := l.Verify(r, l.Holds[id]); err != nil {
		t.Fatalf("%s no longer verifies: %v", id, err)
	}
	r.During.End = r.During.End.Add(time.Hour)
	if holds, refusal := l.Try(id, r); !reflect.DeepEqual(holds, l.Holds[id]) {
		t.Fatalf("%s was renewed as %s, %v", id, layout(holds), refusal)
	}
}
