package api

import (
	"encoding/json"
	"slices"

	"k8s.io/utils/cpuset"
)

// Allocation is what one part of a claim got, as its user sees it.
//
// Its type in Terraform cannot gain an attribute, so a new field needs the tag terraform:"-". Terraform would take
// the new type for a change, and replace each resource that has an allocation among its triggers.
type Allocation struct {
	Instance         string            `json:"instance"`
	Type             string            `json:"type"`
	Attributes       map[string]string `json:"attributes" doc:"As they were at the grant."`
	CPUMillis        int64             `json:"cpu_millis"`
	CPULimitMillis   *int64            `json:"cpu_limit_millis"`
	Cores            []int             `json:"cores" doc:"Exclusive core numbers; empty when the CPU is shared."`
	CPUSet           string            `json:"cpuset" terraform:"-" required:"false" doc:"The same cores as ranges, such as 4-63,68-127."`
	MemoryBytes      int64             `json:"memory_bytes"`
	MemoryLimitBytes *int64            `json:"memory_limit_bytes"`
	DiskBytes        int64             `json:"disk_bytes"`
	ShmBytes         int64             `json:"shm_bytes"`
	Devices          []AllocatedDevice `json:"devices"`
}

// SetCores sets both forms of the allocation's cores.
func (a *Allocation) SetCores(cores []int) {
	a.Cores = append([]int{}, cores...)
	a.CPUSet = cpuset.New(cores...).String()
}

// UnmarshalJSON implements [json.Unmarshaler]. It fills in the cpuset, which older databases and servers lack.
func (a *Allocation) UnmarshalJSON(data []byte) error {
	type plain Allocation
	err := json.Unmarshal(data, (*plain)(a))
	if a.CPUSet == "" && len(a.Cores) > 0 {
		a.SetCores(a.Cores)
	}
	return err
}

// AllocatedDevice is a card, or a piece of one, in an [Allocation].
type AllocatedDevice struct {
	Class     Class   `json:"class"`
	Model     string  `json:"model"`
	Index     int     `json:"index"`
	UUID      *string `json:"uuid" doc:"The card's, also for a partition of it."`
	Partition *string `json:"partition" doc:"A MIG profile, a TPU topology or the fixed partition of a custom device."`
	Start     *int    `json:"start" doc:"The first memory slice of a MIG partition; null for anything else."`
	Shared    bool    `json:"shared" doc:"Whether this is a time-sliced share."`
	Fraction  float64 `json:"fraction" doc:"The part of the card; 1 for a whole one."`
}

// WholeCard is one card in the ledger's unit, the ten-thousandth.
const WholeCard = 10000

// PartKey names a part within its claim: the Index-th part of a request or,
// with no Request, the Index-th bundle.
type PartKey struct {
	Request string `json:"request,omitempty"`
	Index   int    `json:"index"`
}

// Hold is the ledger's entry for what one part has on one instance. A part has
// one hold, except that a multi-host TPU slice has one for each host.
type Hold struct {
	Part     PartKey `json:"part"`
	Instance string  `json:"instance"`
	// Whole excludes every other hold from the instance. The amounts below
	// then list all that the instance had at the grant.
	Whole bool `json:"whole,omitempty"`
	// Bundle is the index of the bundle that this hold takes its hardware from,
	// if its claim is inside a resource group.
	Bundle      int          `json:"bundle,omitempty"`
	CPUMillis   int64        `json:"cpu_millis,omitempty"`
	Cores       []int        `json:"cores,omitempty"`
	MemoryBytes int64        `json:"memory_bytes,omitempty"`
	DiskBytes   int64        `json:"disk_bytes,omitempty"`
	Devices     []DeviceHold `json:"devices,omitempty"`
}

// Equal compares every field of two holds, and takes an empty list to equal a nil one.
func (h Hold) Equal(other Hold) bool {
	return h.Part == other.Part && h.Instance == other.Instance && h.Whole == other.Whole && h.Bundle == other.Bundle &&
		h.CPUMillis == other.CPUMillis && h.MemoryBytes == other.MemoryBytes && h.DiskBytes == other.DiskBytes &&
		slices.Equal(h.Cores, other.Cores) && slices.Equal(h.Devices, other.Devices)
}

// DeviceHold is what a [Hold] has of one card.
type DeviceHold struct {
	Class Class `json:"class"`
	Index int   `json:"index"`
	// Fraction is the part of the card, out of [WholeCard]. A MIG partition
	// counts by its memory slices, and a share as one of the card's shares.
	Fraction      int64  `json:"fraction"`
	Profile       string `json:"profile,omitempty"` // of a MIG partition
	Start         int    `json:"start,omitempty"`   // of a MIG partition
	Shared        bool   `json:"shared,omitempty"`
	Streams       int64  `json:"streams,omitempty"`
	LatencyMicros int64  `json:"latency_micros,omitempty"`
}
