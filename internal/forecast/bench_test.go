package forecast_test

import (
	"context"
	"strconv"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// benchmarkSizes runs plans that fill fleets of growing size, without Terraform's own noise.
func benchmarkSizes(b *testing.B, run func(*testing.B, api.Fleet, []forecast.Change)) {
	for _, claims := range []int{1000, 2000, 4000, 8000} {
		b.Run(strconv.Itoa(claims), func(b *testing.B) {
			fleet := must(dibstest.New(b).Client.Fleet(b.Context()))
			fleet.Types = []api.ResourceType{dibstest.Server()}
			changes := make([]forecast.Change, claims)
			for i := range changes {
				after := forecast.Read(dibstest.GPUs("H100:1"), nil)
				changes[i] = forecast.Change{Address: strconv.Itoa(i), Action: forecast.Create, After: after}
				if i%8 == 0 {
					fleet.Instances = append(fleet.Instances, dibstest.Node(strconv.Itoa(i), "H100", 8))
				}
			}
			for b.Loop() {
				run(b, fleet, changes)
			}
			b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*claims), "us/claim")
		})
	}
}

func BenchmarkPreview(b *testing.B) {
	benchmarkSizes(b, func(b *testing.B, fleet api.Fleet, changes []forecast.Change) {
		preview := forecast.NewPreview(func(context.Context) (api.Fleet, error) { return fleet, nil })
		for _, change := range changes {
			if findings := preview.Add(b.Context(), change); len(findings) > 0 {
				b.Fatal(findings)
			}
		}
	})
}

func BenchmarkCheck(b *testing.B) {
	benchmarkSizes(b, func(b *testing.B, fleet api.Fleet, changes []forecast.Change) {
		if report := must(forecast.Check(b.Context(), fleet, changes, 10)); report.Verdict != forecast.Fits {
			b.Fatal(report.Notes)
		}
	})
}
