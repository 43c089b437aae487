package explain_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestARefusalSaysThatStrictPackBindsTheSeatsOfAClaim(t *testing.T) {
	const requests = "'requests': [{'name': 'cards', 'resources': {'gpu': 1}}, " +
		"{'name': 'seats', 'resources': {'device': {'class': 'CUSTOM', 'name': 'matlab'}}}]"
	const wayOut = "Ask for the seats in a reservation of their own."
	const claim = "{'strategy': 'STRICT_PACK', " + requests + "}"
	l := coretest.NewLab(t, h100Server("a", 8), server("licences", cards("matlab", 20, "'class': 'CUSTOM'")))
	l.Refuses("", claim, api.Infeasible, wayOut)

	l = coretest.NewLab(t, h100Server("a", 8))
	_, refusal := l.Try("", l.Request(claim))
	if strings.Contains(refusal.Detail, wayOut) {
		t.Errorf("with no seats at all: %s", refusal.Detail)
	}
}

func TestARefusalDoesNotOfferTheModelThatItRuledOut(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 8, inRack("r2")), server("b", inRack("r1"), cards("T4", 1)))
	l.Refuses("", "{'requests': [{'selector': {'where': ['rack != r2']}, 'resources': {'gpu': 'H100:1'}}]}",
		api.Infeasible, "All the instances that have H100 cards were ruled out for the other reasons.")
}

func TestANegatedValueIsNotTakenForAMisspeltOne(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 8, inRack("r2")))
	_, refusal := l.Try("", l.Request("{'requests': [{'selector': {"+inRack("!r2")+"}}]}"))
	if strings.Contains(refusal.Detail, "Did you mean") {
		t.Error(refusal.Detail)
	}
}
