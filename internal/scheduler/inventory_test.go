package scheduler_test

import (
	"slices"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

var everything demand.Selector

func wantSame[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestInstanceMustSuitItsTypeAndTheRestOfTheFleet(t *testing.T) {
	chips := func(model, topology string) string {
		return cards(model, 4, "'partition': '"+topology+"', 'slice': 'p'")
	}
	l := newLab(t, server("a", cards("H100", 1, "'uuids': ['GPU-AB']")), server("t1", chips("V6E", "2x4")), server("t2", chips("V6E", "2x4")))
	for _, c := range []struct {
		fields string
		field  api.Path
		phrase string
	}{
		{"'type': 'sever'", "/type", `Did you mean "server"? If the same apply creates it`},
		{"'attributes': {'ports': 'many'}", "/attributes/ports", "takes a number"},
		{"'devices': [{'model': 'T4'}, {'model': 'H100', 'count': 2, 'uuids': ['x', 'gpu-ab']}]", "/devices/1/uuids/1", `The instance "a" has`},
		{chips("V6E", "4x4"), "/devices/0/slice", `is V6E 2x4 on the instance "t1"`},
		{chips("V6E", "2x4"), "/devices/0/slice", "would have 12"},
	} {
		err := l.CheckInstance(l.instance(server("new", c.fields)))
		wantError(t, err, api.Invalid, c.field.String()+": ", c.phrase)
	}
	l.put(server("t2", "'cpu': 2", chips("V6E", "2x4")))
	l.put(server("a", cards("H100", 1)))
	l.put(server("new", cards("H100", 1, "'uuids': ['GPU-AB']")))
}

func TestWhatIsHeldCannotBeRemovedOrChanged(t *testing.T) {
	base := "'cpu': 8, 'disk': '8Gi', " + cards("H100", 2, "'uuids': ['x', 'y']")
	l := newLab(t, server("a", base))
	l.grant("train", portion("'cpu': 2, 'memory': '4Gi', 'disk': '4Gi'"))
	l.grant("serve", group("PACK", "{'CPU': 2500, 'GPU/H100/stream': 50}"))
	for fields, phrase := range map[string]string{
		"'cpu': 1":                              `remove the cores 1. That is held by reservation "train".`,
		"'cpu': 4":                              "cut cpu below 4.5 cores",
		"'memory': '4Gi'":                       "cut memory below 4.12Gi",
		"'disk': '3Gi'":                         "cut disk below 4Gi",
		"'devices': []":                         `remove GPU card 0. That is held by resource group "serve".`,
		cards("A100", 2):                        "change the model of GPU card 0",
		cards("H100", 2, "'uuids': ['y', 'x']"): "change the UUID of GPU card 0",
		cards("H100", 2, "'mig': true"):         "change mig",
		cards("H100", 2, "'shares': 2"):         "change the shares",
		cards("H100", 1, "'uuids': ['X'], 'streams': 49"): "cut streams below 50",
	} {
		wantError(t, l.CheckInstance(l.instance(server("a", base, fields))), api.InUse, phrase)
	}
	wantError(t, l.CheckRemoveInstance("a"), api.InUse, `resource group "serve" and reservation "train"`)
	wantError(t, l.CheckRemoveType("server"), api.InUse, `1 instance: "a"`)

	l.put(server("a", base, "'cpu': 5, 'drain': true", inRack("r9"), cards("H100", 1, "'uuids': ['X'], 'streams': 50")))
	wantSame(t, len(l.State("a", noon, scheduler.Viewer{}).Holders), 2)
	l.release("train")
	l.release("serve")
	wantSame(t, l.CheckRemoveInstance("a"), nil)
	l.RemoveInstance("a")
	wantSame(t, l.CheckRemoveType("server"), nil)
}

func TestSelectorComparesByTypeAndFollowsAChangedType(t *testing.T) {
	l := newLab(t, server("a", "'attributes': {'ports': '8.0'}"), server("b", "'attributes': {'fabric': 'roce'}"))
	l.PutType(parse(t, demand.ParseType, "{'name': 'scope'}"))
	l.put("{'name': 'c', 'type': 'scope'}")
	selects := func(attribute, value string, want ...string) {
		t.Helper()
		wantSame(t, l.Select(demand.Selector{Attributes: map[string]string{attribute: value}}), append([]string{}, want...))
	}
	selects("ports", "8", "a")
	selects("ports", "", "a", "b")
	selects("fabric", "ib", "a")
	wantSame(t, l.Select(demand.Selector{Type: "scope"}), []string{"c"})
	l.PutType(parse(t, demand.ParseType, "{'name': 'server', 'attributes': [{'name': 'ports'}, {'name': 'fabric', 'default': 'roce'}]}"))
	selects("ports", "8")
	selects("fabric", "roce", "a", "b")
}

func TestSelectorThatCanNeverMatchIsReported(t *testing.T) {
	l := newLab(t)
	wantError(t, l.CheckSelector(demand.Selector{Type: "sever"}).Err(), api.Invalid, `type: There is no resource type "sever". Did you mean "server"?`)
	problems := l.CheckSelector(demand.Selector{Attributes: map[string]string{"rak": "r1", "ports": "x", "fabric": "rocce", "serial": "", "rack": "r1"}})
	wantError(t, problems.Err(), api.Invalid, `attributes.rak: `, `Did you mean "rack"?`, "attributes.ports: ", `Did you mean "roce"?`)
	wantSame(t, len(problems), 3)
}

func TestCapacityAndStatusCountPiecesOfCards(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 4, "'drained_indices': [3]")), server("b", cards("T4", 1, "'shares': 3")),
		server("c", "'drain': true", cards("H100", 2)), server("d"), server("e"))
	l.reserve(group("PACK", h100(0.25)))
	l.reserve("{'requests': [{'selector': {'quantity': 3}, 'resources': {'gpu': 'T4 shared:1'}}]}")
	l.reserve("{'requests': [{'selector': {}}]}")
	capacity := l.Capacity(everything, noon)
	wantSame(t, capacity.Models, map[string]api.ModelCapacity{
		"H100": {Class: api.GPU, Total: 6, Held: 0.25, Free: 2.75, Drained: 3, MostFreeOnOneInstance: 2},
		"T4":   {Class: api.GPU, Total: 1, Held: 1},
	})
	servers := capacity.Types["server"]
	wantSame(t, []int64{servers.Total, servers.Held, servers.Free, servers.Drained}, []int64{5, 3, 1, 1})
	wantSame(t, servers.CPUMillis, api.Usage{Total: 320_000, Held: 64_300, Free: 191_700, MostFreeOnOneInstance: 64_000})
	for name, want := range map[string]api.InstanceStatus{"a": api.Partial, "c": api.Drained, "d": api.Reserved, "e": api.Available} {
		wantSame(t, l.State(name, noon, scheduler.Viewer{}).Status, want)
	}
}

