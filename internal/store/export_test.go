package store

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/usage"
)

// LimitPages makes SQLite treat the disk as full once the file has so many pages.
func (s *Store) LimitPages(pages int) error {
	_, err := s.writer.Exec(fmt.Sprintf("PRAGMA max_page_count = %d", pages))
	return err
}

// AddMigration stands in for a later version of dibs, until undone.
func AddMigration(script string) (undo func()) {
	released := migrations
	migrations = append(slices.Clone(released), script)
	return func() { migrations = released }
}

// StopAtFormat stands in for an earlier version of dibs, until undone.
func StopAtFormat(format int) (undo func()) {
	all := migrations
	migrations = all[:format]
	return func() { migrations = all }
}

// Migrate brings a database to the latest format and reads nothing, which Open could not do in an earlier format.
func Migrate(ctx context.Context, location string) error {
	s, err := connect(ctx, location, Options{})
	if err != nil {
		return err
	}
	return errors.Join(s.migrate(ctx, false), s.Close())
}

// EventsPerBlock is how many events a busy database stores the usage of at once.
const EventsPerBlock = eventsPerBlock

// StoreChanges stores the usage of changes that have no events.
func (tx *Tx) StoreChanges(ctx context.Context, changes []usage.Change, blockID int64) error {
	return tx.storeChanges(ctx, changes, blockID)
}
