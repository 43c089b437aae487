package server_test

import (
	"net/http"
	"net/url"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// The owners have the sorts of name that people have in other systems.
const (
	adaName   = `LAB\ada`
	graceName = "Grace Hopper <grace@lab.example>"
)

// team is a site with two members of the project ml.
type team struct {
	*site
	ada, grace caller
}

func newTeam(t *testing.T, ownersOnly bool) team {
	t.Helper()
	s := newSite(t).withFleet()
	project := list[api.Project](s.admin, "/v1/projects?name=ml").Items[0]
	project.OwnersOnly = &ownersOnly
	s.admin.do(http.MethodPut, pathOf(project), project).is(http.StatusOK)
	member := func(name, owner string) caller {
		return s.holderOf(api.Token{Name: name, Role: api.Member, Project: new("ml"), Owner: &owner})
	}
	return team{site: s, ada: member("ada", adaName), grace: member("grace", graceName)}
}

func ownedBy(owner string) func(*api.Reservation) {
	return func(r *api.Reservation) { r.Owner = owner }
}

func takingOver(r *api.Reservation) { r.IfExists = new(api.IfExistsTakeOver) }

func expectOwner(t *testing.T, got answer, want string) api.Reservation {
	t.Helper()
	claim := decode[api.Reservation](got)
	if claim.Owner != want {
		t.Errorf("the owner is %q, want %q: %s", claim.Owner, want, got.body)
	}
	return claim
}

func TestOnlyAnAdminSetsAnotherOwner(t *testing.T) {
	t.Parallel()
	s := newTeam(t, false)
	const refusal = "cannot make"
	forGrace := dibstest.GPUs("H100:1", dibstest.InProject("ml"), ownedBy(graceName))
	s.ada.post(forGrace).fails(api.Forbidden, refusal)
	s.ada.do(http.MethodPost, "/v1/reservations?dry_run=true", forGrace).fails(api.Forbidden, refusal)
	s.admin.post(dibstest.GPUs("H100:1", ownedBy("ada\n"))).fails(api.Invalid, "not printable")
	expectOwner(t, s.grace.post(forGrace), graceName)
	claim := expectOwner(t, s.admin.post(forGrace), graceName)

	claim = expectOwner(t, s.ada.do(http.MethodPut, pathOf(claim), claim), graceName)
	claim.Owner = ""
	claim = expectOwner(t, s.ada.do(http.MethodPut, pathOf(claim), claim), graceName)
	claim.Owner = adaName
	s.ada.do(http.MethodPut, pathOf(claim), claim).fails(api.Forbidden, "hand the claim over")
	expectOwner(t, s.admin.do(http.MethodPut, pathOf(claim), claim), adaName)

	owned := list[api.Reservation](s.grace, "/v1/reservations?owner="+url.QueryEscape(adaName)).Items
	if len(owned) != 1 || owned[0].ID != claim.ID {
		t.Errorf("ada's claims are %+v", owned)
	}
	s.admin.get("/v1/projects?owner=ada").fails(api.Invalid, "Only claims")
}

func TestOwnersOnlyGuardsEveryChangeToAClaim(t *testing.T) {
	t.Parallel()
	named := dibstest.Named("train")
	for name, change := range map[string]func(s team, by caller) answer{
		"update": func(s team, by caller) answer {
			claim := create(s.ada, dibstest.GPUs("H100:1"))
			return by.do(http.MethodPut, pathOf(claim), claim)
		},
		"renew": func(s team, by caller) answer {
			return by.do(http.MethodPost, pathOf(create(s.ada, dibstest.GPUs("H100:1")))+"/renew", nil)
		},
		"repair": func(s team, by caller) answer {
			return by.do(http.MethodPost, pathOf(create(s.ada, dibstest.GPUs("H100:1")))+api.RepairSuffix, nil)
		},
		"release": func(s team, by caller) answer { return remove(by, create(s.ada, dibstest.GPUs("H100:1"))) },
		"withdraw": func(s team, by caller) answer {
			return remove(by, decode[api.Reservation](s.ada.post(dibstest.GPUs("V100:1", dibstest.Detached("1h")))))
		},
		"release expired": func(s team, by caller) answer {
			claim := create(s.ada, dibstest.GPUs("H100:1", dibstest.TTL("1h")))
			s.clock.Advance(2 * time.Hour)
			release := api.ExpiredRelease{IDs: []string{claim.ID}}
			return by.do(http.MethodPost, "/v1/reservations/release-expired", release)
		},
		"rejoin": func(s team, by caller) answer {
			waiter := decode[api.Reservation](s.ada.post(dibstest.GPUs("V100:1", dibstest.Waiting("1h"))))
			s.clock.Advance(2 * api.AskWithin)
			return by.do(http.MethodPost, pathOf(waiter)+api.RejoinSuffix, nil)
		},
		"try a take-over": func(s team, by caller) answer {
			create(s.ada, dibstest.GPUs("H100:1", named))
			return by.do(http.MethodPost, "/v1/reservations?dry_run=true", dibstest.GPUs("H100:1", named, takingOver))
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newTeam(t, true)
			change(s, s.grace).fails(api.Forbidden, "owners_only", "ada", "hand it over")
			for _, claim := range list[api.Reservation](s.admin, "/v1/reservations").Items {
				remove(s.admin, claim).is(http.StatusNoContent)
			}
			if got := change(s, s.ada); got.status >= http.StatusMultipleChoices {
				t.Errorf("its owner got %d %s", got.status, got.body)
			}
		})
	}
}

