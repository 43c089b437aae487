//go:build consumers

package consumers_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/gang"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

// smallGang applies the example of the guide to gangs on two nodes that fit the rigs. They
// are named n1 and n2, have loopback addresses, and their first cards are drained.
func smallGang(t *testing.T, cores string, gpus int) *acctest.Workspace {
	t.Helper()
	w := acctest.New(t).Example("guides/gang")
	w.Write("small_override.tf", fmt.Sprintf(`
		resource "dibs_resource_instance" "node" {
			name       = "n${count.index + 1}"
			attributes = { ip = "127.0.0.${count.index + 1}" }
			cores      = %q
			device {
				model           = "H100"
				count           = 4
				drained_indices = [0]
				uuids           = [for i in range(4) : "GPU-${count.index}${i}-$(id)$HOME'\""]
			}
		}
		resource "dibs_reservation" "train" {
			request {
				selector { quantity = 2 }
				resources {
					cpu    = 1
					memory = "500Mi"
					gpu    = %d
				}
			}
		}`, cores, gpus))
	w.Apply()
	w.ExpectNoChanges()
	return w
}

// installWorker copies a worker from testdata to the train.py that the examples run.
func installWorker(t *testing.T, w *acctest.Workspace, name string) {
	t.Helper()
	script, err := os.ReadFile(filepath.Join("testdata", name))
	check(t, err)
	w.Write("train.py", string(script))
}

// runIn runs a shell script in the workspace's folder.
func runIn(t *testing.T, w *acctest.Workspace, script string) string {
	t.Helper()
	return run(t, "", "env", "-C", w.Dir, "timeout", "200", "sh", "-ec", script)
}

func TestAnsibleStartsTorchrunOnEveryNodeAndTheWorkersMeet(t *testing.T) {
	t.Parallel()
	need(t, "ansible-playbook", "torchrun", "taskset")
	if !inside(t, "loopback") {
		return
	}
	core := strconv.Itoa(ownCores(t).List()[0])
	w := smallGang(t, core, 1)
	installWorker(t, w, "all_reduce.py")
	w.Write("inventory.json", acctest.Output[string](w, "inventory"))
	runIn(t, w, `export HOME=$PWD LC_ALL=C.UTF-8 ANSIBLE_INVENTORY_UNPARSED_FAILED=1
		ansible-playbook -i inventory.json --connection local \
			-e ansible_python_interpreter=/usr/bin/python3 train.yaml`)
	expect(t, "workers", sortedLines(runIn(t, w, "cat worker-*")), []string{
		`rank=0 of 2 sum=3 cores=[` + core + `] gpus=GPU-01-$(id)$HOME'"`,
		`rank=1 of 2 sum=3 cores=[` + core + `] gpus=GPU-11-$(id)$HOME'"`,
	})
}

func TestMpirunFillsTheSlotsOfTheHostfile(t *testing.T) {
	t.Parallel()
	need(t, "mpirun.mpich", "mpirun.openmpi")
	if !inside(t, "loopback") {
		return
	}
	w := acctest.New(t).Workspace(`output "gang" {
		value = provider::dibs::gang([{ instance = "n2", cores = [0] }, { instance = "n1", cores = [0, 1, 2] }])
	}`)
	w.Apply()
	rendered := acctest.Output[gang.Gang](w, "gang")
	w.Write("openmpi", rendered.Hostfile)
	w.Write("mpich", rendered.MPICHHostfile)
	// This stands in for ssh. It runs the command here, with the host's name in NODE and a folder of the host's own.
	w.Write("remote", `#!/bin/sh
		while [ "${1#-}" != "$1" ]; do shift; done
		export NODE="$1" TMPDIR="$PWD/$1"
		mkdir -p "$TMPDIR"
		shift
		exec sh -c "$*"`)
	check(t, os.Chmod(filepath.Join(w.Dir, "remote"), 0o700))

	for _, mpirun := range []string{
		"mpirun.openmpi --allow-run-as-root --mca plm_rsh_agent $PWD/remote --mca plm_rsh_no_tree_spawn 1 " +
			"--mca oob_tcp_if_include lo --bind-to none --hostfile openmpi",
		"mpirun.mpich -launcher ssh -launcher-exec $PWD/remote -f mpich -n 4",
	} {
		ranks := runIn(t, w, mpirun+` sh -c 'echo "${OMPI_COMM_WORLD_RANK-$PMI_RANK} $NODE"'`)
		expect(t, mpirun, sortedLines(ranks), []string{"0 n2", "1 n1", "2 n1", "3 n1"})
	}
}

func TestSbatchScriptOfTheGuideRunsTorchrunOnEachNodeInOrderOfRank(t *testing.T) {
	t.Parallel()
	need(t, "torchrun")
	if !inSlurm(t) {
		return
	}
	w := smallGang(t, "0-1", 2)
	installWorker(t, w, "where.py")
	w.Write("job.sh", acctest.Output[string](w, "sbatch"))
	// sbatch --wait would look at the job only after 2, 10 and 42 seconds.
	runIn(t, w, `sbatch --output=job.log job.sh
		while [ -n "$(squeue --noheader)" ]; do sleep 0.2; done
		scontrol show job | grep -q JobState=COMPLETED || { cat job.log; exit 1; }`)
	expect(t, "workers", sortedLines(runIn(t, w, "cat worker-*")), []string{
		"rank=0 of 4 on n1 gpus=0,1", "rank=1 of 4 on n1 gpus=0,1",
		"rank=2 of 4 on n2 gpus=0,1", "rank=3 of 4 on n2 gpus=0,1",
	})
}

func TestIndexedJobOfTheGuidePutsOnePodOnEachReservedNode(t *testing.T) {
	t.Parallel()
	need(t, "kube-controller-manager")
	if !inCluster(t) {
		return
	}
	controller := exec.CommandContext(t.Context(), "kube-controller-manager", "--controllers=job",
		"--kubeconfig", os.Getenv("KUBECONFIG"), "--leader-elect=false", "--secure-port=0")
	check(t, controller.Start())
	// Each Node has room for both pods, and n1 is by far the roomier.
	createNodes(t, reservedAndTwin("n2", offers["cards"])+reservedAndTwin("n3", offers["cards"])+
		nodeJSON("n1", "nvidia.com/gpu", 800, offers["cards"]))

	w := smallGang(t, "0-1", 2)
	run(t, acctest.Output[string](w, "job"), "kubectl", "create", "--validate=strict", "-f", "-")
	run(t, "", "kubectl", "wait", "job/train", "--for=jsonpath={.status.active}=2", "--timeout=60s")
	expect(t, "nodes", slices.Sorted(maps.Values(boundNodes(t))), []string{"n1", "n2"})

	// The kubelet expands $(JOB_COMPLETION_INDEX) only if the container has that variable.
	pods := run(t, "", "kubectl", "get", "pods", "--selector=batch.kubernetes.io/job-name=train", "-o",
		`jsonpath={range .items[*]}{.spec.hostname}.{.spec.subdomain} {.spec.containers[0].env[*].name} `+
			`{.spec.containers[0].resources.limits.nvidia\.com/gpu}{"\n"}{end}`)
	expect(t, "pods", sortedLines(pods), []string{
		"train-0.train JOB_COMPLETION_INDEX 2", "train-1.train JOB_COMPLETION_INDEX 2",
	})
}
