package server_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestEventsSayWhoChangedWhatAndWhen(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	ml, noon := s.holderOf(memberOf("ml")), time.Date(2100, 1, 1, 12, 0, 0, 0, time.UTC)
	s.clock.Set(noon)
	claim := create(ml, dibstest.GPUs("H100:2", dibstest.Named("train")))
	ml.post(dibstest.GPUs("H100:8")).fails(api.Busy)
	claim.Labels = map[string]string{"run": "2"}
	ml.do(http.MethodPut, pathOf(claim), claim).is(http.StatusOK)
	remove(s.admin, claim).is(http.StatusNoContent)

	var got []string
	for _, e := range list[api.Event](ml, "/v1/events?kind=reservation").Items {
		var object api.Reservation
		must(t, json.Unmarshal(e.Object, &object))
		ofClaimAtNoon := e.ID == claim.ID && e.At.Equal(noon)
		got = append(got, fmt.Sprintln(e.Actor, e.Action, e.Project, e.Name, object.Labels, ofClaimAtNoon))
	}
	want := []string{
		"token:ml-ci created ml train map[] true\n",
		"token:ml-ci updated ml train map[run:2] true\n",
		"DIBS_ADMIN_TOKEN deleted ml train map[run:2] true\n",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestOnlyAnAdminSeesTheEventsOfTokens(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	for _, c := range []caller{s.holderOf(memberOf("ml")), s.holderOf(api.Token{Name: "board", Role: api.Viewer})} {
		c.get("/v1/events").shows("gpu-01").hides("ml-ci", "board")
		c.get("/v1/events?kind=token").fails(api.Forbidden)
	}
	s.admin.get("/v1/events?kind=token&project=ml").shows("ml-ci").hides("board")
}

func TestEventsPageInBothDirections(t *testing.T) {
	t.Parallel()
	const events = 230 // more than the service reads at once
	s := newSite(t)
	var all []int64
	for i := range int64(events) {
		create(s.admin, api.ResourceType{Name: fmt.Sprint("type-", i+1)})
		all = append(all, i+1)
	}
	for query, want := range map[string][]int64{
		"limit=23":                all,
		"limit=1000":              all,
		"after=220&limit=3":       all[220:],
		"after=230":               nil,
		"object=type-2":           {2},
		"object=type-229&limit=1": {229},
	} {
		for _, direction := range []string{"", "&newest=true"} {
			got := revisionsOf(s.admin, "/v1/events?"+query+direction)
			if direction != "" {
				slices.Reverse(got)
			}
			if !slices.Equal(got, want) {
				t.Errorf("%s%s: got %v, want %v", query, direction, got, want)
			}
		}
	}
}

func revisionsOf(c caller, path string) (revisions []int64) {
	for cursor := ""; ; {
		page := list[api.Event](c, path+"&cursor="+cursor)
		for _, event := range page.Items {
			revisions = append(revisions, event.Revision)
		}
		cursor = page.NextCursor
		if cursor == "" {
			return revisions
		}
	}
}

// follow starts a long poll, and returns once the server has begun waiting.
func follow(c caller, query string) <-chan answer {
	answers := make(chan answer, 1)
	go func() {
		defer close(answers)
		answers <- c.get("/v1/events?follow=true&" + query)
	}()
	for len(answers) == 0 && !strings.Contains(c.get("/metrics").body, "dibs_long_polls 1") {
		time.Sleep(time.Millisecond)
	}
	return answers
}

func TestAFollowerWaitsForAnEventFromAnyServer(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	answers := follow(s.another().admin, "kind=project")
	create(s.admin, dibstest.Server())
	create(s.admin, api.Project{Name: "ml"})
	next := decode[api.Page[api.Event]](<-answers)
	if len(next.Items) != 1 || next.Items[0].Name != "ml" || next.NextCursor != "2" {
		t.Errorf("got %+v", next)
	}
}

func TestAFollowerHearsNothingAfterItsRevocation(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	token := create(s.admin, api.Token{Name: "board", Role: api.Viewer})
	answers := follow(s.as(token.Secret), "")
	remove(s.admin, token).is(http.StatusNoContent)
	create(s.admin, api.Project{Name: "later"})
	(<-answers).fails(api.Unauthenticated).hides("later")
}
