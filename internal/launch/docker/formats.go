package docker

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// gpuCapability is what every device request asks of its driver.
const gpuCapability = "gpu"

// cpus is the CPU limit in cores, as Docker spells it, or "" for none.
func (c Container) cpus() string {
	if c.CPULimitMillis == 0 {
		return ""
	}
	return spell.Number(float64(c.CPULimitMillis) / 1000)
}

// args are the arguments of docker run, one argv element each. They are not quoted for a shell.
func (c Container) args() []string {
	args := []string{}
	flag := func(name, value string) {
		if value != "" {
			args = append(args, name, value)
		}
	}
	flag("--cpuset-cpus", c.Cores.String())
	flag("--cpus", c.cpus())
	if c.CPUShares > 0 {
		flag("--cpu-shares", strconv.FormatInt(c.CPUShares, 10))
	}
	flag("--memory", formatSize(c.MemoryLimitBytes))
	flag("--memory-swap", formatSize(c.MemoryLimitBytes))
	flag("--memory-reservation", formatSize(c.MemoryReservationBytes))
	for _, request := range c.DeviceRequests {
		flag("--gpus", request.gpusFlagValue())
	}
	for _, file := range c.DeviceFiles {
		flag("--device", file)
	}
	flag("--runtime", c.Runtime)
	for _, variable := range c.Env {
		flag("--env", variable.String())
	}
	flag("--shm-size", formatSize(c.ShmBytes))
	for _, u := range c.Ulimits {
		flag("--ulimit", fmt.Sprintf("%s=%d:%[2]d", u.Name, u.Limit))
	}
	return args
}

// gpusFlagValue is the value of --gpus, which is one CSV record. Without the quotes,
// device=1,0 would silently mean card 1 alone.
func (d DeviceRequest) gpusFlagValue() string {
	switch {
	case len(d.IDs) > 0:
		ids := strings.ReplaceAll(strings.Join(d.IDs, ","), `"`, `""`)
		return fmt.Sprintf(`driver=%s,"device=%s"`, d.Driver, ids)
	case d.Count < 0:
		return "driver=" + d.Driver + ",count=all"
	default:
		return fmt.Sprintf("driver=%s,count=%d", d.Driver, d.Count)
	}
}

// formatSize spells bytes for Docker, whose "m" is a mebibyte, or "" for 0.
func formatSize(bytes int64) string {
	switch {
	case bytes == 0:
		return ""
	case bytes%launch.Mebibyte == 0:
		return fmt.Sprintf("%dm", bytes/launch.Mebibyte)
	default:
		return strconv.FormatInt(bytes, 10)
	}
}

// These types are the parts of the Engine API's HostConfig that a [Container] sets.
type (
	hostConfig struct {
		CpusetCpus        string `json:",omitempty"`
		NanoCpus          int64  `json:",omitempty"`
		CPUShares         int64  `json:"CpuShares,omitempty"`
		Memory            int64  `json:",omitempty"`
		MemorySwap        int64  `json:",omitempty"`
		MemoryReservation int64  `json:",omitempty"`
		DeviceRequests    []hostDeviceRequest
		Devices           []hostDevice `json:",omitempty"`
		Runtime           string       `json:",omitempty"`
		ShmSize           int64
		Ulimits           []hostUlimit
	}
	hostDeviceRequest struct {
		Driver       string
		Count        int64
		DeviceIDs    []string
		Capabilities [][]string
		Options      struct{}
	}
	hostDevice struct{ PathOnHost, PathInContainer, CgroupPermissions string }
	hostUlimit struct {
		Name       string
		Soft, Hard int64
	}
)

