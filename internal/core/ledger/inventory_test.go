package ledger_test

import (
	"sync"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestInstanceMustSuitItsTypeAndTheRestOfTheFleet(t *testing.T) {
	chips := func(model, topology string) string {
		return cards(model, 4, "'partition': '"+topology+"', 'slice': 'p'")
	}
	l := coretest.NewLab(t,
		server("a", cards("H100", 1, "'uuids': ['GPU-AB']")),
		server("t1", chips("V6E", "2x4")),
		server("t2", chips("V6E", "2x4")),
	)
	const takenUUID = "'devices': [{'model': 'T4'}, {'model': 'H100', 'count': 2, 'uuids': ['x', 'gpu-ab']}]"
	for _, c := range []struct {
		fields string
		field  api.Path
		phrase string
	}{
		{"'type': 'sever'", "/type", `Did you mean "server"?`},
		{"'attributes': {'ports': 'many'}", "/attributes/ports", "takes a number"},
		{takenUUID, "/devices/1/uuids/1", `The instance "a" has`},
		{chips("V6E", "4x4"), "/devices/0/slice", `is V6E 2x4 on the instance "t1"`},
		{chips("V6E", "2x4"), "/devices/0/slice", "would have 12"},
	} {
		err := l.CheckInstance(l.ParseInstance(server("new", c.fields)), noon)
		wantError(t, err, api.Invalid, c.field.String()+": ", c.phrase)
	}
	l.Put(server("t2", "'cpu': 2", chips("V6E", "2x4")))
	l.Put(h100Server("a", 1))
	l.Put(server("new", cards("H100", 1, "'uuids': ['GPU-AB']")))
}

func TestWhatIsHeldCannotBeRemovedOrChanged(t *testing.T) {
	base := "'cpu': 8, 'disk': '8Gi', " + cards("H100", 2, "'uuids': ['x', 'y']")
	l := coretest.NewLab(t, server("a", base))
	l.Hold("train", portion("'cpu': 2, 'memory': '4Gi', 'disk': '4Gi'"))
	l.Hold("serve", group("PACK", "{'CPU': 2500, 'GPU/H100/stream': 50}"))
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
		wantError(t, l.CheckInstance(l.ParseInstance(server("a", base, fields)), noon), api.InUse, phrase)
	}
	wantError(t, l.CheckRemoveInstance("a", noon), api.InUse, `resource group "serve" and reservation "train"`)
	wantError(t, l.CheckRemoveType("server"), api.InUse, `1 instance: "a"`)

	l.Put(server("a", base, "'cpu': 5, 'drain': true", inRack("r9"), cards("H100", 1, "'uuids': ['X'], 'streams': 50")))
	coretest.WantSame(t, len(fleetview.InstanceState(l.Ledger, "a", noon, ledger.Viewer{}).Holders), 2)
	l.Drop("train")
	l.Drop("serve")
	coretest.WantSame(t, l.CheckRemoveInstance("a", noon), nil)
	l.RemoveInstance("a")
	coretest.WantSame(t, l.CheckRemoveType("server"), nil)
}

func TestSelectorComparesByTypeAndFollowsAChangedType(t *testing.T) {
	l := coretest.NewLab(t,
		server("a", "'attributes': {'ports': '8.0'}"),
		server("b", "'attributes': {'fabric': 'roce'}"),
	)
	l.PutType(coretest.Parse(t, demand.ParseType, "{'name': 'scope'}"))
	l.Put("{'name': 'c', 'type': 'scope'}")
	selects := func(attribute, value string, want ...string) {
		t.Helper()
		selected := l.Select(demand.Selector{Attributes: map[string]string{attribute: value}})
		coretest.WantSame(t, selected, append([]string{}, want...))
	}
	selects("ports", "8", "a")
	selects("ports", "", "a", "b")
	selects("fabric", "ib", "a")
	coretest.WantSame(t, l.Select(demand.Selector{Type: "scope"}), []string{"c"})
	const changed = "{'name': 'server', 'attributes': [{'name': 'ports'}, {'name': 'fabric', 'default': 'roce'}]}"
	l.PutType(coretest.Parse(t, demand.ParseType, changed))
	selects("ports", "8")
	selects("fabric", "roce", "a", "b")
}

