package server

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/webhook"
)

// addWebhooks registers the routes of webhooks.
func (h *handler) addWebhooks() {
	webhooks := h.service.Webhooks
	one := api.KindWebhook.Route() + "/{id}"
	addCollection(h, webhooks)
	add(h, operation(http.MethodPut, one, "Update webhook", http.StatusOK),
		func(ctx context.Context, call service.Call, in *updateRequest[api.Webhook]) (*reply[api.Webhook], error) {
			return replyWith(webhooks.Update(ctx, in.withKey(call), in.ID, in.Body))
		})
	add(h, operation(http.MethodPost, one+api.ResumeSuffix, "Resume webhook", http.StatusOK),
		func(ctx context.Context, call service.Call, in *ByID) (*reply[api.Webhook], error) {
			return replyWith(webhooks.Resume(ctx, call, in.ID))
		})
	add(h, operation(http.MethodPost, one+api.TestSuffix, "Test webhook", http.StatusOK),
		func(ctx context.Context, call service.Call, in *ByID) (*reply[api.WebhookTest], error) {
			return replyWith(webhooks.Test(ctx, call, in.ID))
		})
}

// sendWebhooks sends a database's webhooks in the background. The function that it returns ends that, and waits.
func sendWebhooks(db *store.Store, svc *service.Service, log *slog.Logger) (stop func()) {
	svc.Webhooks.SentHere = true
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		webhook.NewDispatcher(db, log).Run(ctx, svc.RecordDue)
	}()
	return func() {
		cancel()
		<-stopped
	}
}

// Every token may read the metrics, so these name no webhook.
var (
	webhooksByStatus = prometheus.NewDesc("dibs_webhooks",
		"Webhooks, by the status of their delivery.", []string{"status"}, nil)
	longestWebhookFailure = prometheus.NewDesc("dibs_longest_webhook_failure_seconds",
		"The longest that any webhook has been failing.", nil, nil)
	webhookEvents = prometheus.NewDesc("dibs_webhook_events",
		"Events that the existing webhooks have delivered or skipped.", []string{"outcome"}, nil)
)

// webhookCollector reads the webhooks at each scrape. Every server on a database reports the same.
type webhookCollector struct {
	service *service.Service
}

func (webhookCollector) Describe(descriptions chan<- *prometheus.Desc) {
	descriptions <- webhooksByStatus
	descriptions <- longestWebhookFailure
	descriptions <- webhookEvents
}

func (c webhookCollector) Collect(samples chan<- prometheus.Metric) {
	gauge := func(description *prometheus.Desc, value float64, labels ...string) {
		samples <- prometheus.MustNewConstMetric(description, prometheus.GaugeValue, value, labels...)
	}
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	all, err := c.service.Webhooks.All(ctx, service.Call{Role: api.Admin})
	if err != nil {
		return // dibs_database_up says so.
	}
	counts := map[api.DeliveryStatus]float64{}
	var delivered, skipped, longestFailure float64
	for _, object := range all {
		if d := object.Delivery; d != nil {
			counts[d.Status]++
			delivered += float64(d.Delivered)
			skipped += float64(d.Skipped)
			longestFailure = max(longestFailure, secondsSince(d.FailingSince, time.Now()))
		}
	}
	for _, status := range api.DeliveryStatuses() {
		gauge(webhooksByStatus, counts[status], string(status))
	}
	gauge(longestWebhookFailure, longestFailure)
	gauge(webhookEvents, delivered, "delivered")
	gauge(webhookEvents, skipped, "skipped")
}
