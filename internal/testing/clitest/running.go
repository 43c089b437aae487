package clitest

import (
	"bufio"
	"context"
	"io"
	"strings"
	"sync"
	"testing"
)

// Running is a command in the background. It is interrupted when the test ends.
type Running struct {
	t      testing.TB
	stdout *bufio.Reader
	stop   func() Result
}

// Start runs a command line in the background.
func (s Shell) Start(t testing.TB, args ...string) *Running {
	ctx, interrupt := context.WithCancel(t.Context())
	reader, writer := io.Pipe()
	var stderr strings.Builder
	var status int
	go func() {
		status = s.run(ctx, writer, &stderr, args)
		_ = writer.Close() // a pipe always closes
	}()
	r := &Running{t: t, stdout: bufio.NewReader(reader)}
	r.stop = sync.OnceValue(func() Result {
		interrupt()
		rest, _ := io.ReadAll(r.stdout) // it ends when the command has
		return Result{Status: status, Stdout: string(rest), Stderr: stderr.String()}
	})
	t.Cleanup(func() { r.stop() })
	return r
}

// Line waits for the next line of standard output, and fails the test if the command ends first.
func (r *Running) Line() string {
	r.t.Helper()
	line, err := r.stdout.ReadString('\n')
	if err != nil {
		r.t.Fatalf("the command ended: %+v", r.stop())
	}
	return strings.TrimSuffix(line, "\n")
}

// Interrupt is Ctrl-C. The result has the output that was not read yet.
func (r *Running) Interrupt() Result { return r.stop() }
