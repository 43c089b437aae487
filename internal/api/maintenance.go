package api

import "time"

// Maintenance is a time during which nothing new is granted on some instances.
type Maintenance struct {
	Meta
	Name     string    `json:"name"`
	StartsAt string    `json:"starts_at" doc:"An RFC 3339 time."`
	Duration string    `json:"duration" doc:"Such as 8h or 2d."`
	Reason   *string   `json:"reason,omitempty" doc:"Warnings and refusals quote it. At most 500 bytes."`
	Selector *Selector `json:"selector,omitempty" doc:"By default, every instance."`
	MaintenanceState
}

// Kind implements [Object].
func (Maintenance) Kind() Kind { return KindMaintenance }

// MaintenanceState is what the ledger says of a maintenance at the moment of a read.
type MaintenanceState struct {
	Status        MaintenanceStatus `json:"status,omitempty" readOnly:"true" enum:"scheduled,active,ended"`
	EndsAt        time.Time         `json:"ends_at,omitzero" readOnly:"true"`
	InstanceCount int64             `json:"instance_count" readOnly:"true" required:"false" doc:"How many instances the selector matches."`
	Affected      []Holder          `json:"affected,omitzero" readOnly:"true" doc:"The claims in its way, as the caller may see them; at most 1,000."`
	AffectedCount int64             `json:"affected_count" readOnly:"true" required:"false" doc:"How many claims are in its way."`
}

// MaintenanceStatus says whether a maintenance is still to come, under way or over.
type MaintenanceStatus string

// The statuses of a maintenance.
const (
	MaintenanceScheduled MaintenanceStatus = "scheduled"
	MaintenanceActive    MaintenanceStatus = "active"
	MaintenanceEnded     MaintenanceStatus = "ended"
)
