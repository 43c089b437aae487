package discover

import (
	"fmt"
	"os"
	"strings"
)

// thisMachine gives the kernel's own numbers of the cores, which have gaps where some are offline.
func thisMachine() (machine, error) {
	var m machine
	online, err := os.ReadFile("/sys/devices/system/cpu/online")
	if err != nil {
		return m, err
	}
	m.Cores = new(strings.TrimSpace(string(online)))
	meminfo, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return m, err
	}
	var kiB int64
	if _, err := fmt.Sscanf(string(meminfo), "MemTotal: %d kB", &kiB); err != nil {
		return m, fmt.Errorf("reading MemTotal in /proc/meminfo: %w", err)
	}
	m.Memory = sizeQuantity(kiB >> 10 << 20)
	return m, nil
}
