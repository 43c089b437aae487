package client_test

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) { return t(request) }

// spoiler damages or replaces a reply on its way to the client.
type spoiler func(*http.Response) (*http.Response, error)

// spoiling is a client of the fleet whose first reply passes through spoil.
func spoiling(fleet *dibstest.Fleet, spoil spoiler) *client.Client {
	spoiled := false
	return fleet.Connect(connect.Hooks{WrapTransport: func(next http.RoundTripper) http.RoundTripper {
		return transport(func(request *http.Request) (*http.Response, error) {
			response, err := next.RoundTrip(request)
			if err != nil || spoiled {
				return response, err
			}
			spoiled = true
			defer response.Body.Close()
			return spoil(response)
		})
	}})
}

func lose(*http.Response) (*http.Response, error) { return nil, io.ErrUnexpectedEOF }

func cutOff(r *http.Response) (*http.Response, error) {
	r.Body = io.NopCloser(io.MultiReader(strings.NewReader(`{"id":`), iotest.ErrReader(io.ErrUnexpectedEOF)))
	return r, nil
}

// replaceWith is a spoiler that puts a proxy's reply in place of the real one.
func replaceWith(status int) spoiler {
	return func(*http.Response) (*http.Response, error) { return reply(status, "") }
}

// reply builds a response, with a header given as names and values. Only that header can mark it as one from dibs.
func reply(status int, body string, header ...string) (*http.Response, error) {
	response := &http.Response{
		StatusCode: status,
		Status:     http.StatusText(status),
		Header:     http.Header{},
		Body:       io.NopCloser(strings.NewReader(body)),
	}
	for pair := range slices.Chunk(header, 2) {
		response.Header.Set(pair[0], pair[1])
	}
	return response, nil
}

func clientOf(t transport) *client.Client {
	return client.New(client.Options{Endpoint: "http://dibs.invalid", Transport: t})
}

func expectPlainError(t *testing.T, err error, phrases ...string) {
	t.Helper()
	if _, coded := errors.AsType[*api.Error](err); err == nil || coded {
		t.Fatalf("got %#v, want an error without a code", err)
	}
	for _, phrase := range phrases {
		if !strings.Contains(err.Error(), phrase) {
			t.Errorf("%q does not say %q", err, phrase)
		}
	}
}

func TestAWriteWhoseReplyIsLostHappensOnce(t *testing.T) {
	for name, spoil := range map[string]spoiler{
		"connection lost": lose,
		"body cut off":    cutOff,
		"429":             replaceWith(http.StatusTooManyRequests),
		"502":             replaceWith(http.StatusBadGateway),
		"503":             replaceWith(http.StatusServiceUnavailable),
		"504":             replaceWith(http.StatusGatewayTimeout),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			fleet := dibstest.New(t, dibstest.Node("gpu-01", "H100", 8))
			claim, err := client.Create(t.Context(), spoiling(fleet, spoil), dibstest.GPUs("H100:2"))
			if held := fleet.Held("H100"); err != nil || held != 2 {
				t.Fatalf("%v, with %v cards held", err, held)
			}
			claim, err = client.Update(t.Context(), spoiling(fleet, spoil), claim)
			if err != nil || claim.Version != 2 {
				t.Fatalf("%v, at version %d", err, claim.Version)
			}
			err = client.Delete[api.Reservation](t.Context(), spoiling(fleet, spoil), claim.ID)
			if err != nil || fleet.Held("H100") != 0 {
				t.Fatalf("the release failed: %v", err)
			}
		})
	}
}

func TestAProxysRefusalAfterALostReplyLeavesTheOutcomeOpen(t *testing.T) {
	t.Parallel()
	attempts := 0
	dibs := clientOf(func(*http.Request) (*http.Response, error) {
		attempts++
		if attempts == 1 {
			return lose(nil)
		}
		return reply(http.StatusNotFound, "no healthy backend")
	})
	_, err := client.Create(t.Context(), dibs, dibstest.GPUs("H100:2"))
	expectPlainError(t, err, "no healthy backend", "may or may not have been made")
}

func TestAnEmptyIDIsNeitherAnObjectNorAMissingOne(t *testing.T) {
	t.Parallel()
	_, err := client.Get[api.Project](t.Context(), dibstest.New(t).Connect(connect.Hooks{}), "")
	dibstest.ExpectError(t, err, api.Invalid, "the id of a project")
}

func TestAnInterruptedWriteStillReportsItsGrant(t *testing.T) {
	fleet := dibstest.New(t, dibstest.Node("gpu-01", "H100", 8))
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	dibs := spoiling(fleet, func(r *http.Response) (*http.Response, error) {
		interrupt()
		return lose(r)
	})
	if claim, err := client.Create(ctx, dibs, dibstest.GPUs("H100:2")); err != nil || claim.ID == "" {
		t.Errorf("got %+v, %v", claim, err)
	}
	_, err := client.Create(ctx, dibs, dibstest.GPUs("H100:2"))
	if !errors.Is(err, context.Canceled) || fleet.Held("H100") != 2 {
		t.Errorf("a write after the interrupt gave %v", err)
	}
}

func TestATokenWhoseSecretIsLostIsMadeAgain(t *testing.T) {
	fleet := dibstest.New(t)
	token, err := spoiling(fleet, lose).CreateToken(t.Context(), api.Token{Name: "board", Role: api.Viewer})
	all := dibstest.All[api.Token](fleet)
	if err != nil || token.Secret == "" || len(all) != 1 || all[0].ID != token.ID {
		t.Errorf("got %+v, %v, and the database has %+v", token, err, all)
	}
}

