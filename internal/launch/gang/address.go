package gang

import (
	"maps"
	"slices"
	"strings"

	utilnet "k8s.io/utils/net"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// checkAddresses returns the address of each node. An address is a host name or
// an IP address and nothing else, so that no consumer can read it as syntax.
func checkAddresses(r *launch.Report, members []launch.Node, attribute *string) []string {
	addresses := make([]string, len(members))
	instanceAt := map[string]string{}
	for i, member := range members {
		address, at, valid := checkAddress(r, member, attribute)
		key := strings.ToLower(address)
		if other, taken := instanceAt[key]; valid && taken {
			r.Failf(at, "Duplicate address", "%s and %s both have the address %s. Give each instance its own.",
				spell.Quote(other), spell.Quote(member.Instance), spell.Quote(address))
		}
		instanceAt[key] = member.Instance
		addresses[i] = address
	}
	return addresses
}

// checkAddress returns a node's address and the field that it came from.
func checkAddress(r *launch.Report, member launch.Node, attribute *string) (address string, at api.Path, valid bool) {
	g := member.Grants[0]
	if member.Instance == "" {
		r.Failf(g.At.Field("instance"), "No instance", "The allocation names no instance. Write its name.")
		return "", g.At, false
	}
	if attribute == nil {
		at = g.At.Field("instance")
		if !isAddress(member.Instance) {
			r.Failf(at, "Invalid address", "%s is not a host name or an IP address. Keep each instance's address "+
				"in an attribute, and name that attribute in the option address_attribute.",
				spell.Quote(member.Instance))
		}
		return member.Instance, at, isAddress(member.Instance)
	}

	at = g.At.Field("attributes").Field(*attribute)
	address = strings.TrimSpace(g.Attributes[*attribute])
	switch {
	case address == "":
		known := slices.Sorted(maps.Keys(g.Attributes))
		r.Failf(at, "No address", "%s has no value for the attribute %s.%s An allocation keeps the attributes that "+
			"its instance had at the grant, so set the attribute and then reserve again.",
			spell.Quote(member.Instance), spell.Quote(*attribute), spell.DidYouMean(*attribute, known))
	case !isAddress(address):
		r.Failf(at, "Invalid address", "The address of %s is %s, which is not a host name or an IP address. "+
			"Write one with no user, port or network prefix.", spell.Quote(member.Instance), spell.Quote(address))
	}
	return address, at, isAddress(address)
}

// isAddress reports whether text is a host name or an IP address. An IPv4 address has the form of a host name.
func isAddress(text string) bool { return launch.IsHostName(text) || isIPv6(text) }

func isIPv6(text string) bool { return utilnet.IsIPv6String(text) }
