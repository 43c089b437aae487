//go:build consumers

package consumers_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

// offer is what a Node's device plugin offers, and the taint that such a Node has.
type offer struct {
	resource string
	count    int
	taint    string
}

// offers has the Node of each allocation in testdata/every_kind.tf.
var offers = map[string]offer{
	"shared-cpu": {"example.com/none", 0, ""},
	"cpu-only":   {"nvidia.com/gpu", 1, "nvidia.com/gpu"},
	"cards":      {"nvidia.com/gpu", 4, "nvidia.com/gpu"},
	"odd-uuids":  {"nvidia.com/gpu", 2, "nvidia.com/gpu"},
	"mig":        {"nvidia.com/mig-3g.20gb", 2, "nvidia.com/gpu"},
	"share":      {"nvidia.com/gpu.shared", 4, "nvidia.com/gpu"},
	"tpu":        {"google.com/tpu", 4, "google.com/tpu"},
	"amd":        {"amd.com/gpu", 1, "amd.com/gpu"},
	"neuron":     {"aws.amazon.com/neuron", 2, "aws.amazon.com/neuron"},
	"gaudi":      {"habana.ai/gaudi", 1, "habana.ai/gaudi"},
}

func inCluster(t *testing.T) bool {
	t.Helper()
	need(t, "etcd", "etcdctl", "kube-apiserver", "kube-scheduler", "kubectl", "openssl")
	return inside(t, "kubernetes")
}

// nodeJSON declares a Node. As on many clouds, its hostname label is not its name.
func nodeJSON(name, taint string, cpus int, o offer) string {
	if taint != "" {
		taint = fmt.Sprintf(`{"key": %q, "effect": "NoSchedule"}`, taint)
	}
	return fmt.Sprintf(`{"apiVersion": "v1", "kind": "Node",
		"metadata": {"name": %q, "labels": {"kubernetes.io/hostname": "host-%[1]s",
			"cloud.google.com/gke-tpu-accelerator": "tpu-v6e-slice", "cloud.google.com/gke-tpu-topology": "2x2"}},
		"spec": {"taints": [%s]},
		"status": {"capacity": {"cpu": %d, "memory": "%[3]d0Gi", "ephemeral-storage": "100Gi", "pods": 9, %q: %d}}}`,
		name, taint, cpus, o.resource, o.count)
}

// reservedAndTwin declares a Node that is tainted for its devices, and a roomier
// and untainted twin that the scheduler would prefer if it were free to.
func reservedAndTwin(name string, o offer) string {
	return nodeJSON(name, o.taint, 8, o) + nodeJSON(name+"-twin", "", 800, o)
}

func createNodes(t *testing.T, nodes string) {
	t.Helper()
	run(t, nodes, "kubectl", "create", "-f", "-")
}

// boundNodes waits until every pod is bound, and gives the Node of each.
func boundNodes(t *testing.T) map[string]string {
	t.Helper()
	run(t, "", "kubectl", "wait", "pods", "--all", "--for=condition=PodScheduled", "--timeout=60s")
	nodeOf := map[string]string{}
	table := run(t, "", "kubectl", "get", "pods", "--no-headers", "-o", "custom-columns=:metadata.name,:spec.nodeName")
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		nodeOf[fields[0]] = fields[1]
	}
	return nodeOf
}

func TestSchedulerBindsEachPodToItsReservedNode(t *testing.T) {
	t.Parallel()
	if !inCluster(t) {
		return
	}
	var cluster, pods strings.Builder
	want := map[string]string{}
	specs := everyKind[string](t, `provider::dibs::kubernetes(allocation, {
		image         = "ubuntu"
		resource_name = name == "share" ? "nvidia.com/gpu.shared" : null
	}).pod_spec_json`)
	const pod = `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": %q}, "spec": %s}`
	for name, spec := range specs {
		cluster.WriteString(reservedAndTwin(name, offers[name]))
		fmt.Fprintf(&pods, pod, name, spec)
		want[name] = name
	}
	// An instance may also be named after its Node's hostname label.
	fmt.Fprintf(&pods, pod, "by-label", strings.ReplaceAll(specs["cpu-only"], `"cpu-only"`, `"host-cpu-only"`))
	want["by-label"] = "cpu-only"
	createNodes(t, cluster.String())
	run(t, pods.String(), "kubectl", "create", "--validate=strict", "-f", "-")
	expect(t, "nodes", boundNodes(t), want)

	// A pod that asked for no device, or too few, would be bound too.
	asked := run(t, "", "kubectl", "get", "pod", "tpu", "-o",
		`jsonpath={.spec.containers[0].resources.limits.google\.com/tpu}`)
	expect(t, "TPU chips", asked, "4")
}

func TestPodOfTheGuideMatchesItsManifestAndOutlivesAnEditOfLabels(t *testing.T) {
	t.Parallel()
	providerProgram(t, "kubernetes")
	if !inCluster(t) {
		return
	}
	createNodes(t, reservedAndTwin("gpu-01", offers["cards"]))
	w := wired(t, "hashicorp", "kubernetes", "pod.tf")
	w.Write("provider.tf", fmt.Sprintf(`provider "kubernetes" { config_path = %q }`, os.Getenv("KUBECONFIG")))
	w.Write("no_kubelet_override.tf", `resource "kubernetes_pod_v1" "serve" { target_state = ["Pending"] }`)
	w.Apply()
	run(t, acctest.Output[string](w, "manifest"), "kubectl", "create", "--validate=strict", "-f", "-")

	var specs []string
	for pod, node := range boundNodes(t) {
		expect(t, "node of "+pod, node, "gpu-01")
		specs = append(specs, run(t, "", "kubectl", "get", "pod", pod, "-o",
			"jsonpath={.spec['nodeSelector','tolerations','volumes']} {.spec.containers[0].resources} "+
				"{.spec.containers[0].volumeMounts[*].mountPath}"))
	}
	if len(specs) != 2 || specs[0] != specs[1] {
		t.Errorf("want two equal pods, got %q", specs)
	}

	w.ExpectNoChanges()
	w.Write("labels_override.tf", `resource "dibs_reservation" "serve" { labels = { owner = "search" } }`)
	var changed []string
	for _, change := range w.Plan().ResourceChanges {
		if !change.Change.Actions.NoOp() {
			changed = append(changed, change.Address)
		}
	}
	expect(t, "changes", changed, []string{"dibs_reservation.serve"})
}
