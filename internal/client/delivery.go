package client

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// delivery records whether the attempts of one call may have reached dibs. That decides
// whether the call may give up early, and what its error says about the outcome.
type delivery struct {
	isWrite bool
	// callerErr is the Err method of the caller's context. A write runs under another context, which is not cancelled.
	callerErr func() error
	// sent says that an attempt may have reached dibs.
	sent bool
	// sentTwice says that an attempt before the latest may have reached dibs too.
	sentTwice bool
}

// deliveryKey is the key under which a request's context holds its delivery.
type deliveryKey struct{}

func deliveryOf(ctx context.Context) *delivery {
	d, _ := ctx.Value(deliveryKey{}).(*delivery)
	return d
}

func (d *delivery) recordSent() {
	d.sentTwice = d.sent
	d.sent = true
}

// failedBeforeSending reports whether an attempt failed before any of its request was sent.
func failedBeforeSending(err error) bool {
	operation, ok := errors.AsType[*net.OpError](err)
	notConnected := ok && (operation.Op == "dial" || operation.Op == "proxyconnect")
	return notConnected || configurationAdvice(err) != ""
}

// configurationAdvice says how to mend an error that comes from wrong settings, and that a retry
// would only repeat. It returns "" for any other error.
func configurationAdvice(err error) string {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "Check that the certificate names the endpoint's host and, " +
			"if a private authority signed it, set the CA file (DIBS_CA_FILE)"
	}
	if _, notTLS := errors.AsType[tls.RecordHeaderError](err); notTLS || errors.Is(err, http.ErrSchemeMismatch) {
		return "The server does not speak TLS: check the endpoint's port, or start it with http://"
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok && lookup.IsNotFound {
		return "Check the host name in the endpoint"
	}
	return ""
}

// outcomeKnown reports whether a reply, with the error that it stands for, says what became of the call.
func (d *delivery) outcomeKnown(response *http.Response, err error) bool {
	if response.StatusCode >= http.StatusInternalServerError {
		return false
	}
	if _, fromDibs := errors.AsType[*api.Error](err); fromDibs || err == nil {
		return true
	}
	// A proxy has refused this attempt, which says nothing of an earlier one.
	return !d.sentTwice
}

// explainFailure returns the error of a call whose outcome no reply has told.
func (d *delivery) explainFailure(endpoint string, err error) error {
	if known, ok := errors.AsType[*api.Error](err); ok {
		if known.Code == api.Unavailable && d.isWrite {
			return known.WithHints(api.Hint{ID: api.HintLookBeforeRetry})
		}
		return known
	}
	if d.sent && d.isWrite {
		return fmt.Errorf("%w. The change may or may not have been made: look for the object before you try again", err)
	}
	if cancelled := d.callerErr(); cancelled != nil {
		return cancelled
	}
	if d.sent {
		return err
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err // the message below names the endpoint itself
	}
	advice := cmp.Or(configurationAdvice(err), "Check the endpoint, and that dibs serve is running there")
	return fmt.Errorf("cannot reach %s: %w. %s", endpoint, err, advice)
}
