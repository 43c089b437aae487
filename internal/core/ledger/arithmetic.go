package ledger

import (
	"math"
	"math/bits"
)

// Sum adds two amounts of 0 or more, and stops at the largest int64. The memory of a
// few instances of the largest size allowed would overflow a plain sum.
func Sum(a, b int64) int64 { return a + min(b, math.MaxInt64-a) }

// Product multiplies two amounts of 0 or more, and stops at the largest int64.
func Product(a, b int64) int64 {
	high, low := bits.Mul64(uint64(a), uint64(b))
	return wideSum{high, low}.capped()
}

// wideSum is a sum in 128 bits. Unlike a saturating sum, it is restored exactly when
// what was added is taken out again.
type wideSum struct{ high, low uint64 }

func (s wideSum) plus(amount int64) wideSum {
	low, carry := bits.Add64(s.low, uint64(amount), 0)
	signExtension := uint64(amount >> 63)
	return wideSum{s.high + signExtension + carry, low}
}

func (s wideSum) capped() int64 {
	if s.high > 0 {
		return math.MaxInt64
	}
	return int64(min(s.low, math.MaxInt64))
}
