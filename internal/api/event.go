package api

import (
	"encoding/json"
	"strings"
	"time"

	"github.com/google/uuid"
)

// Event is one change, recorded in the commit that made it.
type Event struct {
	Revision int64           `json:"revision" doc:"Orders all changes to the database."`
	At       time.Time       `json:"at"`
	Actor    string          `json:"actor" doc:"Who made the change: token:NAME, local:USER with no server, DIBS_ADMIN_TOKEN, or dibs itself."`
	Action   string          `json:"action" doc:"created, updated or deleted; for a claim also granted, renewed, expiring, preempted, degraded, repaired or expired; for an instance also down, up, cleaning, janitor or ready; for the clock, reset."`
	Reason   string          `json:"reason,omitempty" doc:"Why a claim was released, dropped or pre-empted, what is the matter with one that is expiring or degraded, or that an instance was renamed."`
	Kind     Kind            `json:"kind"`
	ID       string          `json:"id" doc:"The object's id."`
	Name     string          `json:"name"`
	Project  string          `json:"project,omitempty" doc:"Of a claim, a member's token or the webhook of one project."`
	Object   json.RawMessage `json:"object" doc:"The object as the change left it or, if deleted, as it last was."`

	Changes     []Change `json:"changes,omitempty" doc:"Of an update: how the object differs from the version before; at most 20."`
	MoreChanges int      `json:"more_changes,omitempty" doc:"How many changes are not listed."`
	Forced      bool     `json:"forced,omitempty" doc:"Of a release: whether the actor forced it, as dibs release --force does."`
}

// Change is one difference that an update has made to an object.
type Change struct {
	Field string `json:"field" doc:"Such as ttl, attributes.rack or devices[0].drained_indices. A part with other hardware is allocations.PART."`
	From  string `json:"from,omitempty" doc:"The old value, unless there was none: a string as it is, and anything else or an empty string as JSON. It is cut short at 300 bytes."`
	To    string `json:"to,omitempty" doc:"The new value, in the same form, unless there is none."`
}

// AllocationsField, a dot and the name of a part are the field of a [Change] that gives the part other hardware.
const AllocationsField = "allocations"

const takenOverPrefix = "It was taken over by the claim with the id "

// TakenOverReason is the reason of the event that deletes a claim because the one with an id has taken it over.
func TakenOverReason(id string) string { return takenOverPrefix + id + "." }

// TakenOverBy is the id in a [TakenOverReason], or empty if the event has another reason.
func (e Event) TakenOverBy() string {
	rest, found := strings.CutPrefix(e.Reason, takenOverPrefix)
	id := strings.TrimSuffix(rest, ".")
	if !found || uuid.Validate(id) != nil {
		return ""
	}
	return id
}

// EventQuery picks events. Its zero value asks for the oldest that are kept.
type EventQuery struct {
	Kind    Kind   `query:"kind" doc:"Only the events of this kind of object."`
	Object  string `query:"object" doc:"Only the events of objects with this id or name."`
	Project string `query:"project" doc:"Only the events of this project, its claims and its tokens."`
	Action  Action `query:"action" doc:"Only the events with this action."`
	Actor   string `query:"actor" doc:"Only the events of this actor, which may be given without token: or local:."`
	After   int64  `query:"after" minimum:"0" doc:"Only the events after this revision."`
	Newest  bool   `query:"newest" doc:"Start from the newest, and go back."`
	Follow  bool   `query:"follow" doc:"Wait up to 20 seconds for an event if there is none yet, and always give a next_cursor."`
	Limit   int    `query:"limit" minimum:"1" maximum:"1000" doc:"The most events on a page; default 100. A page ends at 4 MiB of objects, and may have fewer events, or none, and not be the last."`
	Cursor  string `query:"cursor" doc:"The next_cursor of the page before."`

	// Text is the dashboard's search, and no parameter of the route. It picks the events that have it, in any case,
	// in their object's id, name, owner or labels, or in their reason.
	Text string
}
