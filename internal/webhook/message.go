package webhook

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/webhook/chattext"
)

// The types of the messages that are about a webhook's delivery, and are not in the event log.
const (
	typeTest    = "webhook.test"
	typeSkipped = "webhook.skipped"
)

// These bound an event's reason and its changes, so that a payload without any of its object's fields is always
// within [api.MaxWebhookPayloadBytes]. JSON takes up to six bytes for a character.
const maxReasonRunes, maxChangesBytes = 1000, 4000

// message is what is posted once, or again and again.
type message struct {
	id   string
	body []byte
}

// payload is the body of a message. All its fields but Text are those of the specification.
type payload[Data any] struct {
	Type      string    `json:"type"`
	Timestamp time.Time `json:"timestamp"`
	Text      string    `json:"text"`
	Data      Data      `json:"data"`
}

// eventData is an event as /v1/events has it.
type eventData struct {
	api.Event
	DatabaseID string `json:"database_id"`
	// Omitted names the fields of the object that were left out for their size.
	Omitted []string `json:"omitted,omitempty"`
}

// noticeData is the data of a test, or of a notice that the events from FirstRevision to Revision are skipped.
type noticeData struct {
	Webhook       string `json:"webhook"`
	DatabaseID    string `json:"database_id"`
	FirstRevision int64  `json:"first_revision,omitempty"`
	Revision      int64  `json:"revision,omitempty"`
}

// eventID is the same at each attempt and on every server. The revision would not do alone, because a restored
// database gives the same revisions to other events.
func eventID(webhookID string, event store.Event) string {
	return messageID(fmt.Sprintln(webhookID, event.Revision, event.Follows, event.Record.ID, event.Action))
}

func messageID(identity string) string {
	sum := sha256.Sum256([]byte(identity))
	return fmt.Sprintf("msg_%x", sum[:16])
}

// eventMessage leaves out the largest fields of the event's object until the payload is small enough.
func (t Target) eventMessage(id string, event api.Event) (message, error) {
	p := payload[eventData]{
		Type:      string(event.Kind) + "." + event.Action,
		Timestamp: event.At,
		Text:      chattext.Sentence(event),
		Data:      eventData{Event: shortened(event), DatabaseID: t.DatabaseID},
	}
	body, err := encode(t, p)
	if err != nil || len(body) <= api.MaxWebhookPayloadBytes {
		return message{id, body}, err
	}

	fields := map[string]json.RawMessage{}
	_ = json.Unmarshal(event.Object, &fields) // A damaged object has no fields, and is left out whole.
	largestFirst := slices.SortedFunc(maps.Keys(fields), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(fields[b]), len(fields[a])), cmp.Compare(a, b))
	})
	for count := 0; count <= len(largestFirst) && len(body) > api.MaxWebhookPayloadBytes; count++ {
		p.Data.Omitted = largestFirst[:count]
		for _, name := range p.Data.Omitted {
			delete(fields, name)
		}
		if p.Data.Object, err = json.Marshal(fields); err != nil {
			return message{}, err
		}
		if body, err = encode(t, p); err != nil {
			return message{}, err
		}
	}
	return message{id, body}, nil
}

// shortened is an event with its reason cut short, and with the changes that do not fit only counted.
func shortened(event api.Event) api.Event {
	event.Reason = fmt.Sprintf("%.*s", maxReasonRunes, event.Reason)
	size := 0
	for i, change := range event.Changes {
		encoded, _ := json.Marshal(change) // Strings always encode.
		size += len(encoded)
		if size > maxChangesBytes {
			event.MoreChanges += len(event.Changes) - i
			event.Changes = event.Changes[:i]
			break
		}
	}
	return event
}

func (t Target) testMessage(now time.Time) (message, error) {
	body, err := encode(t, payload[noticeData]{
		Type:      typeTest,
		Timestamp: now,
		Text:      chattext.Plain("This is a test of the dibs webhook " + spell.Quote(t.Name) + "."),
		Data:      noticeData{Webhook: t.Name, DatabaseID: t.DatabaseID},
	})
	return message{messageID(rand.Text()), body}, err
}

// skippedMessage tells the receiver that it will not get the events from one revision to another, and why.
func (t Target) skippedMessage(first, last int64, why string, now time.Time) (message, error) {
	which := fmt.Sprintf("the events with the revisions %d to %d", first, last)
	if first == last {
		which = fmt.Sprintf("the event with the revision %d", first)
	}
	text := []string{"The dibs webhook", spell.Quote(t.Name), "skips", which + ", because", why + "."}
	body, err := encode(t, payload[noticeData]{
		Type:      typeSkipped,
		Timestamp: now,
		Text:      chattext.Plain(strings.Join(text, " ")),
		Data:      noticeData{Webhook: t.Name, DatabaseID: t.DatabaseID, FirstRevision: first, Revision: last},
	})
	return message{messageID(fmt.Sprintln(t.ID, typeSkipped, first, last)), body}, err
}

func encode[Data any](t Target, p payload[Data]) ([]byte, error) {
	if t.TextOnly {
		return json.Marshal(map[string]string{"text": p.Text})
	}
	return json.Marshal(p)
}
