package ledger

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/utils/cpuset"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// loss is something held that a change to an instance would take away.
type loss struct {
	// change completes the sentence "this change would ...".
	change string
	harms  func(*api.Hold) bool
}

// instanceEdit is a change to an instance that has holds.
type instanceEdit struct {
	// before has no cards if the ledger lacks the instance.
	before, after *Node
	entries       []Entry
	// held is the peak of the entries on the node after the change.
	held peak
}

// checkHoldsSurvive refuses a change that removes or alters anything held. It goes by
// the holds, since the ledger may lack the instance or some of its cards.
func (l *Ledger) checkHoldsSurvive(next demand.Instance, now time.Time) error {
	entries := l.entriesOn(next.Name)
	if len(entries) == 0 {
		return nil
	}
	edit := instanceEdit{before: &Node{}, after: newNode(next, l.Type(next.Type), 0), entries: entries}
	edit.held = peakOf(edit.after, entries)
	if s := l.State(next.Name); s != nil {
		edit.before = s.Node
	}

	cardLosses := edit.cardLosses()
	if len(cardLosses) == 0 {
		cardLosses = slices.Concat(edit.sliceLosses(), l.quotaLosses(edit))
	}
	losses := slices.Concat(edit.amountLosses(), cardLosses, l.typeLosses(edit))
	if len(losses) == 0 {
		return nil
	}
	var changes []string
	for _, loss := range losses {
		if !slices.Contains(changes, loss.change) {
			changes = append(changes, loss.change)
		}
	}
	harmed := ClaimsWhere(entries, func(h *api.Hold) bool {
		return slices.ContainsFunc(losses, func(candidate loss) bool { return candidate.harms(h) })
	})
	subject := fmt.Sprintf("On the instance %s, this change would %s. That",
		spell.Quote(next.Name), spell.AndMore(changes, MaxNamed))
	return instanceInUse(subject, harmed, now)
}

func (e instanceEdit) amountLosses() []loss {
	var pinned []int
	for _, entry := range e.entries {
		pinned = append(pinned, entry.Hold.Cores...)
	}
	removed := cpuset.New(pinned...).Difference(cpuset.New(e.after.Instance.Cores...))
	held := e.held.amounts
	has := e.after.Vacant.Free.Amounts

	var losses []loss
	add := func(change string, harms func(*api.Hold) bool) { losses = append(losses, loss{change, harms}) }
	if !removed.IsEmpty() {
		add("remove the cores "+removed.String(), func(h *api.Hold) bool {
			return slices.ContainsFunc(h.Cores, removed.Contains)
		})
	} else if held.Millis > has.Millis {
		add("cut cpu below "+FormatCores(held.Millis), func(h *api.Hold) bool { return h.CPUMillis > 0 })
	}
	if held.Memory > has.Memory {
		add("cut memory below "+spell.Bytes(held.Memory), func(h *api.Hold) bool { return h.MemoryBytes > 0 })
	}
	if held.Disk > has.Disk {
		add("cut disk below "+spell.Bytes(held.Disk), func(h *api.Hold) bool { return h.DiskBytes > 0 })
	}
	return losses
}

// cardLosses has one loss for each held card that would be removed or altered, in the order of the cards.
func (e instanceEdit) cardLosses() []loss {
	type changedCard struct {
		card   api.DeviceHold
		change string
	}
	var changed []changedCard
	for _, entry := range e.entries {
		for _, d := range entry.Hold.Devices {
			if slices.ContainsFunc(changed, func(c changedCard) bool { return SameCard(c.card, d) }) {
				continue
			}
			if change := e.changeToCard(entry.Hold, d); change != "" {
				changed = append(changed, changedCard{d, change})
			}
		}
	}
	slices.SortFunc(changed, func(a, b changedCard) int {
		return cmp.Or(
			e.before.CardPosition(a.card)-e.before.CardPosition(b.card),
			cmp.Compare(a.card.Class, b.card.Class),
			a.card.Index-b.card.Index,
		)
	})
	var losses []loss
	for _, c := range changed {
		losses = append(losses, loss{
			change: fmt.Sprintf("%s %s card %d", c.change, c.card.Class, c.card.Index),
			harms:  func(h *api.Hold) bool { return HasCard(h, c.card) },
		})
	}
	return losses
}

// changeToCard says what would become of a held card, or returns "" if its holder would not mind.
func (e instanceEdit) changeToCard(h *api.Hold, d api.DeviceHold) string {
	position := e.after.CardPosition(d)
	if position < 0 {
		return "remove"
	}
	next := e.after.Cards[position]
	var change string
	if old := e.before.Card(d); old != nil {
		change = describeCardChange(old, next, e.before.isDown(old))
	} else if !h.Whole {
		change = describeMisfit(d, next)
	}
	if streams := e.held.cards[position].streams; change == "" && next.Streams < streams {
		return fmt.Sprintf("cut streams below %s on", spell.Int(streams))
	}
	return change
}

func (n *Node) isDown(card *demand.Card) bool {
	condition := &n.Instance.Condition
	return condition.Down != nil || condition.FaultOf(card.Class, card.Index) != nil
}

