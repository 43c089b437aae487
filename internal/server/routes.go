package server

import (
	"context"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
)

// The pieces of a request. Huma reads embedded structs only if they are exported.
type (
	// ByID is the path of one object.
	ByID struct {
		ID string `path:"id"`
	}
	// Keyed is the header of a write.
	Keyed struct {
		Key string `header:"Idempotency-Key" maxLength:"255" pattern:"^[ -~]*$" doc:"Random text. A write that repeats it happens once."`
	}
)

type (
	createRequest[T any] struct {
		Keyed
		Body T
	}
	updateRequest[T any] struct {
		ByID
		Keyed
		Body T
	}
	deleteRequest struct {
		ByID
		Keyed
	}
	reply[T any] struct {
		Body T
	}
)

func (s *server) addRoutes() {
	addCollection(s, s.service.Types)
	addCollection(s, s.service.Instances)
	addCollection(s, s.service.Reservations)
	addCollection(s, s.service.Groups)
	addCollection(s, s.service.Projects)
	add(s, operation(http.MethodGet, "/v1/capacity", "Get capacity", http.StatusOK),
		func(ctx context.Context, call service.Call, in *api.Filter) (*reply[api.Capacity], error) {
			return replyWith(s.service.Capacity(ctx, call, *in))
		})
}

func addCollection[T api.Object](s *server, objects *service.Collection[T]) {
	kind := api.KindOf[T]()
	all, one, noun := kind.Route(), kind.Route()+"/{id}", kind.Noun()
	add(s, operation(http.MethodPost, all, "Create "+noun, http.StatusCreated),
		func(ctx context.Context, call service.Call, in *createRequest[T]) (*reply[T], error) {
			return replyWith(objects.Create(ctx, in.on(call), in.Body))
		})
	add(s, operation(http.MethodGet, all, "List "+noun+"s", http.StatusOK),
		func(ctx context.Context, call service.Call, in *api.Query) (*reply[api.Page[T]], error) {
			return replyWith(objects.List(ctx, call, *in))
		})
	add(s, operation(http.MethodGet, one, "Get "+noun, http.StatusOK),
		func(ctx context.Context, call service.Call, in *ByID) (*reply[T], error) {
			return replyWith(objects.Get(ctx, call, in.ID))
		})
	add(s, operation(http.MethodPut, one, "Update "+noun, http.StatusOK),
		func(ctx context.Context, call service.Call, in *updateRequest[T]) (*reply[T], error) {
			return replyWith(objects.Update(ctx, in.on(call), in.ID, in.Body))
		})
	add(s, operation(http.MethodDelete, one, "Delete "+noun, http.StatusNoContent),
		func(ctx context.Context, call service.Call, in *deleteRequest) (*struct{}, error) {
			return &struct{}{}, objects.Delete(ctx, in.on(call), in.ID)
		})
}

func operation(method, path, summary string, status int) huma.Operation {
	return huma.Operation{
		OperationID: strings.ReplaceAll(strings.ToLower(summary), " ", "-"),
		Method:      method, Path: path, Summary: summary, DefaultStatus: status,
		MaxBodyBytes: api.MaxBodyBytes + 1, // Huma refuses a body that reaches it
	}
}

// add registers a route whose handler is told who calls, and may fail in any way.
func add[In, Out any](s *server, op huma.Operation, handle func(context.Context, service.Call, *In) (*Out, error)) {
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := handle(ctx, service.Call{Actor: s.options.LocalActor}, in)
		if err != nil {
			return nil, problemOf(err)
		}
		return out, nil
	})
}

func (k Keyed) on(call service.Call) service.Call {
	call.IdempotencyKey = k.Key
	return call
}

func replyWith[T any](body T, err error) (*reply[T], error) { return &reply[T]{body}, err }
