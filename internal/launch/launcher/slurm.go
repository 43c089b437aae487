package launcher

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const currentSlurm = "current"

// slurmVersionForm matches what srun --version prints, such as "slurm-wlm 22.05.8", or the number alone.
var slurmVersionForm = regexp.MustCompile(`^(?:[A-Za-z][A-Za-z -]*)?(\d{1,4})\.(\d{1,2})(?:\.(\d{1,4})(?:\D.*)?)?$`)

// jobGPUVariables carry the GPU options of salloc and sbatch into the job. srun
// reads them as options of its own, and they override or contradict --gpus and
// --gres=none: in a job made with --gpus-per-node=4, --gpus=2 gets four cards.
var jobGPUVariables = []string{
	"SLURM_GPUS_PER_NODE", "SLURM_GPUS_PER_TASK", "SLURM_GPUS_PER_SOCKET",
	"SLURM_NTASKS_PER_GPU", "SLURM_TRES_PER_TASK",
}

// slurmGeneration is a range of releases that take the same arguments.
type slurmGeneration uint8

const (
	// slurmWithMasks, before 20.11, lets steps share a node, so each step is bound with CPU masks.
	slurmWithMasks slurmGeneration = iota
	// slurmWithoutExact, 20.11.0 to 20.11.2, gives a step only what it asks for, and has no --exact.
	slurmWithoutExact
	// slurmWithExact gives a step only what it asks for when told --exact.
	slurmWithExact
)

func parseSlurmVersion(r *launch.Report, option *string) slurmGeneration {
	version := strings.TrimSpace(ptr.Deref(option, currentSlurm))
	if version == currentSlurm {
		return slurmWithExact
	}
	match := slurmVersionForm.FindStringSubmatch(version)
	if match == nil {
		r.Failf(launch.AtOptions.Field("slurm_version"), "Unknown Slurm version",
			"%s is not a Slurm version, and the wrong flags would leave the launch unconfined. "+
				`Write what srun --version prints, such as "23.11.4".`, spell.Quote(version))
		return slurmWithExact
	}
	major, _ := strconv.Atoi(match[1])
	minor, _ := strconv.Atoi(match[2])
	patch, err := strconv.Atoi(match[3])
	hasPatch := err == nil
	switch {
	case major < 20, major == 20 && minor < 11:
		return slurmWithMasks
	case major == 20 && minor == 11 && hasPatch && patch < 3:
		return slurmWithoutExact
	default:
		return slurmWithExact
	}
}

func slurmCommand(r *launch.Report, j job) []string {
	generation := parseSlurmVersion(r, j.options.SlurmVersion)
	warnIfNoNodes(r, j)
	if j.options.GPUEnvVar != nil {
		warnOfUnusedOption(r, j, "gpu_env_var")
	}
	if len(j.options.GPUDeviceNames) > 0 {
		warnOfUnusedOption(r, j, "gpu_device_names")
	}
	if generation == slurmWithMasks {
		return append(srunByNode(j), cpuMaskFlag(r, j))
	}

	r.WarnOfOwnChoice("Slurm", "honours the numbers of cores and GPUs but picks its own")
	argv := []string{"env"}
	for _, name := range jobGPUVariables {
		argv = append(argv, "-u", name)
	}
	if len(j.hosts()) > 1 {
		argv = append(argv, srunByTask(j)...)
	} else {
		argv = append(argv, srunByNode(j)...)
	}
	if generation == slurmWithExact {
		argv = append(argv, "--exact")
	}
	// Where Slurm accounts for memory, a step takes all of the job's and the next
	// step waits. With --mem=0, steps share the job's memory.
	return append(argv, "--mem=0", gpuFlag(r, j))
}

