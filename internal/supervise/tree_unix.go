//go:build unix

package supervise

import (
	"os"
	"slices"
	"syscall"
	"time"
)

// descendants lists the living processes below this one, with any that
// were seen there earlier and may have been orphaned since.
func descendants(earlier []int) []int {
	children := map[int][]int{}
	found := []int{os.Getpid()}
	for pid, parent := range parents() {
		if orphansEscape && parent == 1 && slices.Contains(earlier, pid) {
			parent = found[0]
		}
		children[parent] = append(children[parent], pid)
	}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
		delete(children, found[i])
	}
	return found[1:]
}

// signalAll reports whether any of the processes could be sent the signal.
func signalAll(pids []int, s syscall.Signal) (reached bool) {
	for _, pid := range pids {
		reached = syscall.Kill(pid, s) == nil || reached
	}
	return reached
}

// killDescendants returns once none is left that this user may kill. It looks
// again each time, since a process can fork between a look and its death.
func killDescendants(earlier []int) {
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		if earlier = descendants(earlier); !signalAll(earlier, syscall.SIGKILL) {
			return
		}
		time.Sleep(pause)
	}
}
