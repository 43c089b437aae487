package forecast_test

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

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

// busyFleetAndPlan is 1,000 full nodes of pre-emptible claims with 2,000 waiters, and a plan of ten claims.
// The waiters come without plans, so the forecast has to make those too.
func busyFleetAndPlan(b *testing.B, priority int64) (api.Fleet, []forecast.Change) {
	fleet := must(dibstest.New(b).Client.Fleet(b.Context()))
	fleet.Types = []api.ResourceType{dibstest.Server()}
	for i := range 1000 {
		node := dibstest.Node(strconv.Itoa(i), "H100", 8)
		fleet.Instances = append(fleet.Instances, node)
		for card := range 8 {
			hold := api.Hold{Instance: node.Name, Devices: []api.DeviceHold{{Index: card, Fraction: api.WholeCard}}}
			fleet.Claims = append(fleet.Claims, api.FleetClaim{
				Project: api.DefaultProject, Holds: []api.Hold{hold}, Preemptible: true,
				HeldFrom: fleet.Now, ExpiresAt: fleet.Now.Add(time.Hour + time.Duration(i*8+card)*time.Second),
			})
		}
	}
	for i := range 2000 {
		waiter := dibstest.GPUs("H100:"+strconv.Itoa(1+i%8), dibstest.TTL("1h"), dibstest.InProject(api.DefaultProject))
		waiter.ID = "waiter " + strconv.Itoa(i)
		fleet.Waiters = append(fleet.Waiters, api.FleetWaiter{Reservation: &waiter, GivesUpAt: fleet.Now.Add(24 * time.Hour)})
	}
	changes := make([]forecast.Change, 10)
	for i := range changes {
		claim := dibstest.GPUs("H100:4", dibstest.Waiting("30m"))
		claim.Priority = &priority
		changes[i] = forecast.Change{Address: strconv.Itoa(i), Action: forecast.Create, After: forecast.Read(claim, nil)}
	}
	return fleet, changes
}

func BenchmarkBusyFleet(b *testing.B) {
	for priority, want := range []forecast.Verdict{forecast.DoesNotFit, forecast.Fits} {
		fleet, changes := busyFleetAndPlan(b, int64(priority))
		b.Run("check/"+string(want), func(b *testing.B) {
			for b.Loop() {
				if report := must(forecast.Check(b.Context(), fleet, changes, 10)); report.Verdict != want {
					b.Fatal(report.Verdict, report.Notes)
				}
			}
		})
		b.Run("preview/"+string(want), func(b *testing.B) {
			for b.Loop() {
				preview := forecast.NewPreview(func(context.Context) (api.Fleet, error) { return fleet, nil })
				var planning sync.WaitGroup // Terraform plans ten resources at once.
				for _, change := range changes {
					planning.Go(func() { preview.Add(b.Context(), change) })
				}
				planning.Wait()
			}
		})
	}
}
