package api

// Action is what an [Event] did to its object.
type Action string

// The actions. The last four happen to claims alone.
const (
	ActionCreated Action = "created"
	ActionUpdated Action = "updated"
	ActionDeleted Action = "deleted"
	ActionGranted Action = "granted" // to a claim that was in the queue
	ActionRenewed Action = "renewed"
	ActionExpired Action = "expired"
	// ActionPreempted gives a claim notice that its lease ends early, for the sake of a waiter.
	ActionPreempted Action = "preempted"
)

// ActionReset is the action of the event that records a [ClockReset].
const ActionReset Action = "reset"

// ClaimState is where a claim is in its life, as it is stored. Only an event changes it. Users see a
// [ClaimStatus], which also tells by the clock whether a granted claim has begun.
type ClaimState string

// The states of a claim. An object of any other kind has the empty state.
const (
	StatePending ClaimState = "pending"
	StateGranted ClaimState = "granted"
	StateExpired ClaimState = "expired"
)