// srunByNode names each node once.
func srunByNode(j job) []string {
	hosts := j.hosts()
	nodes := len(hosts)
	if nodes == 0 {
		nodes = launch.CeilDiv(j.tasks, j.tasksPerNode())
	}
	argv := []string{"srun", "-c", strconv.Itoa(j.cpusPerTask), "-N", strconv.Itoa(nodes), "-n", strconv.Itoa(j.tasks)}
	if len(hosts) > 0 {
		argv = append(argv, "-w", strings.Join(hosts, ","))
	}
	return argv
}

// srunByTask names the node of every task, because with any other distribution
// Slurm favours the node that has more free. This distribution excludes -N.
func srunByTask(j job) []string {
	var hosts []string
	for i, tasks := range j.bindings {
		for range tasks {
			hosts = append(hosts, j.placement.Nodes[i])
		}
	}
	return []string{
		"srun", "-c", strconv.Itoa(j.cpusPerTask), "-n", strconv.Itoa(j.tasks),
		"-m", "arbitrary", "-w", strings.Join(hosts, ","),
	}
}

// gpuFlag asks for the launch's GPUs. A step that says nothing of GPUs claims all of the job's.
func gpuFlag(r *launch.Report, j job) string {
	if j.gpus == 0 {
		return "--gres=none"
	}
	at := launch.AtPlacement.Field("gpus")
	hosts := len(j.hosts())
	idsByNode := j.placement.GPUIDsByNode
	if idsByNode != nil && len(slices.Concat(idsByNode[len(j.bindings):]...)) > 0 {
		r.Failf(at, "GPUs on a node without tasks", "Some of the GPUs lie on a node that runs no task, "+
			"so Slurm would take others in their place. Raise ntasks to %d.", len(j.placement.Nodes))
	}
	if j.options.GPUsPerNode != nil {
		checkGPUsExist(r, j, *j.options.GPUsPerNode)
	}
	if hosts > 1 {
		r.Warnf("Slurm is told the total of GPUs and divides it among the nodes itself. " +
			"It may refuse a step with fewer GPUs than nodes.")
	}
	return "--gpus=" + strconv.Itoa(j.gpus)
}

// checkGPUsExist checks the number of GPUs, and their ids if they are given, against what a node has.
func checkGPUsExist(r *launch.Report, j job, gpusPerNode int) {
	hosts := len(j.hosts())
	if hosts > 0 && launch.CeilDiv(j.gpus, hosts) > gpusPerNode {
		r.Failf(launch.AtPlacement.Field("gpus"), "Too many GPUs",
			"%s do not fit on %s with %d each. Ask for fewer, or correct the option gpus_per_node.",
			spell.Count(j.gpus, "GPU"), spell.Count(hosts, "node"), gpusPerNode)
		return
	}
	ids := append(slices.Concat(j.placement.GPUIDsByNode...), j.placement.GPUIDs...)
	checkGPUIDsBelow(r, ids, gpusPerNode)
}

// cpuMaskFlag binds each task to its cores with a hexadecimal mask, in which bit i is core i.
func cpuMaskFlag(r *launch.Report, j job) string {
	const name = "Slurm before 20.11"
	if j.gpus > 0 {
		r.Failf(launch.AtPlacement.Field("gpus"), "No way to confine GPUs",
			"%s cannot keep a step to some of the job's GPUs. Launch without GPUs, or on a newer Slurm.", name)
	}
	r.Warnf("%s cannot hide GPUs from a step, so any that the job has stay visible.", name)
	if j.tasks%len(j.bindings) != 0 {
		r.Warnf("The tasks do not divide evenly among the nodes, and Slurm picks which nodes run one more. " +
			"Such a task may be bound to cores that are not in its node's list.")
	}
	var masks []string
	for _, cores := range commonBinding(r, j, name) {
		var mask big.Int
		for _, core := range cores {
			mask.SetBit(&mask, core, 1)
		}
		masks = append(masks, "0x"+mask.Text(16))
	}
	return "--cpu-bind=mask_cpu:" + strings.Join(masks, ",")
}
