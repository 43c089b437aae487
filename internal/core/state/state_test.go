package state_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
)

// history runs random commands on one state, and keeps the events that they make.
type history struct {
	t      *testing.T
	random *rand.Rand
	now    time.Time
	state  *state.State
	// claims has every claim that was asked for, with its demand, as a client would.
	claims []state.Object
	events []state.Event
}

func inventory() []state.Object {
	node := func(name string) state.Object {
		devices := []api.Device{{Model: "H100", Count: new(int64(4))}}
		instance := api.ResourceInstance{Meta: api.Meta{ID: name}, Name: name, Type: "t", Devices: devices}
		return state.ParseStored(instance)
	}
	return []state.Object{
		state.ParseStored(api.Project{Meta: api.Meta{ID: "p"}, Name: api.DefaultProject, MaxTTL: new("3h")}),
		state.ParseStored(api.ResourceType{Meta: api.Meta{ID: "t"}, Name: "t"}),
		node("a"),
		node("b"),
	}
}

func (h *history) newClaim(id string) state.Object {
	cards := api.Quantity(fmt.Sprint(1 + h.random.IntN(4)))
	claim := api.Claim{Meta: api.Meta{ID: id}, Name: &id, TTL: new(fmt.Sprint(1+h.random.IntN(2), "h"))}
	if h.random.IntN(2) == 0 {
		claim.Wait = new("90m")
	}
	requests := []api.Request{{Resources: &api.Resources{GPU: &cards}}}
	return state.ParseStored(api.Reservation{Claim: claim, Requests: requests})
}

func (h *history) nextCommand() state.Command {
	if len(h.claims) == 0 || h.random.IntN(2) == 0 {
		h.claims = append(h.claims, h.newClaim(fmt.Sprint("c", len(h.claims))))
		return state.CreateClaim{Object: h.claims[len(h.claims)-1], Detached: true}
	}
	recent := h.claims[max(len(h.claims)-1-h.random.IntN(6), 0)]
	switch h.random.IntN(3) {
	case 0:
		return state.RenewClaim{Claim: recent}
	case 1:
		return state.EditClaim{Before: recent, After: h.newClaim(recent.ID)}
	default:
		return state.Delete{Object: recent}
	}
}

// step lets some time pass and then decides one command, in the order in which a write does.
func (h *history) step() {
	h.now = h.now.Add(time.Duration(h.random.IntN(20)) * time.Minute)
	h.events = append(h.events, h.state.Tick(h.now)...)
	h.serve()

	before := h.describe(h.state)
	command := h.nextCommand()
	events, _ := h.state.Decide(command, state.Context{Now: h.now})
	if diff := cmp.Diff(before, h.describe(h.state)); diff != "" {
		h.t.Fatalf("deciding %T changed the state:\n%s", command, diff)
	}
	if edit, isEdit := command.(state.EditClaim); isEdit && events != nil {
		for i := range h.claims {
			if h.claims[i].ID == edit.After.ID {
				h.claims[i] = edit.After
			}
		}
	}
	h.state.Apply(events...)
	h.events = append(h.events, events...)
	h.serve()
}

func (h *history) serve() {
	h.events = append(h.events, h.state.Serve(h.now)...)
}

// describe lists all that can be seen of a state.
func (h *history) describe(s *state.State) []string {
	var lines []string
	for _, name := range []string{"a", "b"} {
		lines = append(lines, fmt.Sprint(fleetview.InstanceState(s.Ledger(), name, h.now, ledger.Viewer{})))
	}
	for waiter := range s.Queue().All() {
		lines = append(lines, fmt.Sprint("waiting: ", waiter.ID, waiter.GivesUpAt))
	}
	for _, asked := range h.claims {
		if claim, live := s.Get(asked.ID); live {
			lines = append(lines, fmt.Sprint(claim.ID, claim.Claim.State, claim.Claim.Window, claim.Claim.Holds))
		}
	}
	return lines
}

// loaded is a new state made from the objects that the history has left, as a process that starts would have it.
func (h *history) loaded() *state.State {
	objects := inventory()
	for _, asked := range h.claims {
		if claim, live := h.state.Get(asked.ID); live {
			objects = append(objects, claim)
		}
	}
	return state.New(slices.Values(objects))
}

func TestDecidingFollowingAndLoadingGiveTheSameStateAndLeaveClonesAlone(t *testing.T) {
	t.Parallel()
	actions := map[api.Action]bool{}
	for seed := range uint64(20) {
		h := &history{t: t, random: rand.New(rand.NewPCG(seed, 0))}
		h.state = state.New(slices.Values(inventory()))
		h.now = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)
		follower := h.state.Clone()
		for range 60 {
			clone, now := h.state.Clone(), h.now
			wasThen := h.describe(clone)
			h.events = nil
			h.step()

			follower.Apply(h.events...)
			for name, other := range map[string]*state.State{"follows": follower, "is loaded": h.loaded()} {
				if diff := cmp.Diff(h.describe(h.state), h.describe(other)); diff != "" {
					t.Fatalf("seed %d: a state that %s differs:\n%s", seed, name, diff)
				}
			}
			then := history{now: now, claims: h.claims}
			if diff := cmp.Diff(wasThen, then.describe(clone)); diff != "" {
				t.Fatalf("seed %d: a clone changed with its original:\n%s", seed, diff)
			}
			for _, event := range h.events {
				actions[event.Action] = true
			}
		}
	}
	if len(actions) != 7 {
		t.Errorf("the histories had only the actions %v", actions)
	}
}
