package server_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

const tryReservation = "/v1/reservations?dry_run=true"

func TestADryRunGivesTheGrantOrTheRefusalWithoutTheLock(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	ml := s.holderOf(memberOf("ml")).with(api.HeaderIdempotencyKey, "once")
	create(s.admin, dibstest.GPUs("H100:2", dibstest.Named("taken"), dibstest.InProject("ml")))
	before := lastRevision(s)
	other, err := store.Open(t.Context(), s.config.Database, store.Options{})
	must(t, err)
	defer other.Close()
	lock, err := other.Begin(t.Context())
	must(t, err)
	defer lock.Rollback()

	asked := dibstest.GPUs("H100:6", dibstest.TTL("1h"))
	reply := ml.do(http.MethodPost, tryReservation, asked).is(http.StatusOK).hides(`"id"`, "rsv-", "version")
	reply.shows(`"status":"active"`, `"project":"ml"`, "expires_at")
	group := api.ResourceGroup{Bundles: []api.Bundle{{"CPU": 1}}}
	ml.do(http.MethodPost, "/v1/resource-groups?dry_run=true", group).is(http.StatusOK).shows("gpu-01")
	ml.do(http.MethodPost, tryReservation, dibstest.GPUs("H100:7")).fails(api.Busy).shows("wait_in_queue")
	wouldQueue := dibstest.GPUs("H100:7", dibstest.Waiting("1h"))
	ml.do(http.MethodPost, tryReservation, wouldQueue).fails(api.Busy).hides("wait_in_queue")
	ml.do(http.MethodPost, tryReservation, dibstest.GPUs("H100:1", dibstest.Named("taken"))).fails(api.Conflict)
	ml.do(http.MethodPost, tryReservation, dibstest.GPUs("H1OO:1")).fails(api.Invalid)
	lock.Rollback()
	if lastRevision(s) != before {
		t.Error("a dry run changed something")
	}

	tried := dibstest.Cards(decode[api.Reservation](reply).Allocations["default"]...)
	if granted := dibstest.Cards(create(ml, asked).Allocations["default"]...); !slices.Equal(tried, granted) {
		t.Errorf("the dry run showed %q, and the grant has %q", tried, granted)
	}
}

func TestADryRunIsNeverTakenForAWrite(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	claim := create(s.admin, dibstest.GPUs("H100:1"))
	before := lastRevision(s)
	for _, route := range routesOf(s) {
		method, path, _ := strings.Cut(route, " ")
		createsClaim := path == "/v1/reservations" || path == "/v1/resource-groups"
		if method == http.MethodPost && createsClaim {
			continue
		}
		path = strings.Replace(path, "{id}", claim.ID, 1)
		s.admin.do(method, path+"?dry_run=true", nil).fails(api.Invalid, "No dry run")
	}
	unclear := []string{"dry_run", "dry_run=", "dry_run=yes", "dry_run=false&dry_run=true", "dry_run=true;"}
	asked := dibstest.GPUs("H100:1")
	for _, query := range unclear {
		s.admin.do(http.MethodPost, "/v1/reservations?"+query, asked).fails(api.Invalid, "dry_run=true")
	}
	if lastRevision(s) != before {
		t.Error("a dry run changed something")
	}
	s.admin.do(http.MethodPost, "/v1/reservations?dry_run=false", dibstest.GPUs("H100:1")).is(http.StatusCreated)
}

func TestADryRunNeedsTheTokenThatACreateNeeds(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	inML := dibstest.GPUs("H100:1", dibstest.InProject("ml"))
	viewer := s.holderOf(api.Token{Name: "board", Role: api.Viewer})
	viewer.do(http.MethodPost, tryReservation, inML).fails(api.Forbidden)
	s.holderOf(memberOf("rival")).do(http.MethodPost, tryReservation, inML).fails(api.Forbidden)
	token := create(s.admin, memberOf("ml"))
	s.as(token.Secret).do(http.MethodPost, tryReservation, dibstest.GPUs("H100:1")).is(http.StatusOK)
	remove(s.another().admin, token).is(http.StatusNoContent)
	s.as(token.Secret).do(http.MethodPost, tryReservation, dibstest.GPUs("H100:1")).fails(api.Unauthenticated)
}
