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

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/scheduler"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// Service serves one database. It is safe for concurrent use, and starts no goroutines.
type Service struct {
	Types        *Collection[api.ResourceType]
	Instances    *Collection[api.ResourceInstance]
	Reservations *Collection[api.Reservation]
	Groups       *Collection[api.ResourceGroup]
	Projects     *Collection[api.Project]
	Tokens       Tokens

	store  *store.Store
	writes writeQueue

	// mu guards replica. A write holds it until it has committed, so that no read
	// sees a change that may yet be lost.
	mu      sync.Mutex
	replica replica
}

// New serves a store, which stays the caller's to close. The fleet is loaded
// when first needed.
func New(db *store.Store) *Service {
	s := &Service{store: db, writes: newWriteQueue()}
	s.Types = &Collection[api.ResourceType]{s, typeRules{}}
	s.Instances = &Collection[api.ResourceInstance]{s, instanceRules{}}
	s.Reservations = &Collection[api.Reservation]{s, claimRules[api.Reservation]{reservations{}}}
	s.Groups = &Collection[api.ResourceGroup]{s, claimRules[api.ResourceGroup]{groups{}}}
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

// read calls look with the fleet as the database has it now.
func (s *Service) read(ctx context.Context, look func(*scheduler.Fleet) error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	err := s.store.Snapshot(ctx, func(db store.Reader) error {
		head, err := db.Head(ctx)
		if err != nil {
			return err
		}
		return s.catchUp(ctx, db, head)
	})
	if err != nil {
		return err
	}
	return look(s.replica.fleet)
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
