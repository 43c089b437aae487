package demand

import (
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// cardIndices reads the optional indices of a request's device, and sorts them. It returns nil if they have a problem.
func (c *checker) cardIndices(deviceAt api.Path, r api.DeviceRequest) []int {
	at := deviceAt.Field("indices")
	if r.Indices == nil || !c.fewEnough(at, "indices", len(r.Indices), api.MaxDevices) {
		return nil
	}
	if len(r.Indices) == 0 {
		c.fail(at, "No indices", "This list is empty, so it names no card.", removeField(at))
		return nil
	}

	before := c.failures
	if quantity := r.QuantityOrDefault(); quantity != int64(len(r.Indices)) {
		quantityAt := deviceAt.Field("quantity")
		detail := fmt.Sprintf("The quantity is %d, but indices names %s. Without a quantity, the request gets those.",
			quantity, spell.Count(len(r.Indices), "card"))
		c.fail(quantityAt, "Quantity differs from indices", detail, removeField(quantityAt))
	}
	var indices []int
	for i, index := range r.Indices {
		switch {
		case !c.known(at.Index(i)):
			c.failures++
		case !c.between(at.Index(i), "card index", index, 0, api.MaxIndex):
		case slices.Contains(indices, int(index)):
			c.failf(at.Index(i), "Duplicate card index",
				"The card %d is already in this list. Remove one of the two.", index)
		default:
			indices = append(indices, int(index))
		}
	}
	if c.failures > before {
		return nil
	}
	slices.Sort(indices)
	return indices
}

// indicesSuitDevice checks that some cards of the need's hardware could be granted by its indices.
func (c *checker) indicesSuitDevice(at api.Path, need DeviceNeed) {
	indices := need.Indices
	areConsecutive := indices[len(indices)-1]-indices[0] == len(indices)-1
	switch {
	case need.Kind == Slice:
		detail := fmt.Sprintf("A request for the topology %s takes every chip of a slice, so it cannot name some.",
			need.Partition)
		c.fail(at, "Indices of a TPU slice", detail, removeField(at))
	case need.Kind == Cards && slices.Contains(need.Classes, api.Neuron) && !areConsecutive:
		c.failf(at, "Neuron chips with a gap",
			"A process can use only Neuron chips with consecutive indices, and %s are not. "+
				"List consecutive ones, or put each run of them in a request of its own.", spell.And(decimals(indices)))
	}
}

// indicesSuitSelector checks a request whose device may have indices against its selector.
func (c *checker) indicesSuitSelector(at api.Path, written api.Request, r request) {
	device := written.Resources.Device
	if device == nil || device.Indices == nil {
		return
	}
	selectorAt := at.Field("selector")
	instanceAt := selectorAt.Field("instance")
	if (written.Selector == nil || written.Selector.Instance == nil) && c.known(instanceAt) {
		c.fail(at.Field("resources").Field("device").Field("indices"), "Indices without an instance",
			"Each instance numbers its own cards, so indices need a selector that names the instance.",
			api.Hint{ID: api.HintAlsoSet, Field: instanceAt})
	}

	if r.most == 1 || r.part.Devices == nil || !r.part.Devices[0].takesWholeCards() {
		return
	}
	quantityAt := selectorAt.Field("quantity")
	if r.quantity == 1 {
		quantityAt = selectorAt.Field("max_quantity")
	}
	detail := fmt.Sprintf(
		"This request asks for up to %d parts, but the cards that its indices name can go to only one.", r.most)
	c.fail(quantityAt, "The same cards for several parts", detail, removeField(quantityAt))
}

// namedCard is a card that a request asks for by its index.
type namedCard struct {
	instance string
	class    api.Class
	index    int
}

// cardsAreNamedOnce checks that no two requests, in the order written, ask for all of one card by its index.
func (c *checker) cardsAreNamedOnce(at api.Path, requests []request) {
	takenBy := map[namedCard]string{}
	for i, r := range requests {
		if r.part.Selector.Instance == "" || r.part.Devices == nil || len(r.part.Devices[0].Classes) > 1 {
			continue
		}
		need := r.part.Devices[0]
		if !need.takesWholeCards() {
			continue
		}
		for _, index := range need.Indices {
			card := namedCard{r.part.Selector.Instance, need.Classes[0], index}
			if other, isTaken := takenBy[card]; isTaken {
				c.failf(at.Index(i).Field("resources").Field("device").Field("indices"), "One card in two requests",
					"The request %s also asks for the card %d of %s. Give each request its own cards.",
					spell.Quote(other), index, spell.Quote(card.instance))
				break
			}
			takenBy[card] = r.part.Key.Request
		}
	}
}

func (n DeviceNeed) takesWholeCards() bool { return n.Kind == Cards || n.Kind == Chips }
