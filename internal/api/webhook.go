package api

import (
	"crypto/rand"
	"encoding/base64"
	"net/url"
	"time"
)

// The routes below that of one webhook.
const (
	TestSuffix   = "/test"
	ResumeSuffix = "/resume"
)

// WebhookSecretPrefix begins every signing secret, as the Standard Webhooks specification says.
const WebhookSecretPrefix = "whsec_"

// Webhook has a server post events to a URL.
//
// Its URL and its secret are stored apart from the rest, so that no event has them.
type Webhook struct {
	Meta
	Name     string   `json:"name" doc:"Unique among webhooks."`
	URL      *string  `json:"url,omitempty" doc:"Where events are posted. A create needs it, and an update that omits it keeps it. Events leave it out."`
	Secret   *string  `json:"secret,omitempty" doc:"whsec_ and 24 to 64 bytes in base64. If a create omits it, dibs makes one, which only the first reply has. An update that omits it keeps it."`
	Events   []string `json:"events,omitzero" doc:"Each is an action, a kind, KIND.ACTION or *. By default, all but renewed, janitor and the events of tokens and webhooks."`
	Project  *string  `json:"project,omitempty" doc:"Only the events of this project and of what belongs to it."`
	TextOnly *bool    `json:"text_only,omitempty" doc:"Post only the field text, for a chat tool that refuses the others."`

	Receiver string    `json:"receiver,omitempty" readOnly:"true" doc:"The scheme and the host of the URL."`
	Delivery *Delivery `json:"delivery,omitempty" readOnly:"true"`
}

// Kind implements [Object].
func (Webhook) Kind() Kind { return KindWebhook }

// DeliveryStatus says whether a webhook's events are going out.
type DeliveryStatus string

// The statuses of a webhook's delivery.
const (
	DeliveryOK       DeliveryStatus = "ok"
	DeliveryFailing  DeliveryStatus = "failing"  // The last attempt failed, and there will be another.
	DeliveryPaused   DeliveryStatus = "paused"   // Nothing is sent until an administrator resumes the webhook.
	DeliveryUnserved DeliveryStatus = "unserved" // No server has taken up the webhook.
)

// DeliveryStatuses lists the statuses of a webhook's delivery.
func DeliveryStatuses() []DeliveryStatus {
	return []DeliveryStatus{DeliveryOK, DeliveryFailing, DeliveryPaused, DeliveryUnserved}
}

// Delivery is how the posting of a webhook's events stands at the moment of a read.
type Delivery struct {
	Status  DeliveryStatus `json:"status" enum:"ok,failing,paused,unserved"`
	Warning string         `json:"warning,omitempty" doc:"What is wrong and what to do, unless the status is ok and no event has been skipped for a week."`

	Delivered       int64     `json:"delivered" doc:"How many events the receiver has accepted."`
	LastDeliveredAt time.Time `json:"last_delivered_at,omitzero"`

	FailingSince  time.Time `json:"failing_since,omitzero"`
	Attempts      int64     `json:"attempts,omitempty" doc:"How often the next event has been tried."`
	LastError     string    `json:"last_error,omitempty"`
	NextAttemptAt time.Time `json:"next_attempt_at,omitzero"`

	Skipped             int64     `json:"skipped" doc:"How many events dibs has given up on."`
	LastSkippedRevision int64     `json:"last_skipped_revision,omitempty"`
	LastSkippedAt       time.Time `json:"last_skipped_at,omitzero"`
}

// WebhookWarning is the [Delivery.Warning] of one webhook.
type WebhookWarning struct {
	Name    string         `json:"name"`
	Status  DeliveryStatus `json:"status" enum:"ok,failing,paused,unserved"`
	Warning string         `json:"warning"`
}

// WebhookTest is how a receiver took a test message.
type WebhookTest struct {
	Delivered  bool   `json:"delivered"`
	HTTPStatus int    `json:"http_status,omitempty" doc:"Absent if the receiver did not answer."`
	Error      string `json:"error,omitempty"`
}

// NewWebhookSecret makes a signing secret of 256 random bits.
func NewWebhookSecret() string {
	key := make([]byte, 32)
	_, _ = rand.Read(key) // It never fails.
	return WebhookSecretPrefix + base64.StdEncoding.EncodeToString(key)
}

// ReceiverOf is the part of a webhook's URL that may be shown anywhere: its scheme and its host. The path and the
// query of a chat tool's URL are all that anyone needs to post there.
func ReceiverOf(webhookURL string) string {
	parsed, err := url.Parse(webhookURL)
	if err != nil {
		return ""
	}
	return parsed.Scheme + "://" + parsed.Host
}