// describeCardChange lets a card that is down get another UUID, since it may have been swapped for a new one.
func describeCardChange(old, next *demand.Card, isDown bool) string {
	switch {
	case next.Model != old.Model:
		return "change the model of"
	case next.Memory() < old.Memory():
		return "cut the memory of"
	case next.MIG != old.MIG:
		return "change mig on"
	case next.Shares != old.Shares:
		return "change the shares of"
	case next.Partition != old.Partition:
		return "change the partition of"
	case next.Slice != old.Slice:
		return "change the slice of"
	case old.UUID != "" && !strings.EqualFold(next.UUID, old.UUID) && (!isDown || next.UUID == ""):
		return "change the UUID of"
	default:
		return ""
	}
}

// describeMisfit is describeCardChange for a card of which only a hold is known.
// A hold does not record its card's model or UUID, but shows how the card was divided.
func describeMisfit(d api.DeviceHold, next *demand.Card) string {
	switch {
	case next.MIG != (d.Profile != ""):
		return "change mig on"
	case next.MIG && !hasPartition(catalog.MIG(next.Model), d):
		return "change the model of"
	case d.Shared != (next.Shares > 0), d.Shared && d.Fraction != int64(api.WholeCard/next.Shares):
		return "change the shares of"
	case d.Fraction < api.WholeCard && next.Partition != "":
		return "change the partition of"
	default:
		return ""
	}
}

func hasPartition(geometry *catalog.MIGCard, d api.DeviceHold) bool {
	if geometry == nil {
		return false
	}
	profile := ProfileIndex(geometry, d.Profile)
	return profile >= 0 && slices.Contains(geometry.Profiles[profile].Starts, d.Start) &&
		int64(PartitionAt(geometry, profile, d.Start).Fraction) == d.Fraction
}

// sliceLosses finds the holds whose TPU chips would no longer be what they were granted
// as, though each chip by itself is unchanged. Every held card must exist after the change.
func (e instanceEdit) sliceLosses() []loss {
	var losses []loss
	for _, entry := range e.entries {
		h := entry.Hold
		if h.Whole || len(h.Devices) == 0 || h.Devices[0].Class != api.TPU {
			continue
		}
		bank := e.after.BankOf(e.after.CardPosition(h.Devices[0]))
		inOtherBank := func(d api.DeviceHold) bool { return e.after.BankOf(e.after.CardPosition(d)) != bank }
		onOtherHost := func(other api.Hold) bool { return other.Part == h.Part && other.Instance != h.Instance }
		isThisHold := func(other *api.Hold) bool { return other == h }
		switch {
		case slices.ContainsFunc(h.Devices, inOtherBank):
			losses = append(losses, loss{"split TPU chips that are held together into separate slices", isThisHold})
		case bank.Mode == ModeMultiHost && !slices.ContainsFunc(entry.Claim.Holds, onOtherHost):
			losses = append(losses, loss{"leave the slice " + spell.Quote(bank.Slice) + " incomplete", isThisHold})
		}
	}
	return losses
}

// quotaLosses finds the holds that would take their project past its quota, because a card
// gets fewer streams and their share of it grows. Their leases could not be extended then.
func (l *Ledger) quotaLosses(e instanceEdit) []loss {
	type accountResource struct {
		account  *Account
		resource Resource
	}
	growth := map[accountResource]int64{}
	var losses []loss
	for _, entry := range e.entries {
		project := entry.Claim.Project
		for _, d := range entry.Hold.Devices {
			old := e.before.Card(d)
			if old == nil {
				continue
			}
			more := CardCharge(e.after.Card(d), d.Fraction, d.Streams) - CardCharge(old, d.Fraction, d.Streams)
			exceeds := false
			for _, account := range l.Accounts(project, entry.Claim.Preemptible) {
				key := accountResource{account, DeviceResource(old.Class, old.Model)}
				growth[key] += max(more, 0)
				total := Sum(account.TotalExcept(key.resource, nil), growth[key])
				exceeds = exceeds || total > key.resource.Limit(account.quota)
			}
			if more > 0 && exceeds {
				change := fmt.Sprintf("cut streams on %s card %d so far that the project %s passes its quota",
					d.Class, d.Index, spell.Quote(project))
				losses = append(losses, loss{change, func(h *api.Hold) bool { return h == entry.Hold }})
			}
		}
	}
	return losses
}

// typeLosses finds the whole holds that would take their project past its quota of the type that the instance gets.
// Their leases could not be extended then.
func (l *Ledger) typeLosses(e instanceEdit) []loss {
	typeName := e.after.Instance.Type
	if typeName == e.before.Instance.Type {
		return nil
	}
	resource := InstancesOf(typeName)
	var losses []loss
	for _, entry := range e.entries {
		c := entry.Claim
		isFull := func(account *Account) bool {
			limit := resource.Limit(account.quota)
			return limit != demand.Unbounded && PeakUsage(account.ClaimsDuring(c.span, ""), l.Held)[resource] >= limit
		}
		if entry.Hold.Whole && slices.ContainsFunc(l.Accounts(c.Project, c.Preemptible), isFull) {
			change := fmt.Sprintf("take the project %s past its quota of the type %s",
				spell.Quote(c.Project), spell.Quote(typeName))
			losses = append(losses, loss{change, func(h *api.Hold) bool { return h == entry.Hold }})
		}
	}
	return losses
}

// SameCard reports whether two device holds on one instance are on the same card.
func SameCard(a, b api.DeviceHold) bool { return a.Class == b.Class && a.Index == b.Index }

// HasCard reports whether a hold has any of the card that d is on.
func HasCard(h *api.Hold, d api.DeviceHold) bool {
	return slices.ContainsFunc(h.Devices, func(other api.DeviceHold) bool { return SameCard(d, other) })
}
