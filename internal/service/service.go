// Package service is the use cases of dibs: it checks a request, decides it
// against the fleet, and commits the result.
//
// Each process keeps the fleet in memory at some revision of the database. A
// write takes the database's lock, catches up on later events, decides, and
// commits the change with its event. So however many processes share a
// database, every decision sees all earlier ones, and nothing is granted twice.
// A write that fails changes nothing, and one that is repeated with the same
// idempotency key happens once. Roles are enforced here, not by the callers.
package service

import (
	"context"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// Service serves one database. It is safe for concurrent use, and starts no goroutines.
type Service struct {
	Types        *Collection[api.ResourceType]
	Instances    *Collection[api.ResourceInstance]
	Reservations Claims[api.Reservation]
	Groups       Claims[api.ResourceGroup]
	Projects     *Collection[api.Project]
	Tokens       Tokens

	store    *store.Store
	writes   writeQueue
	watchers watchers
	// runSearch is a field so that a test can write while a search is outside the lock.
	runSearch func(*longSearch)

	// mu guards replica. A write holds it until it has committed, so that no read
	// sees a change that may yet be lost.
	mu      sync.Mutex
	replica replica
}

// New serves a store, which stays the caller's to close. The fleet is loaded
// when first needed.
func New(db *store.Store) *Service {
	s := &Service{store: db, writes: newWriteQueue(), watchers: newWatchers(), runSearch: (*longSearch).run}
	s.Types = &Collection[api.ResourceType]{s, typeRules{}}
	s.Instances = &Collection[api.ResourceInstance]{s, instanceRules{}}
	s.Reservations = newClaims(s, reservations{})
	s.Groups = newClaims(s, groups{})
	s.Projects = &Collection[api.Project]{s, projectRules{}}
	s.Tokens = Tokens{&Collection[api.Token]{s, tokenRules{}}}
	return s
}

// DatabaseID is the identity of the database.
func (s *Service) DatabaseID() string { return s.store.Identity() }

// Ping reports whether the database answers, and is still the one that was opened.
func (s *Service) Ping(ctx context.Context) error {
	head, err := s.store.Head(ctx)
	if err == nil {
		err = s.checkIdentity(head)
	}
	return err
}

// view is the replica at a moment, to be read while the service's mutex is held.
type view struct {
	*replica
	now time.Time
}

// read calls look with the fleet as it is now, after recording whatever has fallen due.
func (s *Service) read(ctx context.Context, look func(view) error) error {
	var due bool
	err := s.peek(ctx, func(v view) error {
		if _, due = v.agenda.due(v.now); due {
			return nil
		}
		return look(v)
	})
	if err != nil || !due {
		return err
	}
	if err := s.settle(ctx); err != nil {
		return err
	}
	return s.peek(ctx, look)
}

// peek calls look with the fleet as the database has it.
func (s *Service) peek(ctx context.Context, look func(view) error) error {
	s.mu.Lock()
	defer s.unlock()
	head, err := s.store.HeadNow(ctx)
	if err == nil && !s.replica.isAt(head) {
		err = s.store.Snapshot(ctx, func(db store.Reader) error {
			latest, err := db.Head(ctx)
			if err != nil {
				return err
			}
			if latest.Clock.After(head.Clock) {
				head.Clock = latest.Clock
			}
			return s.catchUp(ctx, db, latest)
		})
	}
	if err != nil {
		return err
	}
	return look(view{&s.replica, head.Clock})
}

// unlock releases the mutex, and wakes whoever waits for what has changed under it.
func (s *Service) unlock() {
	news := s.replica.news
	s.replica.news.ids, s.replica.news.everything = nil, false
	s.mu.Unlock()
	s.watchers.wake(news)
}

func (s *Service) catchUp(ctx context.Context, db store.Reader, head store.Head) error {
	if err := s.checkIdentity(head); err != nil {
		return err
	}
	return s.replica.catchUp(ctx, db, head)
}

func (s *Service) checkIdentity(head store.Head) error {
	if head.Identity != s.DatabaseID() {
		return api.Errorf(api.WrongDatabase, "Database replaced", "The database was replaced by another while it was open. Start dibs again.")
	}
	return nil
}
