package coretest

import (
	"flag"
	"os"
	"testing"

	"pgregory.net/rapid"
)

// Main runs the tests of a package that has properties. They are seeded, so that every run
// checks the same cases. If DIBS_TEST_SOAK is set, they take a new seed and check twenty times
// as many. A failure prints its seed; pass that with -rapid.seed to repeat it.
func Main(m *testing.M) {
	flags := map[string]string{"rapid.seed": "1", "rapid.checks": "1000", "rapid.nofailfile": "true"}
	if os.Getenv("DIBS_TEST_SOAK") != "" {
		flags["rapid.seed"] = "0"
		flags["rapid.checks"] = "20000"
	}
	for name, value := range flags {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	os.Exit(m.Run())
}

// CheckFewer is [rapid.Check] with a quarter of the cases, for a property whose cases are slow.
func CheckFewer(t *testing.T, property func(*rapid.T)) {
	t.Helper()
	rapid.Check(t, func(t *rapid.T) {
		if Pick(t, false, false, false, true) {
			property(t)
		}
	})
}
