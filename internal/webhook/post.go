package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

// maxReplyBytes bounds the headers of a reply, and how much of its body is read. The body is read only so that the
// connection can be used again.
const maxReplyBytes = 64 << 10

// transport is used without an [http.Client], which would follow redirects and quote the URL in its errors.
var transport = &http.Transport{
	Proxy:                  http.ProxyFromEnvironment,
	ForceAttemptHTTP2:      true,
	DisableCompression:     true,
	IdleConnTimeout:        30 * time.Second,
	TLSHandshakeTimeout:    api.MaxWebhookWait,
	MaxResponseHeaderBytes: maxReplyBytes,
}

// Target is all that it takes to post to one webhook. It holds secrets, so it must not be logged.
type Target struct {
	ID, Name    string
	URL, Secret string
	TextOnly    bool
	DatabaseID  string
}

// NewTarget joins the two stored halves of a webhook.
func NewTarget(object api.Webhook, row store.Webhook, databaseID string) Target {
	return Target{
		ID: row.ID, Name: object.Name, URL: row.URL, Secret: row.Secret,
		TextOnly: ptr.Deref(object.TextOnly, false), DatabaseID: databaseID,
	}
}

// Test posts one message of the type webhook.test, and does not retry.
func (t Target) Test(ctx context.Context) (api.WebhookTest, error) {
	test, err := t.testMessage(time.Now().UTC())
	if err != nil {
		return api.WebhookTest{}, err
	}
	result := t.post(ctx, test)
	return api.WebhookTest{Delivered: result.accepted(), HTTPStatus: result.status, Error: result.failure}, nil
}

// outcome is how one attempt went.
type outcome struct {
	// status is 0 if there was no reply.
	status int
	// failure is a sentence, or empty after a success. It quotes neither the URL nor the reply, which may repeat it.
	failure    string
	retryAfter time.Duration
}

func (o outcome) accepted() bool { return o.failure == "" }

// rejected reports whether the message itself may be what the receiver cannot take.
// The other failures say that the receiver is busy, away or elsewhere.
func (o outcome) rejected() bool {
	switch o.status {
	case http.StatusRequestTimeout, http.StatusGone, http.StatusTooManyRequests:
		return false
	default:
		return o.status >= http.StatusBadRequest && o.status <= http.StatusInternalServerError
	}
}

// post makes one attempt.
func (t Target) post(ctx context.Context, m message) outcome {
	ctx, cancel := context.WithTimeout(ctx, api.MaxWebhookWait)
	defer cancel()
	request, err := t.signedRequest(ctx, m)
	if err != nil { // The error may quote the URL.
		return outcome{failure: "The stored URL or secret cannot be read."}
	}
	response, err := transport.RoundTrip(request)
	if err != nil {
		return outcome{failure: describeFailure(ctx, err)}
	}
	defer response.Body.Close()
	_, _ = io.CopyN(io.Discard, response.Body, maxReplyBytes) // The status alone decides.
	return outcome{
		status:     response.StatusCode,
		failure:    describeStatus(response.StatusCode),
		retryAfter: parseRetryAfter(response.Header.Get("Retry-After"), time.Now()),
	}
}

// signedRequest is dated by this machine's clock, because the receiver compares that date with its own.
func (t Target) signedRequest(ctx context.Context, m message) (*http.Request, error) {
	signer, err := standardwebhooks.NewWebhook(t.Secret)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	signature, err := signer.Sign(m.id, now, m.body)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, t.URL, bytes.NewReader(m.body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	request.Header.Set("User-Agent", "dibs")
	request.Header.Set(standardwebhooks.HeaderWebhookID, m.id)
	request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
	request.Header.Set(standardwebhooks.HeaderWebhookSignature, signature)
	if user := request.URL.User; user != nil {
		password, _ := user.Password()
		request.SetBasicAuth(user.Username(), password)
	}
	return request, nil
}

func describeStatus(status int) string {
	if status >= http.StatusOK && status < http.StatusMultipleChoices {
		return ""
	}
	answer := strings.TrimSpace(fmt.Sprintf("The receiver answered %d %s", status, http.StatusText(status)))
	if status >= http.StatusMultipleChoices && status < http.StatusBadRequest {
		return answer + ", and dibs follows no redirect."
	}
	return answer + "."
}

// describeFailure says why there was no reply. It quotes only those errors that know nothing of the request.
func describeFailure(ctx context.Context, err error) string {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Sprintf("The receiver did not answer within %s.", api.MaxWebhookWait)
	}
	if _, is := errors.AsType[*net.DNSError](err); is {
		return "The receiver's host name could not be resolved."
	}
	if certificate, is := errors.AsType[*tls.CertificateVerificationError](err); is {
		return fmt.Sprintf("The receiver's certificate was refused (%.200q).", certificate.Err)
	}
	if network, is := errors.AsType[*net.OpError](err); is {
		return fmt.Sprintf("The connection to the receiver failed (%v).", network.Err)
	}
	return "The receiver closed the connection, or does not speak the protocol that the URL names."
}

// parseRetryAfter reads a number of seconds or a date, up to a limit. It gives 0 for anything else.
func parseRetryAfter(header string, now time.Time) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 64); err == nil {
		return time.Duration(min(float64(seconds), api.MaxWebhookRetryAfter.Seconds())) * time.Second
	}
	if date, err := http.ParseTime(header); err == nil {
		return min(max(date.Sub(now), 0), api.MaxWebhookRetryAfter)
	}
	return 0
}
