package api

import "time"

// UsageRoute is the path of the report of usage.
const UsageRoute = "/v1/usage"

// The keys by which usage can be grouped.
const (
	ByProject = "project"
	ByOwner   = "owner"
	ByModel   = "model"
	ByType    = "type"
	ByDay     = "day"   // such as 2026-12-31, in the query's time zone
	ByMonth   = "month" // such as 2026-12, in the query's time zone
	// ByLabelPrefix is followed by the key of a claim's label.
	ByLabelPrefix = "label:"
)

// UsageQuery asks what was held during a period.
type UsageQuery struct {
	From     string   `query:"from" doc:"The start of the period, as an RFC 3339 time or a date."`
	To       string   `query:"to" doc:"The end of the period, which is not part of it, as an RFC 3339 time or a date."`
	TimeZone string   `query:"time_zone" doc:"The zone of dates, days and months, such as Europe/Berlin. Default UTC."`
	GroupBy  []string `query:"group_by" doc:"Keys, with commas between them: project, owner, model, type, day, month or label:KEY."`
	Project  string   `query:"project" doc:"Only the usage of this project."`
	Owner    string   `query:"owner" doc:"Only the usage of this owner."`
}

// UsageReport is what was held during a period.
type UsageReport struct {
	From    time.Time   `json:"from"`
	To      time.Time   `json:"to"`
	GroupBy []string    `json:"group_by"`
	Items   []UsageItem `json:"items"`
}

// UsageItem is the usage of one combination of keys.
type UsageItem struct {
	// Keys has a value for each key of the query, which is empty where the usage has none.
	Keys          map[string]string `json:"-"`
	CardHours     float64           `json:"card_hours"`
	CPUHours      float64           `json:"cpu_hours"`
	InstanceHours float64           `json:"instance_hours"`
}
