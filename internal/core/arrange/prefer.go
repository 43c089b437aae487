package arrange

import (
	"slices"
	"sort"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/solve"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/where"
)

const (
	// preferSteps is the budget for all the tries at meeting preferences, once there is a placement. It was chosen
	// by hand, to allow about twenty tries on a fleet of 10,000 nodes.
	preferSteps = 10_000_000
	// preferTrySteps bounds one try, so that a hard one leaves steps for the others.
	preferTrySteps = preferSteps / 4
)

func hasPreferences(sh *solve.Shape) bool { return len(sh.Part.Selector.Prefer) > 0 }

// withAllPreferences turns every preference of some shapes into a condition.
func withAllPreferences(shapes []*solve.Shape) []*solve.Shape {
	shapes = slices.Clone(shapes)
	for i, sh := range shapes {
		if hasPreferences(sh) {
			shapes[i] = sh.Where(sh.Part.Selector.Prefer...)
		}
	}
	return shapes
}

// preferring is a placement, and a problem in which the preferences that it is known to meet are conditions.
type preferring struct {
	arranger *arranger
	problem  solve.Problem
	best     *placement
}

// placePreferring places the parts without their preferences. It then makes each preference in turn a condition for
// as many parts as it can, as long as that takes no more domains.
func (a *arranger) placePreferring(p solve.Problem) *placement {
	pr := preferring{arranger: a, problem: p, best: a.place(p)}
	if pr.best == nil {
		return nil
	}
	if solve.CountParts(p.Shapes) > solve.SmallClaim {
		pr.problem = p.Greedily() // A search for so many parts would use up the steps on one try.
	}
	p.Steps.Within(preferSteps, func() {
		if pr.try(withAllPreferences(p.Shapes)) {
			return
		}
		for rank := range api.MaxPreferences {
			for _, sh := range pr.problem.Shapes {
				if prefer := sh.Part.Selector.Prefer; rank < len(prefer) {
					pr.meetMost(sh, prefer[rank])
				}
			}
		}
	})
	return pr.best
}

// try adopts some shapes if they fit in no more domains, and reports whether they do.
func (pr *preferring) try(shapes []*solve.Shape) bool {
	p := pr.problem
	p.Shapes = shapes
	var found *placement
	if !p.Steps.Exhausted() {
		p.Steps.Within(preferTrySteps, func() { found = pr.arranger.placeAsWellAs(p, pr.best) })
	}
	if found == nil {
		return false
	}
	pr.problem, pr.best = p, found
	return true
}

// meetMost splits a shape into as many parts as can meet a condition, and the rest.
func (pr *preferring) meetMost(sh *solve.Shape, condition where.Condition) {
	shapes := pr.problem.Shapes
	at := slices.Index(shapes, sh)
	meeting := sh.Where(condition)
	tryWith := func(count int) bool {
		split := []*solve.Shape{meeting.At(sh.Positions()[:count])}
		if count < sh.Count() {
			split = append(split, sh.At(sh.Positions()[count:]))
		}
		return pr.try(slices.Concat(shapes[:at], split, shapes[at+1:]))
	}

	// As a rule, all the parts can meet it that the instances which do have room for.
	most := min(pr.problem.MostParts(meeting), sh.Count())
	if most == 0 || tryWith(most) {
		return
	}
	// A binary search ends on the largest count that fits, so that is the last one to be adopted.
	sort.Search(most-1, func(i int) bool { return !tryWith(i + 1) })
}
