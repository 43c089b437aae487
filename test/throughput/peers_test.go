package throughput_test

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
)

// The peers run in the rigs of test/rigs, where the only network is loopback.

func kubernetesRate(b *testing.B) float64 {
	path := installed(b, "etcd", "kubernetes-client", "kubernetes-server")
	env := []string{"PATH=" + path + ":" + os.Getenv("PATH"), "RIG_SCHEDULER=off", envKubernetes + "=1"}
	return peerRate(b, "pods/s", env, "../rigs/kubernetes", os.Args[0])
}

// rayRate runs Ray's driver under the timeout command, because the driver exits if its parent is process 1.
func rayRate(b *testing.B) float64 {
	python := filepath.Join(installed(b, "ray-core"), "python")
	return peerRate(b, "groups/s", nil, "../rigs/loopback", "timeout", "300", python, "ray_groups.py")
}

// installed installs the pinned packages if need be, and returns a PATH that has them.
func installed(b *testing.B, packages ...string) string {
	if _, err := run(b, nil, "../rigs/loopback", "true"); err != nil {
		b.Skipf("This peer needs Linux namespaces, unshare and ip: %v", err)
	}
	folders := make([]string, len(packages))
	for i, name := range packages {
		var err error
		if folders[i], err = run(b, nil, "../../scripts/tool", name); err != nil {
			b.Skipf("This peer needs %s, which could not be installed: %v", name, err)
		}
	}
	return strings.Join(folders, ":")
}

// peerRate is the mean of the rates that a command prints, one in each iteration.
func peerRate(b *testing.B, unit string, env []string, argv ...string) float64 {
	var sum float64
	for b.Loop() {
		output, err := run(b, env, argv...)
		check(b, err)
		rate, err := strconv.ParseFloat(output, 64)
		check(b, err)
		sum += rate
	}
	report(b, sum/float64(b.N), unit)
	return sum / float64(b.N)
}

func run(b *testing.B, env []string, argv ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(b.Context(), argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), env...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%w\n%s", err, &stderr)
	}
	return strings.TrimSpace(string(stdout)), nil
}
