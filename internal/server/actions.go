package server

import (
	"context"
	"net/http"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
)

// actionRequest is a request about one object whose body may be left out.
type actionRequest[Body any] struct {
	ByID
	Keyed
	Body *Body
}

// addAction registers a POST below the route of one object, which answers with that object.
func addAction[T api.Object, Body any](
	h *handler, suffix, summary string, act func(context.Context, service.Call, string, Body) (T, error),
) {
	route := api.KindOf[T]().Route() + "/{id}" + suffix
	add(h, operation(http.MethodPost, route, summary, http.StatusOK),
		func(ctx context.Context, call service.Call, in *actionRequest[Body]) (*reply[T], error) {
			var none Body
			return replyWith(act(ctx, in.withKey(call), in.ID, ptr.Deref(in.Body, none)))
		})
}

// addConditions registers the routes that report the condition of an instance.
func (h *handler) addConditions() {
	instances := h.service.Instances
	addAction(h, api.DownSuffix, "Mark resource instance down", instances.MarkDown)
	addAction(h, api.UpSuffix, "Mark resource instance up", instances.MarkUp)
	addAction(h, api.CleanSuffix, "Clean resource instance", instances.Clean)
	addAction(h, api.ReadySuffix, "Mark resource instance ready", instances.MarkReady)
}
