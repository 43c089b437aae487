package verify

import (
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// cardsAreAsChosen checks that a need with indices has those cards, that all the parts of a request that falls back
// have one of its choices, and that under same_model the needs of a family that name no model have one model.
func (c *checker) cardsAreAsChosen() error {
	d := c.request.Demand
	holds := map[api.PartKey]api.Hold{}
	for ofPart := range ledger.Runs(c.holds, samePart) {
		holds[ofPart[0].Part] = ofPart[0] // The other hosts of a TPU slice have the same model.
	}
	chosen := chosenModels{byRequest: map[string]requestModel{}, byFamily: map[demand.Family]string{}}
	for _, part := range d.Parts {
		hold := holds[part.Key]
		cards := hold.Devices
		for _, need := range part.Devices {
			count := min(max(need.Count, 1), len(cards))
			if count == 0 {
				break
			}
			if need.Indices != nil && !slices.Equal(need.Indices, sortedIndices(cards[:count])) {
				return fmt.Errorf("the request %q does not get the cards that it names", part.Key.Request)
			}
			card := c.node(hold.Instance).Card(cards[0])
			if need.FallsBack() && !chosen.agreeInRequest(part.Key.Request, card) {
				return fmt.Errorf("the request %q gets more than one model", part.Key.Request)
			}
			if d.SameModel && need.Model.Name == "" && !chosen.agreeInFamily(card) {
				return fmt.Errorf("under same_model, some parts get %q and others do not", card.Model)
			}
			cards = cards[count:]
		}
	}
	return nil
}

func sortedIndices(cards []api.DeviceHold) []int {
	indices := make([]int, len(cards))
	for i, d := range cards {
		indices[i] = d.Index
	}
	slices.Sort(indices)
	return indices
}

// chosenModels has the first model that was seen in each request and in each family.
type chosenModels struct {
	byRequest map[string]requestModel
	byFamily  map[demand.Family]string
}

// requestModel is one of the names of a device: a model, or a share of it.
type requestModel struct {
	model  string
	shared bool
}

func (m chosenModels) agreeInRequest(request string, card *demand.Card) bool {
	model := requestModel{card.Model, card.Shares > 0}
	if _, seen := m.byRequest[request]; !seen {
		m.byRequest[request] = model
	}
	return m.byRequest[request] == model
}

func (m chosenModels) agreeInFamily(card *demand.Card) bool {
	family := demand.FamilyOf(card.Class)
	if _, seen := m.byFamily[family]; !seen {
		m.byFamily[family] = card.Model
	}
	return m.byFamily[family] == card.Model
}
