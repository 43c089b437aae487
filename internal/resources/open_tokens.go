package resources

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// OpenTokens has the ephemeral tokens that a provider has made and not yet revoked. Terraform does not close an
// ephemeral resource if something that uses it has failed, so the provider revokes what is left when it exits.
// The zero value is ready, and is safe for concurrent use.
type OpenTokens struct {
	mu   sync.Mutex
	byID map[string]openToken
}

type openToken struct {
	token api.Token
	dibs  *client.Client
}

func (o *OpenTokens) add(dibs *client.Client, token api.Token) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.byID == nil {
		o.byID = map[string]openToken{}
	}
	o.byID[token.ID] = openToken{token: token, dibs: dibs.Expecting(token.DatabaseID)}
}

// revoke revokes a token if it is still open. It goes on after Ctrl-C.
func (o *OpenTokens) revoke(ctx context.Context, id string) error {
	o.mu.Lock()
	open, isOpen := o.byID[id]
	delete(o.byID, id)
	o.mu.Unlock()
	if !isOpen {
		return nil
	}

	err := client.Delete[api.Token](context.WithoutCancel(ctx), open.dibs, id)
	if err == nil || api.HasCode(err, api.NotFound) {
		return nil
	}
	const format = "the token %s may work until %s, so revoke it with `dibs token revoke %s`: %w"
	return fmt.Errorf(format, spell.Quote(open.token.Name), spell.Time(open.token.ExpiresAt), id, err)
}

// RevokeAll revokes every token that is still open.
func (o *OpenTokens) RevokeAll(ctx context.Context) error {
	o.mu.Lock()
	ids := slices.Collect(maps.Keys(o.byID))
	o.mu.Unlock()

	var errs []error
	for _, id := range ids {
		errs = append(errs, o.revoke(ctx, id))
	}
	return errors.Join(errs...)
}
