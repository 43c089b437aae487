package scheduler

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unique"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// explainer words why a problem has no solution. It proves nothing.
type explainer struct {
	Order
	*problem
	fleet     *Fleet
	unmatched int
	// now is set if the sites are as they are, and not as if nothing were held.
	now   bool
	title string
	lines []string
}

func (d *decision) explain(p *problem, now bool) *explainer {
	e := &explainer{Order: d.Order, problem: p, fleet: d.fleet, unmatched: d.unmatched, now: now}
	if len(p.sites) == 0 {
		e.title = "No instances"
		e.sayf("The fleet has no instances.")
	} else if sh := e.culprit(); sh != nil {
		e.explainShape(sh)
	} else {
		e.explainTogether()
	}
	return e
}

func (e *explainer) sayf(format string, args ...any) {
	e.lines = append(e.lines, fmt.Sprintf(format, args...))
}

// sayHint says nothing for an empty hint.
func (e *explainer) sayHint(hint string) {
	if hint = strings.TrimSpace(hint); hint != "" {
		e.lines = append(e.lines, hint)
	}
}

func (e *explainer) text(nextStep string) string {
	return strings.TrimSpace(strings.Join(append(e.lines, nextStep), "\n"))
}

// culprit is a shape whose parts would not fit even by themselves, or nil.
func (e *explainer) culprit() (culprit *shape) {
	if len(e.shapes) == 1 {
		return e.shapes[0]
	}
	e.steps.within(probeSteps, func() {
		for _, sh := range e.shapes {
			if e.mostParts(sh) < len(sh.parts) && !e.steps.spent() {
				culprit = sh
				return
			}
		}
	})
	return culprit
}

// funnel is how far the sites got along a shape's hurdles.
type funnel struct {
	hurdles []hurdle
	stopped []int // at each hurdle
	last    int   // the furthest hurdle that stopped any
	passed  int
	// matching sites met the selector, and able ones would do if nothing were held.
	matching, able []*site
}

func (e *explainer) funnel(sh *shape) funnel {
	selector, build := e.selectorHurdles(sh), e.buildHurdles(sh)
	const drainHurdles = 2
	f := funnel{hurdles: slices.Concat(selector, build, e.stateHurdles(sh))}
	f.stopped = make([]int, len(f.hurdles))
	e.steps.spend(len(e.sites) * stepsToVisit)
	for _, s := range e.sites {
		at := 0
		for at < len(f.hurdles) && !f.hurdles[at].stops(s) {
			at++
		}
		if at >= len(selector) && !s.drained {
			f.matching = append(f.matching, s)
		}
		if at >= len(selector)+len(build)+drainHurdles {
			f.able = append(f.able, s)
		}
		if at == len(f.hurdles) {
			f.passed++
		} else {
			f.stopped[at], f.last = f.stopped[at]+1, max(f.last, at)
		}
	}
	return f
}

func (e *explainer) explainShape(sh *shape) {
	if len(sh.parts) == 1 {
		e.sayf("%s needs %s.", sh.name(), sh.spell())
	} else {
		e.sayf("%s needs %s, and the claim has %s like that.", sh.name(), sh.spell(), spell.Count(len(sh.parts), "part"))
	}
	f := e.funnel(sh)
	e.sayRuledOut(f)
	if f.passed > 0 {
		e.sayTooMany(sh)
	} else {
		last := f.hurdles[f.last]
		if e.title = last.title; last.hint != nil {
			e.sayHint(last.hint())
		}
		e.sayFreeCards(sh, f.matching)
		e.sayLargest(sh, f.matching)
	}
	e.sayHolders(sh, f.able)
}

func (e *explainer) sayRuledOut(f funnel) {
	var counts []string
	if e.unmatched > 0 {
		counts = append(counts, spell.Int(e.unmatched)+" by the selector")
	}
	for i, stopped := range f.stopped {
		if stopped > 0 {
			counts = append(counts, spell.Int(stopped)+" "+f.hurdles[i].label)
		}
	}
	if counts != nil {
		e.sayf("Ruled out, of %s: %s.", spell.Count(len(e.sites)+e.unmatched, e.noun()), strings.Join(counts, "; "))
	}
}

