package demand

import (
	"cmp"
	"slices"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// QueueOrder says who goes first among waiters of equal priority.
type QueueOrder string

// The orders of the queue.
const (
	Arrival QueueOrder = "arrival" // whoever asked first
	Fair    QueueOrder = "fair"    // the project that has had least for its weight
)

// QueueOrders lists every order, the default first.
func QueueOrders() []QueueOrder { return []QueueOrder{Arrival, Fair} }

// Settings is the parsed settings of a database.
type Settings struct {
	QueueOrder    QueueOrder
	UsageHalfLife time.Duration
}

// DefaultSettings are those of a database that has none stored.
func DefaultSettings() Settings {
	settings, _ := ParseSettings(api.Settings{}, nil) // The defaults are valid.
	return settings
}

// ParseSettings reads the settings of a database. A value with a problem counts as its default.
func ParseSettings(given api.Settings, unknown Unknown) (Settings, api.Problems) {
	c := checker{unknown: unknown}
	given = given.WithDefaults()
	settings := Settings{
		QueueOrder:    c.queueOrder(api.Root.Field("queue_order"), *given.QueueOrder),
		UsageHalfLife: c.halfLife(api.Root.Field("usage_half_life"), *given.UsageHalfLife),
	}
	return settings, c.problems
}

func (c *checker) queueOrder(at api.Path, text string) QueueOrder {
	if slices.Contains(QueueOrders(), QueueOrder(text)) {
		return QueueOrder(text)
	}
	c.failf(at, "Invalid queue order", `There is no queue order %s. Write "arrival" or "fair".`, spell.Quote(text))
	return Arrival
}

func (c *checker) halfLife(at api.Path, text string) time.Duration {
	length, valid := c.duration(at, &text)
	if valid && length == 0 {
		c.failf(at, "Invalid duration", `A half-life must be longer than 0s. Write one such as "7d".`)
	}
	fallback, _ := c.duration(at, new(api.DefaultUsageHalfLife))
	return cmp.Or(length, fallback)
}
