package launch

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const currentSlurm = "current"

var slurmVersionForm = regexp.MustCompile(`^(?:[A-Za-z][A-Za-z -]*)?(\d{1,4})\.(\d{1,2})(?:\.(\d{1,4})(?:\D.*)?)?$`)

// slurmEra is a range of releases that take the same arguments.
type slurmEra uint8

const (
	// maskedSlurm, before 20.11, lets steps share a node, so each is bound by hand.
	maskedSlurm slurmEra = iota
	// implicitSlurm, 20.11.0 to 20.11.2, gives a step only what it asks for, and has no --exact.
	implicitSlurm
	// exactSlurm does the same when told --exact.
	exactSlurm
)

func (j *job) slurmEra() slurmEra {
	version := strings.TrimSpace(ptr.Deref(j.SlurmVersion, currentSlurm))
	if version == currentSlurm {
		return exactSlurm
	}
	m := slurmVersionForm.FindStringSubmatch(version)
	if m == nil {
		j.failf(atOptions.Field("slurm_version"), "Unknown Slurm version", `%s is not a Slurm version, and the wrong flags would leave the launch unconfined. `+
			`Write what srun --version prints, such as "23.11.4".`, spell.Quote(version))
		return exactSlurm
	}
	number := func(digits string) int { n, _ := strconv.Atoi(digits); return n }
	switch order := slices.Compare([]int{number(m[1]), number(m[2])}, []int{20, 11}); {
	case order < 0:
		return maskedSlurm
	case order == 0 && m[3] != "" && number(m[3]) < 3:
		return implicitSlurm
	default:
		return exactSlurm
	}
}

func (j *job) srun() []string {
	era := j.slurmEra()
	if j.failed() || !j.divide() {
		return nil
	}
	j.warnIfNoNodes()
	j.ignores("gpu_env_var", j.GPUEnvVar != nil)
	j.ignores("gpu_device_names", len(j.GPUDeviceNames) > 0)
	if era == maskedSlurm {
		return append(j.srunOnNodes(), j.cpuMasks())
	}
	j.warnf("Slurm honours the numbers of cores and GPUs but picks its own. %s", safeOnlyIf("Slurm"))
	argv := j.srunOnNodes()
	if len(j.hosts()) > 1 {
		argv = j.srunTaskByTask()
	}
	if era == exactSlurm {
		argv = append(argv, "--exact")
	}
	return append(argv, j.gres())
}

func (j *job) srunOnNodes() []string {
	hosts := j.hosts()
	nodes := len(hosts)
	if nodes == 0 {
		nodes = ceilDiv(j.tasks, j.tasksPerNode())
	}
	argv := []string{"srun", "-c", strconv.Itoa(j.depth), "-N", strconv.Itoa(nodes), "-n", strconv.Itoa(j.tasks)}
	if len(hosts) > 0 {
		argv = append(argv, "-w", strings.Join(hosts, ","))
	}
	return argv
}

// srunTaskByTask names the node of every task. With any other distribution,
// Slurm favours the node that has more free; and this one excludes -N.
func (j *job) srunTaskByTask() []string {
	var hosts []string
	for i, binding := range j.bindings {
		hosts = append(hosts, slices.Repeat(j.Nodes[i:i+1], len(binding))...)
	}
	return []string{"srun", "-c", strconv.Itoa(j.depth), "-n", strconv.Itoa(j.tasks), "-m", "arbitrary", "-w", strings.Join(hosts, ",")}
}

// gres asks for the launch's GPUs. A step that is silent about them claims all of the job's.
func (j *job) gres() string {
	if j.gpus == 0 {
		return "--gres=none"
	}
	at, hosts := atPlacement.Field("gpus"), len(j.hosts())
	if j.GPUIDsByNode != nil && len(slices.Concat(j.GPUIDsByNode[len(j.bindings):]...)) > 0 {
		j.failf(at, "GPUs on a node without tasks", "Some of the GPUs lie on a node that runs no task, so Slurm would take others in their place. Raise ntasks to %d.", len(j.Nodes))
	}
	if j.GPUsPerNode != nil && hosts > 0 && ceilDiv(j.gpus, hosts) > *j.GPUsPerNode {
		j.failf(at, "Too many GPUs", "%s do not fit on %s with %d each. Ask for fewer, or correct the option gpus_per_node.",
			spell.Count(j.gpus, "GPU"), spell.Count(hosts, "node"), *j.GPUsPerNode)
	}
	if hosts > 1 {
		j.warnf("Slurm is told the total of GPUs and divides it among the nodes itself. It may refuse a step with fewer GPUs than nodes.")
	}
	return "--gpus=" + strconv.Itoa(j.gpus)
}

func (j *job) cpuMasks() string {
	const launcher = "Slurm before 20.11"
	if j.gpus > 0 {
		j.failf(atPlacement.Field("gpus"), "No way to confine GPUs", "%s cannot keep a step to some of the job's GPUs. Launch without GPUs, or on a newer Slurm.", launcher)
	}
	j.warnf("%s cannot hide GPUs from a step, so any that the job has stay visible.", launcher)
	if j.tasks%len(j.bindings) != 0 {
		j.warnf("The tasks do not divide evenly among the nodes, and Slurm picks which nodes run one more. Such a task may be bound to cores that are not in its node's list.")
	}
	var masks []string
	for _, cores := range j.sharedBinding(launcher) {
		var mask big.Int
		for _, core := range cores {
			mask.SetBit(&mask, core, 1)
		}
		masks = append(masks, "0x"+mask.Text(16))
	}
	return "--cpu-bind=mask_cpu:" + strings.Join(masks, ",")
}