// sayTooMany is for a shape that fits, but not as often as it is wanted.
func (e *explainer) sayTooMany(sh *shape) {
	most := e.mostParts(sh)
	e.title = "Not enough room for every part"
	switch {
	case sh.wantsSlice():
		e.title = "Not enough TPU slices"
		e.sayf("A slice is granted whole, so every host of it must be declared, match and have room. That holds for %s%s.", spell.Count(most, "slice"), e.when())
	case most < len(sh.parts):
		e.sayf("There is room for %s%s%s.", spell.Count(most, "such part"), e.underRules(), e.when())
	case e.quota.bounded():
		e.sayf("They do not all fit%s within the project's quota.", e.underRules())
	default:
		e.sayf("Each fits by itself, but they compete for the same cards%s.", e.underRules())
	}
}

// explainTogether is for parts that fit shape by shape, and not together.
func (e *explainer) explainTogether() {
	e.title = "Parts do not fit together"
	g, f := newGauge(e.shapes), e.fitter()
	var useful []*site
	var cards int64
	var free amounts
	for _, s := range e.sites {
		if e.takesSome(&f, s) {
			useful, cards = append(useful, s), cards+g.usableCards(s)
			free = amounts{millis: free.millis + s.room.millis, memory: sum(free.memory, s.room.memory), disk: sum(free.disk, s.room.disk)}
		}
	}
	wanted := amounts{millis: g.wanted[bulkMillis], memory: g.wanted[bulkMemory], disk: g.wanted[bulkDisk]}
	list := func(cards int64, a amounts) string {
		return spell.And(slices.Concat([]string{spellCards(cards)}[:one(g.wanted[bulkCards] > 0)], spellAmounts(a, wanted)))
	}
	e.sayf("The %s fit one sort at a time, but not together%s.", spell.Count(countParts(e.shapes), "part"), e.underRules())
	if total := list(g.wanted[bulkCards], wanted); total != "" {
		e.sayf("They need %s in all. Of %s, %s can take a part, and have %s free between them%s.",
			total, spell.Count(len(e.sites)+e.unmatched, e.noun()), spell.Int(len(useful)), list(cards, free), e.when())
	}
	if e.quota.bounded() && e.quota.steers(e.shapes) {
		e.sayf("The project's quota limits which hardware they may have.")
	}
	e.sayHolders(e.shapes[0], e.funnel(e.shapes[0]).able)
}

func (e *explainer) underRules() string {
	var rules []string
	if e.strategy == demand.StrictPack || e.strategy == demand.StrictSpread {
		rules = append(rules, string(e.strategy))
	}
	if e.colocateBy != "" {
		rules = append(rules, "colocation by "+spell.Quote(e.colocateBy))
	}
	if rules == nil {
		return ""
	}
	return " under " + spell.And(rules)
}

func (e *explainer) when() string {
	if e.now {
		return " now"
	}
	return " when nothing is held"
}

func (e *explainer) noun() string {
	if e.Group != "" {
		return "bundle"
	}
	return "instance"
}

// ideal is a site with nothing held and nothing drained.
func (e *explainer) ideal(s *site) *site {
	if !s.hasDrain {
		return s.vacated()
	}
	return scope{s}.undrained()[0]
}

// kinds lists the kinds of card on the sites, by model.
func (e *explainer) kinds() []kind {
	handles := map[unique.Handle[kind]]bool{}
	for _, s := range e.sites {
		for _, b := range s.banks {
			handles[b.kind] = true
		}
	}
	var kinds []kind
	for handle := range handles {
		kinds = append(kinds, handle.Value())
	}
	slices.SortFunc(kinds, func(a, b kind) int {
		return cmp.Or(cmp.Compare(a.model, b.model), cmp.Compare(a.serves(), b.serves()), cmp.Compare(a.class, b.class))
	})
	return kinds
}
