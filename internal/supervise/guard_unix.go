//go:build unix

package supervise

import (
	"cmp"
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// leftoverGrace is how long the processes that a command leaves behind get to end.
const leftoverGrace = 2 * time.Second

// reapLimit is how long the guard stays to reap what it has killed. A process of another user may outlast that.
const reapLimit = 200 * time.Millisecond

// Guard is the main function of the guard's process. Its arguments are those that follow
// [Command.GuardArgs]: the descriptor of the socket to the caller, and then the command.
func Guard(args []string) error {
	errStartedByUser := errors.New("this command is a part of another, and cannot be used alone")
	if len(args) < 2 {
		return errStartedByUser
	}
	descriptor, err := strconv.Atoi(args[0])
	if err != nil {
		return errStartedByUser
	}
	syscall.CloseOnExec(descriptor)
	link := os.NewFile(uintptr(descriptor), "caller")
	messages := readMessages(link)
	first := <-messages
	if first.Deadline == nil {
		return errStartedByUser
	}
	// A signal sent to every process of this name must not remove the guard.
	_, stop := Signals()
	defer stop()
	outcome := runCommand(args[1:], first, messages)
	_ = json.NewEncoder(link).Encode(outcome) // it fails only if the caller has died
	return nil
}

// readMessages delivers the caller's messages. It closes the channel when the caller has died.
func readMessages(link *os.File) <-chan message {
	messages := make(chan message)
	go func() {
		defer close(messages)
		decoder := json.NewDecoder(link)
		for {
			var m message
			if decoder.Decode(&m) != nil {
				return
			}
			messages <- m
		}
	}()
	return messages
}

func runCommand(args []string, first message, messages <-chan message) Outcome {
	// Linux kills the command when the thread that started it ends, so that thread must last as long as the guard.
	runtime.LockOSThread()
	adoptOrphans()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = killedWithParent(syscall.SysProcAttr{Setpgid: true, Pgid: first.Group})
	if !time.Now().Before(first.Deadline.Terminate) {
		return Outcome{Overdue: true}
	}
	if err := cmd.Start(); err != nil {
		return Outcome{NotStarted: err.Error()}
	}
	g := guard{command: cmd.Process, deadline: *first.Deadline}
	return g.watch(messages)
}

// guard watches over one command.
type guard struct {
	command  *os.Process
	deadline Deadline
	// terminating says that the processes have been sent SIGTERM, and terminated lists them.
	terminating bool
	terminated  []int
}

// watch returns when the command and its descendants have ended, or have been killed.
func (g *guard) watch(messages <-chan message) Outcome {
	var outcome Outcome
	commandEnded := false
	status, noChildren := reap(g.command.Pid)
	for {
		next := g.deadline.Terminate
		if g.terminating {
			next = g.deadline.Kill
		}
		select {
		case m, callerAlive := <-messages:
			if !callerAlive {
				killDescendants(g.terminated)
				return outcome
			}
			g.handle(m)
		case state := <-status:
			outcome.Status, outcome.Signal = statusOf(state)
			commandEnded = true
			if !g.terminating {
				g.terminate()
				g.killBy(time.Now().Add(leftoverGrace))
			}
		case <-noChildren:
			killDescendants(g.terminated)
			return outcome
		case <-time.After(time.Until(next)):
			if !g.terminating {
				outcome.Overdue = true
				g.terminate()
				continue
			}
			killDescendants(g.terminated)
			if !commandEnded {
				outcome.Status, outcome.Signal = statusOf(<-status)
			}
			// What is not reaped here would stay a zombie for as long as the caller lives.
			select {
			case <-noChildren:
			case <-time.After(reapLimit):
			}
			return outcome
		}
	}
}

// statusOf gives the fields of an [Outcome] that say how the command's own process ended.
func statusOf(state syscall.WaitStatus) (status int, signal string) {
	if !state.Signaled() {
		return state.ExitStatus(), ""
	}
	number := state.Signal()
	return 128 + int(number), cmp.Or(unix.SignalName(number), number.String())
}

func (g *guard) handle(m message) {
	switch {
	case m.Deadline == nil:
		_ = g.command.Signal(m.Signal) // it may have just ended
	case g.terminating:
		g.killBy(m.Deadline.Kill)
	default:
		g.deadline = *m.Deadline
	}
}

// killBy moves the time of the kill earlier, and never later.
func (g *guard) killBy(kill time.Time) {
	if kill.Before(g.deadline.Kill) {
		g.deadline.Kill = kill
	}
}

// terminate asks every process to end, and wakes those that are stopped so that they can.
func (g *guard) terminate() {
	g.terminating = true
	g.terminated = descendants(nil)
	signalAll(g.terminated, syscall.SIGTERM)
	signalAll(g.terminated, syscall.SIGCONT)
}

// reap waits for every child, including adopted ones. It sends the command's exit status on the
// first channel, and closes the second when no child is left.
func reap(command int) (status <-chan syscall.WaitStatus, noChildren <-chan struct{}) {
	statuses, none := make(chan syscall.WaitStatus), make(chan struct{})
	go func() {
		defer close(none)
		for {
			var state syscall.WaitStatus
			pid, err := syscall.Wait4(-1, &state, 0, nil)
			switch {
			case errors.Is(err, syscall.EINTR):
				continue
			case err != nil:
				return
			case pid == command:
				statuses <- state
			}
		}
	}()
	return statuses, none
}
