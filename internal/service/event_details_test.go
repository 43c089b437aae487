package service_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/eventtext"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// expectUpdate compares the details of the latest update of an object.
func expectUpdate(t *testing.T, fleet *dibstest.Fleet, object, want string) api.Event {
	t.Helper()
	query := api.EventQuery{Object: object, Action: api.ActionUpdated, Newest: true}
	for event, err := range fleet.Client.Events(t.Context(), query) {
		succeed(t, err)
		if got := eventtext.Details(event, func(at time.Time) string { return at.Format("15:04") }); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
		return event
	}
	t.Fatalf("%s has had no update", object)
	return api.Event{}
}

func TestAnUpdateOfTheInventorySaysWhatItChanged(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	runSQL(t, fleet, "DELETE FROM events") // The version before may be older than the log.
	for _, step := range []struct {
		edit func(*api.ResourceInstance)
		want string
	}{
		{func(i *api.ResourceInstance) { i.Drain = new(true) }, "Drained."},
		{func(i *api.ResourceInstance) { i.Drain = nil }, "No longer drained."},
		{func(i *api.ResourceInstance) { i.Devices[0].DrainedIndices = []int64{1, 2} }, "Drained H100 cards 1-2."},
		{
			func(i *api.ResourceInstance) { i.Devices[0].DrainedIndices = []int64{2, 5} },
			"Drained H100 card 5. No longer drained: H100 card 1.",
		},
		{
			func(i *api.ResourceInstance) { i.Attributes = map[string]string{"rack": "row 1"} },
			`Set attributes.rack to "row 1".`,
		},
		{
			func(i *api.ResourceInstance) { i.Attributes, i.CPU = nil, new(api.Quantity("32")) },
			`Changed cpu from 64 to 32. Removed attributes.rack, which was "row 1".`,
		},
		{func(*api.ResourceInstance) {}, ""},
	} {
		dibstest.Edit(fleet, "a", step.edit)
		expectUpdate(t, fleet, "a", step.want)
	}
	dibstest.Edit(fleet, api.DefaultProject, func(p *api.Project) {
		p.Quota = &api.Quota{Devices: map[string]float64{"H100": 4}}
	})
	expectUpdate(t, fleet, api.DefaultProject, "Set quota.devices.H100 to 4.")
}

func TestAnUpdateOfAClaimSaysWhatItChanged(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t, dibstest.Node("b", "A100", 8))
	job := fleet.MustReserve("H100:2", dibstest.TTL("1h"))
	dibstest.Edit(fleet, job.ID, dibstest.TTL("2h"))
	expectUpdate(t, fleet, job.ID, "Its lease now ends at 14:00. Changed ttl from 1h to 2h.")

	dibstest.Edit(fleet, job.ID, func(r *api.Reservation) { r.Requests[0].Resources.GPU = new(api.Quantity("A100:1")) })
	expectUpdate(t, fleet, job.ID,
		"Changed requests[default].resources.gpu from H100:2 to A100:1. Moved default[0] from a[0-1] to b[0].")

	dibstest.Edit(fleet, job.ID, func(r *api.Reservation) { r.Owner = "ada" })
	dibstest.Edit(fleet, job.ID, func(r *api.Reservation) { r.Owner = "bob" })
	expectUpdate(t, fleet, job.ID, `It was handed over from "ada" to "bob".`)

	dibstest.Edit(fleet, "b", func(i *api.ResourceInstance) { i.Name = "c" })
	expectUpdate(t, fleet, job.ID, `The instance "b" was renamed to "c".`)
}

func TestTheChangesOfAnEventAreBounded(t *testing.T) {
	t.Parallel()
	fleet := timedFleet(t)
	job := fleet.MustReserve("H100:1")
	labels := map[string]string{"z": "z"}
	for i := range 30 {
		labels[fmt.Sprint("l", 10+i)] = "x"
	}
	labels["l20"] = strings.Repeat("é", 1000)
	dibstest.Edit(fleet, job.ID, func(r *api.Reservation) { r.Labels = labels })
	event := expectUpdate(t, fleet, job.ID, "Set labels.l10 to x. Set labels.l11 to x. Set labels.l12 to x. "+
		"Set labels.l13 to x. Set labels.l14 to x. And 26 more changes.")
	if len(event.Changes) != api.MaxChangesListed || event.Changes[10].To != strings.Repeat("é", 148)+"..." {
		t.Errorf("the changes are %v", event.Changes)
	}
}

func TestASearchOfALongLogTakesSeveralPagesAndMissesNothing(t *testing.T) {
	t.Parallel()
	const gap = 600_000
	fleet := timedFleet(t)
	for _, name := range []string{"first", "second", "third"} {
		runSQL(t, fleet, fmt.Sprint("UPDATE ledger SET revision = revision + ", gap))
		fleet.MustReserve("H100:1", dibstest.Named(name))
	}
	dibs := openService(t, fleet)
	for _, newest := range []bool{false, true} {
		query := api.EventQuery{Action: api.ActionCreated, Kind: api.KindReservation, Newest: newest}
		var names []string
		pages := 0
		for ; pages == 0 || query.Cursor != ""; pages++ {
			page, err := dibs.Events(t.Context(), service.Admin("test"), query, nil)
			succeed(t, err)
			for _, event := range page.Items {
				names = append(names, event.Name)
			}
			query.Cursor = page.NextCursor
		}
		if newest {
			slices.Reverse(names)
		}
		if pages != 4 || !slices.Equal(names, []string{"first", "second", "third"}) {
			t.Errorf("newest %t: found %v on %d pages", newest, names, pages)
		}
	}
}
