package store

import "fmt"

// LimitPages makes SQLite treat the disk as full once the file has so many pages.
func (s *Store) LimitPages(pages int) error {
	_, err := s.writer.Exec(fmt.Sprintf("PRAGMA max_page_count = %d", pages))
	return err
}
