package scheduler_test

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

// failer is what the harness needs of a test, a benchmark or a property.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// lab is a fleet that is given its objects as users spell them, in JSON with ' for ".
type lab struct {
	*scheduler.Fleet
	t       failer
	orders  map[string]scheduler.Order
	holds   map[string][]api.Hold
	granted int
}

func serverTypeOf(t failer) demand.Type {
	return parse(t, demand.ParseType, `{'name': 'server', 'attributes': [{'name': 'rack'}, {'name': 'serial'}, {'name': 'ports', 'type': 'number'},
		{'name': 'fabric', 'default': 'ib', 'allowed_values': ['ib', 'roce']}]}`)
}

func newLab(t failer, instances ...string) *lab {
	t.Helper()
	l := &lab{Fleet: scheduler.NewFleet(), t: t, orders: map[string]scheduler.Order{}, holds: map[string][]api.Hold{}}
	l.PutType(serverTypeOf(t))
	for _, instance := range instances {
		l.put(instance)
	}
	return l
}

func parse[In, Out any](t failer, read func(In, demand.Unknown) (Out, api.Problems), text string) Out {
	t.Helper()
	var in In
	decoder := json.NewDecoder(strings.NewReader(strings.ReplaceAll(text, "'", `"`)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&in); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return parsed(t, read, in)
}

func parsed[In, Out any](t failer, read func(In, demand.Unknown) (Out, api.Problems), in In) Out {
	t.Helper()
	var unknown demand.Unknown
	out, problems := read(in, unknown)
	if len(problems) > 0 {
		t.Fatalf("%v in %+v", problems, in)
	}
	return out
}

// server spells an instance of 64 cores and 512Gi. Later fields override those.
func server(name string, fields ...string) string {
	return "{" + strings.Join(append([]string{fmt.Sprintf("'name': '%s', 'type': 'server', 'cpu': 64, 'memory': '512Gi'", name)}, fields...), ", ") + "}"
}

func cards(model string, count int, fields ...string) string {
	return "'devices': [{" + strings.Join(append([]string{fmt.Sprintf("'model': '%s', 'count': %d", model, count)}, fields...), ", ") + "}]"
}

func inRack(rack string) string { return "'attributes': {'rack': '" + rack + "'}" }

func (l *lab) instance(text string) demand.Instance {
	l.t.Helper()
	return parse(l.t, demand.ParseInstance, text)
}

func (l *lab) put(text string) {
	l.t.Helper()
	instance := l.instance(text)
	if err := l.CheckInstance(instance); err != nil {
		l.t.Fatalf("%v", err)
	}
	l.PutInstance(instance)
}

func (l *lab) setQuota(text string) {
	l.t.Helper()
	l.SetQuota(api.DefaultProject, parse(l.t, demand.ParseProject, "{'name': 'default', 'quota': "+text+"}").Quota)
}

// order reads a reservation or, if it has bundles, a group.
func (l *lab) order(text string) scheduler.Order {
	l.t.Helper()
	o := scheduler.Order{Project: api.DefaultProject}
	if strings.Contains(text, "'bundles'") {
		o.Demand = parse(l.t, demand.ParseGroup, text).Demand
		return o
	}
	o.Demand = parse(l.t, func(r api.Reservation, u demand.Unknown) (demand.Demand, api.Problems) {
		if r.ResourceGroup != nil {
			o.Group = *r.ResourceGroup
		}
		return demand.ParseReservation(r, u)
	}, text)
	return o
}

// portion spells a reservation of one request.
func portion(resources string) string { return "{'requests': [{'resources': {" + resources + "}}]}" }

func gpu(text string) string { return portion("'gpu': '" + text + "'") }

func group(strategy string, bundles ...string) string {
	return fmt.Sprintf("{'strategy': '%s', 'bundles': [%s]}", strategy, strings.Join(bundles, ", "))
}

func h100(count float64) string { return fmt.Sprintf("{'GPU/H100/count': %v}", count) }

// place decides an order for a claim, as an update if that exists, and verifies the answer.
func (l *lab) place(id string, o scheduler.Order) ([]api.Hold, *scheduler.Refusal) {
	l.t.Helper()
	if old, exists := l.orders[id]; exists {
		o.Replaces, o.Before = id, old.Demand
	}
	holds, refusal := l.Place(o)
	if refusal == nil {
		if err := l.Verify(o, holds); err != nil {
			l.t.Fatalf("%v\n%+v", err, holds)
		}
	}
	return holds, refusal
}

func (l *lab) record(id string, o scheduler.Order, holds []api.Hold) {
	l.orders[id], l.holds[id] = o, holds
	l.Grant(claimOf(id, o, holds))
}

func claimOf(id string, o scheduler.Order, holds []api.Hold) scheduler.Claim {
	kind := api.KindReservation
	if o.Demand.Parts[0].Key.Request == "" {
		kind = api.KindResourceGroup
	}
	return scheduler.Claim{ID: id, Kind: kind, Name: id, Project: o.Project, Group: o.Group, During: o.During, Holds: holds}
}

// grant creates or updates the claim with an id, which is also its name.
func (l *lab) grant(id, text string) []api.Hold {
	l.t.Helper()
	o := l.order(text)
	holds, refusal := l.place(id, o)
	if refusal != nil {
		l.t.Fatalf("%s: %s: %v", id, refusal.Code, refusal.Err())
	}
	l.record(id, o, holds)
	return holds
}

// reserve grants a new claim.
func (l *lab) reserve(text string) []api.Hold {
	l.t.Helper()
	l.granted++
	return l.grant(fmt.Sprint("claim-", l.granted), text)
}

func (l *lab) release(id string) {
	l.Release(id)
	delete(l.orders, id)
	delete(l.holds, id)
}

// refuses checks that a claim, or an update to the one with the id, is refused with a code and phrases.
func (l *lab) refuses(id, text string, code api.Code, phrases ...string) {
	l.t.Helper()
	holds, refusal := l.place(id, l.order(text))
	if refusal == nil {
		l.t.Fatalf("granted %s, want %s", layout(holds), code)
	}
	wantError(l.t, refusal.Err(), code, phrases...)
}

func wantError(t failer, err error, code api.Code, phrases ...string) {
	t.Helper()
	if !api.HasCode(err, code) {
		t.Fatalf("got %#v, want %s", err, code)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Fatalf("the error lacks %q:\n%v", phrase, err)
		}
	}
}

// layout spells holds as instances and card indices, with MIG starts: "a:0,1 b:2@4".
func layout(holds []api.Hold) string {
	var parts []string
	for _, h := range holds {
		part, separator := h.Instance, ":"
		for _, d := range h.Devices {
			part, separator = part+separator+fmt.Sprint(d.Index), ","
			if d.Profile != "" {
				part += fmt.Sprint("@", d.Start)
			}
		}
		parts = append(parts, part)
	}
	return strings.Join(parts, " ")
}

func wantLayout(t failer, holds []api.Hold, want string) {
	t.Helper()
	if got := layout(holds); got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
}

func countInstances(holds []api.Hold) int {
	instances := map[string]bool{}
	for _, h := range holds {
		instances[h.Instance] = true
	}
	return len(instances)
}

// codeOf is that of a refusal, or empty for none.
func codeOf(_ []api.Hold, refusal *scheduler.Refusal) api.Code {
	if refusal == nil {
		return ""
	}
	return refusal.Code
}
