package scheduler_test

import (
	"math"
	"reflect"
	"slices"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestHugeAmountsDoNotOverflow(t *testing.T) {
	l := coretest.Identical(t, 3, "'memory': '7Ei', 'disk': '7Ei'")
	l.Limit("{'memory': '7Ei'}")
	l.Hold("first", coretest.Portion("'memory': '6Ei'"))
	l.Refuses("", coretest.Portion("'memory': '6Ei'"), api.OverQuota)
	l.Limit("{}")
	l.Hold("second", "{'requests': [{'selector': {'quantity': 2}}]}")
	if got := fleetview.Capacity(l.Ledger, coretest.Everything, coretest.Noon).Types["server"].MemoryBytes; got.Total != math.MaxInt64 || got.Held != math.MaxInt64 || got.Free != 1<<60 {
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
	orders := dc.DrawRequests(200)
	for _, strategy := range []string{"PACK", "SPREAD", "STRICT_PACK", "STRICT_SPREAD", "None"} {
		orders = append(orders, dc.Request(coretest.Group(strategy, dc.Bundle(), dc.Bundle(), coretest.H100(4), coretest.H100(5))))
	}
	for _, o := range orders {
		want, wantRefusal := dc.Try("", o)
		got, refusal := rebuilt.PlaceFully(o)
		decision := dc.Fork().At(o.Now).Place(o, 0, queue.Quick)
		quick, quickRefusal, finished := decision.Holds, decision.Refusal, !decision.Unfinished
		if !reflect.DeepEqual(got, want) || !reflect.DeepEqual(refusal, wantRefusal) {
			t.Fatalf("%s, %+v became %s, %+v", coretest.Layout(want), wantRefusal, coretest.Layout(got), refusal)
		}
		if (!finished && len(o.Demand.Parts) == 1) || (finished && (!reflect.DeepEqual(quick, want) || !reflect.DeepEqual(quickRefusal, wantRefusal))) {
			t.Fatalf("%s, %+v was %s, %+v, %t in a hurry", coretest.Layout(want), wantRefusal, coretest.Layout(quick), quickRefusal, finished)
		}
	}
}

func TestLoneMatchInALargeFleetIsFound(t *testing.T) {
	l := coretest.Identical(t, 400, coretest.Cards("H100", 1, "'streams': 1"))
	l.Put(coretest.Server("node-00200", coretest.Cards("H100", 1)))
	coretest.WantLayout(t, l.Reserve(coretest.Group("PACK", "{'GPU/H100/stream': 2}")), "node-00200:0")
}
