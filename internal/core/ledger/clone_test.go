package ledger_test

import (
	"reflect"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

var oneSlice = cards("V6E", 4, "'partition': '2x2', 'slice': 'p'")

// describe reads everything that a ledger indexes or totals.
func describe(l *coretest.Lab) []any {
	r := l.Request(gpu("H100:1"))
	holds, refusal := l.Place(r)
	_, overQuota := l.Place(l.Request(h100s("PACK", 2, 2, 2, 2)))
	inR1, _ := l.Place(l.Request(whole(inRack("r1"))))
	return []any{
		holds,
		refusal,
		overQuota,
		inR1,
		l.TypeNames(),
		l.Inside("outer"),
		l.HoldsOf("orphan"),
		*l.Mix(),
		fleetview.New(l.Ledger, noon, ledger.Viewer{}, nil).Instances(),
		check(l, cards("H100", 1, "'uuids': ['GPU-1']")),
		check(l, oneSlice),
		l.CheckRemoveInstance("gone", noon),
	}
}

func TestNoWriteReachesAcrossAClone(t *testing.T) {
	build := func() *coretest.Lab {
		l := coretest.Identical(t, 150, cards("H100", 2))
		l.Put(server("odd", inRack("r1"), cards("H100", 1, "'uuids': ['GPU-1']")))
		l.Limit("{'devices': {'H100': 6}}")
		l.Hold("outer", h100s("PACK", 1))
		l.Hold("inner", "{'resource_group': 'outer', 'requests': [{'resources': {'gpu': 1}}]}")
		l.Grant(ledger.Claim{ID: "orphan", Holds: []api.Hold{{Instance: "gone", CPUMillis: 1}}})
		return l
	}
	want := describe(build())
	for name, write := range map[string]func(*coretest.Lab){
		"grant":           func(l *coretest.Lab) { l.Reserve(gpu("H100:1")) },
		"release":         func(l *coretest.Lab) { l.Release("outer") },
		"release inner":   func(l *coretest.Lab) { l.Release("inner") },
		"release orphan":  func(l *coretest.Lab) { l.Release("orphan") },
		"add instance":    func(l *coretest.Lab) { l.Put(server("tpu", oneSlice)) },
		"change instance": func(l *coretest.Lab) { l.Put(h100Server("node-00149", 1, inRack("r1"))) },
		"remove instance": func(l *coretest.Lab) { l.RemoveInstance("odd") },
		"put type":        func(l *coretest.Lab) { l.PutType(demand.Type{Name: "server"}) },
		"remove type":     func(l *coretest.Lab) { l.RemoveType("server") },
		"lower quota":     func(l *coretest.Lab) { l.Limit("{'devices': {'H100': 1}}") },
		"remove quota":    func(l *coretest.Lab) { l.Limit("{}") },
	} {
		t.Run(name, func(t *testing.T) {
			unshared := build()
			write(unshared)
			wantWritten := describe(unshared)
			if reflect.DeepEqual(wantWritten, want) {
				t.Fatal("the write cannot be seen")
			}
			for _, writesToClone := range []bool{true, false} {
				written := build()
				untouched := written.Fork()
				if writesToClone {
					written, untouched = untouched, written
				}
				write(written)
				if !reflect.DeepEqual(describe(untouched), want) || !reflect.DeepEqual(describe(written), wantWritten) {
					t.Errorf("the ledgers are not independent; written to the clone: %t", writesToClone)
				}
			}
		})
	}
}
