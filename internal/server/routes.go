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

// collection is what all kinds of object can do.
type collection[T api.Object] interface {
	Create(ctx context.Context, call service.Call, object T) (T, error)
	List(ctx context.Context, call service.Call, query api.Query) (api.Page[T], error)
	Get(ctx context.Context, call service.Call, id string) (T, error)
	Delete(ctx context.Context, call service.Call, id string) error
}

func (h *handler) addRoutes() {
	addEditable(h, h.service.Types)
	addEditable(h, h.service.Instances)
	addClaims(h, h.service.Reservations)
	addClaims(h, h.service.Groups)
	addEditable(h, h.service.Projects)
	addCollection(h, h.service.Tokens)
	add(h, operation(http.MethodGet, "/v1/capacity", "Get capacity", http.StatusOK),
		func(ctx context.Context, call service.Call, in *api.Filter) (*reply[api.Capacity], error) {
			return replyWith(h.service.Capacity(ctx, call, *in))
		})
	add(h, operation(http.MethodGet, api.FleetRoute, "Get fleet", http.StatusOK),
		func(ctx context.Context, call service.Call, _ *struct{}) (*reply[api.Fleet], error) {
			return replyWith(h.service.Fleet(ctx, call))
		})
	add(h, operation(http.MethodGet, api.StatusRoute, "Get status", http.StatusOK),
		func(ctx context.Context, call service.Call, _ *struct{}) (*reply[api.Status], error) {
			return replyWith(h.service.Status(ctx, call))
		})
	add(h, operation(http.MethodGet, "/v1/queue", "List waiters", http.StatusOK),
		func(ctx context.Context, call service.Call, _ *struct{}) (*reply[api.Queue], error) {
			return replyWith(h.service.Queue(ctx, call))
		})
	add(h, operation(http.MethodGet, "/v1/events", "List events", http.StatusOK),
		func(ctx context.Context, call service.Call, in *api.EventQuery) (*reply[api.Page[api.Event]], error) {
			return poll(ctx, longPoll, func(over <-chan struct{}) (api.Page[api.Event], error) {
				return h.service.Events(ctx, call, *in, over)
			})
		})
}

func addCollection[T api.Object](h *handler, objects collection[T]) {
	kind := api.KindOf[T]()
	all, one, noun := kind.Route(), kind.Route()+"/{id}", kind.Noun()
	add(h, operation(http.MethodPost, all, "Create "+noun, http.StatusCreated),
		func(ctx context.Context, call service.Call, in *createRequest[T]) (*reply[T], error) {
			return replyWith(objects.Create(ctx, in.on(call), in.Body))
		})
	addList(h, objects)
	add(h, operation(http.MethodGet, one, "Get "+noun, http.StatusOK),
		func(ctx context.Context, call service.Call, in *ByID) (*reply[T], error) {
			return replyWith(objects.Get(ctx, call, in.ID))
		})
	add(h, operation(http.MethodDelete, one, "Delete "+noun, http.StatusNoContent),
		func(ctx context.Context, call service.Call, in *deleteRequest) (*struct{}, error) {
			return &struct{}{}, objects.Delete(ctx, in.on(call), in.ID)
		})
}

func addList[T api.Object](h *handler, objects collection[T]) {
	kind := api.KindOf[T]()
	add(h, operation(http.MethodGet, kind.Route(), "List "+kind.Noun()+"s", http.StatusOK),
		func(ctx context.Context, call service.Call, in *api.Query) (*reply[api.Page[T]], error) {
			return replyWith(objects.List(ctx, call, *in))
		})
}

func addEditable[T api.Object](h *handler, objects *service.Collection[T]) {
	addCollection(h, objects)
	addUpdate(h, objects)
}

func addUpdate[T api.Object](h *handler, objects *service.Collection[T]) {
	kind := api.KindOf[T]()
	add(h, operation(http.MethodPut, kind.Route()+"/{id}", "Update "+kind.Noun(), http.StatusOK),
		func(ctx context.Context, call service.Call, in *updateRequest[T]) (*reply[T], error) {
			return replyWith(objects.Update(ctx, in.on(call), in.ID, in.Body))
		})
}

func operation(method, path, summary string, status int) huma.Operation {
	return huma.Operation{
		OperationID: strings.ReplaceAll(strings.ToLower(summary), " ", "-"),
		Method:      method, Path: path, Summary: summary, DefaultStatus: status,
		MaxBodyBytes: api.MaxBodyBytes, BodyReadTimeout: bodyTimeout,
	}
}

// add registers a route whose handler is told who calls, and may fail in any way.
// One that writes must do so through the service, which is where a write's token is checked.
func add[In, Out any](h *handler, op huma.Operation, handle func(context.Context, service.Call, *In) (*Out, error)) {
	op.Responses = map[string]*huma.Response{"default": h.problemResponse()}
	huma.Register(h.api, op, func(ctx context.Context, in *In) (*Out, error) {
		x := exchangeOf(ctx)
		out, err := handle(ctx, x.call, in)
		if err != nil {
			return nil, x.fail(err)
		}
		return out, nil
	})
}

func (k Keyed) on(call service.Call) service.Call {
	call.IdempotencyKey = k.Key
	return call
}

func replyWith[T any](body T, err error) (*reply[T], error) {
	return &reply[T]{withHintText(body)}, err
}
