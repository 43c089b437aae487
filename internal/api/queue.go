package api

import "time"

// AskWithin is the longest that a client may go without polling its waiting claim.
// After that, dibs drops the claim, even if it has been granted meanwhile.
// A detached claim needs no polling.
const AskWithin = time.Minute

// UntilPreempted, as the parameter until of a long poll, holds the poll until the claim is pre-empted or has ended.
const UntilPreempted = "preempted"

// Standing is the position of a pending claim in the queue, and the reason why it waits.
type Standing struct {
	Position    int       `json:"position" doc:"Among the waiters that want the same hardware; 1 is next."`
	Code        Code      `json:"code,omitempty" doc:"The code of the refusal that the claim would get without a wait."`
	Title       string    `json:"title,omitempty"`
	Reason      string    `json:"reason,omitempty"`
	Facts       Facts     `json:"facts,omitzero" doc:"What that refusal found, for programs."`
	Hints       []Hint    `json:"hints,omitempty" doc:"That refusal's next steps."`
	GivesUpAt   time.Time `json:"gives_up_at"`
	SecondsLeft float64   `json:"seconds_left" doc:"Until gives_up_at, on the database's clock."`

	ExpectedStart time.Time `json:"expected_start,omitzero" doc:"When it will be granted if nobody else arrives, leaves or renews. Absent if that would not be before gives_up_at."`
}

// Waiter is a pending claim in the [Queue]. For a claim that the caller may not
// see, it has only the project, the position and the times.
type Waiter struct {
	Holder
	Standing
	Totals   Totals `json:"totals,omitzero"`
	Priority int64  `json:"priority,omitempty"`

	MinParts int `json:"min_parts,omitempty" doc:"With max_quantity: the fewest parts with which the claim starts."`
	MaxParts int `json:"max_parts,omitempty" doc:"With max_quantity: the most parts that it takes, which totals counts."`
}

// Queue is every pending claim, in the order in which they are considered.
type Queue struct {
	Items []Waiter `json:"items"`
}

// Renewal extends a lease without changing its ttl.
type Renewal struct {
	TTL *string `json:"ttl,omitempty" doc:"The lease will end no sooner than this long from now. By default, the claim's own ttl."`
	// KeepAlive marks the renewal of a short lease that a running job renews again and again.
	// The end of such a lease does not say when the job will finish.
	KeepAlive bool `json:"keep_alive,omitempty" doc:"For a job that is running: a waiter can refuse it only if the job was lent hardware that was kept for that waiter."`
}
