package demand

import (
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// CheckDown checks a request to mark hardware down, by itself.
func CheckDown(request api.DownRequest) api.Problems {
	var c checker
	c.reason(api.Root.Field("reason"), request.Reason)
	c.cardRefs(request.Cards)
	return c.problems
}

// CheckUp checks a request to mark hardware up, by itself.
func CheckUp(request api.UpRequest) api.Problems {
	var c checker
	c.cardRefs(request.Cards)
	return c.problems
}

// ParseClean checks a janitor's request, and returns the length of the lease that it asks for.
func ParseClean(request api.CleanRequest) (time.Duration, api.Problems) {
	var c checker
	c.name(api.Root.Field("janitor"), "janitor's id", request.Janitor)
	at := api.Root.Field("ttl")
	length, _ := c.duration(at, &request.TTL)
	if length > api.MaxJanitorLease {
		c.failf(at, "Lease too long", "A janitor's lease lasts at most %s. Ask for less, and renew it.",
			spell.Duration(api.MaxJanitorLease))
	}
	return length, c.problems
}

func (c *checker) cardRefs(cards []api.CardRef) {
	at := api.Root.Field("cards")
	if !c.fewEnough(at, "cards", len(cards), api.MaxDevices) {
		return
	}
	for i, card := range cards {
		c.between(at.Index(i).Field("index"), "card index", int64(card.Index), 0, api.MaxIndex)
		if card.Class != "" {
			oneOf(c, at.Index(i).Field("class"), "class", string(card.Class), api.Classes())
		}
	}
}

// reason checks why hardware is out of service, and reports whether the text is usable.
func (c *checker) reason(at api.Path, text string) bool {
	switch {
	case strings.TrimSpace(text) == "":
		c.failf(at, "Empty reason", "The reason is empty. Say what is wrong, or what will be done.")
	case len(text) > api.MaxReasonBytes:
		c.failf(at, "Reason too long", "The reason is %s bytes long, and the limit is %d. Shorten it.",
			spell.Int(len(text)), api.MaxReasonBytes)
	default:
		return c.value(at, text)
	}
	return false
}
