package scheduler

import (
	"iter"

	"github.com/tidwall/btree"
)

// diary has the claims that count against a project's quota, by their times. A
// project without a quota has a nil one, which keeps nothing.
type diary struct {
	byStart, byEnd *btree.BTreeG[*Claim]
}

func (f *Fleet) newDiary(project string) *diary {
	by := func(at func(span) int64) *btree.BTreeG[*Claim] {
		return btree.NewBTreeG(func(a, b *Claim) bool { return at(a.span) < at(b.span) || (at(a.span) == at(b.span) && a.ID < b.ID) })
	}
	d := &diary{by(func(s span) int64 { return s.start }), by(func(s span) int64 { return s.end })}
	for _, c := range f.claims {
		if c.Project == project && c.Group == "" {
			d.add(c)
		}
	}
	return d
}

func cloneDiaries(diaries map[string]*diary) map[string]*diary {
	copied := make(map[string]*diary, len(diaries))
	for project, d := range diaries {
		copied[project] = &diary{d.byStart.Copy(), d.byEnd.Copy()}
	}
	return copied
}

func (d *diary) add(c *Claim) {
	if d != nil {
		d.byStart.Set(c)
		d.byEnd.Set(c)
	}
}

func (d *diary) remove(c *Claim) {
	if d != nil {
		d.byStart.Delete(c)
		d.byEnd.Delete(c)
	}
}

// allAtOnceIn reports whether a span has an instant at which every claim holds its hardware.
func (d *diary) allAtOnceIn(w span) bool {
	last, some := d.byStart.Max()
	first, _ := d.byEnd.Min()
	return !some || max(last.span.start, w.start) < min(first.span.end, w.end)
}

// startingBefore yields the claims that start before a time, the earliest first.
func (d *diary) startingBefore(end int64) iter.Seq[*Claim] {
	return func(yield func(*Claim) bool) {
		d.byStart.Scan(func(c *Claim) bool { return c.span.start < end && yield(c) })
	}
}

// spentDuring tells the most that the project's other claims hold of a resource at one instant of a span.
func (d *decision) spentDuring(w span) func(resource) int64 {
	var entries []entry
	for c := range d.fleet.diaries[d.Project].startingBefore(w.end) {
		for i := 0; i < len(c.Holds) && c.span.end > w.start && c.ID != d.Replaces; i++ {
			entries = append(entries, entry{c, &c.Holds[i]})
		}
	}
	d.steps.spend(len(entries) * stepsToSeat)
	held, most := map[resource]total{}, map[resource]int64{}
	for e, sign := range comingAndGoing(entries) {
		if s := d.fleet.site(e.hold.Instance); s != nil {
			charges(s.machine, e.hold, func(r resource, amount int64) {
				held[r] = held[r].plus(sign * amount)
				most[r] = max(most[r], held[r].capped())
			})
		}
	}
	return func(r resource) int64 { return most[r] }
}
