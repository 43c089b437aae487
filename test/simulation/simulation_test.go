// Package simulation_test runs streams of jobs through the real rules of package state, on a clock of its own, and
// measures who got what. Run the replay of a public trace with `make bench PKGS=./test/simulation TRACE=FOLDER`.
package simulation_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
)

// The fleet's nodes are the largest of the trace, on which each of its jobs fits.
const (
	cardsPerNode  = 8
	coresPerNode  = "128"
	memoryPerNode = "768Gi"
)

var epoch = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// scenario is a fleet, its policy, and the jobs that come to it.
type scenario struct {
	nodes      int
	queueOrder string
	// weights has that of each project. A job names its project by an index into it.
	weights []float64
	// jobs are in order of arrival.
	jobs []job
}

// job is work that a user submits, with a wait that never runs out.
type job struct {
	arrival, runTime time.Duration
	project          int
	// The job needs this bundle on each of so many nodes.
	cards                float64
	cpuMillis, mebibytes float64
	nodes                int

	priority    int64
	preemptible bool
}

func (j job) totalCards() float64 { return j.cards * float64(j.nodes) }

// ttlChoices are the round lengths from which users choose a ttl.
var ttlChoices = []time.Duration{15 * time.Minute, time.Hour, 4 * time.Hour, 12 * time.Hour, 24 * time.Hour}

// ttl is the shortest choice that covers the run time, so the scheduler knows only a bound on that.
func (j job) ttl() time.Duration {
	i, _ := slices.BinarySearch(ttlChoices, j.runTime)
	return ttlChoices[i]
}

func projectName(i int) string { return fmt.Sprint("project-", i) }

// attempt is one claim of a job. A job whose claim is pre-empted starts again from nothing, with another.
type attempt struct {
	job                         int
	claim                       state.Object
	askedAt, startedAt, endedAt time.Time
	// lost says that the claim was pre-empted before the job had finished.
	lost bool
}

// simulation plays the users of a fleet.
type simulation struct {
	tb testing.TB
	scenario
	state *state.State
	now   time.Time

	attempts []*attempt
	byID     map[string]*attempt
	running  []*attempt
	// victims are the jobs that have lost a claim and not yet asked again.
	victims []int
	notices int
}

// simulate runs a scenario until every job has finished.
func simulate(tb testing.TB, sc scenario) result {
	s := &simulation{tb: tb, scenario: sc, now: epoch, byID: map[string]*attempt{}}
	s.state = state.New(slices.Values(s.inventory()))
	for next, j := range sc.jobs {
		s.runUntil(epoch.Add(j.arrival))
		s.submit(next)
	}
	for len(s.running) > 0 {
		s.runUntil(s.nextEnd())
	}
	if waiters := s.state.Queue().Len(); waiters > 0 {
		tb.Fatalf("%d jobs still wait, on an idle fleet", waiters)
	}
	return result{scenario: sc, attempts: s.attempts, notices: s.notices}
}

func (s *simulation) inventory() []state.Object {
	objects := []state.Object{
		parse(s.tb, "settings", api.Settings{QueueOrder: &s.queueOrder}),
		parse(s.tb, "server", api.ResourceType{Name: "server"}),
	}
	for i, weight := range s.weights {
		project := api.Project{Name: projectName(i), Weight: &weight, MaxPriority: new(int64(api.MaxPriority))}
		objects = append(objects, parse(s.tb, project.Name, project))
	}
	for i := range s.nodes {
		node := api.ResourceInstance{
			Name:    fmt.Sprint("node-", i),
			Type:    "server",
			CPU:     new(api.Quantity(coresPerNode)),
			Memory:  new(api.Quantity(memoryPerNode)),
			Devices: []api.Device{{Model: "A100", Count: new(int64(cardsPerNode))}},
		}
		objects = append(objects, parse(s.tb, node.Name, node))
	}
	return objects
}

