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

var forwardedSignals = []os.Signal{
	syscall.SIGHUP, syscall.SIGINT, syscall.SIGQUIT, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2,
}

// message is sent to the guard, and has either a deadline or a signal to pass on.
// The first message has a deadline, and the process group to start the command in.
type message struct {
	Group    int
	Deadline *Deadline
	Signal   syscall.Signal
}

// Job is a running command. It is safe for concurrent use.
type Job struct {
	guard *exec.Cmd
	// link is a socket to the guard. When it closes, the guard knows that this process has died.
	link *os.File
	mu   sync.Mutex
}

// starting lets one command start at a time. A guard would otherwise inherit the socket of another,
// and that one would not notice the death of this process.
var starting sync.Mutex

// Start starts a command. This process must have no children but those that it starts here, because
// it kills all its descendants if a guard dies.
func Start(c Command) (*Job, error) {
	starting.Lock()
	defer starting.Unlock()
	self, err := executable()
	if err != nil {
		return nil, err
	}
	ends, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	ownEnd, guardEnd := ends[0], ends[1]
	defer syscall.Close(guardEnd)
	syscall.CloseOnExec(ownEnd)

	// The guard inherits its end of the socket, and is told the number. ExtraFiles would put the
	// socket at descriptor 3, in place of one that the user may have opened for the command.
	guard := &exec.Cmd{
		Path:        self,
		Args:        slices.Concat(os.Args[:1], c.GuardArgs, []string{strconv.Itoa(guardEnd)}, c.Args),
		Env:         c.Env,
		Stdin:       c.Stdin,
		Stdout:      c.Stdout,
		Stderr:      c.Stderr,
		SysProcAttr: &syscall.SysProcAttr{Setpgid: true},
	}
	j := &Job{guard: guard, link: os.NewFile(uintptr(ownEnd), "guard")}
	adoptOrphans()
	j.send(message{Group: syscall.Getpgrp(), Deadline: toWallClock(c.Deadline)})
	if err := startOnCores(c.Cores, j.guard, c.Warn); err != nil {
		return nil, errors.Join(err, j.link.Close())
	}
	return j, nil
}

func (j *Job) send(m message) {
	j.mu.Lock()
	defer j.mu.Unlock()
	_ = json.NewEncoder(j.link).Encode(m) // it fails only once the guard has ended, which Wait reports
}

// SetDeadline moves the deadline. Once a command has been asked to end, its kill can only come sooner.
func (j *Job) SetDeadline(d Deadline) { j.send(message{Deadline: toWallClock(d)}) }

// toWallClock converts a deadline from the monotonic clock to the wall clock as it is set now. The guard
// shares only the wall clock with this process, and that clock may have been set since the deadline was taken.
func toWallClock(d Deadline) *Deadline {
	now := time.Now()
	return &Deadline{Terminate: now.Add(d.Terminate.Sub(now)), Kill: now.Add(d.Kill.Sub(now))}
}

// Forward passes on one of the [Signals], unless the command has had it from the keyboard too.
func (j *Job) Forward(s os.Signal) {
	keyboardSignal := s == syscall.SIGINT || s == syscall.SIGQUIT
	if keyboardSignal && inForeground() {
		return
	}
	if number, ok := s.(syscall.Signal); ok {
		j.send(message{Signal: number})
	}
}

// inForeground reports whether this process is in the foreground process group of its terminal.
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
	err := json.NewDecoder(j.link).Decode(&outcome)
	_ = j.guard.Wait() // the guard's own exit status matters only if it has sent no outcome
	if err == nil {
		return outcome, nil
	}
	killDescendants(nil)
	return outcome, fmt.Errorf("the process that guards the command ended early (%s), so the command was killed",
		j.guard.ProcessState)
}
