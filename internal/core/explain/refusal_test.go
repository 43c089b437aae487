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
	const devices = "'devices': [{'model': 'H100', 'count': 2}, {'model': 'H100', 'mig': true}]"
	l := coretest.NewLab(t, server("a", "'cpu': 8, 'memory': '8Gi'", devices))
	holders := map[string]string{
		"cards":     portion("'gpu': 1, 'cpu': 1"),
		"partition": portion(device("H100", "4g.40gb", 1)),
		"memory":    portion("'memory': '6Gi'"),
	}
	for id, text := range holders {
		l.Hold(id, text)
	}
	for short, text := range map[string]string{
		"cards":     portion("'gpu': 2, 'memory': '1Gi'"),
		"partition": holders["partition"],
		"memory":    portion("'memory': '4Gi', 'cpu': 1, 'gpu': 1"),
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
		h100Server("gpu-01", 8, inRack("r1")),
		h100Server("gpu-02", 8, inRack("r1")),
		h100Server("gpu-03", 8, inRack("r2")),
		h100Server("gpu-04", 8, inRack("r2"), "'drain': true"),
		server("mig-01", cards("A100", 1, "'mig': true")),
		server("old-01", cards("V100", 2, "'drained_indices': [1]")),
		"{'name': 'bare', 'type': 'server', "+cards("T4", 1)+"}",
	)
	l.Hold("train", h100s("STRICT_SPREAD", 6, 6, 5))
	l.Hold("notebook", portion(device("A100", "4g.20gb", 1)))
	selecting := func(selector string) string {
		return "{'requests': [{'name': 'lab', 'selector': {" + selector + "}}]}"
	}
	var got strings.Builder
	for _, text := range []string{
		gpu("H100:8"),
		portion("'gpu': 'H100:1', 'cpu': 64"),
		portion(device("A100", "4g.20gb", 1)),
		selecting(inRack("r1")),
		h100s("STRICT_SPREAD", 3, 3),
		h100s("PACK", 3, 2, 2, 1),
		h100s("PACK", 9),
		portion("'memory': '1Ti'"),
		h100s("STRICT_PACK", 5, 4),
		gpu("V100:2"),
		h100s("SPREAD", 8, 8, 8, 8),
		gpu("H200:1"),
		gpu("A100:1"),
		group("PACK", "{'GPU/T4/count': 1}"),
		group("PACK", "{'NPU/T4/count': 1}"),
		selecting("'type': 'sever'"),
		selecting("'attributes': {'rak': 'r1'}"),
		selecting(inRack("R1")),
		"{'colocate_by': 'zone', 'bundles': [{}]}",
	} {
		_, refusal := l.Try("", l.Request(text))
		if refusal == nil {
			t.Fatalf("%s was granted", text)
		}
		fmt.Fprintf(&got, "%s\n%s: %s\n%s\n", text, refusal.Code, refusal.Title, refusal.Detail)
		fmt.Fprintf(&got, "shortfall: %+v\nhints: %v\n\n", refusal.Facts.Shortfall, coretest.HintIDs(refusal.Hints))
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
	coretest.NewLab(t).Refuses("", gpu("H100:1"), api.Infeasible, "no instances")
}

func TestRefusalCountsInstancesThatAnIndexRuledOut(t *testing.T) {
	l := coretest.Identical(t, 200, cards("H100", 2))
	l.Put(server("odd", inRack("r1"), cards("T4", 1)))
	l.Refuses("", "{'selector': {"+inRack("r1")+"}, 'bundles': ["+h100(1)+"]}", api.Infeasible,
		"of 201 instances: 200 by the selector; 1 without H100 cards")
}

func TestMemberSeesOtherProjectsClaimsByProjectAlone(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 3))
	r := l.Request(gpu("H100:1"))
	for _, claim := range [][2]string{{"ours", "vision"}, {"secret-1", "speech"}, {"secret-2", "speech"}} {
		r.Project = claim[1]
		holds, _ := l.Try(claim[0], r)
		l.Record(claim[0], r, holds)
	}
	r.Viewer = ledger.Viewer{Project: "vision"}
	_, refusal := l.Place(r)
	wantError(t, refusal, api.Busy, `held by project "speech" and reservation "ours"`)
	if strings.Contains(refusal.Detail, "secret") {
		t.Error(refusal.Detail)
	}
	want := []api.Holder{{Project: "speech"}, {ID: "ours", Kind: api.KindReservation, Name: "ours", Project: "vision"}}
	coretest.WantSame(t, refusal.Facts.Blockers, want)
	coretest.WantSame(t, fleetview.InstanceState(l.Ledger, "a", noon, r.Viewer).Holders, want)
}

func TestTitleKeepsAModelInAnyScript(t *testing.T) {
	for model, want := range map[string]string{"昇腾910": "昇腾910", "élan": "Élan", "npu1": "Npu1"} {
		l := coretest.NewLab(t, server("a", cards(model, 1, "'class': 'NPU'")))
		request := portion("'device': {'name': '" + model + "', 'class': 'NPU'}")
		l.Reserve(request)
		coretest.WantSame(t, l.Refuses("", request, api.Busy).Title, want+" cards are busy")
	}
}
