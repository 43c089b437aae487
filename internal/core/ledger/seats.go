package ledger

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// HasSeats reports whether the bank's devices are of the class [api.Custom]. The ledger grants those as it does whole
// cards, but whatever weighs cards as accelerators leaves them out.
func (b *Bank) HasSeats() bool { return b.Kind.Value().Class == api.Custom }

// Accelerators is the number of the node's cards, without its seats.
func (n *Node) Accelerators() int {
	count := 0
	for i := range n.Banks {
		if bank := &n.Banks[i]; !bank.HasSeats() {
			count += bank.Size()
		}
	}
	return count
}

// SeatsIn is what a bank of seats adds to [Free.CardTotal].
func (f *Free) SeatsIn(b *Bank) int64 {
	inBank := Free{Cards: f.Cards[b.First:b.End]}
	return inBank.CardTotal()
}

// AppendSeatModels appends the models of the node's seats that a list lacks.
func (n *Node) AppendSeatModels(models []string) []string {
	for i := range n.Banks {
		bank := &n.Banks[i]
		if model := bank.Kind.Value().Model; bank.HasSeats() && !slices.Contains(models, model) {
			models = append(models, model)
		}
	}
	return models
}

// CardsHeld adds up a hold's cards, without its seats, in ten-thousandths.
func CardsHeld(h *api.Hold) int64 {
	var cards int64
	for _, d := range h.Devices {
		if d.Class != api.Custom {
			cards += d.Fraction
		}
	}
	return cards
}
