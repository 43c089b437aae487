package scheduler_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestHugeAmountsDoNotOverflow(t *testing.T) {
	l := coretest.Identical(t, 3, "'memory': '7Ei', 'disk': '7Ei'")
	l.Limit("{'memory': '7Ei'}")
	l.Hold("first", portion("'memory': '6Ei'"))
	l.Refuses("", portion("'memory': '6Ei'"), api.OverQuota)
	l.Limit("{}")
	l.Hold("second", "{'requests': [{'selector': {'quantity': 2}}]}")
	got := fleetview.Capacity(l.Ledger, coretest.Everything, noon).Types["server"].MemoryBytes
	if got.Total != math.MaxInt64 || got.Held != math.MaxInt64 || got.Free != 1<<60 {
		t.Errorf("got %+v", got)
	}
	l.Drop("second")
	l.Limit("{'memory': '7Ei'}")
	l.Reserve("{'requests': [{'selector': {'quantity': 2}, 'resources': {'memory': '512Pi', 'disk': '3.9Ei'}}]}")
}

// A large fleet is sampled from its indexes, which must not remember its history.
func TestAnswerDependsOnlyOnWhatIsHeldNow(t *testing.T) {
	dc := coretest.HalfFull(t, 300)
	rebuilt := coretest.NewLab(t)
	rebuilt.RemoveType("server")
	for _, c := range slices.Backward(dc.Claims) {
		rebuilt.Grant(c)
	}
	for _, instance := range slices.Backward(dc.Instances) {
		rebuilt.PutInstance(instance)
	}
	rebuilt.PutType(coretest.ServerType(t))
	requests := dc.DrawRequests(200)
	for _, strategy := range []string{"PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD", "None"} {
		requests = append(requests, dc.Request(group(strategy, dc.Bundle(), dc.Bundle(), h100(4), h100(5))))
	}
	for _, r := range requests {
		want, wantRefusal := dc.PlaceFully(r)
		if wantRefusal == nil {
			coretest.WantSame(t, dc.Verify(r, want), nil)
		}
		got, refusal := rebuilt.PlaceFully(r)
		if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(refusal, wantRefusal) {
			t.Fatalf("%s, %+v became %s, %+v", layout(want), wantRefusal, layout(got), refusal)
		}
		quick := dc.Fork().At(r.Now).Place(r, 0, queue.Quick)
		if quick.Unfinished && len(r.Demand.Parts) > 1 {
			continue
		}
		if !reflect.DeepEqual(quick, queue.Decision{Holds: want, Refusal: wantRefusal}) {
			t.Fatalf("%s, %+v was %+v in a quick decision", layout(want), wantRefusal, quick)
		}
	}
}

func TestLoneMatchInALargeFleetIsFound(t *testing.T) {
	l := coretest.Identical(t, 400, cards("H100", 1, "'streams': 1"))
	l.Put(h100Server("node-00200", 1))
	wantLayout(t, l.Reserve(group("PACK", "{'GPU/H100/stream': 2}")), "node-00200:0")
}
