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
	self := os.Getpid()
	for pid, parent := range parents() {
		if orphansEscape && parent == 1 && slices.Contains(earlier, pid) {
			parent = self
		}
		children[parent] = append(children[parent], pid)
	}
	// This is a breadth-first search. Deleting each visited entry guards against a cycle from a reused id.
	found := []int{self}
	for i := 0; i < len(found); i++ {
		found = append(found, children[found[i]]...)
		delete(children, found[i])
	}
	return found[1:]
}

// signalAll reports whether any of the processes could be sent the signal.
func signalAll(pids []int, s syscall.Signal) (reached bool) {
	for _, pid := range pids {
		if syscall.Kill(pid, s) == nil {
			reached = true
		}
	}
	return reached
}

// killDescendants kills until no descendant is left that this user may kill. It lists them
// again after each round, since a process can fork between being listed and being killed.
func killDescendants(earlier []int) {
	for pause := time.Millisecond; ; pause = min(2*pause, time.Second) {
		earlier = descendants(earlier)
		if !signalAll(earlier, syscall.SIGKILL) {
			return
		}
		time.Sleep(pause)
	}
}
