// Package coretest is the harness for the tests of the packages under internal/core. It has
// a fleet that takes objects as users spell them, random scenes, and a brute-force oracle.
//
// Objects are written in JSON, with ' in place of ".
package coretest

import (
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/verify"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// Failer is what the harness needs of a test, a benchmark or a property.
type Failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Lab is a ledger and a queue. It remembers the request and the holds of each claim, by id.
type Lab struct {
	*ledger.Ledger
	Queue    queue.Queue
	Requests map[string]ledger.Request
	Holds    map[string][]api.Hold

	t Failer
	// serial numbers unnamed claims, and the tickets of waiters.
	serial int
}

// NewLab makes a lab with the type of [ServerType] and some instances.
func NewLab(t Failer, instances ...string) *Lab {
	t.Helper()
	l := &Lab{Ledger: ledger.New(), t: t, Requests: map[string]ledger.Request{}, Holds: map[string][]api.Hold{}}
	l.PutType(ServerType(t))
	for _, instance := range instances {
		l.Put(instance)
	}
	return l
}

// Identical makes a lab of equal servers, named node-00000 and so on.
func Identical(t Failer, nodes int, fields ...string) *Lab {
	l := NewLab(t)
	instance := l.ParseInstance(Server("node", fields...))
	for i := range nodes {
		instance.Name = fmt.Sprintf("node-%05d", i)
		l.PutInstance(instance)
	}
	return l
}

// Fork makes an independent copy of the lab.
func (l *Lab) Fork() *Lab {
	fork := *l
	fork.Ledger = l.Clone()
	fork.Requests = maps.Clone(l.Requests)
	fork.Holds = maps.Clone(l.Holds)
	return &fork
}

// ParseInstance reads an instance.
func (l *Lab) ParseInstance(text string) demand.Instance {
	l.t.Helper()
	return Parse(l.t, demand.ParseInstance, text)
}

// Put creates or changes an instance, which must pass the ledger's check.
func (l *Lab) Put(text string) {
	l.t.Helper()
	instance := l.ParseInstance(text)
	if err := l.CheckInstance(instance, Noon); err != nil {
		l.t.Fatalf("%v", err)
	}
	l.PutInstance(instance)
	l.Queue.NoteInstance(instance.Name)
}

// Limit sets the quota of the default project, and returns it.
func (l *Lab) Limit(quota string) demand.Quota {
	l.t.Helper()
	project := Parse(l.t, demand.ParseProject, "{'name': 'default', 'quota': "+quota+"}")
	l.SetQuota(api.DefaultProject, project.Quota, project.Ceiling)
	return project.Quota
}

// Request reads a reservation or, if it has bundles, a group.
func (l *Lab) Request(text string) ledger.Request {
	l.t.Helper()
	r := ledger.Request{Project: api.DefaultProject}
	if strings.Contains(text, "'bundles'") {
		r.Demand = Parse(l.t, demand.ParseGroup, text).Demand
		return r
	}
	r.Demand = Parse(l.t, func(written api.Reservation, u demand.Unknown) (demand.Demand, api.Problems) {
		if written.ResourceGroup != nil {
			r.Group = *written.ResourceGroup
		}
		return demand.ParseReservation(written, u)
	}, text)
	return r
}

// RequestFor is Request for a window, asked at [Noon].
func (l *Lab) RequestFor(text string, w ledger.Window) ledger.Request {
	l.t.Helper()
	r := l.Request(text)
	r.Now = Noon
	r.During = w
	return r
}

// At views the queue and the ledger as they are.
func (l *Lab) At(now time.Time) *queue.View { return l.Queue.At(l.Ledger, defaultPolicy{}, now) }

// Place decides a request behind every waiter. Like the service, it tries a quick decision first.
func (l *Lab) Place(r ledger.Request) ([]api.Hold, *api.Error) {
	view := l.At(r.Now)
	decision := view.Place(r, 0, queue.Quick)
	if decision.Unfinished {
		decision = view.Place(r, 0, queue.Full)
	}
	return decision.Holds, decision.Refusal
}

// PlaceFully is Place without the quick decision, for benchmarks.
func (l *Lab) PlaceFully(r ledger.Request) ([]api.Hold, *api.Error) {
	decision := l.At(r.Now).Place(r, 0, queue.Full)
	return decision.Holds, decision.Refusal
}

// Verify checks holds against the ledger.
func (l *Lab) Verify(r ledger.Request, holds []api.Hold) error {
	return verify.Check(l.Ledger, r, holds)
}

// Try decides a request for the claim with an id, as an edit if that claim exists. It
// verifies the answer, and grants nothing.
func (l *Lab) Try(id string, r ledger.Request) ([]api.Hold, *api.Error) {
	l.t.Helper()
	if old, exists := l.Requests[id]; exists {
		r.Replaces = id
		r.Before = old.Demand
	}
	holds, refusal := l.Place(r)
	if refusal != nil {
		return nil, refusal
	}
	if err := l.Verify(r, holds); err != nil {
		l.t.Fatalf("%v\n%+v", err, holds)
	}
	return holds, nil
}

// Record grants holds to the claim with an id, without any check.
func (l *Lab) Record(id string, r ledger.Request, holds []api.Hold) {
	l.Requests[id] = r
	l.Holds[id] = holds
	before := l.Claim(id)
	l.Grant(ClaimOf(id, r, holds))
	l.Queue.NoteReplaced(before, l.Claim(id))
}

// ClaimOf is the claim that a request becomes. Its id is also its name.
func ClaimOf(id string, r ledger.Request, holds []api.Hold) ledger.Claim {
	kind := api.KindReservation
	if r.Demand.Parts[0].Key.Request == "" {
		kind = api.KindResourceGroup
	}
	return ledger.Claim{
		ID:      id,
		Kind:    kind,
		Name:    id,
		Project: r.Project,
		Group:   r.Group,
		During:  r.During,
		Holds:   holds,

		Priority:    r.Demand.Lease.Priority,
		Preemptible: r.Demand.Lease.Preemptible,
	}
}

// Apply creates or edits the claim with an id. The request must fit.
func (l *Lab) Apply(id string, r ledger.Request) []api.Hold {
	l.t.Helper()
	holds, refusal := l.Try(id, r)
	if refusal != nil {
		l.t.Fatalf("%s: %s: %v", id, refusal.Code, refusal)
	}
	l.Record(id, r, holds)
	return holds
}

// Hold is Apply for a claim with no start and no end.
func (l *Lab) Hold(id, text string) []api.Hold {
	l.t.Helper()
	return l.Apply(id, l.Request(text))
}

// Book is Apply for a claim with a window.
func (l *Lab) Book(id, text string, w ledger.Window) []api.Hold {
	l.t.Helper()
	return l.Apply(id, l.RequestFor(text, w))
}

// Reserve is Hold for a new claim whose id does not matter.
func (l *Lab) Reserve(text string) []api.Hold {
	l.t.Helper()
	l.serial++
	return l.Hold(fmt.Sprint("claim-", l.serial), text)
}

// Drop releases a claim.
func (l *Lab) Drop(id string) {
	l.Queue.NoteReplaced(l.Claim(id), nil)
	l.Release(id)
	delete(l.Requests, id)
	delete(l.Holds, id)
}

// Refuses checks that a claim, or an edit of the one with the id, is refused with a code and some phrases.
func (l *Lab) Refuses(id, text string, code api.Code, phrases ...string) api.Error {
	l.t.Helper()
	return l.refusesRequest(id, l.Request(text), code, phrases)
}

// IsBusy is Refuses for a claim with a window, and the code busy.
func (l *Lab) IsBusy(id, text string, w ledger.Window, phrases ...string) api.Error {
	l.t.Helper()
	return l.refusesRequest(id, l.RequestFor(text, w), api.Busy, phrases)
}

func (l *Lab) refusesRequest(id string, r ledger.Request, code api.Code, phrases []string) api.Error {
	l.t.Helper()
	holds, refusal := l.Try(id, r)
	if refusal == nil {
		l.t.Fatalf("granted %s, want %s", Layout(holds), code)
		return api.Error{}
	}
	WantError(l.t, refusal, code, phrases...)
	return *refusal
}
