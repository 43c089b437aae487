package gang

import (
	"fmt"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
)

// ansibleGroup holds the gang's hosts, so that a play can pick them out of a larger inventory.
const ansibleGroup = "gang"

func openMPIHostfile(nodes []Node) string {
	var text strings.Builder
	for _, n := range nodes {
		fmt.Fprintf(&text, "%s slots=%d\n", n.Address, n.Processes)
	}
	return text.String()
}

// mpichHostfile returns "" if an address has a colon, which MPICH would take for the start of the count.
func mpichHostfile(r *launch.Report, nodes []Node) string {
	var text strings.Builder
	for _, n := range nodes {
		if isIPv6(n.Address) {
			r.Warnf("MPICH's host file cannot hold the IPv6 address %s, so mpich_hostfile is null.", n.Address)
			return ""
		}
		fmt.Fprintf(&text, "%s:%d\n", n.Address, n.Processes)
	}
	return text.String()
}

// These types are the format of Ansible's YAML inventory plugin, which also reads files that end in .json.
type (
	inventory struct {
		All group `json:"all"`
	}
	group struct {
		Hosts    map[string]*hostVariables `json:"hosts"`
		Children map[string]group          `json:"children,omitempty"`
	}
	hostVariables struct {
		Address  string            `json:"ansible_host"`
		Rank     int               `json:"dibs_rank"`
		Env      map[string]string `json:"dibs_env"`
		Torchrun []string          `json:"dibs_torchrun"`
		Command  string            `json:"dibs_command"`
	}
)

// ansibleInventory names each host after its instance. If any instance's name is
// no host name, all hosts go by their addresses, because Ansible would read
// brackets in a name as a range, a colon as a port and braces as a template.
func ansibleInventory(nodes []Node) string {
	byAddress := slices.ContainsFunc(nodes, func(n Node) bool { return !launch.IsHostName(n.Instance) })
	hosts := map[string]*hostVariables{}
	members := map[string]*hostVariables{}
	for _, n := range nodes {
		name := n.Instance
		if byAddress {
			name = n.Address
		}
		hosts[name] = &hostVariables{
			Address:  n.Address,
			Rank:     n.Rank,
			Env:      n.Env,
			Torchrun: n.Torchrun,
			Command:  n.Command,
		}
		members[name] = nil
	}
	all := group{Hosts: hosts, Children: map[string]group{ansibleGroup: {Hosts: members}}}
	return launch.EncodeJSON(inventory{All: all})
}
