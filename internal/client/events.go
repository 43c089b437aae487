package client

import (
	"context"
	"iter"
	"net/http"
	"strconv"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Events yields the events that a query picks, page by page, or an error and no more.
// With Follow it goes on until the context ends.
func (c *Client) Events(ctx context.Context, query api.EventQuery) iter.Seq2[api.Event, error] {
	return func(yield func(api.Event, error) bool) {
		for query := query; ; {
			page, err := call[api.Page[api.Event]](ctx, c, http.MethodGet, "/v1/events?"+encodeEventQuery(query), nil)
			if err != nil {
				yield(api.Event{}, err)
				return
			}
			for _, event := range page.Items {
				if !yield(event, nil) {
					return
				}
			}
			if query.Cursor = page.NextCursor; query.Cursor == "" {
				return
			}
		}
	}
}

func encodeEventQuery(query api.EventQuery) string {
	return encode(map[string]string{
		"kind": string(query.Kind), "object": query.Object, "project": query.Project, "cursor": query.Cursor,
		"after": positive(query.After), "limit": positive(int64(query.Limit)), "newest": flag(query.Newest), "follow": flag(query.Follow),
	})
}

// flag spells true, and false as nothing.
func flag(set bool) string {
	if set {
		return "true"
	}
	return ""
}

// positive spells a number, and 0 as nothing.
func positive(n int64) string {
	if n <= 0 {
		return ""
	}
	return strconv.FormatInt(n, 10)
}
