package supervise

import (
	"errors"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/windows"
)

var forwardedSignals = []os.Signal{os.Interrupt, syscall.SIGTERM}

// statusKilled is what a shell reports of a command that SIGKILL ended.
const statusKilled = 137

// Job is a running command. It is safe for concurrent use.
type Job struct {
	cmd *exec.Cmd
	// object holds the command and its descendants. Windows kills them when this process, its only holder, ends.
	object  windows.Handle
	timer   *time.Timer
	overdue atomic.Bool
}

// Start starts a command.
func Start(c Command) (*Job, error) {
	object, err := windows.CreateJobObject(nil, nil)
	if err != nil {
		return nil, err
	}
	j := &Job{cmd: exec.Command(c.Args[0], c.Args[1:]...), object: object}
	if err := j.start(c); err != nil {
		return nil, errors.Join(err, windows.CloseHandle(object))
	}
	j.timer = time.AfterFunc(time.Until(c.Deadline.Kill), func() {
		j.overdue.Store(true)
		_ = windows.TerminateJobObject(object, statusKilled) // it may have just ended
	})
	return j, nil
}

// start starts the process, and puts it into the job object.
func (j *Job) start(c Command) error {
	if err := killOnClose(j.object); err != nil {
		return err
	}
	j.cmd.Env = c.Env
	j.cmd.Stdin, j.cmd.Stdout, j.cmd.Stderr = c.Stdin, c.Stdout, c.Stderr
	if err := startOnCores(c.Cores, j.cmd, c.Warn); err != nil {
		return err
	}
	var assignErr error
	handleErr := j.cmd.Process.WithHandle(func(process uintptr) {
		assignErr = windows.AssignProcessToJobObject(j.object, windows.Handle(process))
	})
	if err := errors.Join(handleErr, assignErr); err != nil {
		return errors.Join(err, j.cmd.Process.Kill())
	}
	return nil
}

// killOnClose makes Windows kill the processes of a job object when its last handle is closed.
func killOnClose(object windows.Handle) error {
	var limits windows.JOBOBJECT_EXTENDED_LIMIT_INFORMATION
	limits.BasicLimitInformation.LimitFlags = windows.JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
	_, err := windows.SetInformationJobObject(object, windows.JobObjectExtendedLimitInformation,
		uintptr(unsafe.Pointer(&limits)), uint32(unsafe.Sizeof(limits)))
	return err
}

// SetDeadline moves the deadline. Windows cannot ask a process to end, so only the time of the kill counts.
func (j *Job) SetDeadline(d Deadline) {
	if j.timer.Stop() {
		j.timer.Reset(time.Until(d.Kill))
	}
}

// Forward does nothing, since a console sends its events to every process on it.
func (j *Job) Forward(os.Signal) {}

// Wait returns once the command has ended, and kills its descendants.
func (j *Job) Wait() (Outcome, error) {
	if err := j.cmd.Wait(); j.cmd.ProcessState == nil {
		return Outcome{}, err
	}
	j.timer.Stop()
	return Outcome{Status: j.cmd.ProcessState.ExitCode(), Overdue: j.overdue.Load()}, windows.CloseHandle(j.object)
}

// Guard has no work on Windows.
func Guard([]string) error { return errors.ErrUnsupported }
