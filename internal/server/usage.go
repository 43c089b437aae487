package server

import (
	"context"
	"reflect"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/service"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/usage"
)

// addUsage registers the route of the report of usage.
func (h *handler) addUsage() {
	add(h, get(api.UsageRoute, "Get usage"),
		func(ctx context.Context, call service.Call, in *api.UsageQuery) (*reply[api.UsageReport], error) {
			query := *in
			query.GroupBy = nil
			for _, keys := range in.GroupBy {
				query.GroupBy = append(query.GroupBy, strings.Split(keys, ",")...)
			}
			return replyWith(h.service.Usage(ctx, call, query))
		})
	describeUsageKeys(h.api.OpenAPI().Components.Schemas)
}

// describeUsageKeys adds to the schema of an item the keys that its JSON has beside the fields of its struct.
func describeUsageKeys(schemas huma.Registry) {
	item := schemas.Schema(reflect.TypeFor[api.UsageItem](), false, "")
	item.Description = "Beside its hours, an item has a string for each key of group_by, under that key's name. " +
		"The string is empty where the usage has no such value."
	for key, description := range map[string]string{
		api.ByProject: "If grouped by it.",
		api.ByOwner:   "If grouped by it.",
		api.ByModel:   "If grouped by it. CPUs and whole instances go with the model of their part's cards.",
		api.ByType:    "If grouped by it: the type of the instances.",
		api.ByDay:     "If grouped by it: a date in the report's time zone, such as 2026-12-31.",
		api.ByMonth:   "If grouped by it: a month in the report's time zone, such as 2026-12.",
	} {
		item.Properties[key] = &huma.Schema{Type: huma.TypeString, Description: description}
	}
	item.AdditionalProperties = &huma.Schema{
		Type: huma.TypeString, Description: "The value of a claim's label, under a name such as label:team.",
	}
}

// usageTimeout bounds a reading of the counters of usage. The first one reads all stored usage. If that outlasts its
// scrape, it goes on, so that the next scrape is quick.
const usageTimeout = time.Minute

var usageCounters = map[usage.Measure]*prometheus.Desc{
	usage.Cards: usageCounter("dibs_usage_card_seconds_total",
		"Accelerators held, times seconds. A partition or a share counts as its part of a card."),
	usage.Seats:     usageCounter("dibs_usage_seat_seconds_total", "Devices of the class CUSTOM held, times seconds."),
	usage.CPUs:      usageCounter("dibs_usage_cpu_seconds_total", "CPUs held, times seconds."),
	usage.Instances: usageCounter("dibs_usage_instance_seconds_total", "Instances held whole, times seconds."),
}

func usageCounter(name, help string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, []string{"project", "model"}, nil)
}

// collectUsage gives the counters of usage that the caller may see, or none if they cannot be read.
func (c fleetCollector) collectUsage(samples chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), usageTimeout)
	defer cancel()
	counters, err := c.service.UsageCounters(ctx, c.call)
	if err != nil {
		c.log.Warn("the metrics of usage could not be read", "error", err)
		return
	}
	for series, seconds := range counters {
		samples <- prometheus.MustNewConstMetric(
			usageCounters[series.Measure], prometheus.CounterValue, seconds, series.Project, series.Model)
	}
}