// hostConfigJSON is the HostConfig of the Engine API. [Container.Env] has no
// place in it, and belongs in the Env beside it.
func (c Container) hostConfigJSON() string {
	h := hostConfig{
		CpusetCpus:        c.Cores.String(),
		NanoCpus:          c.CPULimitMillis * 1e6,
		CPUShares:         c.CPUShares,
		Memory:            c.MemoryLimitBytes,
		MemorySwap:        c.MemoryLimitBytes,
		MemoryReservation: c.MemoryReservationBytes,
		DeviceRequests:    []hostDeviceRequest{},
		Runtime:           c.Runtime,
		ShmSize:           c.ShmBytes,
		Ulimits:           []hostUlimit{},
	}
	for _, d := range c.DeviceRequests {
		h.DeviceRequests = append(h.DeviceRequests, hostDeviceRequest{
			Driver:       d.Driver,
			Count:        d.Count,
			DeviceIDs:    launch.NonNil(d.IDs),
			Capabilities: [][]string{{gpuCapability}},
		})
	}
	for _, file := range c.DeviceFiles {
		device := hostDevice{PathOnHost: file, PathInContainer: file, CgroupPermissions: "rwm"}
		h.Devices = append(h.Devices, device)
	}
	for _, u := range c.Ulimits {
		h.Ulimits = append(h.Ulimits, hostUlimit{Name: u.Name, Soft: u.Limit, Hard: u.Limit})
	}
	return launch.EncodeJSON(h)
}

// These types are the parts of a Compose service that a [Container] sets.
type (
	composeService struct {
		CPUSet       string `json:"cpuset,omitempty"`
		CPUShares    int64  `json:"cpu_shares,omitempty"`
		MemswapLimit string `json:"memswap_limit,omitempty"`
		Deploy       struct {
			Resources struct {
				Limits       composeResources `json:"limits,omitzero"`
				Reservations composeResources `json:"reservations,omitzero"`
			} `json:"resources"`
		} `json:"deploy,omitzero"`
		Devices     []string                 `json:"devices,omitempty"`
		Runtime     string                   `json:"runtime,omitempty"`
		Environment map[string]string        `json:"environment,omitempty"`
		ShmSize     string                   `json:"shm_size,omitempty"`
		Ulimits     map[string]composeUlimit `json:"ulimits,omitempty"`
	}
	composeResources struct {
		CPUs    string          `json:"cpus,omitempty"`
		Memory  string          `json:"memory,omitempty"`
		Devices []composeDevice `json:"devices,omitempty"`
	}
	// composeDevice must have exactly one of Count and DeviceIDs: neither means every card.
	composeDevice struct {
		Driver       string   `json:"driver"`
		Count        int64    `json:"count,omitempty"`
		DeviceIDs    []string `json:"device_ids,omitempty"`
		Capabilities []string `json:"capabilities"`
	}
	composeUlimit struct {
		Soft int64 `json:"soft"`
		Hard int64 `json:"hard"`
	}
)

// composeJSON is the body of one Compose service, to be merged with its image and the rest.
func (c Container) composeJSON() string {
	s := composeService{
		CPUSet:       c.Cores.String(),
		CPUShares:    c.CPUShares,
		MemswapLimit: formatSize(c.MemoryLimitBytes),
		Devices:      c.DeviceFiles,
		Runtime:      c.Runtime,
		Environment:  map[string]string{},
		ShmSize:      formatSize(c.ShmBytes),
		Ulimits:      map[string]composeUlimit{},
	}
	resources := &s.Deploy.Resources
	resources.Limits = composeResources{CPUs: c.cpus(), Memory: formatSize(c.MemoryLimitBytes)}
	resources.Reservations.Memory = formatSize(c.MemoryReservationBytes)
	for _, d := range c.DeviceRequests {
		resources.Reservations.Devices = append(resources.Reservations.Devices,
			composeDevice{Driver: d.Driver, Count: d.Count, DeviceIDs: d.IDs, Capabilities: []string{gpuCapability}})
	}
	for _, variable := range c.Env {
		s.Environment[variable.Name] = variable.Value
	}
	for _, u := range c.Ulimits {
		s.Ulimits[u.Name] = composeUlimit{Soft: u.Limit, Hard: u.Limit}
	}
	// Compose expands variables in every string of its file.
	return strings.ReplaceAll(launch.EncodeJSON(s), "$", "$$")
}
