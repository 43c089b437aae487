package server_test

import (
	"net/http"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func TestNoConditionInAQueryIsDroppedSilently(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	s.admin.do(http.MethodGet, "/v1/capacity?where=rack;rack", nil).fails(api.Invalid, "Percent-encode")
	s.admin.do(http.MethodGet, "/v1/capacity?where=&where=rack", nil).fails(api.Invalid, "is empty")
	s.admin.get("/v1/capacity?where=!rack&where=rack+notin+(a,b)").shows("H100")
	s.admin.get("/v1/capacity?where=!rack&where=rack+in+(a,b)").hides("H100")
}
