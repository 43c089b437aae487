package webhook_test

import (
	"net/http"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/webhooktest"
)

// BenchmarkGrantBesideAReceiver grants and releases a card through a server that has one webhook, or none.
func BenchmarkGrantBesideAReceiver(b *testing.B) {
	for _, sort := range []string{"none", "failing", "silent", "healthy"} {
		b.Run(sort, func(b *testing.B) {
			receiver := webhooktest.New(b)
			mode := dibstest.Mode{Engine: dibstest.Chosen(b).Engine, Network: true}
			fleet := mode.New(b, dibstest.Node("gpu-01", "H100", 8))
			switch sort {
			case "failing":
				receiver.AnswerWith(http.StatusServiceUnavailable)
			case "silent":
				receiver.AnswerBy(func(webhooktest.Message, http.Header) int {
					<-b.Context().Done()
					return http.StatusServiceUnavailable
				})
			}
			if sort != "none" {
				dibstest.Create(fleet, receiver.Webhook("chat"))
			}
			for b.Loop() {
				must(b, client.Delete[api.Reservation](b.Context(), fleet.Client, fleet.MustReserve("H100:1").ID))
			}
		})
	}
}