func TestSelectorThatCanNeverMatchIsReported(t *testing.T) {
	l := coretest.NewLab(t)
	wantError(t, l.CheckSelector(demand.Selector{Type: "sever"}).Err(), api.Invalid,
		`type: There is no resource type "sever". Did you mean "server"?`)
	attributes := map[string]string{"rak": "r1", "ports": "x", "fabric": "rocce", "serial": "", "rack": "r1"}
	problems := l.CheckSelector(demand.Selector{Attributes: attributes})
	wantError(t, problems.Err(), api.Invalid,
		`attributes.rak: `, `Did you mean "rack"?`, "attributes.ports: ", `Did you mean "roce"?`)
	coretest.WantSame(t, len(problems), 3)
}

func TestAllocationShowsWhatThePartGot(t *testing.T) {
	l := coretest.NewLab(t, server("a", "'cpu': 2", inRack("r1"), cards("H100", 1, "'mig': true, 'uuids': ['GPU-1']")))
	attributes := map[string]string{"rack": "r1", "fabric": "ib"}
	holds := l.Hold("part", portion("'cpu': 0.5, 'cpu_limit': 1, 'shm': 'auto', "+device("H100", "3g.40gb", 1)))
	coretest.WantSame(t, l.Allocation(l.Requests["part"].Demand.Parts[0], holds[0]), api.Allocation{
		Instance:       "a",
		Type:           "server",
		Attributes:     attributes,
		CPUMillis:      500,
		CPULimitMillis: new(int64(1000)),
		Cores:          []int{},
		ShmBytes:       512 << 30,
		Devices: []api.AllocatedDevice{{
			Class:     api.GPU,
			Model:     "H100",
			UUID:      new("GPU-1"),
			Partition: new("3g.40gb"),
			Start:     new(4),
			Fraction:  0.5,
		}},
	})
	holds = l.Hold("part", "{'requests': [{'selector': {}}]}")
	coretest.WantSame(t, l.Allocation(l.Requests["part"].Demand.Parts[0], holds[0]), api.Allocation{
		Instance:    "a",
		Type:        "server",
		Attributes:  attributes,
		CPUMillis:   2000,
		Cores:       []int{0, 1},
		CPUSet:      "0-1",
		MemoryBytes: 512 << 30,
		Devices:     []api.AllocatedDevice{{Class: api.GPU, Model: "H100", UUID: new("GPU-1"), Fraction: 1}},
	})
}

func TestCloneIsIndependentAndMayBeTakenBesideReads(t *testing.T) {
	l := coretest.Identical(t, 150, inRack("r1"), cards("H100", 2))
	l.Limit("{'devices': {'H100': 2}}")
	r := l.Request(gpu("H100:2"))
	want, _ := l.Place(r)
	capacity, names := fleetview.Capacity(l.Ledger, coretest.Everything, noon), l.Select(coretest.Everything)
	var readers sync.WaitGroup
	for range 4 {
		readers.Go(func() {
			clone := l.Clone()
			clone.Grant(coretest.ClaimOf("train", r, want))
			for _, name := range names[:100] {
				clone.RemoveInstance(name)
			}
			got, _ := l.Place(r)
			coretest.WantSame(t, got, want)
		})
	}
	readers.Wait()
	coretest.WantSame(t, fleetview.Capacity(l.Ledger, coretest.Everything, noon), capacity)
	wantError(t, l.CheckRemoveType("server"), api.InUse, `150 instances: "node-00000"`)
}

func TestAnInstanceMayShrinkToThePeakOfItsBookings(t *testing.T) {
	l := coretest.NewLab(t, server("a"))
	l.Book("monday", portion("'memory': '300Gi'"), hours(1, 2))
	l.Book("tuesday", portion("'memory': '300Gi'"), hours(2, 3))
	l.Put(server("a", "'memory': '300Gi'"))
	tooSmall := l.ParseInstance(server("a", "'memory': '299Gi'"))
	err := l.CheckInstance(tooSmall, noon)
	wantError(t, err, api.InUse, "below 300Gi", `"tuesday" (booked from 2027-01-05T14:00:00Z`)
	wantError(t, l.CheckRemoveInstance("a", noon), api.InUse, `"monday" (booked from`)
}
