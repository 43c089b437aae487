package state_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fairshare"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestMain(m *testing.M) { coretest.Main(m) }

var noon = coretest.Noon

func minutes(n int) time.Time { return noon.Add(time.Duration(n) * time.Minute) }

// fleet drives a state as the service does, with a clock of its own. Objects are written in JSON, with ' in
// place of ". An object's name is also its id.
type fleet struct {
	t     coretest.Failer
	state *state.State
	now   time.Time
	// objects has every object that was made, with its spec, in order.
	objects []state.Object
	events  []state.Event
	tickets int64
}

// newFleet has servers named n0, n1 and so on, each with so many H100 cards and 16 cores.
func newFleet(t coretest.Failer, cards ...int) *fleet {
	f := &fleet{t: t, now: noon, state: state.New(slices.Values([]state.Object(nil)))}
	put[api.ResourceType](f, "server", "'attributes': [{'name': 'rack'}]")
	f.project(api.DefaultProject, "")
	for i, count := range cards {
		f.server(fmt.Sprint("n", i), "H100", count)
	}
	return f
}

func parse[T api.Object](f *fleet, name, fields string) state.Object {
	f.t.Helper()
	text := strings.TrimSuffix(fmt.Sprintf("{'id': '%s', 'name': '%[1]s', %s", name, fields), ", ") + "}"
	var given T
	if err := json.Unmarshal([]byte(strings.ReplaceAll(text, "'", `"`)), &given); err != nil {
		f.t.Fatalf("%s: %v", text, err)
	}
	object, problems := state.Parse(given, nil)
	if len(problems) > 0 {
		f.t.Fatalf("%s: %v", text, problems)
	}
	return object
}

func put[T api.Object](f *fleet, name, fields string) {
	f.t.Helper()
	object := parse[T](f, name, fields)
	f.must(f.do(state.Put{Object: object}))
	f.remember(object)
}

func (f *fleet) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatalf("%v", err)
	}
}

func (f *fleet) remember(object state.Object) {
	if i := slices.IndexFunc(f.objects, func(o state.Object) bool { return o.ID == object.ID }); i >= 0 {
		f.objects[i] = object
	} else {
		f.objects = append(f.objects, object)
	}
}

func (f *fleet) spec(id string) state.Object {
	return f.objects[slices.IndexFunc(f.objects, func(o state.Object) bool { return o.ID == id })]
}

func (f *fleet) server(name, model string, cards int, more ...string) {
	f.t.Helper()
	fields := "'type': 'server', 'cpu': 16, 'memory': '64Gi', "
	fields += fmt.Sprintf("'devices': [{'model': '%s', 'count': %d}]", model, cards)
	put[api.ResourceInstance](f, name, strings.Join(append(more, fields), ", "))
}

func (f *fleet) project(name, fields string) {
	f.t.Helper()
	put[api.Project](f, name, fields)
}

func (f *fleet) orderFairly() { put[api.Settings](f, api.SettingsName, "'queue_order': 'fair'") }

// do decides a command as an administrator, and serves the queue.
func (f *fleet) do(command state.Command) error { return f.doAs(command, state.Context{}) }

func (f *fleet) doAs(command state.Command, c state.Context) error {
	f.record(f.state.Tick(f.now))
	c.Now = f.now
	events, err := f.state.Decide(command, c)
	if api.HasCode(err, api.Internal) {
		f.t.Fatalf("%v", err)
	}
	for i := range events {
		event := &events[i]
		if event.Action == api.ActionCreated && event.Object.Kind.IsClaim() && event.Object.Claim.Ticket == 0 {
			f.tickets++
			event.Object.Claim.Ticket = f.tickets
		}
	}
	f.state.Apply(events...)
	f.record(events)
	f.record(f.state.Serve(f.now))
	return err
}

func (f *fleet) record(events []state.Event) { f.events = append(f.events, events...) }

// gpus spells the requests of a reservation of so many H100 cards.
func gpus(cards int) string {
	return fmt.Sprintf("'requests': [{'resources': {'gpu': 'H100:%d'}}]", cards)
}

const (
	waits       = "'wait': '1d'"
	preemptible = "'preemptible': true"
)

func ttl(length string) string  { return "'ttl': '" + length + "'" }
func in(project string) string  { return "'project': '" + project + "'" }
func priority(level int) string { return fmt.Sprint("'priority': ", level) }

func (f *fleet) newClaim(name string, fields ...string) state.Object {
	f.t.Helper()
	text := strings.Join(slices.DeleteFunc(slices.Clone(fields), func(s string) bool { return s == "" }), ", ")
	if strings.Contains(text, "'bundles'") {
		return parse[api.ResourceGroup](f, name, text)
	}
	return parse[api.Reservation](f, name, text)
}

