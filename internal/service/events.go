package service

import (
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

const (
	// eventsPerRead is how many events are in memory at once, and mostEventsRead
	// how many one page looks through for those that the caller wants.
	eventsPerRead, mostEventsRead = 200, 10_000
	// followInterval is how often a follower looks for new events.
	followInterval = 250 * time.Millisecond
)

// Events reads one page of the events that a query picks and the caller may see.
// With Follow, it waits until there is one or stop is closed.
func (s *Service) Events(ctx context.Context, call Call, query api.EventQuery, stop <-chan struct{}) (api.Page[api.Event], error) {
	scan, err := newEventScan(call, query)
	if err != nil {
		return api.Page[api.Event]{}, err
	}
	for {
		more, err := scan.run(ctx, s.store.Reader)
		if err == nil {
			err = s.Ping(ctx) // another database's revisions do not continue the cursor
		}
		page := api.Page[api.Event]{Items: scan.found}
		if more || query.Follow {
			page.NextCursor = strconv.FormatInt(scan.last, 10)
		}
		if err != nil || more || !query.Follow || len(scan.found) > 0 {
			return page, err
		}
		select {
		case <-ctx.Done():
			return page, ctx.Err()
		case <-stop:
			return page, nil
		case <-time.After(followInterval):
		}
	}
}

// eventScan goes through the log in either direction.
type eventScan struct {
	api.EventQuery
	call Call
	// last is the revision last looked at. Going back, 0 is the start.
	last  int64
	found []api.Event
}

func newEventScan(call Call, query api.EventQuery) (*eventScan, error) {
	const title = "Invalid query"
	kinds := api.Kinds()
	if query.Kind != "" && !slices.Contains(kinds, query.Kind) {
		return nil, api.Errorf(api.Invalid, title, "There is no kind %s. Choose %s.", spell.Quote(query.Kind), spell.Or(kinds))
	}
	if query.Follow && query.Newest {
		return nil, api.Errorf(api.Invalid, title, "follow goes forward and newest goes back. Set one of them.")
	}
	if err := call.mayList(query.Kind, query.Project); err != nil {
		return nil, err
	}
	last, err := parseCursor(query.Cursor)
	if !query.Newest {
		last = max(last, query.After)
	}
	if query.Limit <= 0 {
		query.Limit = defaultPageSize
	}
	return &eventScan{EventQuery: query, call: call, last: last, found: []api.Event{}}, err
}

// run fills the page, and reports whether it stopped short of the end of the log.
func (s *eventScan) run(ctx context.Context, db store.Reader) (more bool, err error) {
	for range mostEventsRead / eventsPerRead {
		events, err := s.next(ctx, db)
		if err != nil || len(events) == 0 {
			return false, err
		}
		for _, event := range events {
			if s.wants(event.Record) {
				if len(s.found) == s.Limit {
					return true, nil
				}
				s.found = append(s.found, shown(event))
			}
			s.last = event.Revision
		}
	}
	return true, nil
}

// next reads the events that come next in the scan's direction.
func (s *eventScan) next(ctx context.Context, db store.Reader) ([]store.Event, error) {
	if !s.Newest {
		return db.EventsAfter(ctx, s.last, eventsPerRead)
	}
	if s.last == 0 {
		head, err := db.Head(ctx)
		if err != nil {
			return nil, err
		}
		s.last = head.Revision + 1
	}
	// Revisions have no gaps, but for the oldest events, which are past their retention.
	events, err := db.EventsAfter(ctx, max(s.last-1-eventsPerRead, s.After), eventsPerRead)
	events = slices.DeleteFunc(events, func(e store.Event) bool { return e.Revision >= s.last })
	slices.Reverse(events)
	return events, err
}

func (s *eventScan) wants(record store.Record) bool {
	return s.call.sees(record) &&
		(s.Kind == "" || s.Kind == record.Kind) &&
		(s.Project == "" || s.Project == ownerOf(record)) &&
		(s.Object == "" || s.Object == record.ID || s.Object == record.Name)
}

func shown(e store.Event) api.Event {
	return api.Event{
		Revision: e.Revision, At: e.At, Actor: e.Actor, Action: string(e.Action), Reason: e.Reason,
		Kind: e.Kind, ID: e.ID, Name: e.Name, Project: e.Project, Object: json.RawMessage(e.Body),
	}
}
