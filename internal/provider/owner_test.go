package provider_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestAClaimKeepsItsOwnerAndOnlyThatOwnerTakesItOver(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, dibstest.Node("gpu-01", "H100", 8))
	endpoint, certFile := serve(t, fleet)
	reserveAs := func(token, owner string) (api.Reservation, error) {
		made := dibstest.Create(fleet.Fleet, api.Token{Name: token, Owner: &owner, Role: api.Admin})
		return reserveWith(t, endpoint, certFile, made.Secret, func(r *api.Reservation) {
			r.Name, r.IfExists = new("train"), new(api.IfExistsTakeOver)
		})
	}

	first, err := reserveAs("laptop", "ada")
	if err != nil {
		t.Fatal(err)
	}
	edited := dibstest.Edit(fleet.Fleet, first.ID, func(r *api.Reservation) { r.Owner = "" })
	if first.Owner != "ada" || edited.Owner != "ada" {
		t.Errorf("the owner is %q, and after an edit %q", first.Owner, edited.Owner)
	}

	_, err = reserveAs("desktop", "bob")
	dibstest.ExpectError(t, err, api.Conflict, `belongs to "ada"`)
	if taken, err := reserveAs("new-laptop", "ada"); err != nil || taken.ID == first.ID || fleet.Held("H100") != 1 {
		t.Errorf("got %+v, %v", taken.Claim, err)
	}
}
