package service_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// randomUse makes random requests of a fleet, many of which are refused.
type randomUse struct {
	t      *testing.T
	fleet  *dibstest.Fleet
	random *rand.Rand
	ids    []string
	// renewed has the claims whose ends may be counted from later than their starts.
	renewed map[string]bool
}

func (u *randomUse) hours() string { return fmt.Sprint(1+u.random.IntN(12), "h") }

func (u *randomUse) step() {
	ctx, dibs := u.t.Context(), u.fleet.Client
	var err error
	if len(u.ids) == 0 || u.random.IntN(2) == 0 {
		var created api.Reservation
		if created, err = client.Create(ctx, dibs, u.newClaim()); err == nil {
			u.ids = append(u.ids, created.ID)
		}
	} else if id := u.ids[u.random.IntN(len(u.ids))]; u.random.IntN(2) == 0 {
		_, err = client.Renew[api.Reservation](ctx, dibs, id, new(u.hours()))
		u.renewed[id] = true
	} else if claim, missing := client.Get[api.Reservation](ctx, dibs, id); missing == nil {
		claim.TTL = new(u.hours())
		_, err = client.Update(ctx, dibs, claim)
	}
	if api.HasCode(err, api.Internal) {
		u.t.Fatal(err)
	}
}

func (u *randomUse) newClaim() api.Reservation {
	claim := dibstest.GPUs(fmt.Sprint("H100:", 1+u.random.IntN(3)), dibstest.TTL(u.hours()))
	switch u.random.IntN(4) {
	case 0:
		dibstest.Booked(u.fleet.Clock.Now().Add(time.Duration(1+u.random.IntN(9))*time.Hour), u.hours())(&claim)
	case 1:
		dibstest.Detached(u.hours())(&claim)
		claim.Priority = new(int64(u.random.IntN(2)))
	default:
		claim.Preemptible = new(u.random.IntN(2) == 0)
	}
	return claim
}

// steps makes requests with some time between them, and checks after each that no card is held twice.
func (u *randomUse) steps(count int, longestPause time.Duration) {
	for range count {
		u.fleet.Clock.Advance(time.Duration(u.random.Int64N(int64(longestPause))).Truncate(time.Second))
		u.step()
		u.leases()
	}
}

// leases has the windows of the granted claims by id, and fails the test if a card is in two at any time to come.
func (u *randomUse) leases() map[string]ledger.Window {
	snapshot, err := u.fleet.Client.Fleet(u.t.Context())
	succeed(u.t, err)
	leases := map[string]ledger.Window{}
	byCard := map[int][]api.FleetClaim{}
	for _, claim := range snapshot.Claims {
		leases[claim.ID] = ledger.Window{Start: claim.HeldFrom, End: claim.ExpiresAt}
		for _, card := range claim.Holds[0].Devices {
			for _, other := range byCard[card.Index] {
				if claim.HeldFrom.Before(other.ExpiresAt) && other.HeldFrom.Before(claim.ExpiresAt) {
					u.t.Fatalf("the card %d is in both %+v and %+v", card.Index, claim, other)
				}
			}
			byCard[card.Index] = append(byCard[card.Index], claim)
		}
	}
	return leases
}

// checkReset resets a clock that has jumped, and compares the leases before and after.
func (u *randomUse) checkReset() {
	ended, hadNotice := map[string]bool{}, map[string]bool{}
	for _, claim := range dibstest.All[api.Reservation](u.fleet) {
		ended[claim.ID] = claim.Status == api.Expired
		hadNotice[claim.ID] = !claim.PreemptedAt.IsZero()
	}
	before := u.leases()
	reset := resetClock(u.t, u.fleet)
	jump := time.Duration(reset.MovedBackSeconds) * time.Second
	after := u.leases()
	// A waiter may pre-empt once the reset has moved what stood in its way, and that does shorten a lease.
	for _, claim := range dibstest.All[api.Reservation](u.fleet) {
		if !claim.PreemptedAt.IsZero() && !hadNotice[claim.ID] {
			delete(before, claim.ID)
		}
	}
	for id, was := range before {
		is, live := after[id]
		if !live || is.Start.After(was.Start) || is.End.After(was.End) || was.End.Sub(is.End) > jump {
			u.t.Errorf("at %s, the lease %+v became %+v", reset.Now, was, is)
		}
		if !u.renewed[id] && !hadNotice[id] && is.End.Sub(is.Start) != was.End.Sub(was.Start) {
			u.t.Errorf("the lease %+v did not keep its length as %+v", was, is)
		}
	}
	for id := range after {
		if ended[id] {
			u.t.Errorf("%s had ended, and holds hardware again", id)
		}
	}
}

func TestAResetAfterAnyHistoryEndsNothingRevivesNothingAndGrantsNothingTwice(t *testing.T) {
	t.Parallel()
	for seed := range uint64(12) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			u := &randomUse{t: t, fleet: timedFleet(t), random: rand.New(rand.NewPCG(seed, 0))}
			u.renewed = map[string]bool{}
			for range 2 {
				u.steps(8, 20*time.Minute)
				jump := []time.Duration{3 * time.Hour, 6 * time.Hour, year}[u.random.IntN(3)]
				u.fleet.Clock.Advance(jump)
				u.steps(4, 20*time.Minute)
				u.fleet.Clock.Advance(-jump)
				u.steps(6, time.Minute)
				u.checkReset()
			}
			u.steps(8, time.Hour)
		})
	}
}
