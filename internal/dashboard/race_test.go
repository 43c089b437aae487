package dashboard_test

import (
	"fmt"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// Pages are drawn outside the service's lock, so this is chiefly for the race detector.
func TestPagesAreConsistentWhileClaimsAndInstancesComeAndGo(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8))
	quota := api.Quota{Devices: map[string]float64{"H100": 4, "T4": 1}}
	dibstest.Create(s.Fleet, api.Project{Name: "capped", Quota: &quota})
	group := s.group("default", "gang", "1h", api.Bundle{"CPU": 4000, "Memory": 1024, "GPU/H100/count": 2})
	s.reserve("default", "patient", "H100:8", dibstest.Detached("1h"))

	var writers errgroup.Group
	for _, churn := range []func(int) error{
		func(int) error {
			return createAndDelete(s, dibstest.GPUs("H100:1", dibstest.InProject("capped"), dibstest.TTL("10m")))
		},
		func(int) error {
			return createAndDelete(s, dibstest.GPUs("H100:8", dibstest.InProject("capped"), dibstest.Detached("1h")))
		},
		func(int) error {
			return createAndDelete(s, dibstest.GPUs("H100:1", func(r *api.Reservation) { r.ResourceGroup = &group.ID }))
		},
		func(i int) error { return createAndDelete(s, dibstest.Node(fmt.Sprint("extra-", i), "T4", 1)) },
	} {
		writers.Go(func() (err error) {
			for i := 0; i < 20 && err == nil; i++ {
				err = churn(i)
			}
			return err
		})
	}
	done := make(chan error, 1)
	go func() { done <- writers.Wait() }()
	for reading := true; reading; reading = len(done) == 0 {
		s.get("fleet?q=gang").shows("gpu-01")
		s.get("timeline").shows("gang")
		s.get("instance?name=gpu-01").shows("gang")
		s.get("queue").shows("patient", "H100 cards are busy")
	}
	must(t, <-done)
}

func createAndDelete[T api.Object](s site, object T) error {
	made, err := client.Create(s.t.Context(), s.Client, object)
	if err != nil {
		return err
	}
	return client.Delete[T](s.t.Context(), s.Client, api.MetaOf(&made).ID)
}
