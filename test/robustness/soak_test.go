//go:build robustness && soak

package robustness_test

import (
	"math/rand/v2"
	"os"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestSoak(t *testing.T) {
	length, err := time.ParseDuration(os.Getenv("DIBS_TEST_SOAK"))
	check(t, err)
	program := dibstest.Build(t)
	for end := time.Now().Add(length); time.Now().Before(end) && !t.Failed(); {
		onBothEngines(t, program, uint64(rand.Uint32()))
	}
}
