// Package launcher renders the command that confines a parallel launch to a
// placement: for Slurm's srun, for the mpiexec of PALS under PBS, or for mpirun
// on a single node. It refuses a launch that would run unconfined.
package launcher

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/placement"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The launchers.
const (
	Slurm      = "slurm"
	PALS       = "pbs_pals"
	SingleNode = "single_node"
)

// Options say what to launch, and describe the machine.
type Options struct {
	Launcher *string `json:"launcher"`
	// Tasks is by default as many as every node has the cores for.
	Tasks *int `json:"ntasks"`
	// CPUsPerTask is 1 if it is 0.
	CPUsPerTask int `json:"cpus_per_task"`
	// SlurmVersion is read as srun --version prints it. The default is "current".
	SlurmVersion    *string `json:"slurm_version"`
	MaxTasksPerNode *int    `json:"max_tasks_per_node"`
	GPUsPerNode     *int    `json:"gpus_per_node"`
	// GPUEnvVar is the variable by which the machine's GPU runtime hides cards.
	GPUEnvVar *string `json:"gpu_env_var"`
	// GPUDeviceNames are that variable's words for the GPU ids 0, 1 and so on.
	GPUDeviceNames []string `json:"gpu_device_names"`
}

// Command is the start of a command line. The program and its arguments follow.
type Command struct {
	Argv []string `json:"argv"`
	// Shell is Argv, quoted for a POSIX shell.
	Shell    string   `json:"command"`
	Warnings []string `json:"warnings"`
}

// Render returns a command that confines its tasks to a placement.
func Render(given placement.Placement, options Options) (Command, api.Problems) {
	p, problems := given.Check()
	r := &launch.Report{Problems: problems}
	checkOptions(r, options)
	if r.Failed() {
		return Command{}, r.Problems
	}
	j := newJob(r, p, options)
	if r.Failed() {
		return Command{}, r.Problems
	}

	var argv []string
	switch j.launcher {
	case Slurm:
		argv = slurmCommand(r, j)
	case PALS:
		argv = palsCommand(r, j)
	default:
		argv = singleNodeCommand(r, j)
	}
	if r.Failed() {
		return Command{}, r.Problems
	}
	return Command{Argv: argv, Shell: launch.ShellQuote(argv), Warnings: launch.NonNil(r.Warnings)}, nil
}

func checkOptions(r *launch.Report, options Options) {
	launchers := []string{Slurm, PALS, SingleNode}
	at := launch.AtOptions.Field("launcher")
	if options.Launcher == nil {
		r.Failf(at, "No launcher", "The option launcher is needed. Choose %s.", spell.Or(launchers))
	} else {
		launch.CheckChoice(r, at, "launcher", *options.Launcher, launchers...)
	}
	checkAtLeast(r, "ntasks", options.Tasks, 1)
	checkAtLeast(r, "cpus_per_task", &options.CPUsPerTask, 0)
	checkAtLeast(r, "max_tasks_per_node", options.MaxTasksPerNode, 1)
	checkAtLeast(r, "gpus_per_node", options.GPUsPerNode, 0)
	checkVisibilityOptions(r, options)
}

func checkAtLeast(r *launch.Report, option string, n *int, least int) {
	if n != nil && *n < least {
		r.Failf(launch.AtOptions.Field(option), "Invalid "+option,
			"%s is %d. Write %d or more, or leave it out.", option, *n, least)
	}
}

func warnOfUnusedOption(r *launch.Report, j job, option string) {
	r.Warnf("The option %s has no effect with the launcher %s.", option, j.launcher)
}
