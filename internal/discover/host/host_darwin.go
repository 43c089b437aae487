package host

import (
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
)

func thisMachine() (source.Machine, error) {
	bytes, err := unix.SysctlUint64("hw.memsize")
	m := source.Machine{CPU: int64(runtime.NumCPU()), MemoryBytes: int64(bytes)}
	if arm, _ := unix.SysctlUint32("hw.optional.arm64"); arm == 1 { // This is also set under Rosetta.
		m.Cards = []source.Cards{{Product: "AppleSilicon", Class: api.AppleSilicon, Count: 1}}
	}
	return m, err
}
