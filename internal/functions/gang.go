package functions

import (
	"github.com/hashicorp/terraform-plugin-framework/function"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/gang"
)

// Gang is the function gang.
func Gang() function.Function {
	return pure[gang.Gang]{
		name: "gang",
		definition: function.Definition{
			Summary: "Describe reserved nodes to torchrun, MPI and Ansible",
			MarkdownDescription: "Gives `nodes`, `hostfile` (for Open MPI), " +
				"`mpich_hostfile` (null if an address is IPv6), `ansible_inventory_json` and `warnings`. " +
				"Each node has `instance`, `address`, `rank`, `processes` (how many workers it runs), " +
				"`env` (a map of environment variables), `torchrun` (argv, to which you append the script) and " +
				"`command` (`torchrun` with `env` and on the reserved cores, quoted for a POSIX shell). " +
				"See the guide to [running a job on several nodes](../guides/gangs.md).",
			Parameters: []function.Parameter{
				allocationsParameter("Allocations on one instance make one node, and nodes are ranked in their order."),
			},
			VariadicParameter: optionalOptionsParameter(
				"`address_attribute` (the attribute that holds each instance's host name or IP address; " +
					"by default the address is the instance's name) and " +
					"`port` (where the node of rank 0 listens; default 29500)."),
		},
		run: runGang,
	}
}

func runGang(args arguments) (gang.Gang, *function.FuncError) {
	allocations, failure := allocationListArgument(args)
	if failure != nil {
		return gang.Gang{}, failure
	}
	options, failure := optionsArgument[gang.Options](args)
	if failure != nil {
		return gang.Gang{}, failure
	}
	rendered, problems := gang.Render(allocations, options)
	return rendered, launchError(problems)
}
