package dashboard_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestTheFleetIsFilteredByConditions(t *testing.T) {
	t.Parallel()
	racked := func(name, rack string) api.ResourceInstance {
		node := dibstest.Node(name, "H100", 8)
		node.Attributes = map[string]string{"rack": rack}
		return node
	}
	s := newSite(t, racked("gpu-01", "r1"), racked("gpu-02", "r2"), racked("gpu-03", "r3"))
	query := func(conditions ...string) string { return "?" + url.Values{"where": conditions}.Encode() }

	filtered := s.get("fleet" + query("rack in (r1, r2)", "", "rack != r2"))
	filtered.shows("gpu-01").lacks("gpu-02", "gpu-03")
	if want := "timeline" + query("rack in (r1, r2)", "rack != r2"); !slices.Contains(filtered.links(), want) {
		t.Errorf("no link to %s among %q", want, filtered.links())
	}

	s.get("fleet"+query("rack = r2")).shows("at character 6", `Write "rack == r2".`).lacks("gpu-0")
	s.get("timeline" + query("racks != r2")).shows(`Did you mean "rack"?`)
	if hostile := s.get("fleet" + query(`"><i>x`)); strings.Contains(hostile.source, "<i>x") {
		t.Error("a condition has become markup")
	}
}