func TestAllocationShowsWhatThePartGot(t *testing.T) {
	l := newLab(t, server("a", "'cpu': 2", inRack("r1"), cards("H100", 1, "'mig': true, 'uuids': ['GPU-1']")))
	attributes := map[string]string{"rack": "r1", "fabric": "ib"}
	holds := l.grant("part", portion("'cpu': 0.5, 'cpu_limit': 1, 'shm': 'auto', "+device("H100", "3g.40gb", 1)))
	wantSame(t, l.Allocation(l.orders["part"].Demand.Parts[0], holds[0]), api.Allocation{
		Instance: "a", Type: "server", Attributes: attributes, CPUMillis: 500, CPULimitMillis: new(int64(1000)), Cores: []int{}, ShmBytes: 512 << 30,
		Devices: []api.AllocatedDevice{{Class: api.GPU, Model: "H100", UUID: new("GPU-1"), Partition: new("3g.40gb"), Start: new(4), Fraction: 0.5}},
	})
	holds = l.grant("part", "{'requests': [{'selector': {}}]}")
	wantSame(t, l.Allocation(l.orders["part"].Demand.Parts[0], holds[0]), api.Allocation{
		Instance: "a", Type: "server", Attributes: attributes, CPUMillis: 2000, Cores: []int{0, 1}, MemoryBytes: 512 << 30,
		Devices: []api.AllocatedDevice{{Class: api.GPU, Model: "H100", UUID: new("GPU-1"), Fraction: 1}},
	})
}

