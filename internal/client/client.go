// Package client is the typed client of the dibs API.
//
// A write is sent with one random idempotency key and repeated until it gets an
// answer, so it happens once even if replies are lost. Once sent, it is seen
// through although its context is cancelled: an interrupted caller still learns
// what it was granted. Only an error that dibs itself wrote is an [api.Error].
package client

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/hashicorp/go-retryablehttp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// callTimeout bounds one call with all its retries.
const callTimeout = 2 * time.Minute

// Options says how to reach the API.
type Options struct {
	// Endpoint is the URL below which /v1 lies.
	Endpoint string
	// Token, if any, is sent as a bearer token.
	Token     string
	Transport http.RoundTripper
}

// Client calls one dibs. It is safe for concurrent use.
type Client struct {
	endpoint string
	token    string
	http     *retryablehttp.Client
	database string
}

// New makes a client. It sends nothing yet.
func New(options Options) *Client {
	return &Client{endpoint: strings.TrimRight(options.Endpoint, "/"), token: options.Token, http: retrying(options.Transport)}
}

// Expecting is a client whose calls fail with [api.WrongDatabase] on any
// database but the one with that identity. An empty identity accepts any.
func (c *Client) Expecting(databaseID string) *Client {
	expecting := *c
	expecting.database = databaseID
	return &expecting
}

// Capacity sums up the instances that a selector matches; nil matches all.
func (c *Client) Capacity(ctx context.Context, selector *api.Selector) (api.Capacity, error) {
	return call[api.Capacity](ctx, c, http.MethodGet, "/v1/capacity?"+encodeQuery(api.Query{Filter: FilterOf(selector)}), nil)
}

// call sends one request, and decodes its reply if it has a body.
func call[Reply any](ctx context.Context, c *Client, method, route string, body []byte) (Reply, error) {
	var reply Reply
	if err := ctx.Err(); err != nil {
		return reply, err
	}
	write := method != http.MethodGet
	if write {
		ctx = context.WithoutCancel(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	request, err := c.request(ctx, method, route, body)
	if err != nil {
		return reply, err
	}
	response, err := c.http.Do(request)
	if err != nil {
		return reply, unanswered(err, write)
	}
	defer response.Body.Close()
	if err := refusalIn(response); err != nil || response.StatusCode == http.StatusNoContent {
		return reply, err
	}
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil {
		return reply, unanswered(fmt.Errorf("reading the reply to %s %s: %w", method, route, err), write)
	}
	return reply, nil
}

func (c *Client) request(ctx context.Context, method, route string, body []byte) (*retryablehttp.Request, error) {
	request, err := retryablehttp.NewRequestWithContext(ctx, method, c.endpoint+route, body)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if method != http.MethodGet {
		request.Header.Set(api.HeaderIdempotencyKey, uuid.NewString())
	}
	if c.database != "" {
		request.Header.Set(api.HeaderDatabase, c.database)
	}
	return request, nil
}

// unanswered explains a call that got no reply.
func unanswered(err error, write bool) error {
	if known, ok := errors.AsType[*api.Error](err); ok {
		return known
	}
	if write {
		return fmt.Errorf("%w. The change may or may not have been made: look for the object before you try again", err)
	}
	return err
}

// refusalIn is the error that a reply stands for, or nil for a success.
func refusalIn(response *http.Response) error {
	fromDibs := response.Header.Get(api.HeaderDatabase) != ""
	if fromDibs && response.StatusCode < http.StatusMultipleChoices {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, api.MaxBodyBytes))
	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	var problem api.Error
	if err == nil && mediaType == "application/problem+json" && json.Unmarshal(body, &problem) == nil && problem.Code != "" {
		// Only a database can say that it lacks an object.
		if fromDibs || problem.Code != api.NotFound {
			return &problem
		}
	}
	return fmt.Errorf("%s answered %s, which did not come from dibs: %s. Check the endpoint, and any proxy in front of it",
		redacted(response.Request), response.Status, spell.Quote(string(bytes.TrimSpace(body))))
}

func redacted(request *http.Request) string {
	if request == nil {
		return "the endpoint"
	}
	return (&url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: request.URL.Path}).String()
}
