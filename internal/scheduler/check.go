package scheduler

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// CheckRemoveType refuses to remove a type that has instances.
func (f *Fleet) CheckRemoveType(name string) error {
	instances := f.byValue[ofType(name)]
	if len(instances) == 0 {
		return nil
	}
	return api.Errorf(api.InUse, "Resource type in use", "The type %s has %s: %s. Delete its instances first.",
		spell.Quote(name), spell.Count(len(instances), "instance"), spell.AndMore(spell.QuoteAll(instances), mostNamed))
}

// CheckRemoveInstance refuses to remove an instance on which anything is held.
func (f *Fleet) CheckRemoveInstance(name string) error {
	s := f.site(name)
	if s == nil || len(s.entries) == 0 {
		return nil
	}
	return api.Errorf(api.InUse, "Instance in use", "The instance %s is held by %s. %s",
		spell.Quote(name), Viewer{}.list(claimsOf(s.entries, anyHold), time.Time{}), releaseOrDrain)
}

// CheckInstance says whether an instance may be created, or changed to this: it
// must suit its type and the rest of the fleet, and leave every hold intact.
func (f *Fleet) CheckInstance(instance demand.Instance) error {
	if err := slices.Concat(f.typeProblems(instance), f.uuidProblems(instance), f.sliceProblems(instance)).Err(); err != nil {
		return err
	}
	if s := f.site(instance.Name); s != nil {
		return checkHoldsSurvive(s, instance)
	}
	return nil
}

func (f *Fleet) typeProblems(instance demand.Instance) api.Problems {
	if t, known := f.types[instance.Type]; known {
		return t.Check(instance.Attributes)
	}
	return api.Problems{f.unknownType(instance.Type, "If the same apply creates it, refer to the name of its dibs_resource_type, or add depends_on.")}
}

func (f *Fleet) unknownType(name, nextStep string) api.Problem {
	return api.Problem{Field: api.Root.Field("type"), Summary: "Unknown resource type", Detail: fmt.Sprintf(
		"There is no resource type %s.%s %s", spell.Quote(name), spell.DidYouMean(name, slices.Sorted(maps.Keys(f.types))), nextStep)}
}

func (f *Fleet) uuidProblems(instance demand.Instance) api.Problems {
	var problems api.Problems
	for block := range runs(instance.Cards, sameBlock) {
		for i, card := range block {
			if others := namesBut(f.byUUID[strings.ToLower(card.UUID)], instance.Name); len(others) > 0 {
				problems = append(problems, api.Problem{Field: blockPath(card).Field("uuids").Index(i), Summary: "Duplicate UUID", Detail: fmt.Sprintf(
					"The instance %s has a card with the UUID %s. Correct the UUID or, if the card has moved, remove it there first.",
					spell.Quote(others[0]), spell.Quote(card.UUID))})
			}
		}
	}
	return problems
}

// sliceProblems holds each block of TPU chips against the rest of its slice.
func (f *Fleet) sliceProblems(instance demand.Instance) api.Problems {
	var problems api.Problems
	for block := range runs(instance.Cards, sameBlock) {
		if block[0].Slice == "" {
			continue
		}
		hosts := []demand.Instance{instance}
		for _, name := range namesBut(f.bySlice[block[0].Slice], instance.Name) {
			hosts = append(hosts, f.site(name).Instance)
		}
		if detail := sliceFault(block[0], hosts); detail != "" {
			problems = append(problems, api.Problem{Field: blockPath(block[0]).Field("slice"), Summary: "Hosts do not make up the slice", Detail: detail})
		}
	}
	return problems
}

func sliceFault(chip demand.Card, hosts []demand.Instance) string {
	var count int64
	for _, host := range hosts {
		for _, other := range host.Cards {
			if other.Slice != chip.Slice {
				continue
			}
			if count++; other.Model != chip.Model || other.Partition != chip.Partition {
				return fmt.Sprintf("The slice %s is %s %s on the instance %s, and %s %s here. Give all its hosts one model and partition, or name another slice. "+
					"Hosts are written one at a time, so to change them all, rename the slice in the same edit.",
					spell.Quote(chip.Slice), other.Model, other.Partition, spell.Quote(host.Name), chip.Model, chip.Partition)
			}
		}
	}
	if most, _ := catalog.Chips(chip.Partition); count > most {
		return fmt.Sprintf("A slice of %s has %s, and with this host the slice %s would have %s. Name another slice, or remove a host from this one first.",
			chip.Partition, spell.Count(most, "chip"), spell.Quote(chip.Slice), spell.Int(count))
	}
	return ""
}

func sameBlock(a, b demand.Card) bool { return a.Block == b.Block }

func blockPath(card demand.Card) api.Path { return api.Root.Field("devices").Index(card.Block) }

func namesBut(names []string, name string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(other string) bool { return other == name })
}
