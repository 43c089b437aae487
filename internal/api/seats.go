package api

import (
	"maps"
	"slices"
)

// IsOnlySeats reports whether the allocation has devices of the class [Custom] and nothing else. A job can use
// those from anywhere, so the allocation is no place to run it.
func (a Allocation) IsOnlySeats() bool {
	isAccelerator := func(d AllocatedDevice) bool { return d.Class != Custom }
	hasAmounts := a.CPUMillis != 0 || len(a.Cores) > 0 || a.MemoryBytes != 0 || a.DiskBytes != 0
	return len(a.Devices) > 0 && !hasAmounts && !slices.ContainsFunc(a.Devices, isAccelerator)
}

// WithoutSeats is the status with only the models of accelerators, in the fleet and in what each project holds.
func (s Status) WithoutSeats() Status {
	return s.withoutModels(func(model string) bool { return s.Models[model].Class == Custom })
}

// WithoutCards is the status with only the models of seats, in the fleet and in what each project holds.
func (s Status) WithoutCards() Status {
	return s.withoutModels(func(model string) bool { return s.Models[model].Class != Custom })
}

func (s Status) withoutModels(isLeftOut func(model string) bool) Status {
	s.Models = maps.Clone(s.Models)
	maps.DeleteFunc(s.Models, func(model string, _ ModelCapacity) bool { return isLeftOut(model) })
	s.Projects = maps.Clone(s.Projects)
	for name, usage := range s.Projects {
		usage.Devices = maps.Clone(usage.Devices)
		maps.DeleteFunc(usage.Devices, func(model string, _ float64) bool { return isLeftOut(model) })
		s.Projects[name] = usage
	}
	return s
}
