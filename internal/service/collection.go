package service

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"github.com/google/uuid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// Collection is the objects of one kind. Their life cycle is written here once.
type Collection[T api.Object] struct {
	service *Service
}

// recordReader is [store.Reader.Get] or [store.Reader.GetBrief].
type recordReader func(ctx context.Context, id string) (store.Record, bool, error)

// find reads the record with an id, if it is of the collection's kind and the caller may reach it.
func (c *Collection[T]) find(ctx context.Context, read recordReader, call Call, id string) (store.Record, error) {
	if uuid.Validate(id) != nil {
		return store.Record{}, c.notFound(id)
	}
	record, found, err := read(ctx, id)
	if err != nil {
		return store.Record{}, err
	}
	if !found || record.Kind != api.KindOf[T]() {
		return store.Record{}, c.notFound(id)
	}
	return record, state.CheckReach(call.viewer(), record.ProjectName())
}

func (c *Collection[T]) notFound(id string) error {
	noun := api.KindOf[T]().Noun()
	return api.Errorf(api.NotFound, "No such "+noun, "No %s has the id %s.", noun, spell.Quote(id))
}

// fingerprint is the same for two requests only if they have the same kind, id and body. It is stored with
// idempotency keys, so its form must not change.
func (c *Collection[T]) fingerprint(id string, body []byte) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%s %q %s", api.KindOf[T](), id, body))
	return base64.RawStdEncoding.EncodeToString(sum[:16])
}
