package coretest

import (
	"fmt"
	"testing"
)

// Thirds are one bundle more than fit, which no sum shows: each is between 26% and
// 32% of a whole, so a whole takes three and has room left.
func Thirds(wholes int, spell func(percent float64) string) []string {
	bundles := make([]string, 3*wholes+1)
	for i := range bundles {
		bundles[i] = spell(26 + 6*float64(i)/float64(len(bundles)))
	}
	return bundles
}

// Crossed are thirds in CPU and in memory, each larger in one as it is smaller in the other.
func Crossed(wholes int) []string {
	return Thirds(wholes, func(percent float64) string {
		return fmt.Sprintf("{'CPU': %d, 'Memory': %d}", int(percent*640)|1, int((58-percent)*5242))
	})
}

// OddCores is a fleet, and a gang for which the search runs out of steps.
func OddCores(tb testing.TB) (*Lab, string) { return Identical(tb, 20), Group("PACK", Crossed(20)...) }
