//go:build unix

package surface

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"
)

// commandLines reach every documented exit status, and print every sort of JSON. They run in this order on a copy of
// the database in testdata/formats/1, where a share of a T4 is free and the last H100s are booked.
var commandLines = []string{
	"dibs version --json",
	"dibs no-such-command",
	"dibs list --no-such-flag",
	"dibs status --json",
	"dibs list --json",
	"dibs events --json",
	"dibs show gang --json",
	"dibs show missing --json",
	"dibs check fits.json --json",
	"dibs check does-not-fit.json --json",
	"dibs check undecided.json --json",
	"dibs check missing.json --json",
	"dibs reserve 'T4 shared:1' --name mine --ttl 1h --json",
	"dibs reserve H100:1 --json",
	"dibs reserve H100:8 --json",
	"dibs reserve H100:99 --json",
	"dibs reserve H100:1 --name waiter --wait 1h --detach --json",
	"dibs queue --json",
	"dibs wait mine --json",
	"dibs wait expired --json",
	"dibs renew mine --json",
	"dibs renew expired --json",
	"dibs release mine waiter --json",
	"dibs release missing --json",
	"dibs release --expired --json",
	"dibs token create ci --project vision --ttl 1d --json",
	"dibs token list --json",
	"dibs token revoke ci --json",
	"dibs backup copy.dibs.gz --json",
	"dibs restore copy.dibs.gz --database restored.db --json",
	"dibs restore copy.dibs.gz --database restored.db",
	"dibs run --instance gpu-01 --memory 1Mi -- sh -c 'exit 42'",
	"dibs run --instance gpu-01 --gpu H100:8 -- true",
	"dibs run --instance gpu-01 --memory 1Mi --name lost --ttl 3s -- sh -c 'dibs release lost && exec sleep 60'",
	"dibs run --no-such-flag -- true",
	"dibs run --instance gpu-01 --memory 1Mi -- ./fits.json",
	"dibs run --instance gpu-01 --memory 1Mi -- no-such-program",
	"dibs down gpu-01 --reason broken --json",
	"dibs down missing --reason broken --json",
	"dibs show --instance gpu-01 --json",
	"dibs list --degraded --json",
	"dibs up gpu-01 --json",
	"dibs ready gpu-01 --json",
	"dibs repair gang --json",
	"dibs repair expired --json",
	"dibs janitor --type missing --once -- true",
}

// interruptedLine gets Ctrl-C while it waits.
const interruptedLine = "dibs reserve H100:1 --name interrupted --wait 1h"

// commandTimeout ends a command that hangs.
const commandTimeout = time.Minute

// flagLine matches a flag in a command's help: its short form, its name, and the word for its value.
var flagLine = regexp.MustCompile(`(?m)^ {2}(?:(-\w),| {3}) (--[\w-]+)( \S)?`)

// shell runs command lines in a folder of their own, with dibs on the PATH.
type shell struct {
	t   *testing.T
	dir string
}

// addCommandLine adds the commands, their flags, their exit statuses and the fields of their JSON.
func (s surface) addCommandLine(t *testing.T, root string) {
	sh := shell{t: t, dir: t.TempDir()}
	goCommand(t, root, "build", "-o", sh.dir, "./cmd/dibs")
	must(t, os.CopyFS(sh.dir, os.DirFS("testdata")))
	must(t, os.CopyFS(sh.dir, os.DirFS(filepath.Join(root, "testdata", "formats", "1"))))

	s.addCommand(sh, "")
	for _, line := range commandLines {
		status, stdout, stderr := sh.run(line)
		s.add("$ "+line, fmt.Sprint("exits with ", status))
		if strings.HasSuffix(line, "--json") {
			s.addJSON("$ "+line+separator+"stdout", stdout)
			s.addJSON("$ "+line+separator+"stderr", stderr)
		}
	}
	s.add("$ "+interruptedLine, fmt.Sprint("after Ctrl-C, exits with ", sh.interrupt(interruptedLine)))
}

// addCommand adds a command, such as " token create", with its flags and the commands below it.
func (s surface) addCommand(sh shell, words string) {
	command := s.add("command dibs" + words)
	_, help, _ := sh.run("dibs" + words + " --help")
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		short, name, value := match[1], match[2], match[3]
		if value != "" {
			name += " VALUE"
		}
		flag := s.add(command, name)
		if short != "" {
			s.add(flag, short)
		}
	}

	_, completions, _ := sh.run("dibs __complete help" + words + " ''")
	for line := range strings.Lines(completions) {
		if name, _, isCommand := strings.Cut(line, "\t"); isCommand && name != "help" {
			s.addCommand(sh, words+" "+name)
		}
	}
}

// addJSON adds the fields of the first JSON value that starts a line of some output.
func (s surface) addJSON(owner, output string) {
	start := regexp.MustCompile(`(?m)^[{\[]`).FindStringIndex(output)
	if start == nil {
		return
	}
	var value any
	if json.NewDecoder(strings.NewReader(output[start[0]:])).Decode(&value) == nil {
		s.addFields(s.add(owner), value)
	}
}

// addFields goes only so deep as the command shapes its output. Below that lie the objects of the API.
func (s surface) addFields(owner string, value any) {
	const deepest = 5
	if strings.Count(owner, separator) >= deepest {
		return
	}
	switch value := value.(type) {
	case map[string]any:
		for name, field := range value {
			s.addFields(s.add(owner, name), field)
		}
	case []any:
		for _, item := range value {
			s.addFields(s.add(owner, "list of"), item)
		}
	}
}

func (sh shell) command(line string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(sh.t.Context(), commandTimeout)
	sh.t.Cleanup(cancel)
	command := exec.CommandContext(ctx, "sh", "-c", "exec "+line)
	command.Dir = sh.dir
	command.Env = []string{"PATH=" + sh.dir + ":/usr/bin:/bin"}
	return command
}

func (sh shell) run(line string) (status int, stdout, stderr string) {
	var output, problems bytes.Buffer
	command := sh.command(line)
	command.Stdout, command.Stderr = &output, &problems
	must(sh.t, command.Start())
	return exitStatus(command), output.String(), problems.String()
}

// interrupt sends Ctrl-C to a command once its claim, named "interrupted", is in the queue. It returns the exit status.
func (sh shell) interrupt(line string) int {
	command := sh.command(line)
	must(sh.t, command.Start())
	for deadline := time.Now().Add(commandTimeout); ; {
		if _, queue, _ := sh.run("dibs queue"); strings.Contains(queue, "interrupted") {
			break
		}
		if time.Now().After(deadline) {
			sh.t.Fatalf("%s did not join the queue.", line)
		}
	}
	must(sh.t, command.Process.Signal(os.Interrupt))
	return exitStatus(command)
}

func exitStatus(command *exec.Cmd) int {
	_ = command.Wait() // a status other than 0 is a result
	return command.ProcessState.ExitCode()
}
