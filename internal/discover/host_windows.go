package discover

import (
	"fmt"
	"unsafe"

	"golang.org/x/sys/windows"
)

// memoryStatus is MEMORYSTATUSEX.
type memoryStatus struct {
	length, _     uint32
	totalPhysical uint64
	_             [6]uint64
}

func thisMachine() (machine, error) {
	var m machine
	status := memoryStatus{length: uint32(unsafe.Sizeof(memoryStatus{}))}
	if ok, _, err := windows.NewLazySystemDLL("kernel32.dll").NewProc("GlobalMemoryStatusEx").Call(uintptr(unsafe.Pointer(&status))); ok == 0 {
		return m, fmt.Errorf("asking for the size of memory: %w", err)
	}
	m.CPU = countQuantity(int64(windows.GetActiveProcessorCount(windows.ALL_PROCESSOR_GROUPS)))
	m.Memory = sizeQuantity(int64(status.totalPhysical) >> 20 << 20)
	return m, nil
}
