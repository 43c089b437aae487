package demand

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The lengths that the Standard Webhooks specification allows the key in a secret.
const minWebhookKeyBytes, maxWebhookKeyBytes = 24, 64

// anyEvent, as an entry of a webhook's events or as one half of an entry, picks everything.
const anyEvent = "*"

// EventFilter says which events a webhook gets. Its zero value is the default.
type EventFilter struct {
	patterns []eventPattern
}

// eventPattern is one entry of a webhook's events. An empty field matches anything.
type eventPattern struct {
	kind   api.Kind
	action api.Action
}

// Picks reports whether the webhook gets the events of a kind and an action.
func (f EventFilter) Picks(kind api.Kind, action api.Action) bool {
	if len(f.patterns) == 0 {
		// Running jobs and janitors repeat these actions every few seconds.
		isKeepAlive := action == api.ActionRenewed || action == api.ActionJanitor
		return !isKeepAlive && !kind.IsForAdmins()
	}
	return slices.ContainsFunc(f.patterns, func(p eventPattern) bool {
		return (p.kind == "" || p.kind == kind) && (p.action == "" || p.action == action)
	})
}

// ParseWebhook reads a webhook. No problem quotes its URL or its secret.
func ParseWebhook(w api.Webhook, unknown Unknown) (EventFilter, api.Problems) {
	c := checker{unknown: unknown}
	c.name(api.Root.Field("name"), "name", w.Name)
	c.optionalName(api.Root.Field("project"), "project", w.Project)
	if w.URL != nil {
		c.webhookURL(api.Root.Field("url"), *w.URL)
	}
	if w.Secret != nil {
		c.webhookSecret(api.Root.Field("secret"), *w.Secret)
	}
	filter := c.eventFilter(api.Root.Field("events"), w.Events)
	if w.Project != nil && !unknown.Covers(api.Root.Field("project")) {
		c.eventsOfAProject(api.Root.Field("events"), filter)
	}
	return filter, c.problems
}

// CheckWebhookSecret checks a signing secret that stands at a path of its own.
func CheckWebhookSecret(at api.Path, secret string, unknown Unknown) api.Problems {
	c := checker{unknown: unknown}
	c.webhookSecret(at, secret)
	return c.problems
}

func (c *checker) webhookURL(at api.Path, text string) {
	const summary = "Invalid URL"
	if !c.value(at, text) {
		return
	}
	parsed, err := url.Parse(text)
	switch {
	case strings.ContainsFunc(text, unicode.IsSpace):
		c.failf(at, summary, "The URL has a space or a line break. Remove it, or write a space as %%20.")
	case err != nil:
		c.failf(at, summary, "The URL cannot be read. Check its host and port, and write a percent sign as %%25.")
	case parsed.Scheme != "https" && parsed.Scheme != "http":
		c.failf(at, summary, "The URL must start with https:// or http://.")
	case parsed.Hostname() == "":
		c.failf(at, summary, "The URL has no host. Write it like https://hooks.example.com/dibs.")
	case !isPortOrEmpty(parsed.Port()):
		c.failf(at, summary, "The port of the URL is out of range. Choose one from 1 to 65535.")
	case parsed.Fragment != "":
		c.failf(at, summary, "The URL has a #, and what follows it would not be sent. Remove it, or write it as %%23.")
	}
}

func isPortOrEmpty(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return text == "" || (err == nil && port > 0)
}

func (c *checker) webhookSecret(at api.Path, secret string) {
	const summary = "Invalid secret"
	const advice = "Omit it for dibs to make one, or put whsec_ before the output of `openssl rand -base64 32`."
	encoded, hasPrefix := strings.CutPrefix(secret, api.WebhookSecretPrefix)
	key, err := base64.StdEncoding.DecodeString(encoded)
	switch {
	case !hasPrefix:
		c.failf(at, summary, "The secret does not start with %s. %s", api.WebhookSecretPrefix, advice)
	case strings.ContainsFunc(secret, unicode.IsSpace):
		c.failf(at, summary, "The secret has a space or a line break. Remove it.")
	case err != nil:
		c.failf(at, summary, "What follows %s is not base64 with padding. %s", api.WebhookSecretPrefix, advice)
	case len(key) < minWebhookKeyBytes || len(key) > maxWebhookKeyBytes:
		c.failf(at, summary, "The secret encodes %s, and must encode from %d to %d. %s",
			spell.Count(len(key), "byte"), minWebhookKeyBytes, maxWebhookKeyBytes, advice)
	}
}

