package discover

import (
	"runtime"

	"golang.org/x/sys/unix"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func thisMachine() (machine, error) {
	var m machine
	bytes, err := unix.SysctlUint64("hw.memsize")
	m.CPU, m.Memory = countQuantity(int64(runtime.NumCPU())), sizeQuantity(int64(bytes))
	if arm, _ := unix.SysctlUint32("hw.optional.arm64"); arm == 1 { // also under Rosetta
		m.cards = []cards{{product: "AppleSilicon", class: api.AppleSilicon, count: 1}}
	}
	return m, err
}
