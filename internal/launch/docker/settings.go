package docker

import (
	"fmt"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
)

// Settings is a [Container] in every form that its consumers take.
//
// The fields from DeviceRequests on are named and measured like the attributes
// of docker_container. An omitted one is null there, because a zero would differ
// from the default that the daemon reports and so replace the container at every apply.
type Settings struct {
	Args           []string `json:"args"`
	ShellArgs      string   `json:"shell_args"`
	HostConfigJSON string   `json:"host_config_json"`
	ComposeJSON    string   `json:"compose_json"`
	Warnings       []string `json:"warnings"`

	DeviceRequests       []DeviceRequestBlock `json:"device_requests"`
	Devices              []string             `json:"devices"`
	Runtime              string               `json:"runtime,omitzero"`
	Env                  []string             `json:"env"`
	CPUSet               string               `json:"cpu_set,omitzero"`
	CPUs                 string               `json:"cpus,omitzero"`
	CPUShares            int64                `json:"cpu_shares,omitzero"`
	MemoryMiB            int64                `json:"memory,omitzero"`
	MemoryReservationMiB int64                `json:"memory_reservation,omitzero"`
	ShmMiB               int64                `json:"shm_size,omitzero"`
	Ulimits              []UlimitBlock        `json:"ulimits"`
}

// DeviceRequestBlock is a device_requests block of docker_container.
type DeviceRequestBlock struct {
	Driver       string   `json:"driver"`
	Count        int64    `json:"count"`
	DeviceIDs    []string `json:"device_ids"`
	Capabilities []string `json:"capabilities"`
}

// UlimitBlock is a ulimit block of docker_container.
type UlimitBlock struct {
	Name string `json:"name"`
	Soft int64  `json:"soft"`
	Hard int64  `json:"hard"`
}

// Settings renders the container. Where the unit is MiB, memory is rounded down
// to stay within the grant, and shared memory is rounded up to be enough.
func (c Container) Settings() Settings {
	args := c.args()
	s := Settings{
		Args:                 args,
		ShellArgs:            launch.ShellQuote(args),
		HostConfigJSON:       c.hostConfigJSON(),
		ComposeJSON:          c.composeJSON(),
		Warnings:             launch.NonNil(c.Warnings),
		DeviceRequests:       []DeviceRequestBlock{},
		Devices:              launch.NonNil(c.DeviceFiles),
		Runtime:              c.Runtime,
		Env:                  []string{},
		CPUSet:               c.Cores.String(),
		CPUs:                 c.cpusAttribute(),
		CPUShares:            c.CPUShares,
		MemoryMiB:            c.MemoryLimitBytes / launch.Mebibyte,
		MemoryReservationMiB: c.MemoryReservationBytes / launch.Mebibyte,
		Ulimits:              []UlimitBlock{},
	}
	if c.ShmBytes > 0 {
		s.ShmMiB = launch.CeilDiv(c.ShmBytes, launch.Mebibyte)
	}
	for _, d := range c.DeviceRequests {
		s.DeviceRequests = append(s.DeviceRequests, DeviceRequestBlock{
			Driver:       d.Driver,
			Count:        d.Count,
			DeviceIDs:    launch.NonNil(d.IDs),
			Capabilities: []string{gpuCapability},
		})
	}
	for _, variable := range c.Env {
		s.Env = append(s.Env, variable.String())
	}
	for _, u := range c.Ulimits {
		s.Ulimits = append(s.Ulimits, UlimitBlock{Name: u.Name, Soft: u.Limit, Hard: u.Limit})
	}
	return s
}

// cpusAttribute is the attribute cpus of docker_container, or "" to leave it null.
//
// kreuzwerker/docker 4 compares that attribute, as text, with its own spelling
// of what the daemon reports, and replaces the container if the two differ. So
// the limit is left out where the cores already enforce it, and is otherwise
// spelled as that provider will read it back.
func (c Container) cpusAttribute() string {
	boundByCores := !c.Cores.IsEmpty() && c.CPULimitMillis >= 1000*int64(c.Cores.Size())
	if c.CPULimitMillis == 0 || boundByCores {
		return ""
	}
	// The provider prints nine decimals. It rounds a number with exactly nine
	// zeros to one decimal, and trims the zeros from the end of any other.
	nineDecimals := fmt.Sprintf("%d.%03d000000", c.CPULimitMillis/1000, c.CPULimitMillis%1000)
	switch {
	case strings.Count(nineDecimals, "0") != 9:
		return strings.TrimRight(nineDecimals, "0")
	case c.CPULimitMillis%100 == 0:
		return strings.TrimSuffix(nineDecimals, "00000000")
	default:
		// Rounding would turn 0.05 into 0.1. A billionth of a core more, which
		// is far below what the kernel can measure out, is read back unchanged.
		return strings.TrimSuffix(nineDecimals, "0") + "1"
	}
}
