package service

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/replica"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// Tokens makes, lists and revokes tokens. A token is never updated.
//
// A secret is 130 random bits, and its token's id is a hash of it. The secret itself never enters a
// transaction, so no row, event or backup can hold it.
type Tokens struct {
	*Collection[api.Token]
}

// Create makes a token. A repeat of the call returns it without its secret.
func (t Tokens) Create(ctx context.Context, call Call, token api.Token) (api.Token, error) {
	return t.issue(ctx, call, token, func(context.Context, *replica.Txn) (string, error) { return token.Name, nil })
}

// errHasAdmin stops a first token from being made.
var errHasAdmin = errors.New("the database has an admin's token")

// EnsureAdmin makes an admin's token and returns its secret, unless the database has one that works.
// Of calls that race, in any processes, one makes it.
func (t Tokens) EnsureAdmin(ctx context.Context, actor string) (string, error) {
	token, err := t.issue(ctx, Admin(actor), api.Token{Name: string(api.Admin), Role: api.Admin}, firstAdminName)
	if errors.Is(err, errHasAdmin) {
		return "", nil
	}
	return token.Secret, err
}

// tokenNamer chooses a token's name under the lock, or refuses to make the token.
type tokenNamer func(context.Context, *replica.Txn) (string, error)

func (t Tokens) issue(ctx context.Context, call Call, token api.Token, chooseName tokenNamer) (api.Token, error) {
	secret := api.SecretPrefix + rand.Text()
	id := api.TokenID(secret)
	token.Secret = ""
	ttl, _ := demand.ParseToken(token, nil) // put reports the problems.

	complete := func(ctx context.Context, tx *replica.Txn, d *draft[api.Token]) ([]replica.Change, error) {
		name, err := chooseName(ctx, tx)
		if err != nil {
			return nil, err
		}
		d.body.Name, d.parsed.Name = name, name
		d.body.Owner = new(d.body.OwnerOrName())
		d.setMeta(api.Meta{ID: id, Version: 1, CreatedAt: tx.Now, UpdatedAt: tx.Now})
		if ttl > 0 {
			d.body.ExpiresAt = tx.Now.Add(ttl)
			d.parsed.ExpiresAt = d.body.ExpiresAt
		}
		return putObject(ctx, tx, d)
	}
	created, err := t.put(ctx, call, "", token, complete)
	if err == nil && created.ID == id {
		created.Secret = secret
	}
	return created, err
}

// firstAdminName is a name that no token has, or errHasAdmin.
func firstAdminName(ctx context.Context, tx *replica.Txn) (string, error) {
	records, err := tx.DB.List(ctx, store.Listing{Kind: api.KindToken, Limit: math.MaxInt32})
	if err != nil {
		return "", err
	}
	var taken []string
	for _, record := range records {
		token := readable[api.Token](record)
		if token.Role == api.Admin && !state.Reached(token.ExpiresAt, tx.Now) {
			return "", errHasAdmin
		}
		taken = append(taken, record.Name)
	}
	name := "admin"
	for n := 2; slices.Contains(taken, name); n++ {
		name = "admin-" + strconv.Itoa(n)
	}
	return name, nil
}
