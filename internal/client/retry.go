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

// retrying repeats a request that was lost or put off, for about 15 seconds
// unless Retry-After asks for longer.
func retrying(transport http.RoundTripper) *retryablehttp.Client {
	return &retryablehttp.Client{
		HTTPClient: &http.Client{
			Transport:     wholeReplies{transport},
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
		RetryWaitMin: 100 * time.Millisecond,
		RetryWaitMax: 4 * time.Second,
		RetryMax:     8,
		CheckRetry:   worthRetrying,
		Backoff:      backoff,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
}

func worthRetrying(ctx context.Context, response *http.Response, err error) (bool, error) {
	if known, ok := errors.AsType[*api.Error](err); ok {
		return known.Code == api.Unavailable, nil
	}
	if d := deliveryOf(ctx); !d.sent && (d.cancelled() != nil || misconfiguration(err) != "") {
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
	asked := min(retryablehttp.DefaultBackoff(0, 0, attempt, response), longestRetryAfter)
	return max(pause, asked) + rand.N(pause/4) //nolint:gosec // jitter
}

// wholeReplies reads each reply to its end, so that one cut off in its body is
// retried like one that never began.
type wholeReplies struct {
	next http.RoundTripper
}

func (t wholeReplies) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := t.next.RoundTrip(request)
	if d := deliveryOf(request.Context()); !neverLeft(err) {
		d.sent, d.resent = true, d.sent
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
		select {
		case <-ctx.Done():
			return err
		case <-time.After(min(pause/2+rand.N(pause/2), left)): //nolint:gosec // jitter
		}
	}
}
