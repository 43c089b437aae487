//go:build consumers

package consumers_test

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"k8s.io/utils/cpuset"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

// report makes a task print its node, its cores and the GPUs that it may see.
const report = `echo "${SLURMD_NODENAME-here} cores=$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status) gpus=${CUDA_VISIBLE_DEVICES-unset}"`

// commands makes two nodes with the cores given and four GPUs each, and renders
// the output commands of a configuration that reserves on them.
func commands(t *testing.T, cores, config string) []launch.Command {
	t.Helper()
	w := acctest.New(t).Workspace(config + fmt.Sprintf(`
		resource "dibs_resource_type" "node" {
			count = 2
			name  = "n${count.index + 1}"
		}
		resource "dibs_resource_instance" "node" {
			count = 2
			name  = dibs_resource_type.node[count.index].name
			type  = dibs_resource_type.node[count.index].name
			cores = %q
			device {
				model = "A100"
				count = 4
			}
		}`, cores))
	w.Apply()
	return acctest.Output[[]launch.Command](w, "commands")
}

// tasks runs a launch and gives its tasks' reports, sorted.
func tasks(t *testing.T, command launch.Command) []string {
	t.Helper()
	lines := strings.Split(strings.TrimSpace(run(t, "", "sh", "-c", command.Shell+` sh -c "$0"`, report)), "\n")
	return slices.Sorted(slices.Values(lines))
}

func ownCores(t *testing.T) cpuset.CPUSet {
	t.Helper()
	cores, err := cpuset.Parse(strings.TrimPrefix(strings.Fields(run(t, "", "sh", "-c", report))[1], "cores="))
	check(t, err)
	return cores
}

func inSlurmJob(t *testing.T) bool {
	t.Helper()
	need(t, "munged", "slurmctld", "slurmd", "srun")
	if os.Geteuid() != 0 || !cpuset.New(0, 1).IsSubsetOf(ownCores(t)) {
		lacks(t, "root, and the cores 0 and 1")
	}
	return inside(t, "slurm")
}

func TestSrunRunsTwoLaunchesAtOnceOnDifferentCoresAndGPUs(t *testing.T) {
	t.Parallel()
	if !inSlurmJob(t) {
		return
	}
	var reports []string
	for _, command := range commands(t, "0-1", `
		resource "dibs_reservation" "half" {
			count = 2
			request {
				selector { type = dibs_resource_instance.node[0].type }
				resources {
					cpu = 1
					gpu = 2
				}
			}
		}
		output "commands" {
			value = [for r in dibs_reservation.half : provider::dibs::launch(provider::dibs::placement_of(r.allocations.default), { launcher = "slurm" })]
		}`) {
		// Each step runs until the test ends, so the second reports only if it runs beside the first.
		step := exec.CommandContext(t.Context(), "timeout", slices.Concat([]string{"30"}, command.Argv, []string{"sh", "-c", report + "; sleep 60"})...)
		stdout, err := step.StdoutPipe()
		check(t, err)
		check(t, step.Start())
		line, err := bufio.NewReader(stdout).ReadString('\n')
		check(t, err)
		reports = append(reports, strings.TrimSpace(line))
	}
	expect(t, "running steps", len(strings.Fields(run(t, "", "squeue", "--steps", "--noheader", "--format=%i"))), 2)
	expect(t, "reports", reports, []string{"n1 cores=0 gpus=0,1", "n1 cores=1 gpus=2,3"})
}

func TestSrunSpreadsTasksHidesGPUsAndObeysMasks(t *testing.T) {
	t.Parallel()
	if !inSlurmJob(t) {
		return
	}
	rendered := commands(t, "0-1", `
		resource "dibs_reservation" "cores" {
			depends_on = [dibs_resource_instance.node]
			request {
				selector { quantity = 2 }
				resources { cpu = 2 }
			}
		}
		locals {
			placement = provider::dibs::placement_of(dibs_reservation.cores.allocations.default)
		}
		output "commands" {
			value = [
				provider::dibs::launch(local.placement, { launcher = "slurm", ntasks = 3 }),
				provider::dibs::launch({ nodes = ["n2"], cores = [[1, 0]] }, { launcher = "slurm", slurm_version = "20.02" }),
			]
		}`)
	expect(t, "three tasks", tasks(t, rendered[0]), []string{"n1 cores=0 gpus=unset", "n1 cores=1 gpus=unset", "n2 cores=0 gpus=unset"})

	masked := run(t, "", append(rendered[1].Argv, "sh", "-c", `[ "$SLURM_PROCID" != 0 ] || `+report)...)
	expect(t, "first masked task", strings.Fields(masked)[:2], []string{"n2", "cores=1"})
}

func TestMpirunStaysInsideItsCores(t *testing.T) {
	t.Parallel()
	implementations := []string{"mpirun.mpich", "mpirun.openmpi"}
	need(t, append(implementations, "taskset")...)
	cores := ownCores(t).List()
	if len(cores) < 2 {
		lacks(t, "two cores")
	}
	if !inside(t, "loopback") {
		return
	}
	// The last core, because Open MPI, left to itself, binds a rank to the first.
	core := strconv.Itoa(cores[len(cores)-1])
	command := commands(t, core, `
		resource "dibs_reservation" "one" {
			depends_on = [dibs_resource_instance.node]
			request {
				resources {
					cpu = 1
					gpu = 2
				}
			}
		}
		output "commands" {
			value = [provider::dibs::launch(provider::dibs::placement_of(dibs_reservation.one.allocations.default), {
				launcher         = "single_node"
				gpu_env_var      = "CUDA_VISIBLE_DEVICES"
				gpu_device_names = ["$(id)", "'\"b", "c", "d"]
			})]
		}`)[0]
	for _, implementation := range implementations {
		bin := t.TempDir()
		check(t, os.WriteFile(filepath.Join(bin, "mpirun"), []byte("#!/bin/sh\nexec "+implementation+` "$@"`), 0o700))
		chosen := command
		chosen.Shell = "PATH='" + bin + "':$PATH OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 " + command.Shell
		expect(t, implementation, tasks(t, chosen), []string{"here cores=" + core + ` gpus=$(id),'"b`})
	}
}
