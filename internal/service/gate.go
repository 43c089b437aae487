package service

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"strings"
	"sync"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/admit"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// adminActor is the actor of calls with the token that a server was started with.
const adminActor = "DIBS_ADMIN_TOKEN"

// Gate tells who holds a token. It is safe for concurrent use.
//
// A read looks its token up in the database. A write, which has to be cheap, is
// let in on what the gate remembers and checked under the database's lock. Either
// way, nothing succeeds on any server after the token's revocation has committed.
type Gate struct {
	service *Service
	// admin is the hash of the administrator's token, or nil.
	admin []byte
	// known holds a Call by token id. A token never changes, so an entry can only be obsolete, not wrong.
	known sync.Map
}

// bearer is a stored token.
type bearer struct {
	id, name  string
	expiresAt time.Time
}

// NewGate admits the database's tokens and, unless it is empty, an administrator's that is not stored.
func (s *Service) NewGate(adminToken string) *Gate {
	g := &Gate{service: s}
	if adminToken != "" {
		sum := sha256.Sum256([]byte(adminToken))
		g.admin = sum[:]
	}
	return g
}

// Admit is the call of whoever holds a secret, as the database has it now.
func (g *Gate) Admit(ctx context.Context, secret string) (Call, error) {
	if sum := sha256.Sum256([]byte(secret)); subtle.ConstantTimeCompare(sum[:], g.admin) == 1 {
		return Admin(adminActor), nil
	}
	if !strings.HasPrefix(secret, api.SecretPrefix) {
		return Call{}, unknownToken()
	}
	return g.lookUp(ctx, api.TokenID(secret))
}

// AdmitWrite is like [Gate.Admit], but may let in a token that no longer works.
// The write itself will refuse it. Before any other refusal is shown, call [Gate.Confirm].
func (g *Gate) AdmitWrite(ctx context.Context, secret string) (Call, error) {
	known, _ := g.known.Load(api.TokenID(secret))
	if call, found := known.(Call); found {
		return call, nil
	}
	return g.Admit(ctx, secret)
}

// Confirm says why a call's token no longer works.
func (g *Gate) Confirm(ctx context.Context, call Call) error {
	if call.token == nil {
		return nil
	}
	_, err := g.lookUp(ctx, call.token.id)
	return err
}

func (g *Gate) lookUp(ctx context.Context, id string) (Call, error) {
	call, err := g.service.callOf(ctx, id)
	if err != nil {
		g.known.Delete(id)
		return Call{}, err
	}
	g.known.Store(id, call)
	return call, nil
}

// callOf reads the token with an id, and says why if it does not work now.
func (s *Service) callOf(ctx context.Context, id string) (Call, error) {
	record, found, err := s.store.Get(ctx, api.KindToken, id)
	if err != nil || !found {
		return Call{}, cmp.Or(err, unknownToken())
	}
	token, err := decode[api.Token](record)
	if err != nil {
		return Call{}, err
	}
	call := Call{Actor: "token:" + token.Name, Role: token.Role, Project: record.Project, token: &bearer{id, token.Name, token.ExpiresAt}}
	if token.ExpiresAt.IsZero() {
		return call, nil
	}
	now, err := s.store.Now(ctx)
	return call, cmp.Or(err, call.token.checkExpiry(now))
}

func (b *bearer) checkExpiry(now time.Time) error {
	if !admit.Reached(b.expiresAt, now) {
		return nil
	}
	return api.Errorf(api.Unauthenticated, "Token expired", "The token %q expired at %s. Ask an admin for a new one.", b.name, b.expiresAt.Format(time.RFC3339))
}

func unknownToken() error {
	return api.Errorf(api.Unauthenticated, "Unknown token",
		"The token is mistyped, revoked, or for another dibs. Check token (DIBS_TOKEN), or ask an admin to run `dibs token create`.")
}

// submitAs is submit for a write whose token must still work when it is decided.
func (s *Service) submitAs(ctx context.Context, w write) (store.Event, error) {
	if w.call.Project != "" && w.call.IdempotencyKey != "" {
		// Each project has keys of its own. No header has a newline, so no admin's key is among them.
		w.call.IdempotencyKey = w.call.Project + "\n" + w.call.IdempotencyKey
	}
	token, decide, checked := w.call.token, w.decide, false
	if token == nil {
		return s.submit(ctx, w)
	}
	w.decide = func(ctx context.Context, tx txn) (store.Event, error) {
		if checked = true; !tx.tokens[token.id] {
			return store.Event{}, unknownToken()
		}
		if err := token.checkExpiry(tx.now); err != nil {
			return store.Event{}, err
		}
		return decide(ctx, tx)
	}
	event, err := s.submit(ctx, w)
	if err != nil || checked {
		return event, err
	}
	// A repeated write is answered without being decided.
	_, err = s.callOf(ctx, token.id)
	return event, err
}
