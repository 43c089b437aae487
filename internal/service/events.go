package service

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/stored"
)

const (
	// eventsPerRead is how many events one query reads, and maxEventsScanned how many one page looks through for
	// those that the caller wants. The events of one object are found by an index, and are all looked through.
	eventsPerRead, maxEventsScanned = 200, 10_000
	// maxRevisionsSearched is how much of the log the database searches for one page of the events with an action
	// or an actor. Those have no index, since that would slow every write.
	maxRevisionsSearched = 500_000
	// followInterval is how often a follower looks for new events.
	followInterval = 250 * time.Millisecond
)

// Events reads one page of the events that a query picks and the caller may see.
// With Follow, it waits until there is one or stop is closed.
func (s *Service) Events(
	ctx context.Context, call Call, query api.EventQuery, stop <-chan struct{},
) (api.Page[api.Event], error) {
	scan, err := newEventScan(call, query)
	if err != nil {
		return api.Page[api.Event]{}, err
	}
	for {
		page, err := s.eventPage(ctx, scan)
		if err != nil || !query.Follow || len(page.Items) > 0 || scan.stoppedShort {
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

// readLog calls read with a snapshot and its head. It fails if the database has been replaced, since another
// database's revisions do not continue those that the caller knows.
func (s *Service) readLog(ctx context.Context, read func(store.Reader, store.Head) error) error {
	return s.store.Snapshot(ctx, func(db store.Reader) error {
		head, err := db.Head(ctx)
		if err != nil {
			return err
		}
		if err := s.replica.CheckIdentity(head); err != nil {
			return err
		}
		return read(db, head)
	})
}

// eventPage goes on with a scan, in one snapshot, so that no body is pruned between an event and its reading.
func (s *Service) eventPage(ctx context.Context, scan *eventScan) (api.Page[api.Event], error) {
	var page api.Page[api.Event]
	if err := s.replica.RecordDue(ctx); err != nil {
		return page, err
	}
	err := s.readLog(ctx, func(db store.Reader, head store.Head) error {
		events, err := scan.nextPage(ctx, db, head.Revision)
		if err != nil {
			return err
		}
		page.Items, err = withObjects(ctx, db, events)
		return err
	})
	if scan.stoppedShort || scan.query.Follow {
		page.NextCursor = strconv.FormatInt(scan.last, 10)
	}
	return page, err
}

// eventScan goes through the log in either direction.
type eventScan struct {
	query api.EventQuery
	call  Call
	// last is the revision that the scan has come to. Going back, 0 means that the scan has not begun.
	last int64
	// stoppedShort is set if the last page did not reach the end of the log.
	stoppedShort bool
}

func newEventScan(call Call, query api.EventQuery) (*eventScan, error) {
	if query.Kind != "" && !slices.Contains(api.Kinds(), query.Kind) {
		return nil, invalidQuery("There is no kind %s. Choose %s.", spell.Quote(query.Kind), spell.Or(api.Kinds()))
	}
	if err := checkAction(query.Action); err != nil {
		return nil, err
	}
	if query.Follow && query.Newest {
		return nil, invalidQuery("follow goes forward and newest goes back. Set one of them.")
	}
	if err := call.mayList(query.Kind, query.Project); err != nil {
		return nil, err
	}
	last, err := parseCursor(query.Cursor)
	if !query.Newest {
		last = max(last, query.After)
	}
	query.Limit = pageSize(query.Limit)
	return &eventScan{query: query, call: call, last: last}, err
}

func checkAction(action api.Action) error {
	if action == "" || slices.Contains(api.Actions(), action) {
		return nil
	}
	return invalidQuery("There is no action %s. Choose %s. A release is deleted, and a drain is updated.",
		spell.Quote(action), spell.Or(api.Actions()))
}

// nextPage finds wanted events until the page is full, by their number or by their size. It has at least one
// if any is found, however large. head is the revision at the end of the log.
//
// The cursor never depends on which events of an object the caller may not see. It would otherwise tell a member
// whether another project has a claim of some name.
func (s *eventScan) nextPage(ctx context.Context, db store.Reader, head int64) ([]store.Event, error) {
	var page []store.Event
	var pageBytes int64
	s.stoppedShort = true
	limit, err := s.searchLimit(ctx, db, head)
	if err != nil {
		return nil, err
	}
	for scanned := 0; scanned < maxEventsScanned || s.query.Object != ""; scanned += eventsPerRead {
		events, err := db.Events(ctx, s.remaining(limit))
		if err != nil {
			return nil, err
		}
		labels, err := s.labelsToSearch(ctx, db, events)
		if err != nil {
			return nil, err
		}
		for _, next := range events {
			if s.wants(next.Event.Record) && s.mentionsText(next.Event, labels) {
				pageBytes += next.BodyBytes
				if len(page) == s.query.Limit || len(page) > 0 && pageBytes > api.MaxEventPageBytes {
					s.stopShortOf(next.Event.Revision)
					return page, nil
				}
				page = append(page, next.Event)
			}
			s.last = next.Event.Revision
		}
		if len(events) < eventsPerRead {
			s.finishPage(limit, head)
			break
		}
	}
	return page, nil
}

// searchLimit is the first revision that the next page does not search, or 0 if it may go to the end of the log.
func (s *eventScan) searchLimit(ctx context.Context, db store.Reader, head int64) (int64, error) {
	if !s.isSearch() || s.query.Object != "" {
		return 0, nil
	}
	oldest, err := db.OldestRevision(ctx)
	if err != nil {
		return 0, err
	}
	rest := s.remaining(0)
	first, last := max(rest.After, oldest-1)+1, min(rest.Before-1, head)
	switch {
	case rest.After >= head || last-first < maxRevisionsSearched:
		return 0, nil
	case s.query.Newest:
		return last - maxRevisionsSearched, nil
	default:
		return first + maxRevisionsSearched, nil
	}
}

// isSearch reports whether the database picks among the events by their action or their actor.
func (s *eventScan) isSearch() bool { return s.query.Action != "" || s.query.Actor != "" }

// finishPage notes that the scan has come to its limit or, with none, to the end of the log.
func (s *eventScan) finishPage(limit, head int64) {
	if limit != 0 {
		s.stopShortOf(limit)
		return
	}
	s.stoppedShort = false
	s.last = max(s.last, head) // Only a follower goes on from here.
}

// stopShortOf makes a revision the next that the scan looks at.
func (s *eventScan) stopShortOf(revision int64) {
	if s.query.Newest {
		s.last = revision + 1
	} else {
		s.last = revision - 1
	}
}

// remaining is the part of the log that the scan has not looked at, up to a limit unless that is 0.
func (s *eventScan) remaining(limit int64) store.EventRange {
	rest := store.EventRange{
		After: s.last, Before: cmp.Or(limit, math.MaxInt64), NewestFirst: s.query.Newest, Limit: eventsPerRead,
		Object: s.query.Object, Action: s.query.Action,
	}
	if s.query.Newest {
		rest.After = max(s.query.After, limit)
		rest.Before = cmp.Or(s.last, math.MaxInt64)
	}
	if actor := s.query.Actor; actor != "" {
		rest.Actors = []string{actor, "token:" + actor, "local:" + actor}
	}
	if s.isSearch() {
		// Otherwise the cursor would tell a member who is busy in other projects.
		rest.Project = cmp.Or(s.call.Project, s.query.Project)
	}
	return rest
}

func (s *eventScan) wants(record store.Record) bool {
	kindMatches := s.query.Kind == "" || s.query.Kind == record.Kind
	projectMatches := s.query.Project == "" || s.query.Project == record.ProjectName()
	return kindMatches && projectMatches && s.call.sees(record)
}

// labelsToSearch reads the labels that the wanted claims had at some events, if the query has a text.
func (s *eventScan) labelsToSearch(
	ctx context.Context, db store.Reader, events []store.SizedEvent,
) (claimLabels, error) {
	labels := claimLabels{}
	if s.query.Text == "" {
		return labels, nil
	}
	var versions []store.ClaimVersion
	for _, sized := range events {
		if record := sized.Event.Record; record.Kind.IsClaim() && s.wants(record) {
			versions = append(versions, store.ClaimVersion{ID: record.ID, BodyID: record.BodyID})
		}
	}
	return labels, labels.addFromBodies(ctx, db, versions)
}

func (s *eventScan) mentionsText(event store.Event, labels claimLabels) bool {
	record := event.Record
	text := strings.ToLower(s.query.Text)
	return text == "" || record.ID == text || anyContains(text, record.Name, record.Owner, event.Reason) ||
		anyContains(text, labels[store.ClaimVersion{ID: record.ID, BodyID: record.BodyID}]...)
}

// withObjects reads the bodies of events, and gives the events as the API shows them.
func withObjects(ctx context.Context, db store.Reader, events []store.Event) ([]api.Event, error) {
	ids := make([]int64, len(events))
	for i, event := range events {
		ids[i] = event.Record.BodyID
	}
	bodies, err := db.Bodies(ctx, ids)
	if err != nil {
		return nil, err
	}
	shown := make([]api.Event, len(events))
	for i, event := range events {
		event.Record.Body = bodies[event.Record.BodyID]
		if shown[i], err = stored.ShowEvent(event); err != nil {
			return nil, err
		}
	}
	return shown, nil
}
