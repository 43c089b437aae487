//go:build unix

package supervise

import (
	"encoding/json"
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

// leftoverGrace is how long the processes that a command leaves behind get to end.
const leftoverGrace = 2 * time.Second

// Guard is the whole work of the guard's process. Its arguments are those that follow [Command.GuardArgs].
func Guard(args []string) error {
	errByHand := errors.New("this command is a part of another, and cannot be used alone")
	if len(args) < 2 {
		return errByHand
	}
	descriptor, err := strconv.Atoi(args[0])
	if err != nil {
		return errByHand
	}
	syscall.CloseOnExec(descriptor)
	link := os.NewFile(uintptr(descriptor), "caller")
	orders := readOrders(link)
	first := <-orders
	if first.Deadline == nil {
		return errByHand
	}
	// A signal sent to every process of this name must not remove the guard.
	_, stop := Signals()
	defer stop()
	_ = json.NewEncoder(link).Encode(run(args[1:], first, orders)) // it fails only if the caller has died
	return nil
}

// readOrders closes its channel when the caller has died.
func readOrders(link *os.File) <-chan order {
	orders := make(chan order)
	go func() {
		defer close(orders)
		for decoder := json.NewDecoder(link); ; {
			var o order
			if decoder.Decode(&o) != nil {
				return
			}
			orders <- o
		}
	}()
	return orders
}

func run(args []string, first order, orders <-chan order) Outcome {
	// The signal for a parent's death follows the thread that forked, so that thread must last.
	runtime.LockOSThread()
	adoptOrphans()
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = dyingWithParent(syscall.SysProcAttr{Setpgid: true, Pgid: first.Group})
	if !time.Now().Before(first.Deadline.Terminate) {
		return Outcome{Overdue: true}
	}
	if err := cmd.Start(); err != nil {
		return Outcome{NotStarted: err.Error()}
	}
	g := guard{command: cmd.Process, deadline: *first.Deadline}
	return g.watch(orders)
}

// guard watches over one command.
type guard struct {
	command  *os.Process
	deadline Deadline
	// ending says that the processes have been asked to end, and asked lists them.
	ending bool
	asked  []int
	// outcome has its status once ended is set.
	outcome Outcome
	ended   bool
}

func (g *guard) watch(orders <-chan order) Outcome {
	status, childless := reap(g.command.Pid)
	for {
		next := g.deadline.Terminate
		if g.ending {
			next = g.deadline.Kill
		}
		select {
		case o, alive := <-orders:
			if !alive {
				killDescendants(g.asked)
				return g.outcome
			}
			g.obey(o)
		case g.outcome.Status = <-status:
			g.ended = true
			if !g.ending {
				g.terminate()
				g.hurry(time.Now().Add(leftoverGrace))
			}
		case <-childless:
			killDescendants(g.asked)
			return g.outcome
		case <-time.After(time.Until(next)):
			if !g.ending {
				g.outcome.Overdue = true
				g.terminate()
				continue
			}
			killDescendants(g.asked)
			if !g.ended {
				g.outcome.Status = <-status
			}
			return g.outcome
		}
	}
}

func (g *guard) obey(o order) {
	switch {
	case o.Deadline == nil:
		_ = g.command.Signal(o.Signal) // it may have just ended
	case g.ending:
		g.hurry(o.Deadline.Kill)
	default:
		g.deadline = *o.Deadline
	}
}

func (g *guard) hurry(kill time.Time) {
	if kill.Before(g.deadline.Kill) {
		g.deadline.Kill = kill
	}
}

// terminate asks every process to end, and wakes those that are stopped so that they can.
func (g *guard) terminate() {
	g.ending, g.asked = true, descendants(nil)
	signalAll(g.asked, syscall.SIGTERM)
	signalAll(g.asked, syscall.SIGCONT)
}

// reap waits for every child, adopted ones too. It gives the command's status, and later says that none is left.
func reap(command int) (status <-chan int, childless <-chan struct{}) {
	statuses, none := make(chan int), make(chan struct{})
	go func() {
		defer close(none)
		for {
			var state syscall.WaitStatus
			switch pid, err := syscall.Wait4(-1, &state, 0, nil); {
			case errors.Is(err, syscall.EINTR):
			case err != nil:
				return
			case pid == command && state.Signaled():
				statuses <- 128 + int(state.Signal())
			case pid == command:
				statuses <- state.ExitStatus()
			}
		}
	}()
	return statuses, none
}
