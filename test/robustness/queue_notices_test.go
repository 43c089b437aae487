//go:build robustness

package robustness_test

import (
	"errors"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// expiryNotices has, by id, the event expiring that each lease is owed. All the leases here are shorter than the
// expiry_notice, so it is due halfway from when a lease gets its end to that end.
type expiryNotices map[string]expiryNotice

type expiryNotice struct {
	// due is 0 if the lease has had the notice, or has been pre-empted.
	end, due instant
}

// follow checks that a lease gets one notice for each end that it keeps until the notice is due.
func (n expiryNotices) follow(e entry) error {
	c := e.claim
	owed := n[c.id]
	switch {
	case owed.due != 0 && e.at > owed.due:
		return errors.New("the lease was not told in time that it is expiring")
	case e.action == api.ActionExpiring && e.at != owed.due:
		return errors.New("the lease is told that it is expiring too soon, again, or after its pre-emption")
	case e.action == api.ActionExpiring, e.action == api.ActionPreempted:
		n[c.id] = expiryNotice{end: c.end}
	case c.status == api.Active && c.end != owed.end:
		n[c.id] = expiryNotice{end: c.end, due: c.end - (c.end-e.at)/2}
	}
	return nil
}
