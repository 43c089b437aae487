package scheduler_test

import "testing"

func TestPartitionsOfOneRequestFillACardBeforeCuttingAnother(t *testing.T) {
	for profile, count := range map[string]int{"1g.10gb": 7, "2g.20gb": 3, "3g.40gb": 2} {
		l := newLab(t, server("a", cards("H100", 2, "'mig': true")))
		l.reserve(portion(device("H100", profile, count)))
		l.reserve(portion(device("H100", "7g.80gb", 1)))
	}
}
