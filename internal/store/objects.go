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
	StartsAt, EndsAt time.Time
	Holds            []api.Hold
	// Body is the object as JSON.
	Body string
}

const (
	ledgerColumns = "id, position, kind, project, name, group_id, starts_at, ends_at, holds"
	recordColumns = ledgerColumns + ", body"
)

func (r *Record) columns() []any {
	return []any{
		&r.ID, &r.Position, (*string)(&r.Kind), &r.Project, &r.Name, &r.Group,
		(*micros)(&r.StartsAt), (*micros)(&r.EndsAt), (*holdList)(&r.Holds), &r.Body,
	}
}

// Get reads the object of a kind with an id, and reports whether there is one.
func (r Reader) Get(ctx context.Context, kind api.Kind, id string) (Record, bool, error) {
	if !storable(id) {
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
	Kind          api.Kind
	Project, Name string
	// From is the least position to return.
	From  int64
	Limit int
}

// List reads the objects that a listing picks.
func (r Reader) List(ctx context.Context, l Listing) ([]Record, error) {
	if !storable(l.Name) || !storable(l.Project) {
		return nil, nil
	}
	query, args := "SELECT "+recordColumns+" FROM objects WHERE kind = $1", []any{string(l.Kind)}
	where := func(condition string, arg any) {
		args = append(args, arg)
		query += condition + "$" + strconv.Itoa(len(args))
	}
	order := "position"
	if l.Name != "" {
		r = r.touchedOnlyBy(func(e *Event) bool { return e.Name == l.Name || e.Action == Updated })
		where(" AND name = ", l.Name)
		order = "position + 0" // keeps the planner on the index of names
	}
	if l.Project != "" {
		where(" AND project = ", l.Project)
	}
	where(" AND "+order+" >= ", l.From)
	where(" ORDER BY "+order+" LIMIT ", l.Limit)
	return collect(ctx, r, (*Record).columns, query, args...)
}

// Load calls each for everything that a fleet is built from, an object before
// whatever depends on it. Claims come without their bodies.
func (r Reader) Load(ctx context.Context, each func(Record) error) error {
	return readAhead(func(yield func(Record) error) error { return r.load(ctx, yield) }, each)
}

func (r Reader) load(ctx context.Context, each func(Record) error) error {
	for _, kind := range []api.Kind{api.KindProject, api.KindToken, api.KindResourceType, api.KindResourceInstance, api.KindResourceGroup, api.KindReservation} {
		body := "body"
		if kind.IsClaim() {
			body = "''"
		}
		query := "SELECT " + ledgerColumns + ", " + body + " FROM objects WHERE kind = $1 ORDER BY position"
		if err := scanAll(ctx, r, (*Record).columns, each, query, string(kind)); err != nil {
			return err
		}
	}
	return nil
}
