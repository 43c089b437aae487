package client

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/hashicorp/go-retryablehttp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// longestRetryAfter bounds the pause that a server or a proxy may ask for.
const longestRetryAfter = 10 * time.Second

// newRetryingClient returns a client that repeats a request which was lost, or which the server was
// not ready for. It tries for about 15 seconds, unless Retry-After asks for longer.
func newRetryingClient(transport http.RoundTripper) *retryablehttp.Client {
	return &retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport:     bufferingTransport{next: transport},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryWaitMin: 100 * time.Millisecond,
		RetryWaitMax: 4 * time.Second,
		RetryMax:     8,
		CheckRetry:   shouldRetry,
		Backoff:      backoff,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
}

// withoutRetries returns a client that sends each request once, for a caller that repeats it in its own way.
func (c *Client) withoutRetries() *Client {
	once := *c
	once.http = newRetryingClient(nil)
	once.http.HTTPClient = c.http.HTTPClient
	once.http.RetryMax = 0
	return &once
}

func shouldRetry(ctx context.Context, response *http.Response, err error) (bool, error) {
	if known, ok := errors.AsType[*api.Error](err); ok {
		return known.Code == api.Unavailable, nil
	}
	// While nothing has been sent, giving up leaves no doubt about the outcome.
	d := deliveryOf(ctx)
	if !d.sent && (d.callerErr() != nil || configurationAdvice(err) != "") {
		return false, err
	}
	if err != nil {
		return retryablehttp.DefaultRetryPolicy(ctx, response, err)
	}
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return true, nil
	default:
		return false, nil
	}
}

// backoff doubles its pause, with jitter, so that clients cut off together do not return together.
func backoff(shortest, longest time.Duration, attempt int, response *http.Response) time.Duration {
	pause := retryablehttp.DefaultBackoff(shortest, longest, attempt, nil)
	retryAfter := min(retryablehttp.DefaultBackoff(0, 0, attempt, response), longestRetryAfter)
	return max(pause, retryAfter) + rand.N(pause/4) //nolint:gosec // jitter
}

// bufferingTransport reads each reply to its end, so that a reply that is cut off in its body is
// retried like one that never began. It also records each attempt in the call's [delivery].
type bufferingTransport struct {
	next http.RoundTripper
}

func (t bufferingTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if !failedBeforeSending(err) {
		deliveryOf(request.Context()).recordSent()
	}
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}

// Persist calls try until it succeeds, the context ends, or it has gone on for as
// long as patience allows for its latest error. It returns the last result.
func Persist(ctx context.Context, patience func(error) time.Duration, try func() error) error {
	const firstPause, longestPause = 25 * time.Millisecond, 500 * time.Millisecond
	start := time.Now()
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		err := try()
		if err == nil {
			return nil
		}
		left := patience(err) - time.Since(start)
		if left <= 0 {
			return err
		}
		jittered := pause/2 + rand.N(pause/2) //nolint:gosec // jitter
		select {
		case <-ctx.Done():
			return err
		case <-time.After(min(jittered, left)):
		}
	}
}
