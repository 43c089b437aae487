package dashboard_test

import (
	"log/slog"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/dashboard"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/webhooktest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/webhook"
)

// This test has no server, so that it alone decides when a delivery is tried.
func TestOnlyAnAdministratorIsShownAFailingWebhook(t *testing.T) {
	t.Parallel()
	database := dibstest.Chosen(t).Engine.Database(t)
	fleet := dibstest.Mode{}.Open(t, database)
	fleet.Clock.Set(morning)
	db, err := store.Open(t.Context(), database, store.Options{Now: fleet.Clock.Now})
	must(t, err)
	t.Cleanup(func() { must(t, db.Close()) })
	svc := service.New(db)
	pages := dashboard.Dashboard{Service: svc, Gate: svc.NewGate("")}
	fleetPageFor := func(name string, role api.Role) page {
		secret := dibstest.Create(fleet, api.Token{Name: name, Role: role}).Secret
		request, reply := httptest.NewRequest(http.MethodGet, "/ui/fleet", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer "+secret)
		pages.Serve(reply, request)
		return page{t: t, source: reply.Body.String(), status: reply.Code}.is(http.StatusOK)
	}
	fleetPageFor("early", api.Admin).lacks("webhook")

	receiver := webhooktest.New(t)
	receiver.AnswerWith(http.StatusBadGateway)
	dibstest.Create(fleet, receiver.Webhook("chat"))
	dibstest.Create(fleet, dibstest.Server())
	dispatcher := webhook.NewDispatcher(db, slog.New(slog.DiscardHandler))
	must(t, dispatcher.Step(t.Context()))
	dispatcher.Wait()

	fleetPageFor("root", api.Admin).shows("A webhook needs attention chat failing", "502 Bad Gateway", "09:40 UTC")
	fleetPageFor("wall", api.Viewer).lacks("webhook", "chat")
}
