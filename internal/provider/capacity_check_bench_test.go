package provider_test

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// The check grows linearly if added-us/claim stays level from one size to the next.
func BenchmarkPlanWithAndWithoutTheCapacityCheck(b *testing.B) {
	config := releasedProvider(b)
	for _, claims := range []int{benchClaims / 4, benchClaims / 2, benchClaims} {
		b.Run(strconv.Itoa(claims), func(b *testing.B) {
			reservations := strings.Replace(manyReservations, strconv.Itoa(benchClaims), strconv.Itoa(claims), 1)
			w := roomForAll(b).Workspace(reservations)
			w.Env["TF_CLI_CONFIG_FILE"] = config
			seconds := map[string][]float64{}
			for b.Loop() {
				for _, setting := range []string{"off", "warn", "warn", "off"} {
					w.Write("provider.tf", fmt.Sprintf("provider \"dibs\" { capacity_check = %q }", setting))
					seconds[setting] = append(seconds[setting], timed(w, "plan"))
				}
			}
			off, warn := slices.Min(seconds["off"]), slices.Min(seconds["warn"])
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(off, "off-s")
			b.ReportMetric(warn, "warn-s")
			b.ReportMetric(100*(warn/off-1), "added-%")
			b.ReportMetric(1e6*(warn-off)/float64(claims), "added-us/claim")
		})
	}
}
