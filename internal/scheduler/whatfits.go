package scheduler

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// mostShown is how many sites a refusal describes.
const mostShown = 3

// sayFreeCards tells of capacity that is free, but scattered.
func (e *explainer) sayFreeCards(sh *shape, sites []*site) {
	if !e.now || len(sh.needs) != 1 || (sh.needs[0].Kind != demand.Cards && sh.needs[0].Kind != demand.Chips) {
		return
	}
	n := sh.needs[0]
	var free, most int64
	for _, s := range sites {
		here := n.most(s.machine, &s.room)
		free, most = free+here, max(most, here)
	}
	if free > most && most < n.asked() {
		e.sayf("%s are free, but at most %d on one %s.", n.spell(free), most, e.noun())
	}
}

// sayLargest names the largest request that would fit with one amount lowered.
func (e *explainer) sayLargest(sh *shape, sites []*site) {
	switch largest := cmp.Or(largestCards(sh, sites), largestAmount(sh, sites)); {
	case largest == "":
	case !e.now:
		e.sayf("With the rest unchanged, the most that one %s can give is %s.", e.noun(), largest)
	case e.quota.bounded():
		e.sayf("With the rest unchanged, there is room for %s now, quota aside.", largest)
	default:
		e.sayf("With the rest unchanged, %s would fit now.", largest)
	}
}

func largestCards(sh *shape, sites []*site) string {
	if len(sh.needs) != 1 || sh.wantsSlice() {
		return ""
	}
	for _, n := range append([]*need{sh.needs[0]}, smallerProfiles(sh.needs[0])...) {
		var most int64
		for _, s := range sites {
			if s.room.covers(sh.takes) {
				most = max(most, n.most(s.machine, &s.room))
			}
		}
		if most > 0 && (most < n.asked() || n != sh.needs[0]) {
			return n.spellRequest(min(most, n.asked()))
		}
	}
	return ""
}

// smallerProfiles is a need for partitions in each plain profile that is smaller, the largest first.
func smallerProfiles(n *need) []*need {
	var smaller []*need
	for profile := n.profile - 1; profile >= 0; profile-- {
		if p := catalog.MIG(n.Model.Name).Profiles[profile]; p.Name[len(p.Name)-1] == 'b' {
			d := n.DeviceNeed
			d.Partition = p.Name
			smaller = append(smaller, newNeed(d))
		}
	}
	return smaller
}

func largestAmount(sh *shape, sites []*site) string {
	most := make([]int64, len(amountKinds))
	for _, s := range sites {
		if sh.Whole || sh.wantsSlice() || s.room.covers(sh.takes) {
			continue
		}
		if short := onlyShortage(s.room.amounts, sh.takes); short >= 0 && !sh.lacksCards(s) {
			most[short] = max(most[short], amountKinds[short].of(s.room.amounts))
		}
	}
	for i, amount := range most {
		if amount > 0 {
			return amountKinds[i].spell(amount)
		}
	}
	return ""
}

// onlyShortage is the one amount of which too little is free, or -1.
func onlyShortage(free, takes amounts) int {
	short := -1
	for i, kind := range amountKinds {
		if kind.spell != nil && kind.of(free) < kind.of(takes) {
			if short >= 0 {
				return -1
			}
			short = i
		}
	}
	return short
}

// sayHolders describes the held sites that come nearest to taking the shape.
func (e *explainer) sayHolders(sh *shape, able []*site) {
	nearer := func(a, b *site) int {
		return cmp.Or(cmp.Compare(b.room.freeCards(), a.room.freeCards()), cmp.Compare(b.room.millis, a.room.millis))
	}
	var nearest []*site
	held := 0
	for _, s := range able {
		if !slices.ContainsFunc(s.entries, func(e entry) bool { return e.claim != nil }) {
			continue
		}
		if held++; len(nearest) < mostShown || nearer(s, nearest[mostShown-1]) < 0 {
			nearest = append(nearest[:min(len(nearest), mostShown-1)], s)
			slices.SortStableFunc(nearest, nearer)
		}
	}
	for _, s := range nearest {
		claims := sh.obstaclesOn(s)
		if left := spellRoom(sh, s); left == "" {
			e.sayf("%s is held by %s.", siteName(s), e.Viewer.list(claims, e.Now))
		} else {
			e.sayf("%s has %s free; the rest is held by %s.", siteName(s), left, e.Viewer.list(claims, e.Now))
		}
	}
	if held > len(nearest) {
		e.sayf("Claims also hold %s that could serve.", spell.Count(held-len(nearest), "more "+e.noun()))
	}
}

// obstaclesOn lists the claims that hold what a site has too little of or, if it
// has enough for the shape alone, all that hold anything there.
func (sh *shape) obstaclesOn(s *site) []*Claim {
	held := slices.DeleteFunc(slices.Clone(s.entries), func(e entry) bool { return e.claim == nil })
	obstacles := claimsOf(held, func(h *api.Hold) bool {
		return h.Whole || sh.Whole ||
			slices.ContainsFunc(amountKinds, func(k amountKind) bool { return k.of(s.room.amounts) < k.of(sh.takes) && k.of(amountsOf(h)) > 0 }) ||
			slices.ContainsFunc(sh.needs, func(n *need) bool { return n.most(s.machine, &s.room) < n.asked() && n.contendsWith(s.machine, h) })
	})
	if len(obstacles) == 0 {
		return claimsOf(held, anyHold)
	}
	return obstacles
}

func (n *need) contendsWith(m *machine, h *api.Hold) bool {
	return slices.ContainsFunc(h.Devices, func(d api.DeviceHold) bool { return m.cardAt(d) >= 0 && n.servedBy(m.bankAt(m.cardAt(d)).kind) })
}

// spellRoom spells what a site has free of the things that a shape takes.
func spellRoom(sh *shape, s *site) string {
	if s.room.taken {
		return ""
	}
	var items []string
	for _, n := range sh.needs[:min(len(sh.needs), mostNamed)] {
		items = append(items, n.spell(n.most(s.machine, &s.room)))
	}
	if sh.wantsSlice() {
		items[0] = spell.Count(s.room.freeCards()/sh.needs[0].size, "chip")
	}
	return spell.And(append(items, spellAmounts(s.room.amounts, sh.takes)...))
}

func siteName(s *site) string {
	if s.bundle != nil {
		return fmt.Sprintf("Bundle %d, on %s,", s.bundleIndex(), spell.Quote(s.Name))
	}
	return spell.Quote(s.Name)
}