func TestWithoutOwnersOnlyATeammateRejoinsAndReleasesAClaim(t *testing.T) {
	t.Parallel()
	s := newTeam(t, false)
	waiter := decode[api.Reservation](s.ada.post(dibstest.GPUs("V100:1", dibstest.Waiting("1h"))))
	s.clock.Advance(2 * api.AskWithin)
	rejoined := expectOwner(t, s.grace.do(http.MethodPost, pathOf(waiter)+api.RejoinSuffix, nil), adaName)
	remove(s.grace, rejoined).is(http.StatusNoContent)
}

func TestAReservationInsideAGroupHasItsOwnOwner(t *testing.T) {
	t.Parallel()
	s := newTeam(t, true)
	group := create(s.ada, api.ResourceGroup{Bundles: []api.Bundle{{"GPU/H100/count": 4}}})
	inside := create(s.grace, dibstest.GPUs("H100:1", func(r *api.Reservation) { r.ResourceGroup = &group.ID }))
	remove(s.ada, inside).fails(api.Forbidden, graceName)
	remove(s.ada, group).fails(api.InUse, "You can ask", graceName)
	remove(s.grace, inside).is(http.StatusNoContent)
	remove(s.grace, group).fails(api.Forbidden, "owners_only")
}

func TestAWaiterThatIsHandedOverKeepsItsPlace(t *testing.T) {
	t.Parallel()
	s := newTeam(t, true)
	holder := create(s.ada, dibstest.GPUs("H100:8"))
	first := decode[api.Reservation](s.ada.post(dibstest.GPUs("H100:8", dibstest.Detached("1h"))))
	s.ada.post(dibstest.GPUs("H100:8", dibstest.Detached("1h"))).is(http.StatusAccepted)
	request := api.HandOver{Owner: graceName, Reason: "Ada has left."}
	handOver := func(claim api.Reservation) answer {
		return s.admin.do(http.MethodPost, pathOf(claim)+api.HandOverSuffix, request)
	}
	expectOwner(t, handOver(first).shows(`"position":1`), graceName)
	s.ada.get("/v1/events?newest=true&limit=1").shows(request.Reason)
	before := lastRevision(s.site)
	expectOwner(t, handOver(first), graceName)
	if lastRevision(s.site) != before {
		t.Error("handing a claim to its owner made an event")
	}
	s.admin.do(http.MethodPost, pathOf(first)+api.HandOverSuffix, nil).fails(api.Invalid, "The owner is empty")

	handOver(holder).is(http.StatusOK)
	s.admin.do(http.MethodPut, pathOf(holder), holder).fails(api.Conflict, "version")
	remove(s.ada, holder).fails(api.Forbidden)
	// Another server knows of the hand-overs only from the database.
	grace := s.another().as(s.grace.secret)
	remove(grace, holder).is(http.StatusNoContent)
	expectOwner(t, grace.get(pathOf(first)).shows(`"status":"active"`), graceName)
}

func TestOwnersAreNamedOnlyToThoseWhoMayKnow(t *testing.T) {
	t.Parallel()
	s := newTeam(t, true)
	rival := s.holderOf(memberOf("rival"))
	create(s.grace, dibstest.GPUs("H100:7", dibstest.Named("train")))
	s.ada.post(dibstest.GPUs("H100:8")).fails(api.Busy, `You can ask "`+graceName+`" (owner of "train").`)
	s.grace.post(dibstest.GPUs("H100:8")).fails(api.Busy).hides("You can ask")
	s.grace.post(dibstest.GPUs("H100:8", dibstest.Detached("1h"))).is(http.StatusAccepted)
	s.ada.post(dibstest.GPUs("H100:1")).fails(api.Busy, "ahead of it in the queue", "You can ask")

	rival.post(dibstest.GPUs("H100:1")).fails(api.Busy).hides("Grace")
	rival.post(dibstest.GPUs("H100:8", dibstest.Detached("1h"))).is(http.StatusAccepted).hides("Grace")
	byOwner := "/v1/reservations?owner=" + url.QueryEscape(graceName)
	for _, path := range []string{"/v1/resource-instances", "/v1/queue", "/v1/fleet", "/v1/events", byOwner} {
		s.ada.get(path).shows("Grace")
		rival.get(path).is(http.StatusOK).hides("Grace")
	}
	s.ada.get("/v1/status").shows("owners_only")
	rival.get("/v1/status").hides("owners_only")
}
