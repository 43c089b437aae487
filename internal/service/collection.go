package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/google/uuid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/admit"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// Collection is the objects of one kind. Their life cycle is written here once.
type Collection[T api.Object] struct {
	service *Service
	rules   rules[T]
}

// rules is what differs between kinds.
type rules[T api.Object] interface {
	// Admit makes the checks that need no database, and returns the rest.
	Admit(object T) (decision[T], error)
	// CheckDelete says why an object cannot go yet.
	CheckDelete(ctx context.Context, tx txn, call Call, record store.Record) error
}

// decision completes a change under the lock, or refuses it. It may run more than once.
type decision[T api.Object] func(ctx context.Context, tx txn, c *change[T]) error

// change is an object on its way into the database.
type change[T api.Object] struct {
	call Call
	// object and record are what will be stored.
	object T
	record store.Record
	// before is the object that is updated, or nil.
	before *T
}

// Create stores a new object.
func (c *Collection[T]) Create(ctx context.Context, call Call, object T) (T, error) {
	return c.put(ctx, call, "", object)
}

// Update replaces the object with an id. If the new one carries a version, it
// must be the current one.
func (c *Collection[T]) Update(ctx context.Context, call Call, id string, object T) (T, error) {
	if id == "" {
		return object, c.notFound(id)
	}
	return c.put(ctx, call, id, object)
}

func (c *Collection[T]) put(ctx context.Context, call Call, id string, object T) (T, error) {
	if err := call.mayWrite(api.KindOf[T]()); err != nil {
		return object, err
	}
	decide, err := c.rules.Admit(object)
	if err != nil {
		return object, err
	}
	body, err := json.Marshal(object)
	if err != nil {
		return object, err
	}
	w := write{call: call, fingerprint: c.fingerprint(id, body), decide: func(ctx context.Context, tx txn) (store.Event, error) {
		change := change[T]{call: call, object: object}
		if err := c.begin(ctx, tx, id, &change); err != nil {
			return store.Event{}, err
		}
		if err := decide(ctx, tx, &change); err != nil {
			return store.Event{}, err
		}
		return change.event()
	}}
	event, err := c.service.submitAs(ctx, w)
	for search, deferred := errors.AsType[*longSearch](err); deferred; search, deferred = errors.AsType[*longSearch](err) {
		c.service.runSearch(search)
		event, err = c.service.submitAs(ctx, w)
	}
	if err != nil {
		return object, err
	}
	return c.present(ctx, call, event.Record)
}

// begin finds what a change replaces, and gives the object its new Meta.
func (c *Collection[T]) begin(ctx context.Context, tx txn, id string, change *change[T]) error {
	meta := api.MetaOf(&change.object)
	if id == "" {
		fresh, err := uuid.NewV7()
		*meta = api.Meta{ID: fresh.String(), Version: 1, CreatedAt: tx.now, UpdatedAt: tx.now}
		change.record = store.Record{ID: meta.ID, Kind: api.KindOf[T]()}
		return err
	}
	var err error
	if change.record, err = c.find(ctx, tx.db, change.call, id); err != nil {
		return err
	}
	before, err := decode[T](change.record)
	if err != nil {
		return err
	}
	current := api.MetaOf(&before)
	if meta.Version != 0 && meta.Version != current.Version {
		return api.Errorf(api.Conflict, "Changed by someone else",
			"The %s is at version %d, and this update was made from version %d. Nothing was changed. Read it again (in Terraform, plan again), and retry.",
			describe(change.record), current.Version, meta.Version)
	}
	*meta = api.Meta{ID: id, Version: current.Version + 1, CreatedAt: current.CreatedAt, UpdatedAt: tx.now}
	change.before = &before
	return nil
}

func (c *change[T]) event() (store.Event, error) {
	record, err := withBody(c.record, c.object)
	event := store.Event{Action: store.Created, Record: record}
	if c.before != nil {
		event.Action = store.Updated
	}
	return event, err
}

// setName gives the object a name that no other of its kind and project has.
func (c *change[T]) setName(ctx context.Context, tx txn, name string) error {
	if c.record.Name == name {
		return nil
	}
	c.record.Name = name
	others, err := tx.db.List(ctx, store.Listing{Kind: c.record.Kind, Project: c.record.Project, Name: name, Live: true, Limit: 1})
	if err != nil || len(others) == 0 {
		return err
	}
	return admit.NameTaken(c.record.Kind, c.record.Project, name, others[0].ID)
}

// unchanged refuses an update to a field that only a new object can have otherwise.
func unchanged(field, before, after string) error {
	if before == after {
		return nil
	}
	return api.Problems{{
		Field:   api.Root.Field(field),
		Summary: "Field cannot change",
		Detail:  fmt.Sprintf("%s is %s, and an update cannot make it %s. Create a new object instead.", field, spell.Quote(before), spell.Quote(after)),
	}}.Err()
}

// Delete removes the object with an id. A claim's hardware is free at once.
func (c *Collection[T]) Delete(ctx context.Context, call Call, id string) error {
	return c.delete(ctx, call, id, "")
}

func (c *Collection[T]) delete(ctx context.Context, call Call, id, reason string) error {
	if err := call.mayWrite(api.KindOf[T]()); err != nil {
		return err
	}
	_, err := c.service.submitAs(ctx, write{call: call, fingerprint: c.fingerprint(id, nil), decide: func(ctx context.Context, tx txn) (store.Event, error) {
		record, err := c.find(ctx, tx.db, call, id)
		if err != nil {
			return store.Event{}, err
		}
		return store.Event{Action: store.Deleted, Reason: reason, Record: record}, c.rules.CheckDelete(ctx, tx, call, record)
	}})
	return err
}

func (c *Collection[T]) fingerprint(id string, body []byte) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %s", api.KindOf[T](), id, body))
	return base64.RawStdEncoding.EncodeToString(sum[:16])
}

// find reads the record with an id, if the caller may reach it.
func (c *Collection[T]) find(ctx context.Context, db store.Reader, call Call, id string) (store.Record, error) {
	if uuid.Validate(id) != nil {
		return store.Record{}, c.notFound(id)
	}
	record, found, err := db.Get(ctx, api.KindOf[T](), id)
	if err == nil && !found {
		err = c.notFound(id)
	}
	return record, cmp.Or(err, call.mayEnter(ownerOf(record)))
}

func (c *Collection[T]) notFound(id string) error {
	noun := api.KindOf[T]().Noun()
	return api.Errorf(api.NotFound, "No such "+noun, "No %s has the id %s.", noun, spell.Quote(id))
}