func (c *checker) eventFilter(at api.Path, entries []string) EventFilter {
	var filter EventFilter
	if entries != nil && len(entries) == 0 {
		c.failf(at, "No events", "With an empty list, nothing would be sent. Name an event, or omit events.")
	}
	if !c.fewEnough(at, "events", len(entries), api.MaxWebhookEvents) {
		return filter
	}
	for i, entry := range entries {
		filter.patterns = append(filter.patterns, c.eventPattern(at.Index(i), entry))
	}
	return filter
}

// eventsOfAProject refuses each entry that picks only events which a webhook with a project never gets.
func (c *checker) eventsOfAProject(at api.Path, filter EventFilter) {
	kindsOfProjects := []api.Kind{
		api.KindProject, api.KindReservation, api.KindResourceGroup, api.KindToken, api.KindWebhook,
	}
	for i, pattern := range filter.patterns {
		if pattern.picksAnyOf(eventKinds()) && !pattern.picksAnyOf(kindsOfProjects) {
			c.failf(at.Index(i), "Event of no project",
				"These events belong to no project, so a webhook that has a project would never get them. "+
					"Give them a webhook of their own, with no project.")
		}
	}
}

// picksAnyOf reports whether the pattern picks some event that one of the kinds can have.
func (p eventPattern) picksAnyOf(kinds []api.Kind) bool {
	return slices.ContainsFunc(kinds, func(kind api.Kind) bool {
		return (p.kind == "" || p.kind == kind) && (p.action == "" || slices.Contains(actionsOf(kind), p.action))
	})
}

// eventPattern reads *, KIND, ACTION or KIND.ACTION.
func (c *checker) eventPattern(at api.Path, entry string) eventPattern {
	kind, action, hasBoth := strings.Cut(entry, ".")
	if !hasBoth {
		return c.kindOrAction(at, entry)
	}
	var pattern eventPattern
	possible := api.Actions()
	if kind != anyEvent {
		var known bool
		pattern.kind, known = oneOf(c, at, "kind", kind, eventKinds())
		if !known {
			return eventPattern{kind: api.Kind(kind)}
		}
		possible = actionsOf(pattern.kind)
	}
	if action == anyEvent {
		return pattern
	}
	pattern.action = api.Action(action)
	if !slices.Contains(possible, pattern.action) {
		c.failf(at, "Unknown event", "There is no event %s.%s After the dot, choose %s.",
			spell.Quote(entry), spell.DidYouMean(action, possible), spell.Or(possible))
	}
	return pattern
}

func (c *checker) kindOrAction(at api.Path, word string) eventPattern {
	switch {
	case word == anyEvent:
		return eventPattern{}
	case slices.Contains(eventKinds(), api.Kind(word)):
		return eventPattern{kind: api.Kind(word)}
	case !slices.Contains(api.Actions(), api.Action(word)):
		suggestion := spell.DidYouMean(word, api.Actions())
		if suggestion == "" {
			suggestion = spell.DidYouMean(word, eventKinds())
		}
		c.failf(at, "Unknown event",
			"There is no event %s.%s Write an action (%s), a kind (%s), both as in reservation.expiring, or *.",
			spell.Quote(word), suggestion, spell.Or(api.Actions()), spell.Or(eventKinds()))
	}
	return eventPattern{action: api.Action(word)}
}

// eventKinds lists the kinds that an event can have.
func eventKinds() []api.Kind { return append(api.Kinds(), api.KindClock) }

// actionsOf lists the actions that the events of a kind can have.
func actionsOf(kind api.Kind) []api.Action {
	return slices.DeleteFunc(api.Actions(), func(action api.Action) bool {
		switch {
		case action == api.ActionCreated, action == api.ActionUpdated, action == api.ActionDeleted:
			return kind == api.KindClock
		case action == api.ActionReset:
			return kind != api.KindClock
		case action.ChangesCondition():
			return kind != api.KindResourceInstance
		default:
			return !kind.IsClaim()
		}
	})
}
