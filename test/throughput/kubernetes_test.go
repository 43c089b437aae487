package throughput_test

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// envKubernetes makes the test binary measure kube-scheduler, inside test/rigs/kubernetes.
const envKubernetes = "THROUGHPUT_KUBERNETES"

const (
	apiServer = "https://127.0.0.1:6443/api/v1"
	podsURL   = apiServer + "/namespaces/default/pods"

	nodeJSON = `{"metadata": {"name": "n%d", "labels": {"kubernetes.io/hostname": "n%[1]d"}},
		"status": {"capacity": %[2]s, "allocatable": %[2]s, "conditions": [{"type": "Ready", "status": "True"}]}}`
	roomJSON = `{"cpu": "64", "memory": "512Gi", "pods": "110", "nvidia.com/gpu": "8"}`
	podJSON  = `{"metadata": {"name": "p%d"},
		"spec": {"containers": [{"name": "c", "image": "none", "resources": {"limits": {"nvidia.com/gpu": "1"}}}]}}`
	// schedulerJSON lifts the scheduler's limit of 50 calls a second.
	schedulerJSON = `{"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "KubeSchedulerConfiguration",
		"clientConnection": {"kubeconfig": %q, "qps": 5000, "burst": 10000}, "leaderElection": {"leaderElect": false}}`
)

// measureKubernetes prints the pods bound a second, from the first binding to the
// last. They all exist before the scheduler starts, so creating them does not count.
func measureKubernetes() error {
	const nodes, pods = 1000, 2000
	rig := os.Getenv("RIG_DIR")
	transport, token, err := credentials(rig)
	if err != nil {
		return err
	}
	schedulerConfig := filepath.Join(rig, "scheduler.json")
	err = errors.Join(
		inParallel(8, nodes, func(i int) error {
			return post(transport, apiServer+"/nodes", token, fmt.Appendf(nil, nodeJSON, i, roomJSON))
		}),
		inParallel(8, pods, func(i int) error { return post(transport, podsURL, token, fmt.Appendf(nil, podJSON, i)) }),
		os.WriteFile(schedulerConfig, fmt.Appendf(nil, schedulerJSON, os.Getenv("KUBECONFIG")), 0o600))
	if err != nil {
		return err
	}
	const watchBoundPods = podsURL + "?watch=1&timeoutSeconds=300&fieldSelector=spec.nodeName!="
	watch, err := http.NewRequest(http.MethodGet, watchBoundPods, nil)
	if err != nil {
		return err
	}
	watch.Header.Set("Authorization", "Bearer "+token)
	bindings, err := transport.RoundTrip(watch)
	if err != nil {
		return err
	}
	defer bindings.Body.Close()
	// The rig ends the scheduler when it exits.
	if err := exec.Command("kube-scheduler", "--config", schedulerConfig, "--secure-port", "0").Start(); err != nil {
		return err
	}
	return printBindingRate(bindings.Body, pods)
}

// credentials are those that the rig has made for its API server.
func credentials(rig string) (*http.Transport, string, error) {
	certificate, certificateErr := os.ReadFile(filepath.Join(rig, "tls.crt"))
	users, usersErr := os.ReadFile(filepath.Join(rig, "tokens.csv"))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	token, _, _ := strings.Cut(string(users), ",")
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 8}
	return transport, token, errors.Join(certificateErr, usersErr)
}

// printBindingRate reads a watch of bound pods, to which each is added once.
func printBindingRate(watch io.Reader, pods int) error {
	var first time.Time
	bound := 0
	for lines := bufio.NewScanner(watch); lines.Scan(); {
		var event struct{ Type string }
		if err := json.Unmarshal(lines.Bytes(), &event); err != nil || event.Type != "ADDED" {
			continue
		}
		bound++
		if bound == 1 {
			first = time.Now()
		}
		if bound == pods {
			_, err := fmt.Println(float64(pods-1) / time.Since(first).Seconds())
			return err
		}
	}
	return fmt.Errorf("the watch ended with %d of %d pods bound", bound, pods)
}
