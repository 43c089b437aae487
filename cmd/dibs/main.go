// Command dibs serves a fleet to many teams, and works with one from a shell.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/term"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/buildinfo"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli"
)

// version is set by the linker.
var version string

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	// The first signal asks the command to finish, and a second ends the process.
	context.AfterFunc(ctx, stop)
	process := cli.Process{
		Version:  buildinfo.Version(version),
		Stdin:    os.Stdin,
		Stdout:   os.Stdout,
		Stderr:   os.Stderr,
		Terminal: term.IsTerminal(int(os.Stderr.Fd())),
		Columns:  columnsOf(os.Stdout),
		Getenv:   os.Getenv,
	}
	os.Exit(cli.Run(ctx, process, os.Args[1:]))
}

// columnsOf is the width of a terminal, or 0 for any other file.
func columnsOf(file *os.File) int {
	// A serial line or a container may not say how wide it is.
	const usualColumns = 80
	if !term.IsTerminal(int(file.Fd())) {
		return 0
	}
	columns, _, err := term.GetSize(int(file.Fd()))
	if err != nil || columns <= 0 {
		return usualColumns
	}
	return columns
}
