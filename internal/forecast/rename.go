package forecast

import (
	"fmt"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// If an instance's name is also its for_each key, a new name makes Terraform delete one instance and create another.
// The delete of a held one is refused and the create is not, so the same machine could be granted twice.

// createsInstance reports whether a change makes an instance that had no place in the state.
func (c *Change) createsInstance() bool {
	return c.Action == Create && c.After.Kind == api.KindResourceInstance
}

// sameMachine picks, out of changes that create instances, those with the type and the hardware of an old one.
// It stops at two, which is enough to tell that there are several.
func sameMachine(old *demand.Instance, creates []*Change) []*Change {
	var found []*Change
	for _, c := range creates {
		candidate := *c.After.parsed.Instance
		candidate.Name, candidate.Attributes = old.Name, old.Attributes
		if len(found) < 2 && candidate.Equal(*old) {
			found = append(found, c)
		}
	}
	return found
}

// renameAdvice shows the moved block between two addresses.
func renameAdvice(from, to string) string {
	const format = "If you are renaming this machine, apply would add it a second time, " +
		"and it could be granted twice. To rename it in place, add:\n\n" +
		"  moved {\n    from = %s\n    to   = %s\n  }\n\n" +
		"In modules/fleet, give the instance a key with its old name instead."
	return fmt.Sprintf(format, from, to)
}

// renameAdviceByName is for a preview, which knows no addresses. It takes the names to be the keys.
func renameAdviceByName(old *demand.Instance, creates []*Change) string {
	address := func(name string) string {
		return "dibs_resource_instance.LABEL[" + string(hclwrite.TokensForValue(cty.StringVal(name)).Bytes()) + "]"
	}
	newName := "NEW NAME"
	if candidates := sameMachine(old, creates); len(candidates) == 1 {
		newName = candidates[0].After.Name
	}
	return renameAdvice(address(old.Name), address(newName))
}

// renameAdviceByAddress is for a check. It is empty unless the plan creates an instance like the deleted one.
func renameAdviceByAddress(deleted *Change, creates []*Change) string {
	switch candidates := sameMachine(deleted.Before.parsed.Instance, creates); len(candidates) {
	case 0:
		return ""
	case 1:
		return renameAdvice(deleted.Address, candidates[0].Address)
	default:
		return renameAdvice(deleted.Address, candidates[0].Block+`["NEW KEY"]`)
	}
}
