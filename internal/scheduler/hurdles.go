package scheduler

import (
	"fmt"
	"maps"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// hurdle is one condition that a site must meet to take a part.
type hurdle struct {
	stops func(s *site) bool
	// label follows a number of sites that it stopped, and title heads a refusal
	// in which no site got further. Then hint, if any, gives the fix.
	label, title string
	hint         func() string
}

// selectorHurdles are those of the selector, the claim's rules and the group.
func (e *explainer) selectorHurdles(sh *shape) []hurdle {
	const title = "No instance matches"
	hurdles := []hurdle{{
		func(s *site) bool { return !sh.allowsBundle(s) }, fmt.Sprintf("not at bundle_index %d", sh.Bundle), "No such bundle",
		func() string { return "The group has " + spell.Count(len(e.sites), "bundle") + ", numbered from 0." },
	}}
	for _, c := range sh.filter.conditions {
		label := fmt.Sprintf("without %s = %s", c.attribute, spell.Quote(sh.Selector.Attributes[c.attribute]))
		if c.instance != "" {
			label = "not named " + spell.Quote(c.instance)
		} else if c.attribute == "" {
			label = "not of the type " + spell.Quote(sh.Selector.Type)
		}
		hurdles = append(hurdles, hurdle{func(s *site) bool { return !c.matches(s.machine) }, label, title, func() string { return e.selectorHint(sh.Selector, c.attribute) }})
	}
	if by := e.colocateBy; by != "" {
		hurdles = append(hurdles, hurdle{
			func(s *site) bool { return s.valueOf(by) == "" }, "without a value of " + spell.Quote(by) + " to colocate by", title,
			func() string {
				return e.selectorHint(demand.Selector{Type: sh.Selector.Type, Attributes: map[string]string{by: ""}}, "")
			},
		}, hurdle{
			func(s *site) bool { return !e.allowsValue(s) },
			"with another " + spell.Quote(by) + " than the parts that stay", "No room beside the other parts", nil,
		})
	}
	return append(hurdles, hurdle{e.barredByKept, "barred by " + string(e.strategy) + " and the parts that stay", "No room under " + string(e.strategy), nil})
}

func (e *explainer) selectorHint(s demand.Selector, attribute string) string {
	if problems := e.fleet.CheckSelector(s); len(problems) > 0 {
		return problems[0].Detail
	}
	values := map[string]bool{}
	for _, candidate := range e.sites {
		if text, set := candidate.Attributes[attribute]; set && len(values) < 1000 {
			values[text] = true
		}
	}
	if values[s.Attributes[attribute]] {
		return "Some have that value, but not the rest of the selector."
	}
	return spell.DidYouMean(s.Attributes[attribute], slices.Sorted(maps.Keys(values)))
}

// buildHurdles stop the sites that would be too small if nothing were held or drained.
func (e *explainer) buildHurdles(sh *shape) []hurdle {
	var hurdles []hurdle
	for _, n := range sh.needs {
		hurdles = append(hurdles, hurdle{
			func(s *site) bool {
				return !slices.ContainsFunc(s.banks, func(b bank) bool { return n.suitsModel(b.kind.Value()) })
			},
			"without " + n.cardsName(), "No such device", func() string { return e.modelHint(n) },
		}, hurdle{
			func(s *site) bool {
				return !slices.ContainsFunc(s.banks, func(b bank) bool { return n.servedBy(b.kind) || n.spannedBy(&b) })
			},
			"with " + n.cardsName() + " that serve other kinds of request", "Devices are set up otherwise", func() string { return e.modeHint(n) },
		}, hurdle{
			func(s *site) bool { ideal := e.ideal(s); return n.most(ideal.machine, &ideal.room) < n.asked() },
			"with too few " + n.cardsName() + n.withStreams(), "Request is larger than any " + e.noun(), nil,
		})
	}
	for _, a := range amountKinds {
		if a.of(sh.takes) == 0 {
			continue
		}
		hurdles = append(hurdles, hurdle{
			func(s *site) bool { return a.of(e.ideal(s).room.amounts) == 0 }, "with no " + a.name, "No " + e.noun() + " has " + a.name, func() string { return e.noneHint(a) },
		}, hurdle{
			func(s *site) bool { return a.of(e.ideal(s).room.amounts) < a.of(sh.takes) }, "with too little " + a.name, "Request is larger than any " + e.noun(), nil,
		})
	}
	return hurdles
}

func (e *explainer) modelHint(n *need) string {
	var models []string
	for _, k := range e.kinds() {
		if models = append(models, k.model); n.Model.Matches(k.model) && !slices.Contains(n.Classes, k.class) && n.Model.Name != "" {
			return fmt.Sprintf("%s is declared with the class %s, and this asks for %s.", k.model, k.class, spell.Or(n.Classes))
		}
	}
	if models = slices.Compact(models); len(models) == 0 {
		return "None has any device."
	}
	nearest := spell.DidYouMean(n.Model.Name+n.Model.Pattern, namesBut(models, n.Model.Name))
	return "There are " + spell.AndMore(models, 2*mostNamed) + "." + nearest
}

func (e *explainer) modeHint(n *need) string {
	if e.Group != "" {
		return "A group holds whole cards and fractions, so MIG partitions, shares and TPUs cannot be carved from it."
	}
	var modes []string
	for _, k := range e.kinds() {
		if n.suitsModel(k) {
			modes = append(modes, k.serves())
		}
	}
	return fmt.Sprintf("The %s serve %s. The inventory decides that, with the mig, shares, partition and slice of each device.", n.cardsName(), spell.And(slices.Compact(modes)))
}

func (e *explainer) noneHint(a amountKind) string {
	switch {
	case e.Group != "" && a.name == "disk":
		return "Bundles hold no disk. Ask for it in a reservation outside the group."
	case e.Group != "":
		return "Whole cores are exclusive, and a bundle has such cores only if its CPU is a multiple of 1000. To share, set cpu_limit above cpu."
	case e.Demand.Parts[0].Key.Request == "":
		return "A bundle takes 300 millicores and 128 MiB unless it says otherwise, so its instance must declare cpu and memory."
	default:
		return "An instance has only the cpu, memory and disk that it declares."
	}
}

// stateHurdles stop the sites that are drained or held.
func (e *explainer) stateHurdles(sh *shape) []hurdle {
	const drained = "Hardware is drained"
	f := e.fitter()
	hurdles := []hurdle{
		{func(s *site) bool { return s.drained }, "drained", drained, nil},
		{func(s *site) bool { return s.hasDrain && sh.lacksCards(s.vacated()) }, "with drained cards", drained, nil},
		{func(s *site) bool { return s.room.taken }, "held whole", "Instances are busy", nil},
		{func(s *site) bool { return sh.Whole && !s.room.idle }, "partly held", "Instances are busy", nil},
	}
	for _, n := range sh.needs {
		hurdles = append(hurdles, hurdle{
			func(s *site) bool { return n.most(s.machine, &s.room) < n.asked() }, n.lacking(), capital(n.cardsName()) + " are busy", nil,
		})
	}
	for _, a := range amountKinds {
		hurdles = append(hurdles, hurdle{func(s *site) bool { return a.of(s.room.amounts) < a.of(sh.takes) }, "with too little " + a.name + " free", "Not enough " + a.name + " free", nil})
	}
	if sh.wantsSlice() {
		return hurdles
	}
	unbounded := fitter{steps: f.steps}
	return append(hurdles,
		hurdle{func(s *site) bool { return !unbounded.fits(s, &s.room, sh) }, "with too few cards for all its keys at once", "Too few cards", nil},
		hurdle{func(s *site) bool { return !f.fits(s, &s.room, sh) }, "free, but beyond the project's quota", "Hardware within the quota is busy", nil})
}

func (sh *shape) lacksCards(s *site) bool {
	return (sh.Whole && !s.room.grantsWhole()) || slices.ContainsFunc(sh.needs, func(n *need) bool { return n.most(s.machine, &s.room) < n.asked() })
}

// asked is the size of the need: in ten-thousandths for a fraction, else in pieces.
func (n *need) asked() int64 {
	if n.Kind == demand.Fraction {
		return n.size
	}
	return int64(n.pieces)
}

// most is the largest need of this sort that a room can meet, in the unit of
// asked. A host that has its part of a slice free counts for the whole slice.
func (n *need) most(m *machine, r *room) int64 {
	var most int64
	for i := range m.banks {
		switch b := &m.banks[i]; {
		case n.spannedBy(b):
			free, _ := n.supply(r, b)
			most = max(most, n.asked()*one(free == int64(b.end-b.first)))
		case !n.servedBy(b.kind):
		case n.Kind == demand.Fraction:
			for _, c := range r.cards[b.first:b.end] {
				most = max(most, int64(c.free)*one(!c.drained && int64(c.streams) >= n.Streams))
			}
		default:
			_, forOne := n.supply(r, b)
			most = max(most, forOne)
		}
	}
	return most
}
