package dibstest

import (
	"bufio"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/pgtest"
)

// Program is the path of a dibs command.
type Program string

// Build compiles the dibs command for a test, with any further flags of go build.
func Build(t testing.TB, flags ...string) Program {
	t.Helper()
	program := filepath.Join(t.TempDir(), "dibs")
	args := append([]string{"build", "-buildvcs=false", "-ldflags=-s", "-o", program}, flags...)
	args = append(args, "github.com/dibs-scheduler/terraform-provider-dibs/cmd/dibs")
	if output, err := exec.CommandContext(t.Context(), "go", args...).CombinedOutput(); err != nil {
		t.Fatalf("go build: %v\n%s", err, output)
	}
	return Program(program)
}

// Process is a dibs serve in a process of its own, on the real clock.
type Process struct {
	// Settings reach it as an administrator, also after a restart.
	Settings connect.Settings

	t    testing.TB
	argv []string
	log  *os.File
	cmd  *exec.Cmd
}

// Serve starts a server that lasts as long as the test.
func (p Program) Serve(t testing.TB, database string) *Process {
	t.Helper()
	address, err := pgtest.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	server := &Process{
		Settings: connect.Settings{Endpoint: "http://" + address, Token: rand.Text()},
		t:        t,
		argv:     []string{string(p), "serve", "--database", database, "--listen", address},
	}
	if server.log, err = os.Create(filepath.Join(t.TempDir(), "log")); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		server.Kill()
		_ = server.log.Close()
	})
	server.Start()
	return server
}

// Start starts a server that was killed, and waits until it listens.
func (p *Process) Start() {
	p.t.Helper()
	cmd := exec.Command(p.argv[0], p.argv[1:]...)
	cmd.Env = []string{"DIBS_ADMIN_TOKEN=" + p.Settings.Token}
	cmd.Stderr = p.log
	cmd.SysProcAttr = dieWithParent()
	announcement, err := cmd.StdoutPipe()
	if err != nil {
		p.t.Fatal(err)
	}
	if err := cmd.Start(); err != nil {
		p.t.Fatal(err)
	}
	p.cmd = cmd
	if !bufio.NewScanner(announcement).Scan() {
		log, _ := os.ReadFile(p.log.Name())
		p.t.Fatalf("the server did not start:\n%s", log[max(0, len(log)-2000):])
	}
}

// Kill ends the server as kill -9 does.
func (p *Process) Kill() {
	if p.cmd != nil {
		_ = p.cmd.Process.Kill()
		_ = p.cmd.Wait() // the error of Wait is the signal
	}
	p.cmd = nil
}

// PID is the running server's process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }
