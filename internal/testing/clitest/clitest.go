// Package clitest runs the dibs command inside a test.
package clitest

import (
	"context"
	"encoding/json"
	"io"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
)

// Shell is the surroundings of a command. Its zero value has no environment and no input.
type Shell struct {
	Env      map[string]string
	Stdin    string
	Terminal bool
	Columns  int
	Hooks    connect.Hooks
}

// Result is what a command left behind.
type Result struct {
	Status         int
	Stdout, Stderr string
}

// Run runs a command line, given without the program's name.
func (s Shell) Run(t testing.TB, args ...string) Result {
	var stdout, stderr strings.Builder
	status := s.run(t.Context(), &stdout, &stderr, args)
	return Result{Status: status, Stdout: stdout.String(), Stderr: stderr.String()}
}

func (s Shell) run(ctx context.Context, stdout, stderr io.Writer, args []string) int {
	return cli.Run(ctx, cli.Process{
		Version: "test", Stdin: strings.NewReader(s.Stdin), Stdout: stdout, Stderr: stderr,
		Columns:  s.Columns,
		Terminal: s.Terminal, Getenv: func(name string) string { return s.Env[name] }, Hooks: s.Hooks,
	}, args)
}

// Must runs a command that has to succeed, and returns its standard output.
func (s Shell) Must(t testing.TB, args ...string) string {
	t.Helper()
	return s.Run(t, args...).Expect(t, 0).Stdout
}

// Expect fails the test unless the command ended with the status, and its standard error says each phrase.
func (r Result) Expect(t testing.TB, status int, phrases ...string) Result {
	t.Helper()
	if r.Status != status {
		t.Fatalf("exit status %d, want %d\n%s%s", r.Status, status, r.Stdout, r.Stderr)
	}
	for _, phrase := range phrases {
		if !strings.Contains(r.Stderr, phrase) {
			t.Errorf("standard error does not say %q:\n%s", phrase, r.Stderr)
		}
	}
	return r
}

// Decode reads what a command printed under --json, or fails the test.
func Decode[T any](t testing.TB, output string) T {
	t.Helper()
	var value T
	if err := json.Unmarshal([]byte(output), &value); err != nil {
		t.Fatalf("%v in:\n%s", err, output)
	}
	return value
}
