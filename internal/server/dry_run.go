package server

import (
	"context"
	"net/http"
	"net/url"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
)

// IsDryRun reports whether a request asks for a dry run, however badly it does so.
func IsDryRun(r *http.Request) bool {
	asked, err := dryRunParameter(r)
	return asked || err != nil
}

// dryRunParameter reads [api.DryRunParameter] strictly. To overlook it would turn a question into a write.
func dryRunParameter(r *http.Request) (bool, error) {
	query, err := url.ParseQuery(r.URL.RawQuery)
	values, given := query[api.DryRunParameter]
	switch {
	case !given && (err == nil || !strings.Contains(r.URL.RawQuery, api.DryRunParameter)):
		return false, nil
	case len(values) == 1 && (values[0] == "true" || values[0] == "false"):
		return values[0] == "true", nil
	default:
		return false, api.Errorf(api.Invalid, "Invalid query",
			"Write dry_run=true or dry_run=false, once. Nothing was changed.")
	}
}

// checkDryRun refuses a dry run on a route that has none.
func (x *exchange) checkDryRun() error {
	asked, err := dryRunParameter(x.request)
	if err != nil || !asked {
		return err
	}
	switch x.route {
	case "POST " + api.KindReservation.Route(), "POST " + api.KindResourceGroup.Route():
		return nil
	default:
		return api.Errorf(api.Invalid, "No dry run",
			"Only the creation of a reservation or a resource group has a dry run, and %s does not. "+
				"Nothing was changed.", x.route)
	}
}

// dryRun answers what a create would get.
func dryRun[T api.Object](
	ctx context.Context, claims service.Claims[T], call service.Call, object T,
) (*claimReply[T], error) {
	// The token of a POST is otherwise confirmed under the database's lock, which a dry run never takes.
	if err := exchangeOf(ctx).handler.gate.Confirm(ctx, call); err != nil {
		return nil, err
	}
	granted, err := claims.DryRun(ctx, call, object)
	return &claimReply[T]{http.StatusOK, granted}, err
}
