package api

import "time"

// AskWithin is how long a waiter's client may go without asking after it. Then
// the claim is dropped, even if it has been granted meanwhile, unless it is detached.
const AskWithin = time.Minute

// Standing is where a pending claim stands in the queue, and why.
type Standing struct {
	Position    int       `json:"position" doc:"Among the waiters that want the same hardware; 1 is next."`
	Code        Code      `json:"code,omitempty" doc:"That of the refusal which the claim would get without a wait."`
	Title       string    `json:"title,omitempty"`
	Reason      string    `json:"reason,omitempty"`
	Facts       Facts     `json:"facts,omitzero" doc:"What that refusal found, for programs."`
	Hints       []Hint    `json:"hints,omitempty" doc:"That refusal's next steps."`
	GivesUpAt   time.Time `json:"gives_up_at"`
	SecondsLeft float64   `json:"seconds_left" doc:"Until gives_up_at, on the database's clock."`
}

// Waiter is a pending claim in the list of all. Of one that the caller may not
// see, it has the project, the position and the time left alone.
type Waiter struct {
	Holder
	Standing
	Totals Totals `json:"totals,omitzero"`
}

// Queue is every pending claim, in the order in which they came.
type Queue struct {
	Items []Waiter `json:"items"`
}

// Renewal extends a lease without changing its ttl.
type Renewal struct {
	TTL *string `json:"ttl,omitempty" doc:"The lease will end no sooner than this long from now. By default, the claim's own ttl."`
	// KeepAlive is for a short lease that shows its holder to be alive, and does not say when it will be done.
	KeepAlive bool `json:"keep_alive,omitempty" doc:"For a job that is running: only waiters that asked before the claim did can refuse it."`
}
