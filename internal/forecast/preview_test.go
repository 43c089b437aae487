package forecast_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestARefusalStandsUnlessRoomOrTheApplyFollowsIt(t *testing.T) {
	t.Parallel()
	s := swap(t, 1, "5s")
	fleet, release, create := must(s.fleet.Client.Fleet(t.Context())), s.changes[0], s.changes[1]
	for name, c := range map[string]struct {
		follows  func(*forecast.Preview)
		warnings int
	}{
		"nothing":   {func(*forecast.Preview) {}, 1},
		"a release": {func(p *forecast.Preview) { p.Add(t.Context(), release) }, 0},
		"the apply": {(*forecast.Preview).Stop, 0},
	} {
		synctest.Test(t, func(t *testing.T) {
			preview := forecast.NewPreview(func(context.Context) (api.Fleet, error) { return fleet, nil })
			found := make(chan []forecast.Finding)
			go func() { found <- preview.Add(t.Context(), create) }()
			synctest.Wait()
			c.follows(preview)
			if findings := <-found; len(findings) != c.warnings {
				t.Errorf("%s: got %v", name, findings)
			}
		})
	}
}

func TestARefusalIsDroppedIfThePlanIsStillMakingRoomWhenTheWaitsRunOut(t *testing.T) {
	t.Parallel()
	s := swap(t, 1, "5s")
	fleet, create := must(s.fleet.Client.Fleet(t.Context())), s.changes[1]
	for instances, warnings := range map[int]int{5: 1, 30: 0} {
		synctest.Test(t, func(t *testing.T) {
			preview := forecast.NewPreview(func(context.Context) (api.Fleet, error) { return fleet, nil })
			found := make(chan []forecast.Finding, 1)
			go func() { found <- preview.Add(t.Context(), create) }()
			for i := range instances {
				time.Sleep(110 * time.Millisecond) // on the test's own clock
				node := forecast.Read(dibstest.Node(fmt.Sprint("t4-", i), "T4", 1), nil)
				preview.Add(t.Context(), forecast.Change{Action: forecast.Create, After: node})
			}
			if findings := <-found; len(findings) != warnings {
				t.Errorf("beside %d new instances: got %v", instances, findings)
			}
		})
	}
}
