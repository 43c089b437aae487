package server_test

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

var update = flag.Bool("update", false, "rewrite openapi.json")

func TestTheCommittedOpenAPIDocumentIsWhatTheServerSays(t *testing.T) {
	t.Parallel()
	const file = "../../openapi.json"
	served := newSite(t).admin.get("/openapi.json").is(http.StatusOK).body
	if *update {
		must(t, os.WriteFile(file, []byte(served), 0o644))
	}
	committed, err := os.ReadFile(file)
	must(t, err)
	if diff := cmp.Diff(string(committed), served); diff != "" {
		t.Errorf("openapi.json is stale. Run make openapi and commit the result:\n%s", diff)
	}
}

func TestMalformedRequestsGetAProblemThatNamesTheFault(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	for body, phrase := range map[string]string{
		``:     "body is required",
		`{`:    "unexpected end",
		`[]`:   "expected object",
		`null`: "expected object",
		`{}`:   "requests",
		`{"requests":[{"resources":{"gpus":"H100:8"}}]}`: "requests[0].resources.gpus: There is no such key",
		`{"requests":[{"resources":{"GPU":"H100:8"}}]}`:  "requests[0].resources.GPU: There is no such key",

		`{"requests":[{"resources":{"gpu":true}}]}`: "requests[0].resources.gpu: expected a string or a number",

		`{"requests":[{"resources":{"gpu":"h100:8"}}]}`:             "H100:8",
		`{"requests":[{"selector":{"quantity":1.5}}]}`:              "requests[0].selector.quantity",
		`{"requests":[{"selector":{"quantity":1e30}}]}`:             "quantity",
		`{"requests":[{"selector":{"attributes":{"rack":null}}}]}`:  "rack",
		`{"requests":[{"resources":{"gpu":1}}],"labels":{"a.b":1}}`: `labels["a.b"]`,
		`{"requests":[{"resources":{"gpu":1}}],"name":"a\u0000b"}`:  "not printable",
		`{"requests":[{"resources":{"gpu":1}}]} {}`:                 "after top-level value",
		`{"requests":[{"selector":{"quantity":2.0}}]}`:              "with no point or exponent",
		`name=train`:                             "cannot be read: it is not JSON",
		"{\"name\":\"caf\xe9\",\"requests\":[]}": "not UTF-8",
		strings.Repeat("[", 100_000):             "depth",
	} {
		s.admin.do(http.MethodPost, "/v1/reservations", body).fails(api.Invalid, phrase)
	}
	for query, phrase := range map[string]string{
		"reservations?limit=0":           "limit",
		"reservations?limit=1001":        "1000",
		"reservations?limit=many":        "limit",
		"reservations?label=x":           "label",
		"reservations?cursor=x":          "next_cursor",
		"reservations?name=%00":          "NUL",
		"reservations?type=server":       "Only instances",
		"reservations/1?wait=3":          "wait: ",
		"capacity?attributes=rack":       "JSON object",
		"capacity?type=sever":            `"server"`,
		"events?kind=claim":              "Choose",
		"events?cursor=-1":               "next_cursor",
		"events?follow=true&newest=true": "one of them",
	} {
		s.admin.get("/v1/"+query).fails(api.Invalid, phrase)
	}
	tooLong := strings.Repeat("k", 256)
	s.admin.with(api.HeaderIdempotencyKey, tooLong).post(dibstest.GPUs("H100:1")).fails(api.Invalid, "255")
	s.admin.with("Accept", "text/html").get("/v1/reservations/1").fails(api.NotFound)
	if claims := list[api.Reservation](s.admin, "/v1/reservations"); len(claims.Items) != 0 {
		t.Errorf("a refused request left %+v", claims)
	}
}

func TestRequestsAsPeopleSendThemAreAnswered(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	curl := s.admin.with("Content-Type", "application/x-www-form-urlencoded")
	curl.do(http.MethodPost, "/v1/projects", `{"name":"a+b=c%20"}`).is(http.StatusCreated).shows(`"a+b=c%20"`)
	s.admin.do(http.MethodPost, "/v1/projects/", "\ufeff{\"name\":\"notepad\"}\r\n").is(http.StatusCreated)
	s.admin.do(http.MethodPost, "//v1/projects", `{"name":"endpoint with a slash"}`).is(http.StatusCreated)
	s.admin.get("/v1/projects/?name=notepad").is(http.StatusOK).shows("notepad")
	s.as("").get("/healthz/").is(http.StatusOK)
}

func TestAWrongURLNeverReadsAsAMissingObject(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, route := range []string{
		"POST /", "GET /v2/reservations/1", "DELETE /v1/reservations/", "POST /v1/reservations//renew",
		"PATCH /v1/reservations/1", "PUT /v1/tokens/1", "GET /docs",
	} {
		method, path, _ := strings.Cut(route, " ")
		s.admin.do(method, path, nil).fails(api.NoRoute)
		s.as("").do(method, path, nil).fails(api.Unauthenticated)
	}
}

func TestABodyMayFillItsLimitAndNoMore(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	const object = `{"name":"padded"}`
	full := object + strings.Repeat(" ", api.MaxBodyBytes-len(object))
	s.admin.do(http.MethodPost, "/v1/projects", full).is(http.StatusCreated)
	ofUnknownLength := io.MultiReader(strings.NewReader(full + " "))
	s.admin.do(http.MethodPost, "/v1/projects", ofUnknownLength).fails(api.TooLarge, "4 MiB")
}

