package scheduler_test

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

// TestMain seeds the properties. For a longer hunt: go test -rapid.seed=0 -rapid.checks=100000.
func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// scene is a small random fleet with some claims on it.
type scene struct {
	*lab
	drawer
	instances []demand.Instance
	quota     *demand.Quota
}

func newScene(t *rapid.T, among ...theme) *scene {
	s := &scene{lab: newLab(t), drawer: newDrawer(t, among...)}
	for _, name := range []string{"a", "b", "c", "d"}[:pick(t, 2, 3, 3, 4, 4)] {
		text := s.drawer.instance(name)
		if instance := s.lab.instance(text); s.CheckInstance(instance) == nil {
			s.Log(text)
			s.PutInstance(instance)
			s.instances = append(s.instances, instance)
		}
	}
	for i := range pick(t, 0, 1, 2, 3) {
		s.offer(fmt.Sprint("other-", i), s.spec(2).String())
	}
	if s.oneIn(3) {
		s.limit()
	}
	return s
}

func (s *scene) limit() {
	text := s.drawer.quota()
	s.Log("quota", text)
	quota := parse(s.T, demand.ParseProject, "{'name': 'default', 'quota': "+text+"}").Quota
	s.quota = &quota
	s.SetQuota(api.DefaultProject, quota)
}

// offer grants a claim if it fits.
func (s *scene) offer(id, text string) bool {
	o := s.order(text)
	holds, refusal := s.place(id, o)
	if refusal == nil {
		s.Log(id, text, layout(holds))
		s.record(id, o, holds)
	}
	return refusal == nil
}

// oracleFor sees the fleet, or a group, without the claim that has the id.
func (s *scene) oracleFor(id, group string) oracle {
	o := oracle{instances: s.instances, group: s.holds[group], quota: s.quota, had: s.holds[id]}
	for other, holds := range s.holds {
		if other != id && s.orders[other].Group == group {
			o.held = append(o.held, holds...)
		}
	}
	o.spent = o.held
	return o
}

func (o oracle) codeOfRefusal(d demand.Demand) api.Code {
	if o.held, o.heldAt = nil, nil; o.decide(d, nil).fits {
		return api.Busy
	}
	if o.quota = nil; o.decide(d, nil).fits {
		return api.OverQuota
	}
	return api.Infeasible
}

func byPart(d demand.Demand, holds []api.Hold) map[int]way {
	ways := map[int]way{}
	for _, h := range holds {
		i := slices.IndexFunc(d.Parts, func(p demand.Part) bool { return p.Key == h.Part })
		ways[i] = append(ways[i], h)
	}
	return ways
}

// isWayOf reports whether holds are one of the oracle's ways to meet a part, whatever their cores.
func (o oracle) isWayOf(p demand.Part, got way) bool {
	return slices.ContainsFunc(slices.Concat(o.ways(p)...), func(w way) bool {
		return slices.EqualFunc(w, got, func(want, h api.Hold) bool {
			same := len(h.Cores) == len(want.Cores) && slices.Equal(h.Devices, want.Devices)
			h.Part, h.Cores, h.Devices = want.Part, want.Cores, want.Devices
			return same && reflect.DeepEqual(h, want)
		})
	})
}

// agrees holds the scheduler's answer to a new claim against the oracle's.
func (s *scene) agrees(text string) {
	s.Log("order", text)
	order := s.order(text)
	d, o := order.Demand, s.oracleFor("new", order.Group)
	want := o.decide(d, nil)
	holds, refusal := s.place("new", order)
	if refusal != nil {
		if want.fits || refusal.Code != o.codeOfRefusal(d) {
			s.Fatalf("refused with %+v; the oracle says %+v, else %s", refusal, want, o.codeOfRefusal(d))
		}
		return
	}
	ways := byPart(d, holds)
	got := o.decide(d, ways)
	for i, p := range d.Parts {
		if !got.fits || !o.isWayOf(p, ways[i]) {
			s.Fatalf("the oracle rejects part %d of %+v", i, holds)
		}
	}
	slicesFirst := strings.Contains(text, "'2x2'")
	if !slicesFirst && ((d.Strategy == demand.Pack && got.fewest != want.fewest) || (d.Strategy == demand.Spread && got.most != want.most)) {
		s.Fatalf("placed on %s; the oracle says %+v", layout(holds), want)
	}
}