func TestCloneIsIndependentAndMayBeTakenBesideReads(t *testing.T) {
	l := identical(t, 150, inRack("r1"), cards("H100", 2))
	l.setQuota("{'devices': {'H100': 2}}")
	o := l.order(gpu("H100:2"))
	want, _ := l.Place(o)
	capacity, names := l.Capacity(everything, noon), l.Select(everything)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			clone := l.Clone()
			clone.Grant(claimOf("train", o, want))
			for _, name := range names[:100] {
				clone.RemoveInstance(name)
			}
			got, _ := l.Place(o)
			wantSame(t, got, want)
		})
	}
	readers.Wait()
	wantSame(t, l.Capacity(everything, noon), capacity)
	wantError(t, l.CheckRemoveType("server"), api.InUse, `150 instances: "node-00000"`)
}

func TestVerifyRejectsHoldsThatAreWrongOrOutOfDate(t *testing.T) {
	const gang = "{'strategy': 'STRICT_SPREAD', 'colocate_by': 'rack', 'selector': {'attributes': {'fabric': 'ib'}}, " +
		"'bundles': [{'CPU': 1000, 'GPU/H100/count': 1}, {'GPU/H100/count': 0.5}]}"
	node := func(name string, fields ...string) string {
		return server(name, append([]string{inRack("r1"), cards("H100", 2)}, fields...)...)
	}
	grant := func(l *lab, h api.Hold) { l.Grant(scheduler.Claim{ID: "other", Holds: []api.Hold{h}}) }
	for name, spoil := range map[string]func(*lab, []api.Hold){
		"card taken":    func(l *lab, h []api.Hold) { grant(l, api.Hold{Instance: h[0].Instance, Devices: h[1].Devices}) },
		"core taken":    func(l *lab, h []api.Hold) { grant(l, api.Hold{Instance: h[0].Instance, Cores: h[0].Cores}) },
		"memory taken":  func(l *lab, h []api.Hold) { grant(l, api.Hold{Instance: h[0].Instance, MemoryBytes: 512 << 30}) },
		"held whole":    func(l *lab, h []api.Hold) { grant(l, api.Hold{Instance: h[0].Instance, Whole: true}) },
		"removed":       func(l *lab, _ []api.Hold) { l.RemoveInstance("a") },
		"drained":       func(l *lab, _ []api.Hold) { l.put(node("a", "'drain': true")) },
		"card drained":  func(l *lab, _ []api.Hold) { l.put(node("a", cards("H100", 2, "'drained_indices': [0]"))) },
		"other model":   func(l *lab, _ []api.Hold) { l.put(node("a", cards("A100", 2))) },
		"other mode":    func(l *lab, _ []api.Hold) { l.put(node("a", cards("H100", 2, "'mig': true"))) },
		"other rack":    func(l *lab, _ []api.Hold) { l.put(node("a", inRack("r2"))) },
		"unmatched":     func(l *lab, _ []api.Hold) { l.put(node("a", "'attributes': {'rack': 'r1', 'fabric': 'roce'}")) },
		"quota":         func(l *lab, _ []api.Hold) { l.setQuota("{'devices': {'H100': 1}}") },
		"same instance": func(_ *lab, h []api.Hold) { h[1].Instance, h[1].Devices[0].Index = h[0].Instance, 1 },
		"too little":    func(_ *lab, h []api.Hold) { h[1].Devices[0].Fraction-- },
		"no cores":      func(_ *lab, h []api.Hold) { h[0].Cores = nil },
		"misordered":    func(_ *lab, h []api.Hold) { slices.Reverse(h) },
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, node("a"), node("b"))
			holds, _ := l.place("", l.order(gang))
			spoil(l, holds)
			wantError(t, l.Verify(l.order(gang), holds), api.Conflict)
		})
	}
}
