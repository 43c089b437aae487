package dashboard

import (
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/booking"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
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

// A real search takes too long to reach its limit, so this test starts from its result.
func TestTheFormSaysWhenTheSearchReachedItsLimit(t *testing.T) {
	t.Parallel()
	const caution = "reached its limit before it had tried every earlier start"
	now := time.Date(2027, time.March, 23, 9, 40, 0, 0, time.UTC)
	v := &visit{address: newAddress(findPage, nil), clock: clock{now: now}}
	for _, mayBeSooner := range []bool{false, true} {
		during := ledger.Window{Start: now.Add(time.Hour), End: now.Add(2 * time.Hour)}
		answer := v.offer(booking.Request{GPU: "H100:8"}, state.Offer{During: during, MayBeSooner: mayBeSooner})
		if warns := strings.Contains(render(t, findTimePage{Offer: answer}), caution); warns != mayBeSooner {
			t.Errorf("MayBeSooner is %v, and the caution's presence is %v", mayBeSooner, warns)
		}
	}

	undecided := v.refusal(api.Errorf(api.SearchLimit, "No start found", "The search reached its limit."))
	if source := render(t, findTimePage{Refusal: undecided}); !strings.Contains(source, "No start found") {
		t.Errorf("a search that found nothing before its limit gives %s", source)
	}
}
