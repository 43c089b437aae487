package supervise

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"syscall"

	"golang.org/x/sys/unix"
	"k8s.io/utils/cpuset"
)

// orphansEscape is false because [adoptOrphans] keeps every descendant below this process.
const orphansEscape = false

// executable names this program even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans makes this process the parent of any descendant whose own has ended.
func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // Linux has had it since 3.4
}

func killedWithParent(attributes syscall.SysProcAttr) *syscall.SysProcAttr {
	attributes.Pdeathsig = syscall.SIGKILL
	return &attributes
}

// parents maps each living process to its parent.
func parents() map[int]int {
	// These are positions in /proc/PID/stat, counted from the field after the name: see proc(5).
	const stateField, parentField, threadsField = 0, 1, 17
	found := map[int]int{}
	entries, _ := os.ReadDir("/proc") // it is readable, since the guard is started through it
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // empty if the process has just gone
		// The fields follow the name, which may have spaces and brackets of its own.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		if len(fields) <= threadsField {
			continue
		}
		// A process shows as a zombie as soon as its first thread has ended, although others may still run.
		ended := string(fields[stateField]) == "Z" && string(fields[threadsField]) == "1"
		if !ended {
			found[pid], _ = strconv.Atoi(string(fields[parentField]))
		}
	}
	return found
}

// startOnCores starts a process from a thread that is pinned, so that it never runs on any other core.
func startOnCores(cores []int, cmd *exec.Cmd, warn func(string)) error {
	if len(cores) == 0 {
		return cmd.Start()
	}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the pinned thread ends with the goroutine
		if warning := pinThread(cores); warning != "" {
			warn(warning)
		}
		started <- cmd.Start()
	}()
	return <-started
}

// pinThread keeps the calling thread to the cores. If it cannot have them all, it returns a warning for the user.
func pinThread(cores []int) (warning string) {
	var wanted, got unix.CPUSet
	for _, core := range cores {
		wanted.Set(core)
	}
	const advice = "Check the instance's cores against this machine's."
	if err := unix.SchedSetaffinity(0, &wanted); err != nil {
		return fmt.Sprintf("The command is not pinned: it may not use any of the cores %s here (%v). %s",
			cpuset.New(cores...), err, advice)
	}
	if unix.SchedGetaffinity(0, &got) == nil && got.Count() < len(cores) {
		return fmt.Sprintf("The command may use only %d of the cores %s here. %s",
			got.Count(), cpuset.New(cores...), advice)
	}
	return ""
}
