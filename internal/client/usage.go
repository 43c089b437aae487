package client

import (
	"context"
	"net/http"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// Usage reports what was held during a period.
func (c *Client) Usage(ctx context.Context, query api.UsageQuery) (api.UsageReport, error) {
	parameters := encodeParameters(map[string]string{
		"from":      query.From,
		"to":        query.To,
		"month":     query.Month,
		"time_zone": query.TimeZone,
		"group_by":  strings.Join(query.GroupBy, ","),
		"project":   query.Project,
		"owner":     query.Owner,
	})
	return call[api.UsageReport](ctx, c, http.MethodGet, api.UsageRoute+"?"+parameters, nil)
}
