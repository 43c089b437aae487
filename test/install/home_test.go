//go:build install && linux

package install_test

import (
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"syscall"
	"testing"
)

const (
	platform = runtime.GOOS + "_" + runtime.GOARCH
	upstream = "https://github.com/dibs-scheduler/terraform-provider-dibs"
	checkout = "terraform-provider-dibs"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, elements ...string) string {
	t.Helper()
	content, err := os.ReadFile(filepath.Join(elements...))
	check(t, err)
	return string(content)
}

// steps is the first commands under a heading of the guide, for this platform.
func steps(t *testing.T, heading string) string {
	t.Helper()
	firstCommands := regexp.MustCompile("(?s)\n## " + heading + "\n.*?```shell\n(.*?)```")
	found := firstCommands.FindStringSubmatch(read(t, "../../docs/guides/install.md"))
	if found == nil {
		t.Fatalf("the guide has no commands under %q", heading)
	}
	return strings.ReplaceAll(found[1], "linux_amd64", platform)
}

// home is a user who has nothing but Terraform, Go and the system's programs. Only Go's caches and settings are shared.
type home struct {
	t   *testing.T
	dir string
	env []string
}

func newHome(t *testing.T, name string) home {
	t.Helper()
	names := []string{"GOROOT", "GOCACHE", "GOMODCACHE", "GOPROXY", "GOTOOLCHAIN"}
	output, err := exec.CommandContext(t.Context(), "go", append([]string{"env"}, names...)...).Output()
	check(t, err)
	values := strings.Split(string(output), "\n")

	h := home{t: t, dir: filepath.Join(t.TempDir(), name)}
	programs := t.TempDir()
	check(t, os.Mkdir(h.dir, 0o700))
	terraform, err := exec.LookPath(os.Getenv("TF_ACC_TERRAFORM_PATH"))
	if err != nil {
		t.Fatalf("run this as make test-install: %v", err)
	}
	check(t, os.Symlink(terraform, filepath.Join(programs, "terraform")))
	h.env = []string{
		"HOME=" + h.dir,
		"PATH=" + programs + ":" + values[0] + "/bin:/usr/bin:/bin",
		"CHECKPOINT_DISABLE=1",
		"TF_CLI_ARGS=-no-color",
	}
	for i, name := range names {
		h.env = append(h.env, name+"="+values[i])
	}
	// With telemetry on, a new user's go command leaves a process behind that writes to the folder.
	h.run(".", "go telemetry off")
	return h
}

// shell prepares bash in a folder of the home, away from the terminal that the test may have.
func (h home) shell(dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(h.t.Context(), "bash", args...)
	cmd.Dir = filepath.Join(h.dir, dir)
	cmd.Env = h.env
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	check(h.t, os.MkdirAll(cmd.Dir, 0o700))
	return cmd
}

// run runs a script that must succeed and say each phrase, and returns all that it printed.
func (h home) run(dir, script string, phrases ...string) string {
	h.t.Helper()
	return h.expect(h.shell(dir, "-euo", "pipefail", "-c", script), phrases)
}

func (h home) expect(cmd *exec.Cmd, phrases []string) string {
	h.t.Helper()
	output, err := cmd.CombinedOutput()
	if err != nil {
		h.t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	for _, phrase := range phrases {
		if !strings.Contains(string(output), phrase) {
			h.t.Errorf("%s does not say %q:\n%s", cmd, phrase, output)
		}
	}
	return string(output)
}

// publish commits the working tree to a repository of its own, and returns its URL.
func publish(t *testing.T) string {
	t.Helper()
	tree, err := filepath.Abs("../..")
	check(t, err)
	h := newHome(t, "maintainer")
	h.env = append(h.env, "GIT_DIR="+filepath.Join(h.dir, "origin"), "GIT_WORK_TREE="+tree)
	h.run(".", "git init -q && git add -A && git -c user.name=test -c user.email=test@example.com commit -qm sources")
	return (&url.URL{Scheme: "file", Path: filepath.Join(h.dir, "origin")}).String()
}

// reserve applies the configuration that the guide points to, in the folder fleet.
func (h home) reserve(version string) {
	h.t.Helper()
	check(h.t, os.CopyFS(filepath.Join(h.dir, "fleet"), os.DirFS("../../examples/provider")))
	h.run("fleet", steps(h.t, "A first reservation")+"dibs --version",
		"Installed terraform.local/dibs/dibs v"+version, "Resources: 3 added",
		" active ", " gpu-01 ", "dibs "+version+" ")
}
