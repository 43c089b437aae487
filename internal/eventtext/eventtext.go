// Package eventtext words what an event says beyond its action, for the command line and the dashboard.
package eventtext

import (
	"encoding/json"
	"strings"
	"time"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/claimtext"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Details gives an event's reason, who has forced a release, and what an update has changed. For other events, it
// adds what the object says about priority, pre-emption, a claim's terms, the order of the queue and the time of a
// maintenance. It is empty for most events, and contains users' text as it was written, so callers must escape it.
func Details(event api.Event, formatTime func(time.Time) string) string {
	var ofObject string
	switch {
	case event.Forced && event.Reason == "":
		return "Force-released by " + event.Actor + "."
	case event.Forced:
		return "Force-released by " + event.Actor + ": " + event.Reason
	case len(event.Changes) > 0:
		ofObject = changeDetails(event, formatTime)
	case event.Kind.IsClaim():
		ofObject = claimDetails(event, formatTime)
	case event.Kind == api.KindSettings:
		ofObject = settingsDetails(event)
	case event.Kind == api.KindMaintenance:
		ofObject = maintenanceDetails(event, formatTime)
	}
	return joinSentences(event.Reason, ofObject)
}

// joinSentences puts a full stop after a reason that lacks one, as users' reasons often do, if more follows it.
func joinSentences(reason, rest string) string {
	reason = strings.TrimSpace(reason)
	if reason != "" && rest != "" && !strings.ContainsAny(reason[len(reason)-1:], ".!?") {
		reason += "."
	}
	return strings.TrimSpace(reason + " " + rest)
}

// EndReason says in a sentence why a claim has expired. It is empty for a claim that has not.
func EndReason(reason api.EndReason) string {
	switch reason {
	case api.EndedByTTL:
		return "Its lease ran out."
	case api.EndedByPreemption:
		return "It was pre-empted."
	default:
		return string(reason)
	}
}

func claimDetails(event api.Event, formatTime func(time.Time) string) string {
	var claim api.Claim
	if json.Unmarshal(event.Object, &claim) != nil {
		return ""
	}
	switch api.Action(event.Action) {
	case api.ActionCreated, api.ActionUpdated:
		return strings.TrimSpace(rank(claim) + " " + terms(event))
	case api.ActionPreempted:
		return "Its lease ends at " + formatTime(claim.ExpiresAt) + "."
	case api.ActionExpired:
		return EndReason(claim.EndReason)
	default:
		return ""
	}
}

// rank says how a claim differs from one that has priority 0 and cannot be pre-empted.
func rank(claim api.Claim) string {
	var sentences []string
	if priority := ptr.Deref(claim.Priority, 0); priority != 0 {
		sentences = append(sentences, "Priority "+spell.Int(priority)+".")
	}
	if ptr.Deref(claim.Preemptible, false) {
		sentences = append(sentences, "Pre-emptible.")
	}
	return strings.Join(sentences, " ")
}

// terms gives the conditions, the topology and the like of an event's claim.
func terms(event api.Event) string {
	if event.Kind == api.KindResourceGroup {
		return termsOf[api.ResourceGroup](event)
	}
	return termsOf[api.Reservation](event)
}

func termsOf[T api.Object](event api.Event) string {
	var claim T
	if json.Unmarshal(event.Object, &claim) != nil {
		return ""
	}
	return claimtext.Summary(claim)
}

func settingsDetails(event api.Event) string {
	if api.Action(event.Action) == api.ActionDeleted {
		return "The defaults apply again."
	}
	var settings api.Settings
	if json.Unmarshal(event.Object, &settings) != nil {
		return ""
	}
	settings = settings.WithDefaults()
	return "Queue order " + *settings.QueueOrder + ", usage half-life " + *settings.UsageHalfLife + "."
}

func maintenanceDetails(event api.Event, formatTime func(time.Time) string) string {
	var maintenance api.Maintenance
	if json.Unmarshal(event.Object, &maintenance) != nil {
		return ""
	}
	start, problems := demand.Instant(api.Root, maintenance.StartsAt)
	if len(problems) > 0 {
		return ""
	}
	return "From " + formatTime(start) + ", for " + maintenance.Duration + ". " + ptr.Deref(maintenance.Reason, "")
}
