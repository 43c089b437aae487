package state

import (
	"math"
	"strconv"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// leaseHistory is what a project's limits need to know of a claim that is changed. It is zero for a new claim.
type leaseHistory struct {
	// start is when the claim's window began before the change.
	start time.Time
	// heldBefore is how long the claim has held its hardware outside the window that it asks for.
	heldBefore time.Duration
}

// checkLimits holds a request's window and wait against the max_ttl, max_wait and max_advance of its project.
// The quota depends on which hardware the claim gets, so the scheduler checks that.
func (s *State) checkLimits(request ledger.Request, history leaseHistory, wait time.Duration) error {
	project, found := s.Named(api.KindProject, request.Project)
	if !found {
		return s.checkProjectExists(request.Project)
	}
	if project.Problem != "" {
		return unreadable(project) // Its limits may have been misread, so it is given nothing more.
	}
	limits, subject := project.Limits, "The project "+spell.Quote(project.Name)

	if err := checkMaxTTL(request, history.heldBefore, limits.MaxTTL, subject); err != nil {
		return err
	}
	if wait > limits.MaxWait {
		maxWait := spell.Duration(limits.MaxWait)
		err := api.Errorf(api.OverQuota, "Wait too long", "%s has a max_wait of %s, and this claim would wait %s.",
			subject, maxWait, spell.Duration(wait))
		return err.WithHints(api.Hint{ID: api.HintSetAtMost, Field: api.Root.Field("wait"), Value: maxWait})
	}
	// A reservation inside a group takes only what the group was allowed to book.
	start := request.During.Start
	if request.Group == "" && !start.Equal(history.start) && start.Sub(request.Now) > limits.MaxAdvance {
		latest := spell.Time(request.Now.Add(limits.MaxAdvance))
		err := api.Errorf(api.OverQuota, "Booking too far ahead",
			"%s has a max_advance of %s, so a booking made now may start at %s at the latest.",
			subject, spell.Duration(limits.MaxAdvance), latest)
		return err.WithHints(api.Hint{ID: api.HintStartBy, Field: api.Root.Field("starts_at"), Value: latest})
	}
	return nil
}

// latestEnd is the latest end that its project's max_ttl allows a granted claim, or zero if there is no bound.
func (s *State) latestEnd(claim Object) time.Time {
	maxTTL := policy{s}.Terms(claim.Project).MaxTTL
	if maxTTL == demand.NoLimit {
		return time.Time{}
	}
	return claim.Claim.Window.Start.Add(maxTTL - claim.Claim.HeldBefore)
}

// checkPriority holds a priority against the max_priority of a project. If that is not set, only members are bounded.
func (s *State) checkPriority(projectName string, priority int, caller ledger.Viewer) error {
	project, found := s.Named(api.KindProject, projectName)
	if !found {
		return nil // checkLimits refuses that.
	}
	highest := highestPriority(project, caller)
	if priority <= highest {
		return nil
	}
	bound := "has a max_priority of"
	if project.Limits.MaxPriority == nil {
		bound = "has no max_priority, so its members may ask for at most"
	}
	err := api.Errorf(api.OverQuota, "Priority too high",
		"The project %s %s %d, and this claim has the priority %d. An administrator can raise the bound.",
		spell.Quote(projectName), bound, highest, priority)
	lower := api.Hint{ID: api.HintSetAtMost, Field: api.Root.Field("priority"), Value: strconv.Itoa(highest)}
	return err.WithHints(lower)
}

// highestPriority is the most that a caller may ask for in a project.
func highestPriority(project Object, caller ledger.Viewer) int {
	switch {
	case project.Limits.MaxPriority != nil:
		return *project.Limits.MaxPriority
	case caller.Project != "":
		return 0
	default:
		return math.MaxInt
	}
}

// checkMaxTTL bounds all the time for which one claim holds hardware, however it is renewed or moved.
func checkMaxTTL(request ledger.Request, heldBefore, maxTTL time.Duration, subject string) error {
	window := request.During
	if maxTTL == demand.NoLimit {
		return nil
	}
	if window.End.IsZero() {
		if request.Group != "" {
			return nil // The reservation ends with its group.
		}
		err := api.Errorf(api.OverQuota, "Lease required", "%s has a max_ttl of %s, so its claims need an end.",
			subject, spell.Duration(maxTTL))
		setTTL := api.Hint{ID: api.HintSetAtMost, Field: api.Root.Field("ttl"), Value: spell.Duration(maxTTL)}
		return err.WithHints(setTTL)
	}

	length, left := window.End.Sub(window.Start), maxTTL-heldBefore
	if length <= left {
		return nil
	}
	const title = "Lease too long"
	if heldBefore == 0 {
		return api.Errorf(api.OverQuota, title,
			"%s has a max_ttl of %s, renewals included, and this lease would last %s. It may end at %s at the latest.",
			subject, spell.Duration(maxTTL), spell.Duration(length), spell.Time(window.Start.Add(maxTTL)))
	}
	return api.Errorf(api.OverQuota, title,
		"%s has a max_ttl of %s, which counts from when a claim first held its hardware. This claim held it for %s "+
			"before its new start, and would for %s more. It may end at %s at the latest. "+
			"For longer, make a new claim.",
		subject, spell.Duration(maxTTL), spell.Duration(heldBefore), spell.Duration(length),
		spell.Time(window.Start.Add(max(left, 0))))
}
