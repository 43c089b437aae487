package client

import (
	"context"
	"iter"
	"net/http"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Events yields the events that match a query, reading them page by page. It stops after the first error.
// With Follow, it goes on until the context ends.
func (c *Client) Events(ctx context.Context, query api.EventQuery) iter.Seq2[api.Event, error] {
	return func(yield func(api.Event, error) bool) {
		next := query
		for {
			page, err := call[api.Page[api.Event]](ctx, c, http.MethodGet, "/v1/events?"+encodeEventQuery(next), nil)
			if err != nil {
				yield(api.Event{}, err)
				return
			}
			for _, event := range page.Items {
				if !yield(event, nil) {
					return
				}
			}
			if page.NextCursor == "" {
				return
			}
			next.Cursor = page.NextCursor
		}
	}
}
