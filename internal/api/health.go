package api

import "strconv"

// RepairSuffix follows a claim's route in the request that repairs it.
const RepairSuffix = "/repair"

// Health says whether a granted claim still has what it asked for.
type Health string

// The values of [Health].
const (
	Healthy  Health = "ok"
	Degraded Health = "degraded"
)

// The values of a claim's OnDegraded.
const (
	OnDegradedKeep   = "keep"
	OnDegradedRepair = "repair"
)

// WantsRepair reports whether the claim's on_degraded is repair.
func (c *Claim) WantsRepair() bool { return c.OnDegraded != nil && *c.OnDegraded == OnDegradedRepair }

// PartProblem is one thing wrong with the hardware of one part of a claim.
type PartProblem struct {
	Part     string       `json:"part" doc:"The index of a bundle, such as 3, or a request and the index of its part, such as workers[3]."`
	Instance string       `json:"instance"`
	Cause    ProblemCause `json:"cause" enum:"down,drained,maintenance,cleaning,selector,colocate_by,topology_level"`
	Reason   string       `json:"reason" doc:"The same in a sentence."`
}

// ProblemCause says why a part is degraded.
type ProblemCause string

// The causes of a [PartProblem].
const (
	CauseDown        ProblemCause = "down"           // The instance, or a card that the part holds, is down.
	CauseDrained     ProblemCause = "drained"        // The same is drained.
	CauseMaintenance ProblemCause = "maintenance"    // The instance is due for maintenance during the lease.
	CauseCleaning    ProblemCause = "cleaning"       // The lease has begun, and the instance has not been cleaned.
	CauseSelector    ProblemCause = "selector"       // The instance no longer meets the part's selector.
	CauseColocation  ProblemCause = "colocate_by"    // The instance no longer lies with those of the other parts.
	CauseTopology    ProblemCause = "topology_level" // The instance breaks a topology that is more than a colocation.
)

// String is the name that the part has in a [PartProblem].
func (k PartKey) String() string {
	if k.Request == "" {
		return strconv.Itoa(k.Index)
	}
	return k.Request + "[" + strconv.Itoa(k.Index) + "]"
}

// Repair asks for other hardware in place of that of a claim's degraded parts.
type Repair struct {
	Parts []string `json:"parts,omitzero" doc:"Move only these, as problems names them. By default, all that are degraded."`
}
