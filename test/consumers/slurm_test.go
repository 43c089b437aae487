//go:build consumers

package consumers_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"k8s.io/utils/cpuset"
)

func inSlurm(t *testing.T) bool {
	t.Helper()
	need(t, "munged", "slurmctld", "slurmd", "srun")
	if os.Geteuid() != 0 || !cpuset.New(0, 1).IsSubsetOf(ownCores(t)) {
		lacks(t, "root, and the cores 0 and 1")
	}
	return inside(t, "slurm")
}

// jobKinds are the ways in which a job can ask for the rig's eight GPUs and for memory.
// salloc passes most of these options on to srun through the environment.
var jobKinds = []string{
	"--gres=gpu:4",
	"--gpus-per-node=4 --mem=500",
	"--ntasks=4 --gpus-per-task=2 --mem-per-cpu=100",
	"--gpus=8 --mem-per-gpu=100",
	"--gpus-per-socket=4 --sockets-per-node=1 --mem=500",
	"--gpus=4 --ntasks-per-gpu=1 --mem=500",
}

// inJob runs a script inside a job that has both nodes, and returns the lines that it prints, sorted.
// The script has the command that makes a task report as $0.
func inJob(t *testing.T, kind, script string) []string {
	t.Helper()
	salloc := strings.Fields("salloc --quiet --nodes=2 --exclusive " + kind)
	return sortedLines(run(t, "", append(salloc, "timeout", "30", "sh", "-ec", script, report)...))
}

func TestSrunConfinesTwoLaunchesAtOnceInEachKindOfJob(t *testing.T) {
	t.Parallel()
	if !inSlurm(t) {
		return
	}
	rendered := commands(t, "0-1", `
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
		locals {
			placements = concat(
				[for r in dibs_reservation.half : provider::dibs::placement_of(r.allocations.default)],
				[provider::dibs::placement({ nodes = ["n2"], cores = [[0]] })],
			)
		}
		output "commands" {
			value = [for p in local.placements : provider::dibs::launch(p, { launcher = "slurm" })]
		}`)

	// The two steps open the two ends of a pipe, so neither can end unless both run at once.
	script := fmt.Sprintf(`cd "$(mktemp -d -p %s)" && mkfifo pipe
		%s sh -c "$0; : >pipe" &
		%s sh -c "$0; : <pipe"
		wait $!
		%s sh -c "$0"`, t.TempDir(), rendered[0].Shell, rendered[1].Shell, rendered[2].Shell)
	for _, kind := range jobKinds {
		want := []string{"n1 cores=0 gpus=0,1", "n1 cores=1 gpus=2,3", "n2 cores=0 gpus=unset"}
		expect(t, kind, inJob(t, kind, script), want)
	}
}

func TestSrunSpreadsTasksHidesGPUsAndObeysMasks(t *testing.T) {
	t.Parallel()
	if !inSlurm(t) {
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
				provider::dibs::launch({ nodes = ["n2"], cores = [[1, 0]] }, {
					launcher      = "slurm"
					slurm_version = "20.02"
				}),
			]
		}`)
	spread := inJob(t, jobKinds[1], rendered[0].Shell+` sh -c "$0"`)
	want := []string{"n1 cores=0 gpus=unset", "n1 cores=1 gpus=unset", "n2 cores=0 gpus=unset"}
	expect(t, "three tasks", spread, want)

	masked := inJob(t, jobKinds[0], rendered[1].Shell+` sh -c "[ \$SLURM_PROCID != 0 ] || $0"`)
	expect(t, "first masked task", strings.Fields(masked[0])[:2], []string{"n2", "cores=1"})
}
