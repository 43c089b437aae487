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

const orphansEscape = false

// executable names this program even after an upgrade has replaced its file.
func executable() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans makes this process the parent of any descendant whose own has ended.
func adoptOrphans() {
	_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // Linux has had it since 3.4
}

func dyingWithParent(attributes syscall.SysProcAttr) *syscall.SysProcAttr {
	attributes.Pdeathsig = syscall.SIGKILL
	return &attributes
}

// parents maps each living process to its parent.
func parents() map[int]int {
	const stateField, parentField, threadsField = 0, 1, 17
	found := map[int]int{}
	entries, _ := os.ReadDir("/proc") // this program was started through it
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		stat, _ := os.ReadFile("/proc/" + entry.Name() + "/stat") // empty if the process has just gone
		// The fields follow the name, which may have spaces and brackets of its own.
		fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
		// A process shows as a zombie as soon as its first thread has ended.
		if len(fields) > threadsField && (string(fields[stateField]) != "Z" || string(fields[threadsField]) != "1") {
			found[pid], _ = strconv.Atoi(string(fields[parentField]))
		}
	}
	return found
}

// startOn starts a process from a thread that is pinned, so that it never runs on any other core.
func startOn(cores []int, cmd *exec.Cmd, warn func(string)) error {
	if len(cores) == 0 {
		return cmd.Start()
	}
	started := make(chan error)
	go func() {
		runtime.LockOSThread() // never unlocked, so the pinned thread ends with the goroutine
		if shortfall := pinThread(cores); shortfall != "" {
			warn(shortfall)
		}
		started <- cmd.Start()
	}()
	return <-started
}

func pinThread(cores []int) (shortfall string) {
	var wanted, got unix.CPUSet
	for _, core := range cores {
		wanted.Set(core)
	}
	const advice = "Check the instance's cores against this machine's."
	if err := unix.SchedSetaffinity(0, &wanted); err != nil {
		return fmt.Sprintf("The command is not pinned: it may not use any of the cores %s here (%v). %s", cpuset.New(cores...), err, advice)
	}
	if unix.SchedGetaffinity(0, &got) == nil && got.Count() < len(cores) {
		return fmt.Sprintf("The command may use only %d of the cores %s here. %s", got.Count(), cpuset.New(cores...), advice)
	}
	return ""
}
