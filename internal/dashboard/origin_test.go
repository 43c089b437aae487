package dashboard_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestAClaimsPageShowsItsOriginAsTextAndThatItMayNotMove(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 8))
	s.reserve(api.DefaultProject, "train", "H100:1", func(r *api.Reservation) {
		r.Origin = new("laptop:/ml/<b>:default")
		r.AllowMove = new(false)
	})
	s.get(s.claimAddress("train")).shows("May move no", "Origin laptop:/ml/<b>:default")
}
