package service

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/fleetview"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/replica"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

const defaultPageSize = 100

// Get reads the object with an id.
func (c *Collection[T]) Get(ctx context.Context, call Call, id string) (T, error) {
	var none T
	if err := call.mayRead(none.Kind()); err != nil {
		return none, err
	}
	record, err := c.find(ctx, c.service.store.Get, call, id)
	if err != nil {
		return none, err
	}
	return c.present(ctx, call, record)
}

// List reads one page of the objects that a query picks, oldest first. An object that exists throughout is on
// exactly one page. A member gets nothing of other projects.
func (c *Collection[T]) List(ctx context.Context, call Call, query api.Query) (api.Page[T], error) {
	page := api.Page[T]{Items: []T{}}
	listing, err := listingOf(call, api.KindOf[T](), query)
	if err != nil {
		return page, err
	}
	pick, err := c.service.picker(ctx, call, listing, query)
	if err != nil {
		return page, err
	}
	records, cursor, err := c.service.readPage(ctx, listing, pick)
	if err != nil {
		return page, err
	}
	// What another database lacks would be taken for deleted.
	if err := c.service.Ping(ctx); err != nil {
		return page, err
	}
	page.NextCursor = cursor
	page.Items, err = c.presentAll(ctx, call, records)
	return page, err
}

func invalidQuery(format string, args ...any) error {
	return api.Errorf(api.Invalid, "Invalid query", format, args...)
}

func listingOf(call Call, kind api.Kind, query api.Query) (store.Listing, error) {
	if err := call.mayList(kind, query.Project); err != nil {
		return store.Listing{}, err
	}
	for _, text := range []string{query.ID, query.Name, query.Project, query.Owner} {
		if !store.Storable(text) {
			return store.Listing{}, invalidQuery("A name or an id is UTF-8 text with no NUL character.")
		}
	}
	if query.Owner != "" && !kind.IsClaim() {
		return store.Listing{}, invalidQuery("Only claims are filtered by owner. Remove that parameter.")
	}
	from, err := parseCursor(query.Cursor)
	listing := store.Listing{
		Kind: kind, ID: query.ID, Project: query.Project, Name: query.Name, Owner: query.Owner, Live: query.Live,
		From: from, Limit: pageSize(query.Limit),
	}
	if kind.IsClaim() {
		listing.Project = cmp.Or(query.Project, call.Project)
	}
	return listing, err
}

func pageSize(limit int) int {
	if limit <= 0 {
		return defaultPageSize
	}
	return limit
}

func parseCursor(cursor string) (int64, error) {
	position, err := strconv.ParseInt(cmp.Or(cursor, "0"), 10, 64)
	if err != nil || position < 0 {
		return 0, api.Errorf(api.Invalid, "Invalid cursor",
			"%s is not a cursor. Pass the next_cursor of the page before.", spell.Quote(cursor))
	}
	return position, nil
}

// recordPicker gives a record as a list should show it, and reports whether it belongs in the list.
type recordPicker func(store.Record) (store.Record, bool)

// picker adds to a listing what the database cannot tell: what the caller may see, which instances a filter
// matches, and which claims time has ended.
func (s *Service) picker(
	ctx context.Context, call Call, listing store.Listing, query api.Query,
) (recordPicker, error) {
	filtered := !query.MatchesAll() || query.Status != ""
	switch {
	case filtered && listing.Kind != api.KindResourceInstance:
		return nil, invalidQuery(
			"Only instances are filtered by type, instance, attributes, where and status. Remove those parameters.")
	case filtered:
		return s.instancePicker(ctx, query)
	case listing.Kind.IsClaim():
		view, err := s.replica.View(ctx)
		return func(record store.Record) (store.Record, bool) {
			record, exists := view.Current(record)
			leftOut := listing.Live && record.State == api.StateExpired
			return record, exists && !leftOut && call.sees(record)
		}, err
	default:
		return func(record store.Record) (store.Record, bool) { return record, call.sees(record) }, nil
	}
}

// instancePicker picks the instances that have a query's selector and status. It is nil if there are none.
func (s *Service) instancePicker(ctx context.Context, query api.Query) (recordPicker, error) {
	view, selector, err := s.viewWithSelector(ctx, query.Filter)
	if err != nil {
		return nil, err
	}
	names := fleetview.Select(view.State.Ledger(), selector, api.InstanceStatus(query.Status), view.Now)
	if len(names) == 0 {
		return nil, nil
	}
	return func(record store.Record) (store.Record, bool) {
		_, matches := slices.BinarySearch(names, record.Name)
		return record, matches
	}, nil
}

// readPage reads until it has a page of picked records, and knows whether more follow.
func (s *Service) readPage(
	ctx context.Context, listing store.Listing, pick recordPicker,
) (page []store.Record, cursor string, err error) {
	if pick == nil { // A janitor that polls for work then reads no record.
		return nil, "", nil
	}
	size := listing.Limit
	listing.Limit++
	for {
		records, err := s.store.List(ctx, listing)
		if err != nil {
			return nil, "", err
		}
		for _, record := range records {
			record, picked := pick(record)
			if !picked {
				continue
			}
			if len(page) == size {
				return page, strconv.FormatInt(record.Position, 10), nil
			}
			page = append(page, record)
		}
		if len(records) < listing.Limit {
			return page, "", nil
		}
		listing.From = records[len(records)-1].Position + 1
	}
}

// viewWithSelector reads the state, and the selector that a filter stands for. A selector that names a missing
// instance, type or attribute is an error, and not just a selector that matches nothing.
func (s *Service) viewWithSelector(ctx context.Context, filter api.Filter) (replica.View, demand.Selector, error) {
	selector, err := selectorOf(filter)
	if err != nil {
		return replica.View{}, selector, err
	}
	view, err := s.replica.View(ctx)
	if err != nil {
		return view, selector, err
	}
	return view, selector, view.State.Ledger().CheckSelector(selector).Err()
}

func selectorOf(filter api.Filter) (demand.Selector, error) {
	given := api.Selector{Where: filter.Where}
	if filter.Type != "" {
		given.Type = &filter.Type
	}
	if filter.Instance != "" {
		given.Instance = &filter.Instance
	}
	if filter.Attributes != "" && json.Unmarshal([]byte(filter.Attributes), &given.Attributes) != nil {
		return demand.Selector{}, invalidQuery(`attributes is a JSON object of strings, such as {"rack":"r1"}.`)
	}
	selector, problems := demand.ParseSelector(api.Root, &given, nil)
	return selector, problems.Err()
}
