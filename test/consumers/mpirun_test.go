//go:build consumers

package consumers_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"k8s.io/utils/cpuset"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/launcher"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

// report makes a task print its node, its cores and the GPUs that it may see.
const report = `echo "${SLURMD_NODENAME-here} ` +
	`cores=$(awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status) ` +
	`gpus=${CUDA_VISIBLE_DEVICES-unset}"`

// commands makes two nodes with the cores given and four GPUs each, and renders
// the output commands of a configuration that reserves on them.
func commands(t *testing.T, cores, config string) []launcher.Command {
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
	w.ExpectNoChanges()
	return acctest.Output[[]launcher.Command](w, "commands")
}

func ownCores(t *testing.T) cpuset.CPUSet {
	t.Helper()
	cores, err := cpuset.Parse(strings.TrimPrefix(strings.Fields(run(t, "", "sh", "-c", report))[1], "cores="))
	check(t, err)
	return cores
}

func TestMpirunStaysInsideItsCoresAndRunsARankOnEachHyperthread(t *testing.T) {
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
	rendered := commands(t, core, fmt.Sprintf(`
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
			value = [
				provider::dibs::launch(provider::dibs::placement_of(dibs_reservation.one.allocations.default), {
					launcher         = "single_node"
					gpu_env_var      = "CUDA_VISIBLE_DEVICES"
					gpu_device_names = ["$(id)", "'\"b", "c", "d"]
				}),
				provider::dibs::launch({ cores = [[%d, %d]] }, { launcher = "single_node" }),
			]
		}`, cores[0], cores[1]))
	for _, implementation := range implementations {
		bin := t.TempDir()
		check(t, os.WriteFile(filepath.Join(bin, "mpirun"), []byte("#!/bin/sh\nexec "+implementation+` "$@"`), 0o700))
		env := "PATH='" + bin + "':$PATH OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 "

		confined := run(t, "", "sh", "-c", env+rendered[0].Shell+` sh -c "$0"`, report)
		expect(t, implementation, sortedLines(confined), []string{"here cores=" + core + ` gpus=$(id),'"b`})

		// hwloc is told that the machine has one physical core with two threads.
		ranks := run(t, "", "sh", "-c", env+"HWLOC_SYNTHETIC='core:1 pu:2' "+rendered[1].Shell+" echo rank")
		expect(t, implementation+" on hyperthreads", sortedLines(ranks), []string{"rank", "rank"})
	}
}