func TestPagesHoldEachLastingObjectOnce(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	var want, got []string
	for i := range 7 {
		want = append(want, create(s.admin, api.ResourceType{Name: fmt.Sprint("type-", 9-i)}).Name)
	}
	for cursor, pages := "", 1; ; pages++ {
		page := list[api.ResourceType](s.admin, "/v1/resource-types?limit=3&cursor="+cursor)
		for _, item := range page.Items {
			got = append(got, item.Name)
			remove(s.admin, item).is(http.StatusNoContent)
		}
		cursor = page.NextCursor
		if cursor == "" {
			if !slices.Equal(got, want) || pages != 3 {
				t.Errorf("got %q in %d pages, want %q in 3", got, pages, want)
			}
			break
		}
	}
	s.admin.get("/v1/resource-types").shows(`"items":[]`)
}

func TestARepeatedWriteGetsItsFirstAnswerFromAnyServer(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	here, there := s.admin.with(api.HeaderIdempotencyKey, "1"), s.another().admin.with(api.HeaderIdempotencyKey, "1")
	first := here.post(dibstest.GPUs("H100:8")).is(http.StatusCreated)
	if again := there.post(dibstest.GPUs("H100:8")).is(http.StatusCreated); again.body != first.body {
		t.Errorf("got %s, then %s", first.body, again.body)
	}
	there.post(dibstest.GPUs("H100:4")).fails(api.Conflict, "Idempotency-Key")
	ops := s.holderOf(api.Token{Name: "ops", Role: api.Admin})
	ops.with(api.HeaderIdempotencyKey, "1").post(dibstest.GPUs("H100:8")).fails(api.Conflict, "Idempotency-Key")

	// A refusal is not kept, so its key may be tried again.
	waiter := here.with(api.HeaderIdempotencyKey, "2")
	waiter.post(dibstest.GPUs("H100:1")).fails(api.Busy)
	for range 2 {
		remove(here.with(api.HeaderIdempotencyKey, "3"), decode[api.Reservation](first)).is(http.StatusNoContent)
	}
	create(waiter, dibstest.GPUs("H100:1"))
}

func TestARepeatedCreateNeverShowsHardwareThatIsNoLongerHeld(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	job := s.admin.with(api.HeaderIdempotencyKey, "job-42")
	wanted := dibstest.GPUs("H100:8", func(r *api.Reservation) { r.TTL = new("1m") })
	claim := create(job, wanted)
	job.post(wanted).is(http.StatusCreated).shows(claim.ID)
	s.clock.Advance(time.Hour)
	job.post(wanted).fails(api.Conflict, claim.ID, "ended since")
	remove(s.admin, claim).is(http.StatusNoContent)
	job.post(wanted).fails(api.Conflict, claim.ID, "ended since")
	s.admin.get("/v1/reservations").shows(`"items":[]`)
}

func TestOfConcurrentEditsFromOneVersionOneWins(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	sites, project := []*site{s, s.another()}, create(s.admin, api.Project{Name: "ml"})
	answers := make([]answer, 8)
	var edits sync.WaitGroup
	for i := range answers {
		edited := project
		edited.Description = new(fmt.Sprint("editor ", i))
		edits.Go(func() { answers[i] = sites[i%2].admin.do(http.MethodPut, pathOf(project), edited) })
	}
	edits.Wait()
	winner := slices.IndexFunc(answers, func(a answer) bool { return a.status == http.StatusOK })
	s.admin.get(pathOf(project)).shows(fmt.Sprint("editor ", winner), `"version":2`)
	for _, loser := range slices.Delete(answers, winner, winner+1) {
		loser.fails(api.Conflict, "at version 2", "from version 1")
	}
}

func TestWhatIsReadCanBeWrittenBack(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	create(s.admin, dibstest.GPUs("H100:2"))
	create(s.admin, api.ResourceGroup{Bundles: []api.Bundle{{"GPU/H100/count": 0.5}}})
	for _, kind := range []api.Kind{
		api.KindResourceType, api.KindResourceInstance, api.KindReservation, api.KindResourceGroup, api.KindProject,
	} {
		path := kind.Route() + "/" + list[api.Meta](s.admin, kind.Route()).Items[0].ID
		read := s.admin.get(path)
		before := decode[map[string]json.RawMessage](read)
		after := decode[map[string]json.RawMessage](s.admin.do(http.MethodPut, path, read.body).is(http.StatusOK))
		before["version"], before["updated_at"] = json.RawMessage("2"), after["updated_at"]
		if diff := cmp.Diff(before, after); diff != "" {
			t.Errorf("%s changed:\n%s", kind, diff)
		}
	}
}

func TestARequestForAnotherDatabaseIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	identity := s.admin.get("/healthz").header.Get(api.HeaderDatabase)
	s.admin.with(api.HeaderDatabase, identity).get("/v1/reservations/1").fails(api.NotFound)
	s.admin.with(api.HeaderDatabase, "other").get("/v1/reservations/1").fails(api.WrongDatabase, identity)
	s.admin.with(api.HeaderDatabase, "other").post(api.Project{Name: "ml"}).fails(api.WrongDatabase)
	stranger := s.as("dibs_foreign").with(api.HeaderDatabase, "other")
	stranger.get("/v1/reservations/1").fails(api.Unauthenticated, "check the endpoint")
}

func TestAProblemHasItsHintsInTheWordsOfTheAPI(t *testing.T) {
	t.Parallel()
	refusal := decode[api.Error](newSite(t).admin.post(dibstest.GPUs("H100:0")).fails(api.Invalid))
	want := []api.Hint{{ID: api.HintOmitGPU, Text: "For no cards, omit gpu."}}
	if !slices.Equal(refusal.Hints, want) || !slices.Equal(refusal.Problems[0].Hints, want) {
		t.Errorf("got %+v, want the hints %v", refusal, want)
	}
}
