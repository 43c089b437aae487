package ledger

import (
	"math/bits"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// The scales of a [Mix].
const (
	// Percent is a hundredth of a card.
	Percent = api.WholeCard / 100
	// MaxWidth is the most whole cards that the mix tells apart. It is twice the usual 8-card server.
	MaxWidth = 16
	// Grades is the number of steps in the logarithmic scale of [GradePerCard].
	Grades = 128
	// MemoryUnit is 16 MiB, which keeps the product of a memory size and a number of cards within an int64.
	MemoryUnit = 16 << 20
)

// Mix is a histogram of the holds that have cards and are not whole instances.
// Package packing takes it as a forecast of the requests to come.
type Mix struct {
	Holds     int64
	Fractions [101]int64          // by percent of a card, rounded up; 100 stands for a card or more
	Widths    [MaxWidth + 1]int64 // by number of whole cards
	CPU       [Grades]int64       // by the grade of millicores for each card
	Memory    [Grades]int64       // by the grade of MemoryUnits for each card
}

func (m *Mix) count(h *api.Hold, sign int64) {
	cards := CardsHeld(h)
	if h.Whole || cards <= 0 {
		return
	}
	m.Holds += sign
	m.Fractions[min((cards+Percent-1)/Percent, 100)] += sign
	m.Widths[min(cards/api.WholeCard, MaxWidth)] += sign
	m.CPU[GradePerCard(h.CPUMillis, cards)] += sign
	m.Memory[GradePerCard(h.MemoryBytes/MemoryUnit, cards)] += sign
}

// GradePerCard divides an amount among some ten-thousandths of cards, and puts the
// amount for a whole card on a logarithmic scale. Grade 0 is anything below 256. From
// there each doubling has eight grades, which the three bits after the leading one select.
func GradePerCard(amount, cards int64) int {
	perCard := amount * api.WholeCard / cards
	if perCard < 256 {
		return 0
	}
	length := bits.Len64(uint64(perCard))
	doublings := length - 9 // 256 is 9 bits long.
	eighth := int(perCard >> (length - 4) & 7)
	return min(1+doublings*8+eighth, Grades-1)
}

// GradeMidpoint is the amount in the middle of a grade above 0.
func GradeMidpoint(grade int) int64 {
	doublings := (grade - 1) / 8
	eighth := (grade - 1) % 8
	return int64(256+32*eighth+16) << doublings
}
