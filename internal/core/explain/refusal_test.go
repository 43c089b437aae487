package explain_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestARefusalNamesOnlyThoseWhoHoldWhatIsShort(t *testing.T) {
	l := coretest.NewLab(t, "{'name': 'a', 'type': 'server', 'cpu': 8, 'memory': '8Gi', 'devices': [{'model': 'H100', 'count': 2}, {'model': 'H100', 'mig': true}]}")
	holders := map[string]string{"cards": coretest.Portion("'gpu': 1, 'cpu': 1"), "partition": coretest.Portion(coretest.Device("H100", "4g.40gb", 1)), "memory": coretest.Portion("'memory': '6Gi'")}
	for id, text := range holders {
		l.Hold(id, text)
	}
	for short, text := range map[string]string{
		"cards": coretest.Portion("'gpu': 2, 'memory': '1Gi'"), "partition": holders["partition"], "memory": coretest.Portion("'memory': '4Gi', 'cpu': 1, 'gpu': 1"),
	} {
		_, refusal := l.Try("", l.Request(text))
		for id := range holders {
			if named := strings.Contains(refusal.Detail, `"`+id+`"`); named != (id == short) {
				t.Errorf("short of %s, and %q is named: %v\n%s", short, id, named, refusal.Detail)
			}
		}
	}
}

var rewrite = flag.Bool("rewrite", false, "rewrite testdata/refusals.txt")

func TestRefusalsExplainThemselves(t *testing.T) {
	l := coretest.NewLab(t,
		coretest.Server("gpu-01", coretest.InRack("r1"), coretest.Cards("H100", 8)), coretest.Server("gpu-02", coretest.InRack("r1"), coretest.Cards("H100", 8)), coretest.Server("gpu-03", coretest.InRack("r2"), coretest.Cards("H100", 8)),
		coretest.Server("gpu-04", coretest.InRack("r2"), "'drain': true", coretest.Cards("H100", 8)), coretest.Server("mig-01", coretest.Cards("A100", 1, "'mig': true")),
		coretest.Server("old-01", coretest.Cards("V100", 2, "'drained_indices': [1]")), "{'name': 'bare', 'type': 'server', "+coretest.Cards("T4", 1)+"}")
	l.Hold("train", coretest.Group("STRICT_SPREAD", coretest.H100(6), coretest.H100(6), coretest.H100(5)))
	l.Hold("notebook", coretest.Portion(coretest.Device("A100", "4g.20gb", 1)))
	selecting := func(selector string) string { return "{'requests': [{'name': 'lab', 'selector': {" + selector + "}}]}" }
	var got strings.Builder
	for _, text := range []string{
		coretest.GPU("H100:8"), coretest.Portion("'gpu': 'H100:1', 'cpu': 64"), coretest.Portion(coretest.Device("A100", "4g.20gb", 1)), selecting(coretest.InRack("r1")),
		coretest.Group("STRICT_SPREAD", coretest.H100(3), coretest.H100(3)), coretest.Group("PACK", coretest.H100(3), coretest.H100(2), coretest.H100(2), coretest.H100(1)),
		coretest.Group("PACK", coretest.H100(9)), coretest.Portion("'memory': '1Ti'"), coretest.Group("STRICT_PACK", coretest.H100(5), coretest.H100(4)), coretest.GPU("V100:2"), coretest.Group("SPREAD", coretest.H100(8), coretest.H100(8), coretest.H100(8), coretest.H100(8)),
		coretest.GPU("H200:1"), coretest.GPU("A100:1"), coretest.Group("PACK", "{'GPU/T4/count': 1}"), coretest.Group("PACK", "{'NPU/T4/count': 1}"),
		selecting("'type': 'sever'"), selecting("'attributes': {'rak': 'r1'}"), selecting(coretest.InRack("R1")), "{'colocate_by': 'zone', 'bundles': [{}]}",
	} {
		_, refusal := l.Try("", l.Request(text))
		if refusal == nil {
			t.Fatalf("%s was granted", text)
		}
		fmt.Fprintf(&got, "%s\n%s: %s\n%s\n\n", text, refusal.Code, refusal.Title, refusal.Detail)
	}
	const path = "testdata/refusals.txt"
	if *rewrite {
		coretest.WantSame(t, os.WriteFile(path, []byte(got.String()), 0o644), nil)
	}
	want, err := os.ReadFile(path)
	coretest.WantSame(t, err, nil)
	coretest.WantSame(t, got.String(), string(want))
}

func TestEmptyFleetIsSaidToBeEmpty(t *testing.T) {
	coretest.NewLab(t).Refuses("", coretest.GPU("H100:1"), api.Infeasible, "no instances")
}

func TestRefusalCountsInstancesThatAnIndexRuledOut(t *testing.T) {
	l := coretest.Identical(t, 200, coretest.Cards("H100", 2))
	l.Put(coretest.Server("odd", coretest.InRack("r1"), coretest.Cards("T4", 1)))
	l.Refuses("", "{'selector': {"+coretest.InRack("r1")+"}, 'bundles': ["+coretest.H100(1)+"]}", api.Infeasible, "of 201 instances: 200 by the selector; 1 without H100 cards")
}

func TestMemberSeesOtherProjectsClaimsByProjectAlone(t *testing.T) {
	l := coretest.NewLab(t, coretest.Server("a", coretest.Cards("H100", 3)))
	o := l.Request(coretest.GPU("H100:1"))
	for _, claim := range [][2]string{{"ours", "vision"}, {"secret-1", "speech"}, {"secret-2", "speech"}} {
		o.Project = claim[1]
		holds, _ := l.Try(claim[0], o)
		l.Record(claim[0], o, holds)
	}
	o.Viewer = ledger.Viewer{Project: "vision"}
	_, refusal := l.Place(o)
	if coretest.WantError(t, refusal, api.Busy, `held by project "speech" and reservation "ours"`); strings.Contains(refusal.Detail, "secret") {
		t.Error(refusal.Detail)
	}
	coretest.WantSame(t, fleetview.InstanceState(l.Ledger, "a", coretest.Noon, o.Viewer).Holders, []api.Holder{{Project: "speech"}, {ID: "ours", Kind: api.KindReservation, Name: "ours", Project: "vision"}})
}
