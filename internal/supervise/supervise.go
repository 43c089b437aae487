// Package supervise runs a command that must not outlive a deadline, or the
// process that started it.
//
// The command keeps its caller's terminal and process group, so it behaves as
// it would alone.
//
// On Unix the command's parent is a guard: a second copy of this program, in a
// process group of its own. The guard ends the command and its descendants at the
// deadline, even if the caller is suspended, and at once if the caller dies. On
// Linux it finds every descendant, even a daemon. On other Unix systems it cannot
// find one whose parent has ended. On Windows a job object holds them all.
package supervise

import (
	"context"
	"io"
	"os"
	"os/signal"
	"sync"
	"time"
)

// Command is what to run, and how.
type Command struct {
	// Args starts with the program, which is looked up in PATH.
	Args           []string
	Env            []string
	Stdin          io.Reader
	Stdout, Stderr io.Writer
	// Cores, if any, are the only ones to run on. Where that cannot be done, Warn is told why.
	Cores []int
	Warn  func(string)
	// GuardArgs are the arguments with which this program calls [Guard].
	GuardArgs []string
	Deadline  Deadline
}

// Deadline is when a command is asked to end, and when it is killed.
type Deadline struct {
	Terminate time.Time
	Kill      time.Time
}

// NoLaterThan returns a deadline that asks the command to end by the given time, and gives it as long to do so.
func (d Deadline) NoLaterThan(terminate time.Time) Deadline {
	if !terminate.Before(d.Terminate) {
		return d
	}
	return Deadline{Terminate: terminate, Kill: terminate.Add(d.Kill.Sub(d.Terminate))}
}

// Outcome is how a command ended.
type Outcome struct {
	// Status is its exit status, or 128 plus the number of the signal that ended it.
	Status int
	// Signal names the signal that ended it, such as "SIGSEGV". It is empty if it exited, and always on Windows.
	Signal string
	// Overdue says that it was still running at its deadline.
	Overdue bool
	// NotStarted says why it could not be run at all.
	NotStarted string
}

// End is what [Job.Wait] has returned.
type End struct {
	Outcome Outcome
	Err     error
}

// WaitInBackground calls [Job.Wait], and sends the result on the channel that it returns.
func (j *Job) WaitInBackground() <-chan End {
	ended := make(chan End, 1)
	go func() {
		outcome, err := j.Wait()
		ended <- End{Outcome: outcome, Err: err}
	}()
	return ended
}

// Signals catches the signals that should be passed on to a command, until stop is called.
// A signal that this process ignores, as under nohup, stays ignored by it and by the command.
func Signals() (caught <-chan os.Signal, stop func()) {
	signals := make(chan os.Signal, 16)
	for _, s := range forwardedSignals {
		if !signal.Ignored(s) {
			signal.Notify(signals, s)
		}
	}
	return signals, func() { signal.Stop(signals) }
}

// CancelOnSignal returns a context that ends when one of the caught [Signals] arrives. It serves a wait
// before the command starts. Once stop has returned, the signals are left to the caller again.
func CancelOnSignal(parent context.Context, caught <-chan os.Signal) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancel(parent)
	var listening sync.WaitGroup
	listening.Go(func() {
		select {
		case <-caught:
			cancel()
		case <-ctx.Done():
		}
	})
	return ctx, func() {
		cancel()
		listening.Wait()
	}
}
