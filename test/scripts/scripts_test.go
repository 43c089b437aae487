//go:build unix

// Package scripts tests how the scripts choose among sources and platforms. The installers that they call are
// replaced by programs that note their arguments, so nothing is downloaded.
package scripts

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/checkout"
)

// Each installer adds its command line to the file calls. One that works also makes the folder that it was asked for.
const (
	noting  = "#!/bin/sh\necho \"${0##*/} $*\" >>calls\n"
	working = noting + "mkdir -p .tools/lint-1.0.0 .tools/terraform-2.0.0\n"
	failing = noting + "exit 1\n"
)

const pins = "lint 1.0.0 example.com/lint\nterraform 2.0.0\netcd 3.0.0\n"

// machine is a copy of the scripts, and a PATH with only basic programs and the installers that a test chooses.
type machine struct {
	t   *testing.T
	dir string
}

func newMachine(t *testing.T, installers map[string]string) machine {
	m := machine{t: t, dir: t.TempDir()}
	must(t, os.CopyFS(filepath.Join(m.dir, "scripts"), os.DirFS(filepath.Join(checkout.Root(), "scripts"))))
	m.write("scripts/tools.txt", pins)
	must(t, os.Mkdir(filepath.Join(m.dir, "path"), 0o700))
	for name := range strings.FieldsSeq("awk dirname mkdir mktemp paste rm sed sort tr") {
		program, err := exec.LookPath(name)
		must(t, err)
		must(t, os.Symlink(program, filepath.Join(m.dir, "path", name)))
	}
	for name, script := range installers {
		m.write("path/"+name, script)
	}
	return m
}

func (m machine) write(name, content string) {
	must(m.t, os.WriteFile(filepath.Join(m.dir, name), []byte(content), 0o700))
}

// read gives nothing for a file that is not there.
func (m machine) read(name string) string {
	content, _ := os.ReadFile(filepath.Join(m.dir, name))
	return string(content)
}

func (m machine) run(line string) (string, error) {
	command := exec.CommandContext(m.t.Context(), "/bin/sh", "-c", line)
	command.Dir = m.dir
	command.Env = []string{"PATH=" + filepath.Join(m.dir, "path")}
	output, err := command.CombinedOutput()
	return string(output), err
}

func TestToolInstallsOnceFromTheBestSource(t *testing.T) {
	both := map[string]string{"go": working, "micromamba": working}
	onlyGo := map[string]string{"go": working}
	const hcInstall = "hc-install install -version 2.0.0"
	for name, test := range map[string]struct {
		installers map[string]string
		args       string
		calls      []string
	}{
		"micromamba is preferred":      {both, "lint", []string{"conda-forge lint==1.0.0"}},
		"a Go program is built":        {onlyGo, "lint", []string{"go install example.com/lint@v1.0.0"}},
		"Terraform with Go alone":      {onlyGo, "terraform", []string{hcInstall}},
		"-release prefers HashiCorp's": {both, "-release terraform", []string{hcInstall}},
		"-release falls back": {
			map[string]string{"go": failing, "micromamba": working},
			"-release terraform",
			[]string{hcInstall, "conda-forge terraform==2.0.0"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			m := newMachine(t, test.installers)
			for range 2 {
				output, err := m.run("scripts/tool " + test.args)
				if err != nil || !strings.HasSuffix(output, "/bin\n") {
					t.Fatalf("%v\n%s", err, output)
				}
			}
			calls := strings.Split(strings.TrimSpace(m.read("calls")), "\n")
			if len(calls) != len(test.calls) {
				t.Fatalf("got the calls %q, want %q", calls, test.calls)
			}
			for i, want := range test.calls {
				if !strings.Contains(calls[i], want) {
					t.Errorf("%q does not have %q", calls[i], want)
				}
			}
		})
	}
}

func TestToolSaysWhyItCannotInstall(t *testing.T) {
	m := newMachine(t, map[string]string{"go": failing})
	for name, phrase := range map[string]string{
		"etcd":      "needs micromamba on PATH",
		"lint":      "Cannot install lint 1.0.0",
		"terraform": "Cannot install terraform 2.0.0",
		"other":     "No version of other is pinned",
	} {
		if output, err := m.run("scripts/tool " + name); err == nil || !strings.Contains(output, phrase) {
			t.Errorf("%s: got %v, want a failure that says %q\n%s", name, err, phrase, output)
		}
	}
	if left, _ := filepath.Glob(filepath.Join(m.dir, ".tools", "*")); len(left) > 0 {
		t.Errorf("the failures left %q", left)
	}
}

func TestDistReadsPlatformsAndKeepsTheLastBuildOnFailure(t *testing.T) {
	m := newMachine(t, nil)
	configuration, err := os.ReadFile(filepath.Join(checkout.Root(), ".goreleaser.yml"))
	must(t, err)
	m.write(".goreleaser.yml", string(configuration))
	// In place of GoReleaser, this prints the platforms of the configuration that it is given, and fails.
	m.write("scripts/tool", "#!/bin/sh\nsed -n '/&platforms/p' \"$5\"\nexit 1\n")
	must(t, os.Mkdir(filepath.Join(m.dir, "dist"), 0o700))
	m.write("dist/earlier.zip", "whole")

	for platforms, phrase := range map[string]string{
		"windows/arm64,linux_amd64 linux/amd64": "[linux_amd64,windows_arm64]",
		"":                                      "[darwin_amd64,darwin_arm64,linux_amd64,linux_arm64,windows_amd64,",
		"macos_arm64":                           `no platform "macos_arm64". Set PLATFORMS to some of darwin_amd64 `,
	} {
		output, err := m.run("VERSION=1.2.3 scripts/dist " + platforms)
		if err == nil || !strings.Contains(output, phrase) {
			t.Errorf("%q: got %v, want a failure that says %q\n%s", platforms, err, phrase, output)
		}
	}
	if m.read("dist/earlier.zip") != "whole" {
		t.Error("a failed build removed the earlier one")
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
