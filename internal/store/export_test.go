package store

import (
	"fmt"
	"slices"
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
