package resources_test

import (
	"bytes"
	"io"
	"net/http"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestCreateBeforeDestroyKeepsAFullFleetFromARivalOnlyWithTakeOver(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	const createsFirst = "lifecycle { create_before_destroy = true }"
	const provider = `
		provider "dibs" { origin = "ci/train" }
		data "dibs_reservation" "r" { id = dibs_reservation.r.id }
		output "origins" { value = "${dibs_reservation.r.origin} ${data.dibs_reservation.r.origin}" }`
	w := fleet.Workspace(reservation(`gpu = "H100:8"`, createsFirst) + provider)
	w.Apply()
	old := dibstest.Find[api.Reservation](fleet.Fleet, "r")
	rival := fleet.MustReserve("H100:1", dibstest.Detached("1h"))
	w.Fail(acctest.Says("already exists", `set if_exists = "take_over"`),
		"apply", "-auto-approve", "-replace="+reservationAddress)

	w.Write("main.tf", reservation(`gpu = "H100:8"`, createsFirst, `if_exists = "take_over"`)+provider)
	w.Apply("-replace=" + reservationAddress)
	w.ExpectNoChanges()
	if dibstest.Find[api.Reservation](fleet.Fleet, "r").ID == old.ID {
		t.Error("the claim has not been replaced")
	}
	expectCards(t, cardsOf(fleet, "r"), dibstest.Cards(old.Allocations["default"]...))
	expectEqual(t, "the rival", dibstest.Find[api.Reservation](fleet.Fleet, rival.ID).Status, api.Pending)
	expectEqual(t, "the origins", acctest.Output[string](w, "origins"), "ci/train ci/train")
}

// withoutOrigins makes dibs refuse the key origin, as a server from before it does.
type withoutOrigins struct{ next http.RoundTripper }

func (w withoutOrigins) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.Body == nil {
		return w.next.RoundTrip(r)
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	r.Body = io.NopCloser(bytes.NewReader(bytes.Replace(body, []byte(`"origin":"ci"`), []byte(`"origin":1234`), 1)))
	return w.next.RoundTrip(r)
}

func TestAServerThatKnowsNoOriginsStillGrantsClaims(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	fleet.Env["DIBS_ORIGIN"] = "ci"
	fleet.WrapTransport = func(next http.RoundTripper) http.RoundTripper { return withoutOrigins{next} }
	fleet.Test(step{
		Config: reservation(`gpu = "H100:1"`),
		Check:  resource.TestCheckNoResourceAttr(reservationAddress, "origin"),
	})
}
