package client

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// delivery is what is known of one call across its attempts.
type delivery struct {
	write bool
	// cancelled reports whether the caller has given up.
	cancelled func() error
	// sent says that an attempt may have reached dibs.
	sent bool
	// resent says that one before the last may have.
	resent bool
}

type deliveryKey struct{}

func deliveryOf(ctx context.Context) *delivery {
	d, _ := ctx.Value(deliveryKey{}).(*delivery)
	return d
}

// neverLeft reports whether an attempt failed before any of its request was sent.
func neverLeft(err error) bool {
	operation, _ := errors.AsType[*net.OpError](err)
	return operation != nil && (operation.Op == "dial" || operation.Op == "proxyconnect") || misconfiguration(err) != ""
}

// misconfiguration is the cure for an error that waiting will not mend, or "".
func misconfiguration(err error) string {
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return "Check that the certificate names the endpoint's host and, if a private authority signed it, set ca_file (DIBS_CA_FILE)"
	}
	if _, notTLS := errors.AsType[tls.RecordHeaderError](err); notTLS || errors.Is(err, http.ErrSchemeMismatch) {
		return "The server does not speak TLS: check the endpoint's port, or start it with http://"
	}
	if lookup, _ := errors.AsType[*net.DNSError](err); lookup != nil && lookup.IsNotFound {
		return "Check the host name in the endpoint"
	}
	return ""
}

// settledBy reports whether a reply, and the refusal in it if any, says what became of the call.
// A proxy's refusal says nothing of an earlier attempt.
func (d *delivery) settledBy(response *http.Response, refusal error) bool {
	_, fromDibs := errors.AsType[*api.Error](refusal)
	return response.StatusCode < http.StatusInternalServerError && (refusal == nil || fromDibs || !d.resent)
}

// unanswered explains a call that got no reply from dibs.
func (d *delivery) unanswered(endpoint string, err error) error {
	if known, ok := errors.AsType[*api.Error](err); ok {
		if known.Code == api.Unavailable && d.write {
			known.Detail += " The write was sent more than once, so look for the object before you try again."
		}
		return known
	}
	if failed, ok := errors.AsType[*url.Error](err); ok && !d.sent {
		err = failed.Err
	}
	switch cure := misconfiguration(err); {
	case d.sent && d.write:
		return fmt.Errorf("%w. The change may or may not have been made: look for the object before you try again", err)
	case d.cancelled() != nil:
		return d.cancelled()
	case d.sent:
		return err
	case cure != "":
		return fmt.Errorf("cannot reach %s: %w. %s", endpoint, err, cure)
	default:
		return fmt.Errorf("cannot reach %s: %w. Check the endpoint, and that dibs serve is running there", endpoint, err)
	}
}
