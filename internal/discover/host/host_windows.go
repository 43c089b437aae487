package host

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
)

// memoryStatus is MEMORYSTATUSEX.
type memoryStatus struct {
	length, _     uint32
	totalPhysical uint64
	_             [6]uint64
}

// thisMachine rounds the memory down to a MiB.
func thisMachine() (source.Machine, error) {
	status := memoryStatus{length: uint32(unsafe.Sizeof(memoryStatus{}))}
	getStatus := windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx")
	if ok, _, err := getStatus.Call(uintptr(unsafe.Pointer(&status))); ok == 0 {
		return source.Machine{}, fmt.Errorf("asking for the size of memory: %w", err)
	}
	return source.Machine{
		CPU:         int64(windows.GetActiveProcessorCount(windows.ALL_PROCESSOR_GROUPS)),
		MemoryBytes: int64(status.totalPhysical) >> 20 << 20,
	}, nil
}