func TestRetryAfterIsHonouredUpToTenSeconds(t *testing.T) {
	for header, least := range map[string]time.Duration{
		"3": 3 * time.Second, "Sat, 01 Jan 2000 00:00:05 GMT": 5 * time.Second, "86400": 10 * time.Second,
		"0": 100 * time.Millisecond, "-1": 100 * time.Millisecond, "soon": 100 * time.Millisecond,
	} {
		synctest.Test(t, func(t *testing.T) {
			start := time.Now()
			_, err := clientOf(func(*http.Request) (*http.Response, error) {
				if time.Since(start) == 0 {
					return reply(http.StatusTooManyRequests, "", "Retry-After", header)
				}
				return reply(http.StatusOK, "{}", api.HeaderDatabase, "1")
			}).Capacity(t.Context(), nil)
			if waited := time.Since(start); err != nil || waited < least || waited > least+25*time.Millisecond {
				t.Errorf("Retry-After: %s gave %v after %v, want a pause of %v", header, err, waited, least)
			}
		})
	}
}

func refused(*http.Request) (*http.Response, error) {
	return nil, &net.OpError{Op: "dial", Err: errors.New("connection refused")}
}

func TestGivingUpSaysWhetherTheChangeMayHaveBeenMade(t *testing.T) {
	const maybe = "may or may not have been made"
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := client.Create(t.Context(), clientOf(refused), api.Project{})
		expectPlainError(t, err, "cannot reach http://dibs.invalid", "dibs serve is running")
		waited := time.Since(start)
		if strings.Contains(err.Error(), maybe) || waited < 14*time.Second || waited > 18*time.Second {
			t.Errorf("got %v after %v", err, waited)
		}

		start = time.Now()
		_, err = client.Create(t.Context(), clientOf(func(r *http.Request) (*http.Response, error) {
			if time.Since(start) == 0 {
				return nil, io.EOF
			}
			return refused(r)
		}), api.Project{})
		expectPlainError(t, err, maybe)

		timeOut := func(*http.Request) (*http.Response, error) { return reply(http.StatusGatewayTimeout, "") }
		_, err = client.Create(t.Context(), clientOf(timeOut), api.Project{})
		expectPlainError(t, err, "Gateway Timeout", maybe)
	})
}

func TestAnInterruptEndsAWriteThatWasNeverSent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, interrupt := context.WithCancel(t.Context())
		time.AfterFunc(200*time.Millisecond, interrupt)
		start := time.Now()
		_, err := client.Create(ctx, clientOf(refused), api.Project{})
		if !errors.Is(err, context.Canceled) || time.Since(start) > time.Second {
			t.Errorf("got %v after %v", err, time.Since(start))
		}
	})
}

func TestAProxysAnswerIsNeverTakenForThatOfDibs(t *testing.T) {
	for name, proxy := range map[string]transport{
		"bare 404":   func(*http.Request) (*http.Response, error) { return reply(http.StatusNotFound, "no such page") },
		"login page": func(*http.Request) (*http.Response, error) { return reply(http.StatusOK, "<html>") },
		"empty 204":  func(*http.Request) (*http.Response, error) { return reply(http.StatusNoContent, "") },
		"404 as a problem": func(*http.Request) (*http.Response, error) {
			return reply(http.StatusNotFound, `{"code":"not_found"}`, "Content-Type", "application/problem+json")
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := client.Get[api.Reservation](t.Context(), clientOf(proxy), "1")
			expectPlainError(t, err, "did not come from dibs")
			err = client.Delete[api.Reservation](t.Context(), clientOf(proxy), "1")
			expectPlainError(t, err, "did not come from dibs")
		})
	}
}

func TestATokenNeverFollowsARedirect(t *testing.T) {
	var visits atomic.Int64
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer elsewhere.Close()
	for _, status := range []int{http.StatusFound, http.StatusTemporaryRedirect, http.StatusPermanentRedirect} {
		front := httptest.NewServer(http.RedirectHandler(elsewhere.URL+"/login?state=private", status))
		dibs := client.New(client.Options{Endpoint: front.URL, Token: "secret", Transport: front.Client().Transport})
		_, err := client.Create(t.Context(), dibs, api.Project{})
		expectPlainError(t, err, "redirects to "+elsewhere.URL+"/login, ")
		front.Close()
	}
	if visits.Load() != 0 {
		t.Error("a redirect was followed")
	}
}

func TestABodyPastTheLimitIsNotSent(t *testing.T) {
	_, err := client.Create(t.Context(), clientOf(refused), api.Project{Name: strings.Repeat("x", api.MaxBodyBytes)})
	dibstest.ExpectError(t, err, api.TooLarge, "4 MiB")
}

func TestListsAndEventsAreReadToTheirEnd(t *testing.T) {
	fleet := dibstest.New(t)
	for _, name := range []string{"a", "b&c=d", "e/f", "g h", "日本"} {
		dibstest.Create(fleet, api.ResourceType{Name: name})
		if found := dibstest.Find[api.ResourceType](fleet, name); found.Name != name {
			t.Errorf("looking for %q found %q", name, found.Name)
		}
	}
	all, err := client.List[api.ResourceType](t.Context(), fleet.Client, api.Query{Limit: 2})
	if err != nil || len(all) != 5 {
		t.Errorf("got %d types, %v", len(all), err)
	}
	var revisions []int64
	query := api.EventQuery{Limit: 2, Newest: true, Kind: api.KindResourceType}
	for event, err := range fleet.Client.Events(t.Context(), query) {
		if err != nil {
			t.Fatal(err)
		}
		revisions = append(revisions, event.Revision)
	}
	if !slices.Equal(revisions, []int64{5, 4, 3, 2, 1}) {
		t.Errorf("got the revisions %v", revisions)
	}
}
