package scheduler_test

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestMain(m *testing.M) { coretest.Main(m) }

func TestClaimIsPlacedExactlyWhenBruteForceCanAndOnTheBestNumberOfInstances(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := coretest.NewScene(t, coretest.Themes...)
		mostParts := 5
		if strings.Contains(s.Devices[0], "'mig'") { // their positions are too many for the oracle
			mostParts = 4
		}
		s.Agrees(s.DrawSpec(mostParts).String())
	})
}

func TestReservationInsideAGroupAgreesWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := coretest.NewScene(t, coretest.Themes[0])
		outer := coretest.Spec{IsGroup: true, Rules: coretest.Pick(t, "'strategy': 'PACK'", "'strategy': 'SPREAD'")}
		for range coretest.Pick(t, 1, 2, 3, 4) {
			outer.Parts = append(outer.Parts, coretest.Pick(t, "'CPU': 2000", "'CPU': 1500", "'CPU': 1000")+", 'Memory': 1024, "+coretest.Pick(t, s.Bundles...))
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
		if (refusal == nil) != (again == nil) || (refusal != nil && refusal.Code != again.Code) || coretest.CountInstances(holds) != coretest.CountInstances(shuffled) {
			t.Fatalf("%s, %+v became %s, %+v", coretest.Layout(holds), refusal, coretest.Layout(shuffled), again)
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
		if s.Offer("later", s.DrawSpec(2).String()); s.OneIn(4) {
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
		outer := coretest.Spec{IsGroup: true, Rules: s.Rules(), Parts: []string{"'CPU': 2000, 'GPU/.+/count': 2", s.Part(coretest.Spec{IsGroup: true})}}
		if !s.Offer("outer", outer.String()) || !s.Offer("inner", s.InnerSpec().String()) || !s.Offer("outer", s.Edit(outer).String()) {
			return
		}
		for _, h := range s.Holds["inner"] {
			bundle := s.Holds["outer"][h.Bundle]
			if bundle.Instance != h.Instance || slices.ContainsFunc(h.Cores, func(core int) bool { return !slices.Contains(bundle.Cores, core) }) {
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
