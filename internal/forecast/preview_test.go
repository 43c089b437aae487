package forecast_test

import (
	"context"
	"testing"
	"testing/synctest"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/forecast"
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
