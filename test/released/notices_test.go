//go:build released

package released

import (
	"encoding/json"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// The release has no events expiring and degraded. So this build's log is compared as it would be without them:
// its pages are filled up with other events, and its revisions are counted without them.

const eventsRoute, fleetRoute = "/v1/events", "/v1/fleet"

// sendWithoutNotices is send, with the answer that a database without notices would give.
func (b *build) sendWithoutNotices(r request) (int, string) {
	status, text := b.send(r)
	path, rawQuery, _ := strings.Cut(r.path, "?")
	switch {
	case !b.hasNotices || status != http.StatusOK:
		return status, text
	case path == eventsRoute:
		return status, b.pageWithoutNotices(r.caller, rawQuery)
	case path == fleetRoute:
		return status, b.fleetWithoutNotices(text)
	default:
		return status, text
	}
}

// fleetWithoutNotices corrects the tickets of the waiters, since a ticket is the revision that created the claim.
func (b *build) fleetWithoutNotices(text string) string {
	var fleet object
	must(b.t, json.Unmarshal([]byte(text), &fleet))
	if len(fleet.children("waiters")) == 0 {
		return text
	}
	renumber(fleet.children("waiters"), "ticket", b.noticeRevisions())
	return toJSON(fleet)
}

// renumber takes the earlier notices out of a field that has a revision.
func renumber(objects []object, field string, notices []int) {
	for _, o := range objects {
		if earlierNotices, _ := slices.BinarySearch(notices, o.number(field)); earlierNotices > 0 {
			o[field] = o.number(field) - earlierNotices
		}
	}
}

func (b *build) pageWithoutNotices(caller, rawQuery string) string {
	query, err := url.ParseQuery(rawQuery)
	must(b.t, err)
	notices := b.noticeRevisions()
	if after, err := strconv.Atoi(query.Get("after")); err == nil {
		query.Set("after", strconv.Itoa(revisionAmong(notices, after)))
	}
	limit, err := strconv.Atoi(query.Get("limit"))
	must(b.t, err)

	events, cursor := b.readOtherEvents(caller, query, limit)
	if cursor != "" {
		query.Set("cursor", cursor)
		if next, _ := b.readOtherEvents(caller, query, 1); len(next) == 0 {
			cursor = ""
		}
	}
	renumber(events, "revision", notices)
	return toJSON(object{"items": events, "next_cursor": cursor})
}

// revisionAmong is what a revision of the release becomes in a log that also has some notices.
func revisionAmong(notices []int, revision int) int {
	for _, notice := range notices {
		if notice <= revision {
			revision++
		}
	}
	return revision
}

// readOtherEvents reads up to so many events that are not notices, and gives the cursor after the last of them.
func (b *build) readOtherEvents(caller string, query url.Values, limit int) (events []object, cursor string) {
	events = []object{}
	for {
		query.Set("limit", strconv.Itoa(limit-len(events)))
		page := b.readEventPage(caller, query)
		for _, event := range page.children("items") {
			if !api.Action(event.text("action")).IsNotice() {
				events = append(events, event)
			}
		}
		cursor = page.text("next_cursor")
		if cursor == "" || len(events) == limit {
			return events, cursor
		}
		query.Set("cursor", cursor)
	}
}

// noticeRevisions lists the revisions of all notices, in order. No scenario has more than a page of either action.
func (b *build) noticeRevisions() []int {
	var revisions []int
	for _, action := range []api.Action{api.ActionExpiring, api.ActionDegraded} {
		page := b.readEventPage(admin, url.Values{"action": {string(action)}, "limit": {"1000"}})
		for _, event := range page.children("items") {
			revisions = append(revisions, event.number("revision"))
		}
	}
	slices.Sort(revisions)
	return revisions
}

func (b *build) readEventPage(caller string, query url.Values) object {
	status, text := b.send(request{caller: caller, method: http.MethodGet, path: eventsRoute + "?" + query.Encode()})
	if status != http.StatusOK {
		b.t.Fatalf("A page of events was refused: %s", text)
	}
	var page object
	must(b.t, json.Unmarshal([]byte(text), &page))
	return page
}