func parse[T api.Object](tb testing.TB, id string, object T) state.Object {
	parsed, problems := state.Parse(object, nil)
	if len(problems) > 0 {
		tb.Fatal(problems.Err())
	}
	parsed.ID = id
	return parsed
}

// runUntil moves the clock to a time, and stops on the way wherever a job finishes or a lease ends.
func (s *simulation) runUntil(until time.Time) {
	for len(s.running) > 0 && !s.nextEnd().After(until) {
		s.advance(s.nextEnd())
	}
	s.advance(until)
}

// nextEnd is when a running job next finishes or loses its lease.
func (s *simulation) nextEnd() time.Time {
	var ends []time.Time
	for _, a := range s.running {
		ends = append(ends, s.finishOf(a), a.claim.Claim.Window.End)
	}
	return slices.MinFunc(ends, time.Time.Compare)
}

func (s *simulation) finishOf(a *attempt) time.Time { return a.startedAt.Add(s.jobs[a.job].runTime) }

// advance sets the clock. The jobs that have finished by then release their claims, and victims queue again.
func (s *simulation) advance(to time.Time) {
	s.now = to
	s.record(s.state.Tick(s.now))
	s.record(s.state.Serve(s.now))
	for _, a := range slices.Clone(s.running) {
		if !s.finishOf(a).After(s.now) {
			s.do(state.Delete{Object: a.claim})
		}
	}
	for len(s.victims) > 0 {
		victim := s.victims[0]
		s.victims = s.victims[1:]
		s.submit(victim)
	}
}

// submit asks for a job's hardware as a resource group, since a bundle can have a fraction of a card.
func (s *simulation) submit(index int) {
	j := s.jobs[index]
	id := fmt.Sprint("claim-", len(s.attempts))
	bundle := api.Bundle{"CPU": j.cpuMillis, "Memory": j.mebibytes, "GPU/A100/count": j.cards}
	group := api.ResourceGroup{
		Claim: api.Claim{
			Name:        &id,
			Project:     new(projectName(j.project)),
			TTL:         new(j.ttl().String()),
			Wait:        new("365d"),
			Priority:    &j.priority,
			Preemptible: &j.preemptible,
		},
		Bundles: slices.Repeat([]api.Bundle{bundle}, j.nodes),
	}
	a := &attempt{job: index, claim: parse(s.tb, id, group), askedAt: s.now}
	s.attempts = append(s.attempts, a)
	s.byID[id] = a
	s.do(state.CreateClaim{Object: a.claim, Detached: true})
}

// do carries out a command and then serves the queue, as a write does.
func (s *simulation) do(command state.Command) {
	events, err := s.state.Decide(command, state.Context{Now: s.now})
	check(s.tb, err)
	s.state.Apply(events...)
	s.record(events)
	s.record(s.state.Serve(s.now))
}

// record notes what events have done to the jobs.
func (s *simulation) record(events []state.Event) {
	for _, event := range events {
		a := s.byID[event.Object.ID]
		a.claim = event.Object
		switch {
		case event.Action.IsNotice():
		case event.Action == api.ActionPreempted:
			s.notices++
		case event.Action == api.ActionExpired || event.Action == api.ActionDeleted:
			s.end(a)
		case a.claim.Claim.State == api.StateGranted:
			a.startedAt = a.claim.Claim.Window.Start
			s.running = append(s.running, a)
		}
	}
}

func (s *simulation) end(a *attempt) {
	if a.startedAt.IsZero() {
		s.tb.Fatalf("job %d left the queue with nothing", a.job)
	}
	s.running = slices.DeleteFunc(s.running, func(other *attempt) bool { return other == a })
	a.endedAt = s.now
	a.lost = s.now.Before(s.finishOf(a))
	if !a.lost {
		return
	}
	if !s.jobs[a.job].preemptible {
		s.tb.Fatalf("job %d lost its claim, although it is not pre-emptible", a.job)
	}
	s.victims = append(s.victims, a.job)
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}