// try asks for a claim, which needs no polling if it queues.
func (f *fleet) try(name string, fields ...string) error {
	f.t.Helper()
	claim := f.newClaim(name, fields...)
	err := f.do(state.CreateClaim{Object: claim, Detached: true})
	if err == nil {
		f.remember(claim)
	}
	return err
}

// ask is try for a claim that must be granted or queued.
func (f *fleet) ask(name string, fields ...string) {
	f.t.Helper()
	f.must(f.try(name, fields...))
}

func (f *fleet) release(id string) error { return f.do(state.Delete{Object: f.spec(id)}) }

func (f *fleet) keepAlive(id string) error {
	return f.do(state.RenewClaim{Claim: f.spec(id), KeepAlive: true})
}

func (f *fleet) renew(id string, length time.Duration) error {
	return f.do(state.RenewClaim{Claim: f.spec(id), Length: length})
}

func (f *fleet) edit(id string, fields ...string) error {
	after := f.newClaim(id, fields...)
	err := f.do(state.EditClaim{Before: f.spec(id), After: after})
	if err == nil {
		f.remember(after)
	}
	return err
}

// takeOver asks for a claim with a new id, and the name and project of another.
func (f *fleet) takeOver(oldID, newID string, fields ...string) error {
	f.t.Helper()
	f.record(f.state.Tick(f.now))
	old := f.spec(oldID)
	claim := f.newClaim(newID, append(fields, "'if_exists': 'take_over'")...)
	create := state.CreateClaim{Object: claim, Detached: true}
	create.Object.Name, create.Object.Project = old.Name, old.Project
	if live, found := f.state.TakenOverBy(create, ledger.Viewer{}); found {
		create.Existing = new(f.spec(live.ID))
	}
	err := f.do(create)
	if err == nil {
		f.remember(create.Object)
	}
	return err
}

// rename gives the instance with an id another name.
func (f *fleet) rename(id, name string) error {
	renamed := f.spec(id)
	renamed.Instance = new(*renamed.Instance)
	renamed.Name, renamed.Instance.Name = name, name
	err := f.do(state.Put{Object: renamed})
	if err == nil {
		f.remember(renamed)
	}
	return err
}

// advanceTo sets the clock, and lets somebody look.
func (f *fleet) advanceTo(now time.Time) {
	f.now = now
	f.record(f.state.Tick(now))
}

// fork makes an independent copy.
func (f *fleet) fork() *fleet {
	fork := *f
	fork.state = f.state.Clone()
	fork.objects = slices.Clone(f.objects)
	fork.events = slices.Clone(f.events)
	return &fork
}

// reload replaces the state by one that is made from what a database would have, as in a process that starts.
func (f *fleet) reload() {
	saved := state.Saved{Clock: f.now, Plans: map[string]queue.Plan{}, PastUse: map[string]fairshare.Past{}}
	f.throughJSON(maps.Collect(f.state.Queue().Plans()), &saved.Plans)
	f.throughJSON(f.state.PastUse(), &saved.PastUse)
	var objects []state.Object
	for _, made := range f.objects {
		if live, found := f.state.Get(made.ID); found {
			objects = append(objects, live)
		}
	}
	isClaim := func(o state.Object) int { return map[bool]int{true: 1}[o.Kind.IsClaim()] }
	slices.SortStableFunc(objects, func(a, b state.Object) int { return cmp.Compare(isClaim(a), isClaim(b)) })
	f.state = state.Load(saved, slices.Values(objects))
}

func (f *fleet) throughJSON(from, to any) {
	text, err := json.Marshal(from)
	f.must(err)
	f.must(json.Unmarshal(text, to))
}

// lastEvent is the latest event of an object with an action. It is zero if there is none.
func (f *fleet) lastEvent(id string, action api.Action) state.Event {
	for _, event := range slices.Backward(f.events) {
		if event.Object.ID == id && event.Action == action {
			return event
		}
	}
	return state.Event{}
}

// with lists, in order, the ids of the objects that have had an action.
func (f *fleet) with(action api.Action) []string {
	var ids []string
	for _, event := range f.events {
		if event.Action == action {
			ids = append(ids, event.Object.ID)
		}
	}
	return ids
}

func (f *fleet) expect(action api.Action, ids ...string) {
	f.t.Helper()
	if got := f.with(action); !slices.Equal(got, ids) {
		f.t.Fatalf("%s: got %v, want %v", action, got, ids)
	}
}

func (f *fleet) expectedStarts() map[string]time.Time { return f.state.ExpectedStarts(f.now, 1<<62) }

func (f *fleet) standing(id string) queue.Standing {
	f.t.Helper()
	standing, isWaiting := f.state.QueueAt(f.now).Standing(id)
	if !isWaiting {
		f.t.Fatalf("%s is not in the queue", id)
	}
	return standing
}

func (f *fleet) limits(project string) *demand.Project { return f.spec(project).Limits }
