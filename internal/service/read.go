package service

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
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
	record, err := c.find(ctx, c.service.store.Reader, call, id)
	if err != nil {
		return none, err
	}
	return c.present(ctx, call, record)
}

// List reads one page of the objects that a query picks, oldest first. An object
// that exists throughout is on exactly one page. A member gets nothing of other projects.
func (c *Collection[T]) List(ctx context.Context, call Call, query api.Query) (api.Page[T], error) {
	page := api.Page[T]{Items: []T{}}
	listing, err := listingOf(call, api.KindOf[T](), query)
	if err != nil {
		return page, err
	}
	wanted, err := c.service.filter(ctx, listing.Kind, query.Filter)
	if err != nil {
		return page, err
	}
	records, next, err := c.service.page(ctx, listing, func(r store.Record) bool { return call.sees(r) && wanted(r) })
	if err == nil {
		err = c.service.Ping(ctx) // what another database lacks would read as deleted
	}
	if err != nil {
		return page, err
	}
	page.NextCursor = next
	page.Items, err = c.presentAll(ctx, call, records)
	return page, err
}

func listingOf(call Call, kind api.Kind, query api.Query) (store.Listing, error) {
	listing := store.Listing{Kind: kind, ID: query.ID, Project: query.Project, Name: query.Name, Live: query.Live, Limit: query.Limit}
	if err := call.mayList(kind, query.Project); err != nil {
		return listing, err
	}
	if kind.IsClaim() {
		listing.Project = cmp.Or(query.Project, call.Project)
	}
	if listing.Limit <= 0 {
		listing.Limit = defaultPageSize
	}
	if !store.Storable(query.ID) || !store.Storable(query.Name) || !store.Storable(query.Project) {
		return listing, api.Errorf(api.Invalid, "Invalid query", "A name or an id is UTF-8 text with no NUL character.")
	}
	var err error
	listing.From, err = parseCursor(query.Cursor)
	return listing, err
}

func parseCursor(cursor string) (int64, error) {
	position, err := strconv.ParseInt(cmp.Or(cursor, "0"), 10, 64)
	if err != nil || position < 0 {
		return 0, api.Errorf(api.Invalid, "Invalid cursor", "%s is not a cursor. Pass the next_cursor of the page before.", spell.Quote(cursor))
	}
	return position, nil
}

// page reads until it has a page of wanted records and knows whether more follow.
func (s *Service) page(ctx context.Context, listing store.Listing, wanted func(store.Record) bool) (page []store.Record, cursor string, err error) {
	size := listing.Limit
	listing.Limit++
	for {
		records, err := s.store.List(ctx, listing)
		if err != nil {
			return nil, "", err
		}
		for _, record := range records {
			if !wanted(record) {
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

// filter tells the records that a filter matches.
func (s *Service) filter(ctx context.Context, kind api.Kind, filter api.Filter) (func(store.Record) bool, error) {
	if filter == (api.Filter{}) {
		return func(store.Record) bool { return true }, nil
	}
	if kind != api.KindResourceInstance {
		return nil, api.Errorf(api.Invalid, "Invalid query", "Only instances are filtered by type, instance and attributes. Remove those parameters.")
	}
	var names []string
	err := s.readSelected(ctx, filter, func(v view, selector demand.Selector) { names = v.fleet.Select(selector) })
	return func(record store.Record) bool {
		_, found := slices.BinarySearch(names, record.Name)
		return found
	}, err
}

// Capacity sums up the instances that a filter matches.
func (s *Service) Capacity(ctx context.Context, call Call, filter api.Filter) (api.Capacity, error) {
	var capacity api.Capacity
	if err := call.mayRead(api.KindResourceInstance); err != nil {
		return capacity, err
	}
	err := s.readSelected(ctx, filter, func(v view, selector demand.Selector) { capacity = v.fleet.Capacity(selector, v.now) })
	return capacity, err
}

// readSelected calls look with the fleet and the selector that a filter spells.
// A selector that names a missing instance, type or attribute is an error, not no match.
func (s *Service) readSelected(ctx context.Context, filter api.Filter, look func(view, demand.Selector)) error {
	var given api.Selector
	if filter.Type != "" {
		given.Type = &filter.Type
	}
	if filter.Instance != "" {
		given.Instance = &filter.Instance
	}
	if filter.Attributes != "" && json.Unmarshal([]byte(filter.Attributes), &given.Attributes) != nil {
		return api.Errorf(api.Invalid, "Invalid query", `attributes is a JSON object of strings, such as {"rack":"r1"}.`)
	}
	selector, problems := demand.ParseSelector(api.Root, &given, nil)
	if len(problems) > 0 {
		return problems.Err()
	}
	return s.read(ctx, func(v view) error {
		if problems := v.fleet.CheckSelector(selector); len(problems) > 0 {
			return problems.Err()
		}
		look(v, selector)
		return nil
	})
}

func (c *Collection[T]) present(ctx context.Context, call Call, record store.Record) (T, error) {
	objects, err := c.presentAll(ctx, call, []store.Record{record})
	return objects[0], err
}

// presentAll turns records into objects, with what is true of them only now.
func (c *Collection[T]) presentAll(ctx context.Context, call Call, records []store.Record) ([]T, error) {
	objects := make([]T, len(records))
	for i, record := range records {
		var err error
		if objects[i], err = decode[T](record); err != nil {
			return objects, err
		}
		api.MetaOf(&objects[i]).DatabaseID = c.service.DatabaseID()
	}
	if live, ok := c.rules.(annotator[T]); ok {
		return objects, live.Annotate(ctx, c.service, call, objects, records)
	}
	return objects, nil
}

// annotator is the rules of a kind whose objects show more than is stored.
type annotator[T api.Object] interface {
	Annotate(ctx context.Context, s *Service, call Call, objects []T, records []store.Record) error
}
