package scheduler

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/cpuset"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const releaseOrDrain = "Release what is held first; until then, drain = true or drained_indices keeps new claims away."

// loss is something held that a change to an instance would take away.
type loss struct {
	what   string
	harmed func(*api.Hold) bool
}

// checkHoldsSurvive refuses a change that removes or alters anything held.
func checkHoldsSurvive(s *site, next demand.Instance) error {
	most := peakOf(s.machine, s.entries)
	losses := slices.Concat(amountLosses(s, most.amounts, next), cardLosses(s, most.cards, next))
	if len(losses) == 0 {
		return nil
	}
	var changes []string
	for _, l := range losses {
		changes = append(changes, l.what)
	}
	harmed := claimsOf(s.entries, func(h *api.Hold) bool {
		return slices.ContainsFunc(losses, func(l loss) bool { return l.harmed(h) })
	})
	return api.Errorf(api.InUse, "Instance in use", "On the instance %s, this change would %s. That is held by %s. %s",
		spell.Quote(s.Name), spell.AndMore(changes, mostNamed), Viewer{}.list(harmed, time.Time{}), releaseOrDrain)
}

func amountLosses(s *site, held amounts, next demand.Instance) []loss {
	var pinned []int
	for _, e := range s.entries {
		pinned = append(pinned, e.hold.Cores...)
	}
	var losses []loss
	if gone := cpuset.New(pinned...).Difference(cpuset.New(next.Cores...)); !gone.IsEmpty() {
		losses = append(losses, loss{"remove the cores " + gone.String(), func(h *api.Hold) bool { return slices.ContainsFunc(h.Cores, gone.Contains) }})
	} else if held.millis > int64(len(next.Cores))*1000 {
		losses = append(losses, loss{"cut cpu below " + spellCores(held.millis), func(h *api.Hold) bool { return h.CPUMillis > 0 }})
	}
	if held.memory > next.MemoryBytes {
		losses = append(losses, loss{"cut memory below " + spell.Bytes(held.memory), func(h *api.Hold) bool { return h.MemoryBytes > 0 }})
	}
	if held.disk > next.DiskBytes {
		losses = append(losses, loss{"cut disk below " + spell.Bytes(held.disk), func(h *api.Hold) bool { return h.DiskBytes > 0 }})
	}
	return losses
}

func cardLosses(s *site, held []cardPeak, next demand.Instance) []loss {
	var losses []loss
	for i, card := range s.cards {
		if change := cardChange(card, next.Cards, held[i].streams); held[i].fraction > 0 && change != "" {
			losses = append(losses, loss{fmt.Sprintf("%s %s card %d", change, card.Class, card.Index), func(h *api.Hold) bool {
				return slices.ContainsFunc(h.Devices, func(d api.DeviceHold) bool { return s.cardAt(d) == i })
			}})
		}
	}
	return losses
}

// cardChange says what would become of a card, if its holders would mind.
func cardChange(card *demand.Card, cards []demand.Card, heldStreams int64) string {
	i := slices.IndexFunc(cards, func(c demand.Card) bool { return c.Class == card.Class && c.Index == card.Index })
	if i < 0 {
		return "remove"
	}
	switch next := cards[i]; {
	case next.Model != card.Model:
		return "change the model of"
	case next.MIG != card.MIG:
		return "change mig on"
	case next.Shares != card.Shares:
		return "change the shares of"
	case next.Partition != card.Partition:
		return "change the partition of"
	case next.Slice != card.Slice:
		return "change the slice of"
	case card.UUID != "" && !strings.EqualFold(next.UUID, card.UUID):
		return "change the UUID of"
	case next.Streams < heldStreams:
		return fmt.Sprintf("cut streams below %s on", spell.Int(heldStreams))
	default:
		return ""
	}
}
