//go:build !linux

package supervise

import (
	"fmt"
	"os/exec"

	"k8s.io/utils/cpuset"
)

// startOnCores starts a process. It cannot pin it on this system, and warns of that.
func startOnCores(cores []int, cmd *exec.Cmd, warn func(string)) error {
	if len(cores) > 0 {
		warn(fmt.Sprintf("The command is not pinned to its cores %s: dibs pins only on Linux.", cpuset.New(cores...)))
	}
	return cmd.Start()
}
