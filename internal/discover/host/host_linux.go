package host

import (
	"fmt"
	"os"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
)

// thisMachine gives the kernel's own numbers of the cores, which have gaps where some are offline.
// It rounds the memory down to a MiB.
func thisMachine() (source.Machine, error) {
	online, err := os.ReadFile("/sys/devices/system/cpu/online")
	if err != nil {
		return source.Machine{}, err
	}
	meminfo, err := os.ReadFile("/proc/meminfo")
	if err != nil {
		return source.Machine{}, err
	}
	var kiB int64
	if _, err := fmt.Sscanf(string(meminfo), "MemTotal: %d kB", &kiB); err != nil {
		return source.Machine{}, fmt.Errorf("reading MemTotal in /proc/meminfo: %w", err)
	}
	return source.Machine{Cores: strings.TrimSpace(string(online)), MemoryBytes: kiB >> 10 << 20}, nil
}
