//go:build consumers

package consumers_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

// offers is what the device plugins of each Node offer.
var offers = map[string]string{
	"shared-cpu": `"example.com/none": 0`,
	"cards":      `"nvidia.com/gpu": 4`,
	"odd-uuids":  `"nvidia.com/gpu": 2`,
	"mig":        `"nvidia.com/mig-3g.20gb": 2`,
	"share":      `"nvidia.com/gpu": 4`,
	"tpu":        `"google.com/tpu": 4`,
	"amd":        `"amd.com/gpu": 1`,
	"neuron":     `"aws.amazon.com/neuron": 2`,
	"gaudi":      `"habana.ai/gaudi": 1`,
}

func inCluster(t *testing.T) bool {
	t.Helper()
	need(t, "etcd", "etcdctl", "kube-apiserver", "kube-scheduler", "kubectl", "openssl")
	return inside(t, "kubernetes")
}

// nodes declares a Node that is tainted for its devices, and a roomier and
// untainted twin that the scheduler would prefer if it were free to.
func nodes(name, offer string) string {
	const node = `{"apiVersion": "v1", "kind": "Node",
		"metadata": {"name": %q, "labels": {"kubernetes.io/hostname": %[1]q,
			"cloud.google.com/gke-tpu-accelerator": "tpu-v6e-slice", "cloud.google.com/gke-tpu-topology": "2x2"}},
		"spec": {"taints": [%s]},
		"status": {"capacity": {"cpu": %d, "memory": "%[3]d0Gi", "ephemeral-storage": "100Gi", "pods": 9, %s}}}`
	taint := ""
	if resource, count, _ := strings.Cut(offer, ": "); count != "0" {
		taint = `{"key": ` + resource + `, "effect": "NoSchedule"}`
	}
	return fmt.Sprintf(node, name, taint, 8, offer) + fmt.Sprintf(node, name+"-twin", "", 800, offer)
}

// boundNodes waits until every pod is bound, and gives the Node of each.
func boundNodes(t *testing.T) map[string]string {
	t.Helper()
	run(t, "", "kubectl", "wait", "pods", "--all", "--for=condition=PodScheduled", "--timeout=60s")
	nodeOf := map[string]string{}
	for line := range strings.Lines(run(t, "", "kubectl", "get", "pods", "--no-headers", "-o", "custom-columns=:metadata.name,:spec.nodeName")) {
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
	for name, spec := range everyKind[string](t, `provider::dibs::kubernetes(allocation, { image = "ubuntu" }).pod_spec_json`) {
		cluster.WriteString(nodes(name, offers[name]))
		fmt.Fprintf(&pods, `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": %q}, "spec": %s}`, name, spec)
		want[name] = name
	}
	run(t, cluster.String(), "kubectl", "create", "-f", "-")
	run(t, pods.String(), "kubectl", "create", "--validate=strict", "-f", "-")
	expect(t, "nodes", boundNodes(t), want)

	// A pod that asked for no device, or too few, would be bound too.
	asked := run(t, "", "kubectl", "get", "pod", "tpu", "-o", `jsonpath={.spec.containers[0].resources.limits.google\.com/tpu}`)
	expect(t, "TPU chips", asked, "4")
}

func TestPodOfTheGuideMatchesItsManifestAndOutlivesAnEditOfLabels(t *testing.T) {
	t.Parallel()
	providerProgram(t, "kubernetes")
	if !inCluster(t) {
		return
	}
	run(t, nodes("gpu-01", offers["cards"]), "kubectl", "create", "-f", "-")
	w := wired(t, "hashicorp", "kubernetes", "pod.tf")
	w.Write("provider.tf", fmt.Sprintf(`provider "kubernetes" { config_path = %q }`, os.Getenv("KUBECONFIG")))
	w.Write("no_kubelet_override.tf", `resource "kubernetes_pod_v1" "serve" { target_state = ["Pending"] }`)
	w.Apply()
	run(t, acctest.Output[string](w, "manifest"), "kubectl", "create", "--validate=strict", "-f", "-")

	var specs []string
	for pod, node := range boundNodes(t) {
		expect(t, "node of "+pod, node, "gpu-01")
		specs = append(specs, run(t, "", "kubectl", "get", "pod", pod, "-o",
			"jsonpath={.spec['nodeSelector','tolerations','volumes']} {.spec.containers[0].resources} {.spec.containers[0].volumeMounts[*].mountPath}"))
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
