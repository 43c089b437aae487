//go:build unix && !linux

package supervise

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
)

// orphansEscape says that a process whose parent has ended becomes a child of process 1, and not of the guard.
const orphansEscape = true

func executable() (string, error) { return os.Executable() }

func adoptOrphans() {}

func killedWithParent(attributes syscall.SysProcAttr) *syscall.SysProcAttr { return &attributes }

// parents maps each living process to its parent.
func parents() map[int]int {
	ps := exec.Command("/bin/ps", "-A", "-o", "pid=", "-o", "ppid=", "-o", "state=")
	listing, _ := ps.Output() // the guard may reap ps first, which is an error but loses no output
	found := map[int]int{}
	for line := range strings.Lines(string(listing)) {
		var pid, parent int
		var state string
		if _, err := fmt.Sscan(line, &pid, &parent, &state); err != nil {
			continue
		}
		isZombie := state[0] == 'Z'
		if !isZombie && pid != ps.Process.Pid {
			found[pid] = parent
		}
	}
	return found
}
