package api

// CallerRoute is where a [Caller] is read.
const CallerRoute = "/v1/caller"

// Caller is whoever makes a request, as dibs knows them.
type Caller struct {
	Role       Role   `json:"role" enum:"admin,member,viewer"`
	Project    string `json:"project,omitempty" doc:"A member's project."`
	Owner      string `json:"owner" doc:"The owner of the token or, with no server, the local user."`
	OwnersOnly bool   `json:"owners_only,omitempty" doc:"Whether the member's project has owners_only."`
}

// HandOverSuffix follows the route of a claim, in the route that takes a [HandOver].
const HandOverSuffix = "/hand-over"

// HandOver gives a claim another owner, and changes nothing else of it.
type HandOver struct {
	Owner  string `json:"owner" doc:"The new owner."`
	Reason string `json:"reason,omitempty" doc:"Recorded in the event log."`
}
