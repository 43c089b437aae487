package service

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/admit"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// Tokens makes, lists and revokes tokens.
//
// A secret is 130 random bits, and its token's id is a hash of it. The secret
// itself never enters a transaction, so no row, event or backup can hold it.
type Tokens struct {
	// Update is refused.
	*Collection[api.Token]
}

// Create makes a token. A repeat of the call returns it without its secret.
func (t Tokens) Create(ctx context.Context, call Call, token api.Token) (api.Token, error) {
	return t.issue(ctx, call, token, false)
}

// errHasAdmin stops a first token from being made.
var errHasAdmin = errors.New("the database has an admin's token")

// EnsureAdmin makes an admin's token and returns its secret, unless the database
// has one that works. Of calls that race, in any processes, one makes it.
func (t Tokens) EnsureAdmin(ctx context.Context, actor string) (string, error) {
	token, err := t.issue(ctx, Admin(actor), api.Token{Name: string(api.Admin), Role: api.Admin}, true)
	if errors.Is(err, errHasAdmin) {
		return "", nil
	}
	return token.Secret, err
}

func (t Tokens) issue(ctx context.Context, call Call, token api.Token, first bool) (api.Token, error) {
	secret := api.SecretPrefix + rand.Text()
	rules := tokenRules{id: api.TokenID(secret), first: first}
	token.Secret = ""
	token, err := (&Collection[api.Token]{t.service, rules}).Create(ctx, call, token)
	if err == nil && token.ID == rules.id {
		token.Secret = secret
	}
	return token, err
}

type tokenRules struct {
	// id is that of the token to make. With none, nothing is admitted.
	id string
	// first makes it only if there is no admin's token.
	first bool
}

func (r tokenRules) Admit(token api.Token) (decision[api.Token], error) {
	if r.id == "" {
		return nil, api.Errorf(api.Invalid, "Token cannot change", "Create another token, and revoke this one.")
	}
	ttl, problems := demand.ParseToken(token)
	return func(ctx context.Context, tx txn, c *change[api.Token]) (err error) {
		c.object = api.Token{Meta: c.object.Meta, Name: token.Name, Role: token.Role, Project: token.Project, TTL: token.TTL}
		c.object.ID, c.record.ID = r.id, r.id
		if ttl > 0 {
			c.object.ExpiresAt = tx.now.Add(ttl)
		}
		if r.first {
			if c.object.Name, err = firstAdminName(ctx, tx); err != nil {
				return err
			}
		}
		// The record has no project yet, which makes its name unique across all of them.
		if err := c.setName(ctx, tx, c.object.Name); err != nil || token.Project == nil {
			return err
		}
		c.record.Project = *token.Project
		return tx.admission().CheckProject(c.record.Project)
	}, problems.Err()
}

// firstAdminName is a name that no token has, or errHasAdmin.
func firstAdminName(ctx context.Context, tx txn) (string, error) {
	records, err := tx.db.List(ctx, store.Listing{Kind: api.KindToken, Limit: math.MaxInt32})
	if err != nil {
		return "", err
	}
	var taken []string
	for _, record := range records {
		token, err := decode[api.Token](record)
		if err != nil {
			return "", err
		}
		if token.Role == api.Admin && !admit.Reached(token.ExpiresAt, tx.now) {
			return "", errHasAdmin
		}
		taken = append(taken, token.Name)
	}
	name := "admin"
	for n := 2; slices.Contains(taken, name); n++ {
		name = "admin-" + strconv.Itoa(n)
	}
	return name, nil
}

func (tokenRules) CheckDelete(context.Context, txn, Call, store.Record) error { return nil }
