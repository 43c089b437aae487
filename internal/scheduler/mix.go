package scheduler

import (
	"math/bits"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

const (
	percent = api.WholeCard / 100
	widest  = 16  // cards: wider holds count as this
	grades  = 128 // of an amount, eight to each doubling
	// memoryUnit keeps a product of memory and cards within an int64.
	memoryUnit = 16 << 20
)

// mix counts the portions with cards that are held now, by what they take. It is
// all that the packing policy knows of the work to come.
type mix struct {
	holds     int64
	fractions [101]int64        // by percent of a card, rounded up; 100 for a card or more
	widths    [widest + 1]int64 // by whole cards
	cpu       [grades]int64     // by grade of millicores for each card
	memory    [grades]int64     // by grade of memoryUnits for each card
}

func (m *mix) count(h *api.Hold, sign int64) {
	var cards int64
	for _, d := range h.Devices {
		cards += d.Fraction
	}
	if h.Whole || cards <= 0 {
		return
	}
	m.holds += sign
	m.fractions[min((cards+percent-1)/percent, 100)] += sign
	m.widths[min(cards/api.WholeCard, widest)] += sign
	m.cpu[gradePerCard(h.CPUMillis, cards)] += sign
	m.memory[gradePerCard(h.MemoryBytes/memoryUnit, cards)] += sign
}

// gradePerCard puts an amount for each card on a logarithmic scale. Below 256 is grade 0.
func gradePerCard(amount, cards int64) int {
	n := amount * api.WholeCard / cards
	if n < 256 {
		return 0
	}
	shift := bits.Len64(uint64(n)) - 4
	return min((shift-5)*8+int(n>>shift&7)+1, grades-1)
}

// middleOf is the amount in the middle of a grade above 0.
func middleOf(grade int) int64 { return int64(17+2*((grade-1)%8)) << ((grade-1)/8 + 4) }
