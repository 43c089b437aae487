package dashboard

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
)

func render(t *testing.T, page content) string {
	t.Helper()
	response := httptest.NewRecorder()
	if err := send(response, http.StatusOK, layout{Title: page.title()}, page); err != nil {
		t.Fatal(err)
	}
	return response.Body.String()
}

func TestEveryPageThatExplainsARefusalWordsItsHints(t *testing.T) {
	t.Parallel()
	step := api.Hint{ID: api.HintReadAgain}
	refusal := api.Errorf(api.Busy, "Busy", "It is held.").WithHints(step)
	standing := &api.Standing{Code: api.Busy, Title: "Busy", Reason: "It is held.", Hints: []api.Hint{step}}
	want := "It is held. " + hint.Dashboard.Text(step)

	for _, page := range []content{
		problemPage{Problem: refusal},
		signInPage{Refusal: refusal},
		claimPage{Why: standing},
		queuePage{Waiters: []waiterRow{{Why: standing}}},
	} {
		if !strings.Contains(html.UnescapeString(render(t, page)), want) {
			t.Errorf("the %s page does not say %q", page.template(), want)
		}
	}
}

func TestTheOverviewNamesUnreadableObjectsAndCountsTheRest(t *testing.T) {
	t.Parallel()
	var objects []api.Unreadable
	for i := range 23 {
		objects = append(objects, api.Unreadable{
			Kind:    api.KindResourceInstance,
			ID:      fmt.Sprint("id-", i),
			Name:    fmt.Sprint("gpu-", i),
			Problem: "<b> is not a model.",
		})
	}

	// The fleet is empty if none of its instances can be read.
	source := render(t, overviewPage{Empty: true, Unreadable: listUnreadable(objects)})
	for _, want := range []string{"gpu-19", "id-19", "resource instance", "&lt;b&gt; is not a model.", "and 3 more"} {
		if !strings.Contains(source, want) {
			t.Errorf("the page lacks %q", want)
		}
	}
	if strings.Contains(source, "gpu-20") {
		t.Error("the page lists more than 20 objects")
	}
	if strings.Contains(render(t, overviewPage{Empty: true}), "cannot accept") {
		t.Error("the page warns although every object is readable")
	}
}
