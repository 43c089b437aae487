//go:build released

package released

import (
	"maps"
	"slices"
	"strings"
	"time"
)

// The release has faults that are mended since. Each function here keeps the scenarios away from one of them, and the
// mended behaviour has a test of its own elsewhere.

// mayResize is false for an instance that is held whole while quotas apply. The release goes on charging the holder
// for the size that the instance had at the grant.
func (s *scenario) mayResize(target instance) bool {
	if !s.quotas {
		return true
	}
	for _, claim := range s.fleet().children("claims") {
		for _, hold := range claim.children("holds") {
			if hold["whole"] == true && hold["instance"] == target.name {
				return false
			}
		}
	}
	return true
}

// mayChangeDevices is false for a TPU host that is held. The release accepts edits of its device blocks after which
// the holder can no longer be renewed.
func mayChangeDevices(instance object) bool {
	return instance["type"] != "tpu" || instance["holders"] == nil
}

// mayMoveStart is false for a claim that has started in a project that may have a max_ttl. The release counts the
// limit from the new start, so that a member can keep hardware for ever.
func mayMoveStart(claim object) bool {
	return claim["project"] != limitedTeam || claim["status"] == "scheduled"
}

// mayAskForStreams is false for a fraction of a card while quotas apply. The release charges for the fraction alone.
// Now the charge depends on the card's streams, which can also lead the search to another of several placements.
func (s *scenario) mayAskForStreams(count float64) bool { return !s.quotas || count >= 1 }

// mayLeaveUnattended is false while anything waits. The release serves its queue only when a request comes, and so
// grants a waiter late or drops it, although the hardware was free in time.
func (s *scenario) mayLeaveUnattended() bool { return len(s.fleet().children("waiters")) == 0 }

// pinWorkWithoutCards leaves the parts of a claim that need no cards only one place to go, if the fleet has cards.
// Given a choice, the release may put them on the CPU and memory that idle cards need.
func (s *scenario) pinWorkWithoutCards(claim object) {
	if !slices.ContainsFunc(s.hardware, hardware.hasCards) {
		return
	}
	if slices.ContainsFunc(claim.children("bundles"), bundleLacksCards) {
		s.pinToInstance(claim)
	}
	for _, request := range claim.children("requests") {
		resources := request.child("resources")
		switch {
		case resources == nil || needsCards(resources):
		case claim["resource_group"] == nil:
			s.pinToInstance(request)
		case request["bundle_index"] == nil:
			request["bundle_index"] = 0
		}
	}
}

// pinColocation leaves a colocated claim only one value of its attribute to go to. Given a choice, the release may
// take the roomiest rack for a small claim.
func (s *scenario) pinColocation(claim object) {
	attribute := claim.text("colocate_by")
	value, isDeclared := map[string]string{"rack": s.rack(), "generation": "1"}[attribute]
	if !isDeclared {
		return
	}
	selecting := claim.children("requests")
	if claim["bundles"] != nil {
		selecting = []object{claim}
	}
	for _, o := range selecting {
		selector := object{}
		maps.Copy(selector, o.child("selector"))
		selector["attributes"] = object{attribute: value}
		o["selector"] = selector
	}
}

// pinToInstance has a group or a request name an instance, unless it does already.
func (s *scenario) pinToInstance(o object) {
	if o.child("selector")["instance"] == nil {
		o["selector"] = object{"instance": s.instance().name}
	}
}

func (h hardware) hasCards() bool { return slices.ContainsFunc(h.requests, needsCards) }

func needsCards(resources object) bool { return resources["gpu"] != nil || resources["device"] != nil }

func bundleLacksCards(bundle object) bool {
	for key := range bundle {
		if strings.HasSuffix(key, "/count") {
			return false
		}
	}
	return true
}

// waitInsideGroup is the wait of a reservation inside a group.
const waitInsideGroup = 20 * time.Minute

// mayWaitInside reports whether a group is sure to outlast a waiter inside it. The release leaves such a waiter in the
// queue when its group has gone.
func (s *scenario) mayWaitInside(c claim, group object) bool {
	end := group.time("expires_at")
	return !c.polled && (end.IsZero() || end.After(s.now.Add(waitInsideGroup)))
}

// hasWaitersInside reports whether a claim is a group with waiters inside, which must not end, for the same reason.
func (s *scenario) hasWaitersInside(c claim) bool {
	if c.route != groupsRoute {
		return false
	}
	return slices.ContainsFunc(s.fleet().children("waiters"), func(waiter object) bool {
		return waiter.child("reservation").text("resource_group") == c.id
	})
}
