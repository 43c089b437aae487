package api_test

import (
	"errors"
	"fmt"
	"reflect"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func TestEachCodeHasItsHTTPStatus(t *testing.T) {
	for want, codes := range map[int][]api.Code{
		401: {"unauthenticated"},
		403: {"forbidden"},
		404: {"not_found"},
		409: {"infeasible", "busy", "search_limit", "over_quota", "conflict", "in_use", "wrong_database"},
		413: {"too_large"},
		422: {"invalid"},
		500: {"internal"},
		503: {"unavailable"},
		507: {"storage_full"},
	} {
		for _, code := range codes {
			if got := api.Errorf(code, "Title", "Detail.").Status; got != want {
				t.Errorf("%s has the status %d, want %d", code, got, want)
			}
		}
	}
}

func TestOnlyAnErrorOfDibsHasACode(t *testing.T) {
	busy := fmt.Errorf("creating: %w", api.Errorf(api.Busy, "Busy", "Wait."))
	if !api.HasCode(busy, api.Infeasible, api.Busy) {
		t.Error("a wrapped error has lost its code")
	}
	for _, err := range []error{nil, busy, errors.New("404 not_found")} {
		if api.HasCode(err, api.NotFound) {
			t.Errorf("%v is taken for not_found", err)
		}
	}
}

func TestProblemsMakeOneErrorThatNamesEachField(t *testing.T) {
	if err := api.Problems(nil).Err(); err != nil {
		t.Errorf("no problems make the error %v", err)
	}
	problems := api.Problems{
		{Field: "/requests/0/name", Summary: "Bad name", Detail: "Rename it."},
		{Summary: "Too much", Detail: "Ask for less."},
	}
	for i, want := range []string{
		"Bad name: requests[0].name: Rename it.", "Invalid values: requests[0].name: Rename it.\nAsk for less.",
	} {
		err, ok := errors.AsType[*api.Error](problems[:i+1].Err())
		if !ok || err.Code != api.Invalid || err.Error() != want || !reflect.DeepEqual(err.Problems, problems[:i+1]) {
			t.Errorf("got %#v, want %q", err, want)
		}
	}
}
