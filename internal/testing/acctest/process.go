package acctest

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"strings"
)

// Process is a Terraform command that runs beside the test.
type Process struct {
	w      *Workspace
	cmd    *exec.Cmd
	lines  *bufio.Reader
	output strings.Builder
}

// Start starts a command. It is killed if the test ends first.
func (w *Workspace) Start(subcommand string, args ...string) *Process {
	w.t.Helper()
	cmd := w.Command(subcommand, args...)
	pipe, err := cmd.StdoutPipe()
	w.check(err)
	cmd.Stderr = cmd.Stdout
	w.check(cmd.Start())
	return &Process{w: w, cmd: cmd, lines: bufio.NewReader(pipe)}
}

// Await returns once the command has printed a line with the text.
func (p *Process) Await(text string) {
	p.w.t.Helper()
	for {
		line, err := p.lines.ReadString('\n')
		p.output.WriteString(line)
		if strings.Contains(line, text) {
			return
		}
		if err != nil {
			p.w.t.Fatalf("terraform ended without saying %q:\n%s", text, &p.output)
		}
	}
}

// Interrupt does what Ctrl-C does.
func (p *Process) Interrupt() {
	p.w.t.Helper()
	p.w.check(p.cmd.Process.Signal(os.Interrupt))
}

// Wait returns all that the command printed, once it has ended.
func (p *Process) Wait() (string, error) {
	p.w.t.Helper()
	_, err := io.Copy(&p.output, p.lines)
	p.w.check(err)
	return p.output.String(), p.cmd.Wait()
}
