// Package gang describes the nodes of a reservation to the programs that start
// one job on all of them: torchrun, mpirun and Ansible.
//
// Allocations on one instance make one node. Nodes are ranked in the order of
// the allocations, and the node of rank 0 is where the others meet.
package gang

import (
	"maps"
	"slices"
	"strconv"

	"k8s.io/utils/cpuset"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	// defaultPort is torchrun's own default.
	defaultPort = 29500
	maxPort     = 65535
)

// Options adjust [Render].
type Options struct {
	// AddressAttribute is the attribute that holds each instance's host name or
	// IP address. By default, the address is the instance's name.
	AddressAttribute *string `json:"address_attribute"`
	// Port is where the node of rank 0 listens for the others.
	Port *int `json:"port"`
}

// Gang is the nodes of one job, in every form that its consumers take.
type Gang struct {
	Nodes []Node `json:"nodes"`
	// Hostfile is in the format of Open MPI.
	Hostfile string `json:"hostfile"`
	// MPICHHostfile is in the format of MPICH and Intel MPI, which cannot hold an IPv6 address. It is then "".
	MPICHHostfile        string   `json:"mpich_hostfile,omitzero"`
	AnsibleInventoryJSON string   `json:"ansible_inventory_json"`
	Warnings             []string `json:"warnings"`
}

// Node is one instance of a [Gang].
type Node struct {
	Instance string `json:"instance"`
	Address  string `json:"address"`
	Rank     int    `json:"rank"`
	// Processes is how many workers the node runs.
	Processes int `json:"processes"`
	// Env tells a process where it stands in the gang, and shows it the node's reserved cards and no others.
	Env map[string]string `json:"env"`
	// Torchrun is the start of a command line. The script and its arguments follow.
	Torchrun []string `json:"torchrun"`
	// Command runs Torchrun with Env on the node's reserved cores. It is quoted for a POSIX shell.
	Command string `json:"command"`
}

// rendezvous is what all the nodes of a gang are told alike.
type rendezvous struct {
	address   string // of the node of rank 0
	port      int
	nodes     int
	worldSize int // the processes on all nodes
}

// Render describes allocations as a gang.
func Render(allocations []api.Allocation, options Options) (Gang, api.Problems) {
	r := new(launch.Report)
	members := launch.GroupByInstance(r, allocations)
	for _, member := range members {
		checkDevices(r, member)
	}
	addresses := checkAddresses(r, members, options.AddressAttribute)
	port := ptr.Deref(options.Port, defaultPort)
	if port < 1 || port > maxPort {
		r.Failf(launch.AtOptions.Field("port"), "Invalid port",
			"The port is %d. Write a number from 1 to %d, or leave it out for %d.", port, maxPort, defaultPort)
	}
	if r.Failed() {
		return Gang{}, r.Problems
	}

	meeting := rendezvous{address: addresses[0], port: port, nodes: len(members)}
	for _, member := range members {
		meeting.worldSize += processCount(member)
	}
	nodes := make([]Node, len(members))
	for rank, member := range members {
		nodes[rank] = renderNode(r, member, addresses[rank], rank, meeting)
	}
	warnOfUnevenNodes(r, nodes)
	warnOfCardsThatMPIWouldMiss(r, members)
	g := Gang{
		Nodes:                nodes,
		Hostfile:             openMPIHostfile(nodes),
		MPICHHostfile:        mpichHostfile(r, nodes),
		AnsibleInventoryJSON: ansibleInventory(nodes),
	}
	g.Warnings = launch.NonNil(r.Warnings)
	return g, nil
}

func renderNode(r *launch.Report, member launch.Node, address string, rank int, meeting rendezvous) Node {
	processes := processCount(member)
	env := map[string]string{
		"MASTER_ADDR":    meeting.address,
		"MASTER_PORT":    strconv.Itoa(meeting.port),
		"NNODES":         strconv.Itoa(meeting.nodes),
		"NODE_RANK":      strconv.Itoa(rank),
		"NPROC_PER_NODE": strconv.Itoa(processes),
		"WORLD_SIZE":     strconv.Itoa(meeting.worldSize),
	}
	for _, variable := range cardVariables(r, member) {
		env[variable.Name] = variable.Value
	}
	// Every version of torchrun takes these flags with underscores. Only 2.0 and later take dashes.
	torchrun := []string{
		"torchrun",
		"--nnodes=" + env["NNODES"],
		"--node_rank=" + env["NODE_RANK"],
		"--nproc_per_node=" + env["NPROC_PER_NODE"],
		"--master_addr=" + env["MASTER_ADDR"],
		"--master_port=" + env["MASTER_PORT"],
	}
	return Node{
		Instance:  member.Instance,
		Address:   address,
		Rank:      rank,
		Processes: processes,
		Env:       env,
		Torchrun:  torchrun,
		Command:   confinedCommand(member, env, torchrun),
	}
}

// confinedCommand runs argv with the environment, and on the node's exclusive cores if it has some.
func confinedCommand(member launch.Node, env map[string]string, argv []string) string {
	prefix := []string{"env"}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		prefix = append(prefix, name+"="+env[name])
	}
	if cores := member.Cores(); len(cores) > 0 {
		prefix = append(prefix, "taskset", "-c", cpuset.New(cores...).String())
	}
	return launch.ShellQuote(append(prefix, argv...))
}

func warnOfUnevenNodes(r *launch.Report, nodes []Node) {
	first := nodes[0]
	other := slices.IndexFunc(nodes, func(n Node) bool { return n.Processes != first.Processes })
	if other >= 0 {
		r.Warnf("The nodes run different numbers of processes: %d on %s and %d on %s. "+
			"Many training programs assume that all nodes run the same number.",
			first.Processes, spell.Quote(first.Instance), nodes[other].Processes, spell.Quote(nodes[other].Instance))
	}
}
