package arrange_test

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func seats(count int) string {
	return fmt.Sprintf("'resources': {'device': {'class': 'CUSTOM', 'name': 'matlab', 'quantity': %d}}", count)
}

func withLicenceServer(t *testing.T) *coretest.Lab {
	return coretest.NewLab(t,
		coretest.H100Server("a1", 1, coretest.InRack("a")), coretest.H100Server("a2", 1, coretest.InRack("a")),
		coretest.H100Server("b1", 1, coretest.InRack("b")), coretest.H100Server("b2", 1, coretest.InRack("b")),
		coretest.Server("flexlm", coretest.Cards("matlab", 2, "'class': 'CUSTOM'")))
}

func TestSeatsAreExemptFromATopologyAndCountInNoGroup(t *testing.T) {
	t.Parallel()
	l := withLicenceServer(t)
	claim := func(workers, seatCount int) string {
		const card = "'resources': {'gpu': 1}"
		parts := []string{card, seats(seatCount), fmt.Sprintf("'selector': {'quantity': %d}, %s", workers, card)}
		return coretest.Spec{Rules: coretest.Levels(coretest.Level("rack", "distinct", 2)), Parts: parts}.String()
	}
	coretest.WantLayout(t, l.Hold("job", claim(1, 2)), "a1:0 flexlm:0,1 a2:0")
	coretest.WantLayout(t, l.Hold("job", claim(3, 1)), "a1:0 flexlm:0 a2:0 b1:0 b2:0")
	coretest.WantSame(t, len(l.Defects(l.Claim("job"), new(l.Requests["job"].Demand), coretest.Noon)), 0)

	l.Hold("job", claim(1, 1))
	l.Refuses("other", claim(1, 2), api.Busy, "1 matlab seat free")
}

func TestATopologyAppliesToSeatsIfTheClaimHasNothingElse(t *testing.T) {
	t.Parallel()
	l := withLicenceServer(t)
	l.Hold("job", coretest.Spec{Rules: "'colocate_by': 'rack'", Parts: []string{seats(1), "'selector': {}"}}.String())
	onlySeats := coretest.Spec{Rules: "'colocate_by': 'rack'", Parts: []string{seats(1)}}.String()
	l.Refuses("job", onlySeats, api.Infeasible, `without a value of "rack"`)
}

// Here the seats are on the instances that the other parts could take too.
func TestAClaimWithSeatsIsPlacedExactlyWhenBruteForceCan(t *testing.T) {
	t.Parallel()
	const seat = "{'class': 'CUSTOM', 'model': 'matlab', 'count': 2}"
	theme := coretest.Themes[0]
	theme.Devices = []string{seat, "{'model': 'H100', 'count': 2}", "{'model': 'H100', 'count': 3}, " + seat}
	coretest.CheckFewer(t, func(t *rapid.T) {
		s := coretest.NewTopologyScene(t, theme)
		var claim coretest.Spec
		for range coretest.Pick(t, 1, 2, 2) {
			claim.Parts = append(claim.Parts, coretest.Pick(t, "'selector': {}", "'resources': {'gpu': 2}"))
		}
		claim.Rules = s.TopologyRules(len(claim.Parts))
		for range coretest.Pick(t, 1, 1, 2) {
			at := coretest.Pick(t, 0, 1, len(claim.Parts))
			claim.Parts = slices.Insert(claim.Parts, at, seats(coretest.Pick(t, 1, 2)))
		}
		s.AgreesOnChoices(claim.String())
	})
}
