// Package mistake finds values that dibs accepts, but that are probably not what their author meant.
// Its findings are warnings. Like package demand, it needs no database.
package mistake

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// smallestBareSize is 1Mi. A smaller number with no unit is more likely to be meant as gibibytes or mebibytes.
const smallestBareSize = 1 << 20

// In lists the likely mistakes in an object. It passes over values that are missing or invalid.
func In(object api.Object) api.Problems {
	switch given := object.(type) {
	case api.Reservation:
		return slices.Concat(inRequests(given.Requests), inTopology(given.TopologyLevels))
	case api.ResourceGroup:
		return slices.Concat(inSelector("/selector", given.Selector), inTopology(given.TopologyLevels))
	case api.Maintenance:
		return inSelector("/selector", given.Selector)
	case api.ResourceInstance:
		return slices.Concat(bareSize("/memory", given.Memory), bareSize("/disk", given.Disk), inDevices(given.Devices))
	case api.Project:
		return slices.Concat(inQuota("/quota", given.Quota), inQuota("/borrow", given.Borrow))
	default:
		return nil
	}
}

func inRequests(requests []api.Request) api.Problems {
	var found api.Problems
	for i, request := range requests {
		requestAt := api.Root.Field("requests").Index(i)
		found = append(found, inSelector(requestAt.Field("selector"), request.Selector)...)
		resources := request.Resources
		if resources == nil {
			continue
		}
		at := requestAt.Field("resources")
		found = append(found, bareSize(at.Field("memory"), resources.Memory)...)
		found = append(found, bareSize(at.Field("memory_limit"), resources.MemoryLimit)...)
		found = append(found, bareSize(at.Field("disk"), resources.Disk)...)
		found = append(found, bareSize(at.Field("shm"), resources.Shm)...)
	}
	return found
}

func inDevices(devices []api.Device) api.Problems {
	var found api.Problems
	for i, device := range devices {
		at := api.Root.Field("devices").Index(i).Field("memory")
		found = append(found, decimalCardMemory(at, device.Memory)...)
	}
	return found
}

// decimalCardMemory finds a card's memory in gigabytes, which falls just short of a min_memory of the same number.
func decimalCardMemory(at api.Path, size *api.Quantity) api.Problems {
	if size == nil {
		return nil
	}
	number, isDecimal := strings.CutSuffix(string(*size), "G")
	if _, problems := demand.Bytes(at, string(*size)); !isDecimal || len(problems) > 0 {
		return nil
	}
	const format = `%[1]sG is less than %[1]sGi, so a min_memory of "%[1]sGi" would pass over these cards. ` +
		`For a card that is sold as %[1]s GB, write "%[1]sGi".`
	return api.Problems{{Field: at, Summary: "Card memory in decimal units", Detail: fmt.Sprintf(format, number)}}
}

func inQuota(at api.Path, quota *api.Quota) api.Problems {
	if quota == nil {
		return nil
	}
	found := bareSize(at.Field("memory"), quota.Memory)
	for _, key := range slices.Sorted(maps.Keys(quota.Devices)) {
		if model, isMisspelt := lookAlike(key); isMisspelt {
			detail := fmt.Sprintf("The catalog has no model %s. Did you mean %s?", spell.Quote(key), spell.Quote(model))
			found = append(found, unmatchedKey(at, key, detail))
		}
	}
	return found
}

// bareSize finds a small size that is written as digits alone.
func bareSize(at api.Path, size *api.Quantity) api.Problems {
	if size == nil || strings.Trim(string(*size), "0123456789.") != "" {
		return nil
	}
	bytes, problems := demand.Bytes(at, string(*size))
	if len(problems) > 0 || bytes == 0 || bytes >= smallestBareSize {
		return nil
	}
	const format = `%[1]s has no unit, so it is %[2]s. Write "%[1]sGi" for gibibytes, or "%[1]sMi" for mebibytes.`
	detail := fmt.Sprintf(format, *size, spell.Count(bytes, "byte"))
	return api.Problems{{Field: at, Summary: "Size without a unit", Detail: detail}}
}

// lettersAsDigits replaces the letters that are mistaken for digits.
var lettersAsDigits = strings.NewReplacer("O", "0", "o", "0", "I", "1", "i", "1", "L", "1", "l", "1")

// lookAlike finds the model of the catalog that a name outside the catalog only seems to be.
func lookAlike(name string) (model string, found bool) {
	if _, listed := catalog.Lookup(name); listed {
		return "", false
	}
	for _, accelerator := range catalog.All() {
		if spell.Alike(lettersAsDigits.Replace(name), lettersAsDigits.Replace(accelerator.Name)) {
			return accelerator.Name, accelerator.ShareOf == ""
		}
	}
	return "", false
}

// InQuotaFor lists the keys of a quota's devices that match none of a fleet's models, apart from those that [In]
// finds. A model of the catalog may be bought later, so it is listed only if the quota omits a variant of it.
func InQuotaFor(keys, fleetModels []string) api.Problems {
	omitted := slices.DeleteFunc(slices.Clone(fleetModels), func(m string) bool { return slices.Contains(keys, m) })
	var found api.Problems
	for _, key := range keys {
		if _, isMisspelt := lookAlike(key); isMisspelt || slices.Contains(fleetModels, key) {
			continue
		}
		detail := "No instance has cards of the model " + spell.Quote(key)
		if _, listed := catalog.Lookup(key); !listed {
			detail += ", and the catalog does not list it." + spell.DidYouMean(key, omitted)
			found = append(found, unmatchedKey("/quota", key, detail))
		} else if i := slices.IndexFunc(omitted, func(m string) bool { return isVariant(m, key) }); i >= 0 {
			found = append(found, unmatchedKey("/quota", key, detail+". Did you mean "+spell.Quote(omitted[i])+"?"))
		}
	}
	return found
}

// InTypeQuotaFor lists the keys of a quota's instances_by_type that match none of a fleet's types.
func InTypeQuotaFor(keys, fleetTypes []string) api.Problems {
	var found api.Problems
	for _, key := range keys {
		if slices.Contains(fleetTypes, key) {
			continue
		}
		found = append(found, api.Problem{
			Field:   api.Root.Field("quota").Field("instances_by_type").Field(key),
			Summary: "Quota key matches no type",
			Detail: "No resource type is named " + spell.Quote(key) + "." + spell.DidYouMean(key, fleetTypes) +
				" A key bounds only instances of exactly that type, so this one bounds nothing.",
		})
	}
	return found
}

// isVariant reports whether a model's name is another's with a suffix, as A100_80G and L40s are.
// A further digit makes no variant: A100 is not a kind of A10.
func isVariant(model, of string) bool {
	suffix, found := strings.CutPrefix(model, of)
	return found && suffix != "" && (suffix[0] < '0' || suffix[0] > '9')
}

func unmatchedKey(quotaAt api.Path, key, detail string) api.Problem {
	return api.Problem{
		Field:   quotaAt.Field("devices").Field(key),
		Summary: "Quota key matches no model",
		Detail:  detail + " A key counts only cards of exactly that model, and a model with no key gets none.",
	}
}
