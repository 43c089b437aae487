package state_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func (f *fleet) findStart(fields ...string) (state.Offer, error) {
	f.t.Helper()
	return f.state.FindStart(f.newClaim("asked", fields...), state.Context{Now: f.now})
}

// bookedFrom spells a start, or none if it is zero.
func bookedFrom(start time.Time) string {
	if start.IsZero() {
		return ""
	}
	return "'starts_at': '" + start.Format(time.RFC3339) + "'"
}

// grantsAfter reports whether a claim would be granted if it were asked for after a wait.
func (f *fleet) grantsAfter(wait time.Duration, fields ...string) bool {
	later := f.fork()
	later.advanceTo(f.now.Add(wait))
	create := state.CreateClaim{Object: f.newClaim("taken", fields...)}
	_, err := later.state.Decide(create, state.Context{Now: later.now})
	return err == nil
}

// randomRequest asks for cards or for whole boards.
func randomRequest(random *rand.Rand) string {
	quantity := pick(random, 1, 1, 2)
	if random.IntN(4) == 0 {
		return fmt.Sprintf("'requests': [{'selector': {'type': 'board', 'quantity': %d}}]", quantity)
	}
	const cards = "'requests': [{'selector': {'quantity': %d}, 'resources': {'gpu': 'H100:%d', 'cpu': %d}}]"
	return fmt.Sprintf(cards, quantity, pick(random, 1, 2, 4, 4), pick(random, 1, 1, 9))
}

// newBookedFleet has leases, bookings, waiters, maintenance, cleaning and faults, at times that are no whole minutes.
func newBookedFleet(t *testing.T, random *rand.Rand) *fleet {
	f := newFleet(t, 4, 4, pick(random, 2, 4))
	cleaning := pick(random, "'needs_cleaning': true", "'needs_cleaning': true, 'cleaning_time': '150s'")
	put[api.ResourceType](f, "board", cleaning)
	put[api.ResourceInstance](f, "b0", "'type': 'board'")
	put[api.ResourceInstance](f, "b1", "'type': 'board'")
	f.project("small", pick(random, "", "'quota': {'devices': {'H100': 6}}", "'max_advance': '10m'", "'max_ttl': '8m'"))

	if random.IntN(4) == 0 {
		f.ask("for-good", "'requests': [{'selector': {'quantity': 2}, 'resources': {'gpu': 'H100:3'}}]")
	}

	seconds := func(most int) time.Duration { return time.Duration(1+random.IntN(most)) * time.Second }
	for i := range 14 {
		name, project, length := fmt.Sprint("c", i), in(pick(random, "default", "small")), ttl(seconds(600).String())
		// Most of these are refused once the fleet is full, which is as good.
		switch random.IntN(16) {
		case 0:
			selector := pick(random, "'instance': 'n0'", "'instance': 'b0'")
			f.maintain(name, f.now.Add(seconds(900)), seconds(400).String(), selector)
		case 1:
			f.down(pick(random, "n1", "n2"), 0)
		case 2:
			_ = f.try(name, project, gpus(1))
		case 3, 4, 5:
			_ = f.try(name, project, randomRequest(random), length, "'wait': '20m'")
		case 6, 7, 8, 9, 10:
			_ = f.try(name, project, randomRequest(random), length, bookedFrom(f.now.Add(seconds(900))))
		default:
			_ = f.try(name, project, randomRequest(random), length)
		}
		f.advanceTo(f.now.Add(seconds(40)))
	}
	return f
}

func TestAnOfferedStartCanBeBookedAndNoEarlierOneCould(t *testing.T) {
	t.Parallel()
	answers := map[string]int{}
	seeds := uint64(70)
	if os.Getenv("DIBS_TEST_SOAK") != "" {
		seeds = 1000
	}
	for seed := range seeds {
		random := rand.New(rand.NewPCG(seed, 0))
		f := newBookedFleet(t, random)
		from := pick(random, time.Time{}, time.Time{}, f.now.Add(time.Duration(random.IntN(500))*time.Second))
		wanted := in(pick(random, "default", "small")) + ", " + randomRequest(random) + ", " +
			ttl(pick(random, "20s", "2m", "5m", "9m"))
		answers[checkOffer(t, seed, f, wanted, from)]++
	}
	for _, answer := range []string{"now", "later", "busy", "over_quota", "infeasible"} {
		if answers[answer] == 0 {
			t.Errorf("no case has the answer %q: %v", answer, answers)
		}
	}
}

// checkOffer compares the answer with a try at every whole minute, and returns what sort of answer it was.
func checkOffer(t *testing.T, seed uint64, f *fleet, wanted string, from time.Time) string {
	t.Helper()
	offer, err := f.findStart(wanted, bookedFrom(from))
	if offer.Now {
		for _, wait := range []time.Duration{0, time.Second, 20 * time.Second, 40 * time.Second, time.Minute} {
			if from.After(f.now) || !f.grantsAfter(wait, wanted) {
				t.Errorf("seed %d: %s is offered now, and cannot be had after %v", seed, wanted, wait)
			}
		}
		return "now"
	}

	var earliest time.Time
	for start := f.now.Truncate(time.Minute); earliest.IsZero() && start.Before(f.now.Add(time.Hour)); {
		booking := bookedFrom(start)
		isWanted := !start.Before(f.now) && !start.Before(from)
		if isWanted && f.grantsAfter(0, wanted, booking) && f.grantsAfter(time.Minute, wanted, booking) {
			earliest = start
		}
		start = start.Add(time.Minute)
	}
	if !offer.During.Start.Equal(earliest) || offer.MayBeSooner {
		t.Errorf("seed %d: %s is offered as %+v (%v), and can first be booked from %v",
			seed, wanted, offer, err, earliest)
	}
	if err != nil {
		return string(api.ErrorOf(err).Code)
	}
	return "later"
}

func TestAGapThatClosesWithinAMinuteIsOfferedAsABooking(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 4)
	f.ask("next", gpus(4), startsAt(60), ttl("1h"))
	offer, err := f.findStart(gpus(4), ttl("1h"))
	f.must(err)
	coretest.WantSame(t, offer.Now, false)
	coretest.WantSame(t, offer.During.Start, noon)

	offer, err = f.findStart(gpus(4), ttl("59m"))
	f.must(err)
	coretest.WantSame(t, offer.Now, true)
}

func TestTheOneWideGapAmongManyBookingsOfALargeFleetIsFound(t *testing.T) {
	t.Parallel()
	f := newFleet(t, slices.Repeat([]int{4}, 301)...)
	f.ask("most", "'requests': [{'selector': {'quantity': 300}, 'resources': {'gpu': 'H100:4'}}]")
	for i := range 100 {
		if i != 90 {
			f.ask(fmt.Sprint("c", i), gpus(4), startsAt(10*i), ttl("5m"))
		}
	}
	offer, err := f.findStart(gpus(4), ttl("15m"))
	f.must(err)
	coretest.WantSame(t, offer.During.Start, minutes(895))
}

func TestAnOfferNamesTheRunningJobThatItWouldEnd(t *testing.T) {
	t.Parallel()
	f := newFleet(t, 4)
	f.ask("job", gpus(3), ttl("2m"))
	f.must(f.keepAlive("job"))
	for cards, want := range map[int]int{1: 0, 2: 1} {
		offer, err := f.findStart(gpus(cards), ttl("1h"))
		f.must(err)
		coretest.WantSame(t, len(offer.Interrupts), want)
	}
}
