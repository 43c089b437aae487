package launch

import (
	"regexp"
	"strings"
)

// DockerSettings is a [Container] in every form that its consumers take. The
// fields from DeviceRequests on are named and measured as docker_container's
// are; an omitted one is null there, since a zero would differ from the default
// that the daemon reports and so replace the container at every apply.
type DockerSettings struct {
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

// Settings renders the container. In MiB, memory is rounded down so as to stay
// within the grant, and shared memory up so as to be enough.
func (c Container) Settings() DockerSettings {
	s := DockerSettings{
		Args: c.args(), ShellArgs: shellWords(c.args()),
		HostConfigJSON: c.hostConfigJSON(), ComposeJSON: c.composeJSON(), Warnings: listOf(c.Warnings),
		DeviceRequests: []DeviceRequestBlock{}, Devices: listOf(c.DeviceFiles), Runtime: c.Runtime, Env: []string{},
		CPUSet: c.CPUSet, CPUs: c.cpus(), CPUShares: c.CPUShares,
		MemoryMiB: c.MemoryLimitBytes / mebibyte, MemoryReservationMiB: c.MemoryReservationBytes / mebibyte, Ulimits: []UlimitBlock{},
	}
	if c.ShmBytes > 0 {
		s.ShmMiB = ceilDiv(c.ShmBytes, mebibyte)
	}
	for _, d := range c.DeviceRequests {
		s.DeviceRequests = append(s.DeviceRequests, DeviceRequestBlock{Driver: d.Driver, Count: d.Count, DeviceIDs: listOf(d.IDs), Capabilities: []string{gpuCapability}})
	}
	for _, variable := range c.Env {
		s.Env = append(s.Env, variable.String())
	}
	for _, u := range c.Ulimits {
		s.Ulimits = append(s.Ulimits, UlimitBlock{Name: u.Name, Soft: u.Limit, Hard: u.Limit})
	}
	return s
}

// KubernetesSettings is a [Pod] as one spec, and in pieces for kubernetes_pod_v1.
type KubernetesSettings struct {
	PodSpecJSON string   `json:"pod_spec_json"`
	Warnings    []string `json:"warnings"`

	Requests     map[string]string `json:"requests"`
	Limits       map[string]string `json:"limits"`
	NodeSelector map[string]string `json:"node_selector"`
	Tolerations  []Toleration      `json:"tolerations"`
	Env          []Variable        `json:"env"`
	ShmSizeLimit string            `json:"shm_size_limit,omitzero"`
}

// Settings renders the pod.
func (p Pod) Settings() KubernetesSettings {
	return KubernetesSettings{
		PodSpecJSON: p.specJSON(), Warnings: listOf(p.Warnings), Requests: p.Requests, Limits: p.Limits,
		NodeSelector: p.NodeSelector, Tolerations: listOf(p.Tolerations), Env: listOf(p.Env), ShmSizeLimit: p.ShmSizeLimit,
	}
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_.,:/=@+-]+$`)

// shellWords spells arguments so that a POSIX shell reads each back as it is.
func shellWords(args []string) string {
	words := listOf(args)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			words[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(words, " ")
}

// listOf is a copy that is never nil, which would be null to Terraform and in JSON.
func listOf[T any](items []T) []T { return append([]T{}, items...) }