func TestClaimIsPlacedExactlyWhenBruteForceCanAndOnTheBestNumberOfInstances(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScene(t, themes...)
		mostParts := 5
		if strings.Contains(s.devices[0], "'mig'") { // their positions are too many for the oracle
			mostParts = 4
		}
		s.agrees(s.spec(mostParts).String())
	})
}

func TestReservationInsideAGroupAgreesWithBruteForce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScene(t, themes[0])
		outer := spec{isGroup: true, rules: pick(t, "'strategy': 'PACK'", "'strategy': 'SPREAD'")}
		for range pick(t, 1, 2, 3, 4) {
			outer.parts = append(outer.parts, pick(t, "'CPU': 2000", "'CPU': 1500", "'CPU': 1000")+", 'Memory': 1024, "+pick(t, s.bundles...))
		}
		if !s.offer("outer", outer.String()) {
			return
		}
		s.offer("inner", s.innerSpec().String())
		s.agrees(s.innerSpec().String())
	})
}

func (s *scene) innerSpec() spec {
	inner := spec{rules: s.rules() + ", 'resource_group': 'outer'"}
	for range pick(s.T, 1, 1, 2, 3) {
		inner.parts = append(inner.parts, pick(s.T, "", "", "", "'bundle_index': 0, ", "'bundle_index': 1, ")+"'resources': {"+
			pick(s.T, "'cpu': 1", "'cpu': 0.5", "'memory': '512Mi'", "'gpu': 1", "'gpu': 'H100:1', 'cpu': 1", "'gpu': 2, 'cpu': 0.7")+"}")
	}
	return inner
}

func TestVerdictIsTheSameInAnyOrderOfParts(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScene(t, themes...)
		claim := s.spec(5)
		holds, refusal := s.place("new", s.order(claim.String()))
		claim.parts = rapid.Permutation(claim.parts).Draw(t, "order")
		shuffled, again := s.place("new", s.order(claim.String()))
		if (refusal == nil) != (again == nil) || (refusal != nil && refusal.Code != again.Code) || countInstances(holds) != countInstances(shuffled) {
			t.Fatalf("%s, %+v became %s, %+v", layout(holds), refusal, layout(shuffled), again)
		}
	})
}

func (d drawer) edit(s spec) spec {
	s.parts = slices.Clone(s.parts)
	at := rapid.IntRange(0, len(s.parts)-1).Draw(d.T, "at")
	switch pick(d.T, "add", "change", "change", "swap", "rules") {
	case "add":
		s.parts = slices.Insert(s.parts, pick(d.T, at, len(s.parts)), d.part(s))
	case "change":
		s.parts[at] = d.part(s)
	case "swap":
		s.parts[0], s.parts[at] = s.parts[at], s.parts[0]
		s.parts = s.parts[:max(len(s.parts)-pick(d.T, 0, 1), 1)]
	case "rules":
		s.rules = d.rules()
	}
	return s
}

func TestUpdateKeepsUnchangedPartsAndFitsWheneverThatCanBe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScene(t, themes...)
		claim := s.spec(3)
		if !s.offer("claim", claim.String()) {
			return
		}
		if s.offer("later", s.spec(2).String()); s.oneIn(4) {
			s.limit()
		}
		before, text := s.orders["claim"].Demand, s.edit(claim).String()
		s.Log("update", text)
		order, o := s.order(text), s.oracleFor("claim", "")
		if d := order.Demand; d.SameRules(before) {
			s.checkKeeps(o, order, byPart(before, s.holds["claim"]))
		} else {
			s.checkMovesFewest(o, order, byPart(before, s.holds["claim"]))
		}
	})
}

