package ledger

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// CheckRelease refuses to release a group that has reservations inside.
func (l *Ledger) CheckRelease(id string, now time.Time) error {
	inner := l.ClaimsInside(id)
	if len(inner) == 0 {
		return nil
	}
	err := api.Errorf(api.InUse, "Resource group in use", "The group has %s inside: %s. Release what is inside first.",
		spell.Count(len(inner), "reservation"), Viewer{}.List(inner, now))
	err.Facts.Blockers = Viewer{}.Blockers(inner, now)
	return err
}

// CanExtend reports whether a claim that is kept alive could keep its hardware until a later time, within its quota.
func (l *Ledger) CanExtend(c *Claim, end int64) bool {
	added := Span{c.span.End, end}
	scope := l.ScopeOf(&Request{Group: c.Group})
	byState := map[*NodeState][]*api.Hold{}
	for i := range c.Holds {
		state := scope.StateOf(&c.Holds[i])
		byState[state] = append(byState[state], &c.Holds[i])
	}
	for state, holds := range byState {
		if state == nil || !state.During(added).Admits(holds) {
			return false
		}
	}
	for _, account := range l.Accounts(c.Project, c.Preemptible) {
		others := PeakUsage(account.ClaimsDuring(added, c.ID), l.Granted)
		for _, charge := range l.Granted(c) {
			if account.Counts(c) && Sum(others[charge.Resource], charge.Amount) > charge.Resource.Limit(account.quota) {
				return false
			}
		}
	}
	return true
}

// CheckRemoveType refuses to remove a type that has instances.
func (l *Ledger) CheckRemoveType(name string) error {
	instances := l.InstancesOf(name)
	if len(instances) == 0 {
		return nil
	}
	return api.Errorf(api.InUse, "Resource type in use", "The type %s has %s: %s. Delete its instances first.",
		spell.Quote(name), spell.Count(len(instances), "instance"), spell.AndMore(spell.QuoteAll(instances), MaxNamed))
}

// CheckRemoveInstance refuses to remove an instance on which anything is held.
func (l *Ledger) CheckRemoveInstance(name string, now time.Time) error {
	holders := ClaimsOf(l.entriesOn(name))
	if len(holders) == 0 {
		return nil
	}
	return instanceInUse("The instance "+spell.Quote(name), holders, now)
}

// instanceInUse refuses a change to an instance. The subject is what the claims hold.
func instanceInUse(subject string, holders []*Claim, now time.Time) error {
	err := api.Errorf(api.InUse, "Instance in use", "%s is held by %s. Release what is held first.",
		subject, Viewer{}.List(holders, now))
	err.Facts.Blockers = Viewer{}.Blockers(holders, now)
	return err.WithHints(api.Hint{ID: api.HintDrain})
}

// CheckInstance says whether an instance may be created, or changed to this. It must
// suit its type and the rest of the fleet, and leave every hold intact. That includes
// holds on hardware that the ledger lacks at present.
func (l *Ledger) CheckInstance(instance demand.Instance, now time.Time) error {
	problems := slices.Concat(l.typeProblems(instance), l.uuidProblems(instance), l.sliceProblems(instance))
	if err := problems.Err(); err != nil {
		return err
	}
	return l.checkHoldsSurvive(instance, now)
}

func (l *Ledger) typeProblems(instance demand.Instance) api.Problems {
	if t, known := l.types.Get(instance.Type); known {
		return t.Check(instance.Attributes)
	}
	problem := l.unknownType(instance.Type)
	problem.Hints = []api.Hint{{ID: api.HintCreateType, Field: problem.Field, Value: instance.Type}}
	return api.Problems{problem}
}

func (l *Ledger) unknownType(name string) api.Problem {
	return api.Problem{
		Field:   api.Root.Field("type"),
		Summary: "Unknown resource type",
		Detail:  "There is no resource type " + spell.Quote(name) + "." + spell.DidYouMean(name, l.TypeNames()),
	}
}

func (l *Ledger) uuidProblems(instance demand.Instance) api.Problems {
	var problems api.Problems
	for block := range Runs(instance.Cards, sameBlock) {
		for i, card := range block {
			others := namesExcept(l.byUUID.names(strings.ToLower(card.UUID)), instance.Name)
			if len(others) == 0 {
				continue
			}
			problems = append(problems, api.Problem{
				Field:   blockPath(card).Field("uuids").Index(i),
				Summary: "Duplicate UUID",
				Detail: fmt.Sprintf("The instance %s has a card with the UUID %s. "+
					"Correct the UUID or, if the card has moved, remove it there first.",
					spell.Quote(others[0]), spell.Quote(card.UUID)),
			})
		}
	}
	return problems
}

// sliceProblems checks each block of TPU chips against the other hosts of its slice.
func (l *Ledger) sliceProblems(instance demand.Instance) api.Problems {
	var problems api.Problems
	for block := range Runs(instance.Cards, sameBlock) {
		chip := block[0]
		if chip.Slice == "" {
			continue
		}
		hosts := []demand.Instance{instance}
		for _, name := range namesExcept(l.bySlice.names(chip.Slice), instance.Name) {
			hosts = append(hosts, l.State(name).Node.Instance)
		}
		if detail := describeSliceMismatch(chip, hosts); detail != "" {
			problems = append(problems, api.Problem{
				Field:   blockPath(chip).Field("slice"),
				Summary: "Hosts do not make up the slice",
				Detail:  detail,
			})
		}
	}
	return problems
}

// describeSliceMismatch returns "" if the hosts can be part of the chip's slice.
func describeSliceMismatch(chip demand.Card, hosts []demand.Instance) string {
	var count int64
	for _, host := range hosts {
		for _, other := range host.Cards {
			if other.Slice != chip.Slice {
				continue
			}
			count++
			if other.Model != chip.Model || other.Partition != chip.Partition {
				return fmt.Sprintf("The slice %s is %s %s on the instance %s, and %s %s here. "+
					"Give all its hosts one model and partition, or name another slice. "+
					"Hosts are written one at a time, so to change them all, rename the slice in the same edit.",
					spell.Quote(chip.Slice), other.Model, other.Partition, spell.Quote(host.Name),
					chip.Model, chip.Partition)
			}
		}
	}
	if size, _ := catalog.Chips(chip.Partition); count > size {
		return fmt.Sprintf("A slice of %s has %s, and with this host the slice %s would have %s. "+
			"Name another slice, or remove a host from this one first.",
			chip.Partition, spell.Count(size, "chip"), spell.Quote(chip.Slice), spell.Int(count))
	}
	return ""
}

func sameBlock(a, b demand.Card) bool { return a.Block == b.Block }

func blockPath(card demand.Card) api.Path { return api.Root.Field("devices").Index(card.Block) }

// namesExcept removes a name from a list, in place.
func namesExcept(names []string, name string) []string {
	return slices.DeleteFunc(names, func(other string) bool { return other == name })
}
