package store

import (
	"context"
	"strconv"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Record is one stored object.
type Record struct {
	ID string
	// Position is the revision that created the object.
	Position int64
	Kind     api.Kind
	// Project is empty unless the object is a claim.
	Project string
	Name    string
	// Group is the id of the resource group that a reservation lies inside.
	Group string
	// Holds last from StartsAt until just before EndsAt or, if that is zero, until released.
	// A pending claim has no start, and gives up at EndsAt.
	StartsAt, EndsAt time.Time
	// AskBy, unless zero, is when the claim is dropped if its client has not asked after it.
	AskBy time.Time
	// Ended is the revision at which the claim expired, or 0.
	Ended int64
	Holds []api.Hold
	// Body is the object as JSON.
	Body string
}

// Pending reports whether the record is a claim in the queue.
func (r *Record) Pending() bool { return r.Kind.IsClaim() && r.StartsAt.IsZero() }

// Expired reports whether the record is a claim whose expiry has been recorded.
func (r *Record) Expired() bool { return r.Ended != 0 }

const (
	ledgerColumns = "id, position, kind, project, name, group_id, starts_at, ends_at, ask_by, ended, holds"
	recordColumns = ledgerColumns + ", body"
)

func (r *Record) columns() []any {
	return []any{
		&r.ID, &r.Position, (*string)(&r.Kind), &r.Project, &r.Name, &r.Group,
		(*micros)(&r.StartsAt), (*micros)(&r.EndsAt), (*micros)(&r.AskBy), &r.Ended, (*holdList)(&r.Holds), &r.Body,
	}
}

// Get reads the object of a kind with an id, and reports whether there is one.
func (r Reader) Get(ctx context.Context, kind api.Kind, id string) (Record, bool, error) {
	if !Storable(id) {
		return Record{}, false, nil
	}
	r = r.touchedOnlyBy(func(e *Event) bool { return e.ID == id })
	records, err := collect(ctx, r, (*Record).columns, "SELECT "+recordColumns+" FROM objects WHERE id = $1", id)
	if err != nil || len(records) == 0 || records[0].Kind != kind {
		return Record{}, false, err
	}
	return records[0], true, nil
}

// Listing picks objects of one kind, oldest first. Empty fields pick all.
type Listing struct {
	Kind              api.Kind
	ID, Project, Name string
	// Live leaves out expired claims.
	Live bool
	// From is the least position to return.
	From  int64
	Limit int
}

// List reads the objects that a listing picks.
func (r Reader) List(ctx context.Context, l Listing) ([]Record, error) {
	if !Storable(l.ID) || !Storable(l.Name) || !Storable(l.Project) {
		return nil, nil
	}
	kind, order := "kind", "position"
	if l.ID != "" || l.Name != "" { // expressions keep the planner off the index of positions, and so on that of ids or names
		kind, order = "kind || ''", "position + 0"
	}
	query, args := "SELECT "+recordColumns+" FROM objects WHERE "+kind+" = $1", []any{string(l.Kind)}
	where := func(condition string, arg any) {
		args = append(args, arg)
		query += condition + "$" + strconv.Itoa(len(args))
	}
	if l.ID != "" {
		where(" AND id = ", l.ID)
	}
	if l.Name != "" {
		r = r.touchedOnlyBy(func(e *Event) bool { return e.Name == l.Name || e.Action == Updated })
		where(" AND name = ", l.Name)
	}
	if l.Live {
		query += " AND ended = 0"
	}
	if l.Project != "" {
		where(" AND project = ", l.Project)
	}
	where(" AND "+order+" >= ", l.From)
	where(" ORDER BY "+order+" LIMIT ", l.Limit)
	return collect(ctx, r, (*Record).columns, query, args...)
}

// Load calls each for everything that a fleet is built from, an object before
// whatever depends on it. Expired claims are left out, and only pending ones have their bodies.
func (r Reader) Load(ctx context.Context, each func(Record) error) error {
	return readAhead(func(yield func(Record) error) error { return r.load(ctx, yield) }, each)
}

func (r Reader) load(ctx context.Context, each func(Record) error) error {
	for _, kind := range []api.Kind{api.KindProject, api.KindToken, api.KindResourceType, api.KindResourceInstance, api.KindResourceGroup, api.KindReservation} {
		body := "body"
		if kind.IsClaim() {
			body = "CASE WHEN starts_at IS NULL THEN body ELSE '' END"
		}
		query := "SELECT " + ledgerColumns + ", " + body + " FROM objects WHERE kind = $1 AND ended = 0 ORDER BY position"
		if err := scanAll(ctx, r, (*Record).columns, each, query, string(kind)); err != nil {
			return err
		}
	}
	return nil
}