func (s *scene) checkKeeps(o oracle, order scheduler.Order, old map[int]way) {
	d, before := order.Demand, s.orders["claim"].Demand
	unchanged, onlyAdds := map[int]way{}, true
	for i, p := range before.Parts {
		if i < len(d.Parts) && p.Equal(d.Parts[i]) {
			unchanged[i] = old[i]
		} else if i < len(d.Parts) {
			onlyAdds = false
		}
	}
	holds, refusal := s.place("claim", order)
	if refusal != nil {
		if onlyAdds && o.decide(d, unchanged).fits || (refusal.Code == api.Infeasible) != (o.codeOfRefusal(d) == api.Infeasible) ||
			strings.Contains(refusal.Detail, "Replacing the claim would fit") != o.decide(d, nil).fits {
			s.Fatalf("refused with %+v", refusal)
		}
		return
	}
	ways := byPart(d, holds)
	for i, p := range d.Parts {
		if !o.decide(d, ways).fits || !o.isWayOf(p, ways[i]) || (unchanged[i] != nil && !reflect.DeepEqual(ways[i], unchanged[i])) {
			s.Fatalf("part %d is wrong in %+v", i, holds)
		}
	}
}

func (s *scene) checkMovesFewest(o oracle, order scheduler.Order, old map[int]way) {
	d := order.Demand
	if !slices.EqualFunc(d.Parts, s.orders["claim"].Demand.Parts, demand.Part.Equal) {
		return
	}
	mostKept := -1
	for size := range len(old) + 1 {
		for _, kept := range subsets(slices.Sorted(maps.Keys(old)), size) {
			fixed := maps.Clone(old)
			if maps.DeleteFunc(fixed, func(i int, _ way) bool { return !slices.Contains(kept, i) }); o.decide(d, fixed).fits {
				mostKept = size
			}
		}
	}
	kept := -1
	if holds, refusal := s.place("claim", order); refusal == nil {
		kept = 0
		for i, w := range byPart(d, holds) {
			if reflect.DeepEqual(w, old[i]) {
				kept++
			}
		}
	}
	if kept != mostKept {
		s.Fatalf("kept %d parts in place, and could keep %d", kept, mostKept)
	}
}

func TestGroupUpdateLeavesRoomForWhatIsInside(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScene(t, themes[0])
		outer := spec{isGroup: true, rules: s.rules(), parts: []string{"'CPU': 2000, 'GPU/.+/count': 2", s.part(spec{isGroup: true})}}
		if !s.offer("outer", outer.String()) || !s.offer("inner", s.innerSpec().String()) || !s.offer("outer", s.edit(outer).String()) {
			return
		}
		for _, h := range s.holds["inner"] {
			bundle := s.holds["outer"][h.Bundle]
			if bundle.Instance != h.Instance || slices.ContainsFunc(h.Cores, func(core int) bool { return !slices.Contains(bundle.Cores, core) }) {
				t.Fatalf("%+v is outside %+v", h, bundle)
			}
		}
		if !s.oracleFor("", "outer").roomFor(nil) {
			t.Fatalf("%+v does not fit %+v", s.holds["inner"], s.holds["outer"])
		}
	})
}

func TestUpdateOnDrainedHardwareTakesNothingMoreOfIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := newScene(t, themes...)
		claim := s.spec(3)
		if !s.offer("claim", claim.String()) {
			return
		}
		for _, instance := range s.instances {
			instance.Drain, instance.Cards = s.oneIn(3), slices.Clone(instance.Cards)
			for i := range instance.Cards {
				instance.Cards[i].Drained = s.oneIn(3)
			}
			s.PutInstance(instance)
		}
		if holds, _ := s.place("claim", s.orders["claim"]); !reflect.DeepEqual(holds, s.holds["claim"]) {
			t.Fatalf("an update that changes nothing gave %+v", holds)
		}
		s.offer("claim", s.edit(claim).String()) // which verifies the answer
	})
}
