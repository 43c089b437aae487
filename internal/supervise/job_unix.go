//go:build unix

package supervise

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

var forwarded = []os.Signal{syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2}

// order is one message to the guard. The first has a deadline and the group.
type order struct {
	Group    int
	Deadline *Deadline
	Signal   syscall.Signal
}

// Job is a running command. It is safe for concurrent use.
type Job struct {
	guard *exec.Cmd
	// link is a socket to the guard, which takes its closing for this process's death.
	link *os.File
	mu   sync.Mutex
}

// Start starts a command. It must be the only child of this process.
func Start(c Command) (*Job, error) {
	self, err := executable()
	if err != nil {
		return nil, err
	}
	// The guard inherits its end by number: ExtraFiles would take the place of a descriptor 3 meant for the command.
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(ends[1])
	syscall.CloseOnExec(ends[0])
	j := &Job{link: os.NewFile(uintptr(ends[0]), "guard"), guard: &exec.Cmd{
		Path: self, Args: slices.Concat(os.Args[:1], c.GuardArgs, []string{strconv.Itoa(ends[1])}, c.Args), Env: c.Env,
		Stdin: c.Stdin, Stdout: c.Stdout, Stderr: c.Stderr, SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}}
	adoptOrphans()
	j.send(order{Group: syscall.Getpgrp(), Deadline: onTheWall(c.Deadline)})
	if err := startOn(c.Cores, j.guard, c.Warn); err != nil {
		return nil, errors.Join(err, j.link.Close())
	}
	return j, nil
}

func (j *Job) send(o order) {
	j.mu.Lock()
	defer j.mu.Unlock()
	_ = json.NewEncoder(j.link).Encode(o) // it fails only once the guard has ended, which Wait reports
}

// SetDeadline moves the deadline. Once a command has been asked to end, its kill can only come sooner.
func (j *Job) SetDeadline(d Deadline) { j.send(order{Deadline: onTheWall(d)}) }

// onTheWall is a deadline as the wall clock has it now. That is the only clock
// which the guard shares, and it may have been set since the deadline was taken.
func onTheWall(d Deadline) *Deadline {
	now := time.Now()
	return &Deadline{Terminate: now.Add(d.Terminate.Sub(now)), Kill: now.Add(d.Kill.Sub(now))}
}

// Forward passes on one of the [Signals], unless the command has had it from the keyboard too.
func (j *Job) Forward(s os.Signal) {
	if number, ok := s.(syscall.Signal); ok && (s != syscall.SIGINT && s != syscall.SIGQUIT || !inForeground()) {
		j.send(order{Signal: number})
	}
}

func inForeground() bool {
	terminal, err := os.Open("/dev/tty")
	if err != nil {
		return false
	}
	defer terminal.Close()
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	return err == nil && group == syscall.Getpgrp()
}

// Wait returns once the command and all its descendants have ended.
func (j *Job) Wait() (Outcome, error) {
	defer j.link.Close()
	var outcome Outcome
	if json.NewDecoder(j.link).Decode(&outcome) == nil {
		_ = j.guard.Wait() // it has said all that matters
		return outcome, nil
	}
	_ = j.guard.Wait() // its state is reported below
	killDescendants(nil)
	return outcome, fmt.Errorf("the process that guards the command ended early (%s), so the command was killed", j.guard.ProcessState)
}
