package server

import (
	"errors"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
)

// admit finds out who calls. What they may do is the service's to decide.
func (x *exchange) admit() error {
	h := x.handler
	if h.options.LocalActor != "" {
		x.call = service.Admin(h.options.LocalActor)
		return nil
	}
	if h.anonymous[x.route] {
		return nil
	}
	err := x.admitBearer()
	if err == nil {
		return nil
	}
	refusal, _ := errors.AsType[*api.Error](err)
	if refusal == nil || refusal.Code != api.Unauthenticated {
		return x.withhold(err)
	}
	if h.checkDatabase(x.request) != nil {
		refusal.Detail += " This server also has another database than the one expected, so check the endpoint first."
	}
	return refusal
}

func (x *exchange) admitBearer() (err error) {
	secret, given := api.BearerSecret(x.request.Header.Get("Authorization"))
	if !given {
		return api.Errorf(api.Unauthenticated, "No token",
			"This server needs a token. Set token (DIBS_TOKEN), or send the header Authorization: Bearer TOKEN. An admin makes one with `dibs token create`.")
	}
	if x.reads() {
		x.call, err = x.handler.gate.Admit(x.request.Context(), secret)
		return err
	}
	x.call, err = x.handler.gate.AdmitWrite(x.request.Context(), secret)
	x.unconfirmed = err == nil
	return err
}
