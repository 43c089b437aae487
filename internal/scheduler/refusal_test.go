package scheduler_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
)

var rewrite = flag.Bool("rewrite", false, "rewrite testdata/refusals.txt")

func TestRefusalsExplainThemselves(t *testing.T) {
	l := newLab(t,
		server("gpu-01", inRack("r1"), cards("H100", 8)), server("gpu-02", inRack("r1"), cards("H100", 8)), server("gpu-03", inRack("r2"), cards("H100", 8)),
		server("gpu-04", inRack("r2"), "'drain': true", cards("H100", 8)), server("mig-01", cards("A100", 1, "'mig': true")),
		server("old-01", cards("V100", 2, "'drained_indices': [1]")), "{'name': 'bare', 'type': 'server', "+cards("T4", 1)+"}")
	l.grant("train", group("STRICT_SPREAD", h100(6), h100(6), h100(5)))
	l.grant("notebook", portion(device("A100", "4g.20gb", 1)))
	selecting := func(selector string) string { return "{'requests': [{'name': 'lab', 'selector': {" + selector + "}}]}" }
	var got strings.Builder
	for _, text := range []string{
		gpu("H100:8"), portion("'gpu': 'H100:1', 'cpu': 64"), portion(device("A100", "4g.20gb", 1)), selecting(inRack("r1")),
		group("STRICT_SPREAD", h100(3), h100(3)), group("PACK", h100(3), h100(2), h100(2), h100(1)),
		group("PACK", h100(9)), portion("'memory': '1Ti'"), group("STRICT_PACK", h100(5), h100(4)), gpu("V100:2"), group("SPREAD", h100(8), h100(8), h100(8), h100(8)),
		gpu("H200:1"), gpu("A100:1"), group("PACK", "{'GPU/T4/count': 1}"), group("PACK", "{'NPU/T4/count': 1}"),
		selecting("'type': 'sever'"), selecting("'attributes': {'rak': 'r1'}"), selecting(inRack("R1")), "{'colocate_by': 'zone', 'bundles': [{}]}",
	} {
		_, refusal := l.place("", l.order(text))
		if refusal == nil {
			t.Fatalf("%s was granted", text)
		}
		fmt.Fprintf(&got, "%s\n%s: %s\n%s\n\n", text, refusal.Code, refusal.Title, refusal.Detail)
	}
	const path = "testdata/refusals.txt"
	if *rewrite {
		wantSame(t, os.WriteFile(path, []byte(got.String()), 0o644), nil)
	}
	want, err := os.ReadFile(path)
	wantSame(t, err, nil)
	wantSame(t, got.String(), string(want))
}

func TestEmptyFleetIsSaidToBeEmpty(t *testing.T) {
	newLab(t).refuses("", gpu("H100:1"), api.Infeasible, "no instances")
}

func TestRefusalCountsInstancesThatAnIndexRuledOut(t *testing.T) {
	l := identical(t, 200, cards("H100", 2))
	l.put(server("odd", inRack("r1"), cards("T4", 1)))
	l.refuses("", "{'selector': {"+inRack("r1")+"}, 'bundles': ["+h100(1)+"]}", api.Infeasible, "of 201 instances: 200 by the selector; 1 without H100 cards")
}

func TestMemberSeesOtherProjectsClaimsByProjectAlone(t *testing.T) {
	l := newLab(t, server("a", cards("H100", 3)))
	o := l.order(gpu("H100:1"))
	for _, claim := range [][2]string{{"ours", "vision"}, {"secret-1", "speech"}, {"secret-2", "speech"}} {
		o.Project = claim[1]
		holds, _ := l.place(claim[0], o)
		l.record(claim[0], o, holds)
	}
	o.Viewer = scheduler.Viewer{Project: "vision"}
	_, refusal := l.Place(o)
	if wantError(t, refusal.Err(), api.Busy, `held by project "speech" and reservation "ours"`); strings.Contains(refusal.Detail, "secret") {
		t.Error(refusal.Detail)
	}
	wantSame(t, l.State("a", noon, o.Viewer).Holders, []api.Holder{{Project: "speech"}, {ID: "ours", Kind: api.KindReservation, Name: "ours", Project: "vision"}})
}
