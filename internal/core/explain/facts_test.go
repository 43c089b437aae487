package explain_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func holder(id string, end int) api.Holder {
	return api.Holder{ID: id, Name: id, Kind: api.KindReservation, Project: api.DefaultProject, ExpiresAt: hour(end)}
}

func TestBusyRefusalSaysWhenWhoAndHowMuch(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 8))
	l.Book("train", gpu("H100:6"), hours(0, 2))
	l.Book("no cards", portion("'cpu': 1"), hours(0, 1))
	refusal := l.IsBusy("", gpu("H100:4"), hours(0, 1))
	coretest.WantSame(t, refusal.Facts, api.Facts{
		FitsFrom:  hour(2),
		Blockers:  []api.Holder{holder("train", 2)},
		Shortfall: []api.Shortfall{{Resource: "devices", Model: "H100", Needed: 4, Available: 2}},
	})
	coretest.WantSame(t, refusal.Hints, []api.Hint{
		{ID: api.HintWaitInQueue, Field: "/wait"},
		{ID: api.HintStartAt, Field: "/starts_at", Value: "2027-01-05T14:00:00Z"},
	})

	waiting := l.IsBusy("", "{'wait': '1h', 'requests': [{'resources': {'gpu': 'H100:4'}}]}", hours(0, 1))
	coretest.WantSame(t, coretest.HintIDs(waiting.Hints), []api.HintID{api.HintStartAt})
}

func TestShortfallOfAFractionOrOfAnInstanceThatIsHeldWhole(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 1))
	l.Hold("most", h100s("PACK", 0.75))
	coretest.WantSame(t, l.Refuses("", h100s("PACK", 0.5), api.Busy).Facts.Shortfall,
		[]api.Shortfall{{Resource: "devices", Model: "H100", Needed: 0.5, Available: 0.25}})
	l.Drop("most")
	l.Hold("all", whole(""))
	for request, want := range map[string]api.Shortfall{
		gpu("1"):            {Resource: "devices", Model: api.AnyModel, Needed: 1},
		portion("'cpu': 2"): {Resource: "cpu_millis", Needed: 2000},
		whole(""):           {Resource: "instances", Needed: 1},
	} {
		coretest.WantSame(t, l.Refuses("", request, api.Busy).Facts.Shortfall, []api.Shortfall{want})
	}
}

func TestOverQuotaRefusalListsWhatIsLeftAndWhoHasTheRest(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 8))
	l.Limit("{'devices': {'H100': 4}}")
	l.Book("train", gpu("H100:3"), hours(0, 2))
	l.Book("no cards", portion("'cpu': 1"), hours(0, 2))
	_, refusal := l.Try("", l.RequestFor(gpu("H100:2"), hours(0, 1)))
	coretest.WantSame(t, refusal.Facts, api.Facts{
		Blockers:  []api.Holder{holder("train", 2)},
		Shortfall: []api.Shortfall{{Resource: "devices", Model: "H100", Needed: 2, Available: 1}},
	})
}

func TestRefusalForAWaiterOrABookingNamesIt(t *testing.T) {
	l := coretest.NewLab(t, h100Server("a", 8))
	l.Book("holder", gpu("H100:4"), hours(0, 2))
	large := l.AddWaiter("large", gpu("H100:8"), 1)
	l.ServeAll(coretest.Noon)
	waiter := api.Holder{ID: "large", Name: "large", Kind: api.KindReservation, Project: "default", StartsAt: hour(2)}

	refusal := l.IsBusy("", gpu("H100:1"), hours(0, 3))
	coretest.WantSame(t, refusal.Facts.Blockers, []api.Holder{waiter})
	wantHints := []api.HintID{api.HintEndBeforeWaiter, api.HintWaitInQueue, api.HintStartAt}
	coretest.WantSame(t, coretest.HintIDs(refusal.Hints), wantHints)
	longer := l.IsBusy("holder", gpu("H100:4"), hours(0, 3))
	coretest.WantSame(t, coretest.HintIDs(longer.Hints), []api.HintID{api.HintQueueNewClaim})

	l.Queue.Remove(large.ID, 0, large.Ticket)
	l.Book("next", gpu("H100:8"), hours(2, 3))
	booking := holder("next", 3)
	booking.StartsAt = hour(2)
	coretest.WantSame(t, l.IsBusy("holder", gpu("H100:4"), hours(0, 3)).Facts.Blockers, []api.Holder{booking})
}

func TestBlockersStopAtTheLimit(t *testing.T) {
	l := coretest.NewLab(t, server("a"))
	for range api.MaxBlockers + 5 {
		l.Reserve(portion("'cpu': 2"))
	}
	coretest.WantSame(t, len(l.Refuses("", portion("'cpu': 60"), api.Busy).Facts.Blockers), api.MaxBlockers)
	l.Limit("{'cpu': 50}")
	coretest.WantSame(t, len(l.Refuses("", portion("'cpu': 1"), api.OverQuota).Facts.Blockers), api.MaxBlockers)
}
