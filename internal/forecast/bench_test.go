package forecast_test

import (
	"context"
	"strconv"
	"sync"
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

// busyFleetOfNodes has 1,000 nodes that pre-emptible claims fill, and 2,000 waiters.
func busyFleetOfNodes(b *testing.B) *dibstest.Fleet {
	nodes := make([]api.ResourceInstance, 1000)
	for i := range nodes {
		nodes[i] = dibstest.Node(strconv.Itoa(i), "H100", 8)
	}
	fleet := dibstest.New(b, nodes...)
	for i := range nodes {
		fleet.MustReserve("H100:8", dibstest.TTL(strconv.Itoa(120+i)+"m"), preemptible)
	}
	for i := range 2000 {
		fleet.MustReserve("H100:"+strconv.Itoa(1+i%8), dibstest.TTL("1h"), dibstest.Detached("1d"))
	}
	return fleet
}

// BenchmarkBusyFleet reads a busy fleet and judges ten claims, which either wait or pre-empt.
func BenchmarkBusyFleet(b *testing.B) {
	fleet := busyFleetOfNodes(b)
	for priority, want := range []forecast.Verdict{forecast.DoesNotFit, forecast.Fits} {
		claim := dibstest.GPUs("H100:4", dibstest.Waiting("30m"))
		claim.Priority = new(int64(priority))
		changes := make([]forecast.Change, 10)
		for i := range changes {
			changes[i] = forecast.Change{Address: strconv.Itoa(i), Action: forecast.Create}
			changes[i].After = forecast.Read(claim, nil)
		}
		b.Run("check/"+string(want), func(b *testing.B) {
			for b.Loop() {
				report := must(forecast.Check(b.Context(), must(fleet.Client.Fleet(b.Context())), changes, 10))
				if report.Verdict != want {
					b.Fatal(report.Verdict, report.Notes, report.Changes)
				}
			}
		})
		b.Run("preview/"+string(want), func(b *testing.B) {
			for b.Loop() {
				preview := forecast.NewPreview(fleet.Client.Fleet)
				var planning sync.WaitGroup // Terraform plans ten resources at once.
				for _, change := range changes {
					planning.Go(func() { preview.Add(b.Context(), change) })
				}
				planning.Wait()
			}
		})
	}
}
