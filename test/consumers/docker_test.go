//go:build consumers

package consumers_test

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/docker"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

const dockerOfEach = `provider::dibs::docker(allocation, {
	ulimits         = { memlock = -1, nofile = 4096 }
	partition_uuids = { "0/3g.20gb/0" = "MIG-low", "0/3g.20gb/4" = "MIG-high" }
})`

// creation is the part of the Engine API's request to create a container that confines it.
type creation struct {
	Env        []string
	HostConfig hostConfig
}

type hostConfig struct {
	CpusetCpus, Runtime                   string
	NanoCpus, CPUShares, ShmSize          int64
	Memory, MemorySwap, MemoryReservation int64
	DeviceRequests                        []deviceRequest
	Devices                               []struct{ PathOnHost, PathInContainer, CgroupPermissions string }
	Ulimits                               []ulimit
}

type deviceRequest struct {
	Driver       string
	Count        int
	DeviceIDs    []string
	Capabilities [][]string
}

type ulimit struct {
	Name       string
	Soft, Hard int64
}

func creationOf(t *testing.T, s docker.Settings) creation {
	t.Helper()
	return creation{Env: slices.Sorted(slices.Values(s.Env)), HostConfig: fromJSON[hostConfig](t, s.HostConfigJSON)}
}

// dockerCreate starts a docker command that knows the stand-in and none of the user's settings.
func dockerCreate(t *testing.T, host string) []string {
	t.Helper()
	client, err := exec.LookPath("docker")
	check(t, err)
	return []string{"env", "-i", client, "--config", t.TempDir(), "--host", host, "create"}
}

func TestDockerClientSendsTheRenderedHostConfig(t *testing.T) {
	t.Parallel()
	need(t, "docker")
	d := startDaemon(t)
	create := dockerCreate(t, d.host)
	each := everyKind[docker.Settings](t, dockerOfEach)
	for name, s := range each {
		run(t, "", slices.Concat(create, s.Args, []string{"ubuntu"})...)
		expect(t, name+" from args", d.created(t), creationOf(t, s))
		run(t, "", slices.Concat([]string{"sh", "-c", `"$@" ` + s.ShellArgs + " ubuntu", "sh"}, create)...)
		expect(t, name+" from shell_args", d.created(t), creationOf(t, s))
	}

	const gibibyte = 1 << 30
	expect(t, "the two cards that are not drained", creationOf(t, each["cards"]), creation{HostConfig: hostConfig{
		CpusetCpus: "4-5", NanoCpus: 2e9, Memory: gibibyte, MemorySwap: gibibyte, ShmSize: 16 * gibibyte,
		DeviceRequests: []deviceRequest{{"nvidia", 0, []string{"1", "3"}, [][]string{{"gpu"}}}},
		Ulimits:        []ulimit{{"memlock", -1, -1}, {"nofile", 4096, 4096}},
	}})
	odd := creationOf(t, each["odd-uuids"]).HostConfig.DeviceRequests[0]
	expect(t, "odd UUIDs", odd.DeviceIDs, []string{`GPU-"a" 'b'`, "GPU-$(id)-${HOME}-`id`\\"})
}

func TestDockerClientReadsCountsAndCDINames(t *testing.T) {
	t.Parallel()
	need(t, "docker")
	d := startDaemon(t)
	w := acctest.New(t).Workspace(`
		data "dibs_gpu_config" "counted" {
			count     = 2
			backend   = "docker"
			gpu_count = [-1, 2][count.index]
		}
		output "each" {
			value = concat(data.dibs_gpu_config.counted[*].docker, [
				provider::dibs::docker({ devices = [{ index = 1 }] }, { driver = "cdi" }),
			])
		}`)
	w.Apply()
	var requests []deviceRequest
	for _, s := range acctest.Output[[]docker.Settings](w, "each") {
		run(t, "", slices.Concat(dockerCreate(t, d.host), s.Args, []string{"ubuntu"})...)
		requests = append(requests, d.created(t).HostConfig.DeviceRequests...)
	}
	gpu := [][]string{{"gpu"}}
	expect(t, "requests", requests, []deviceRequest{
		{"nvidia", -1, nil, gpu}, {"nvidia", 2, nil, gpu}, {"cdi", 0, []string{"nvidia.com/gpu=1"}, gpu},
	})
}

func TestComposeAcceptsEachServiceAndKeepsItsTextAsText(t *testing.T) {
	t.Parallel()
	need(t, "docker-compose")
	each, services := everyKind[docker.Settings](t, dockerOfEach), map[string]map[string]any{}
	for name, s := range each {
		services[name] = fromJSON[map[string]any](t, s.ComposeJSON)
		services[name]["image"] = "ubuntu"
	}
	file, err := json.Marshal(map[string]any{"services": services})
	check(t, err)
	printed := run(t, string(file), "env", "DOCKER_HOST="+startDaemon(t).host, "DOCKER_CONFIG="+t.TempDir(),
		"docker-compose", "-p", "dibs", "-f", "-", "config", "--format", "json")

	// What Compose prints is a Compose file again, so its dollars are doubled again.
	read := fromJSON[struct{ Services map[string]composeService }](t, strings.ReplaceAll(printed, "$$", "$"))
	for name, s := range each {
		service, want := read.Services[name], creationOf(t, s).HostConfig
		resources := service.Deploy.Resources
		expect(t, name+" cores", service.CPUSet, want.CpusetCpus)
		expect(t, name+" CPU limit", resources.Limits.CPUs.String(), fmt.Sprint(float64(want.NanoCpus)/1e9))
		expect(t, name+" memory", resources.Limits.Memory, fmt.Sprint(want.Memory))
		expect(t, name+" swap", service.MemswapLimit, fmt.Sprint(want.MemorySwap))
		expect(t, name+" devices", resources.Reservations.Devices, s.DeviceRequests)
	}
}

type composeService struct {
	CPUSet       string
	MemswapLimit string `json:"memswap_limit"`
	Deploy       struct {
		Resources struct {
			Limits struct {
				CPUs   json.Number
				Memory string
			}
			Reservations struct{ Devices []docker.DeviceRequestBlock }
		}
	}
}

// dockerGuide is the guide's example with its docker_container, pointed at a stand-in daemon.
func dockerGuide(t *testing.T, d *daemon) *acctest.Workspace {
	t.Helper()
	w := wired(t, "kreuzwerker", "docker", "container.tf")
	w.Env["DOCKER_CONFIG"] = t.TempDir()
	w.Write("provider.tf", fmt.Sprintf(`provider "docker" { host = %q }`, d.host))
	return w
}

func TestDockerContainerOfTheGuideSendsTheRenderedHostConfigAndIsKept(t *testing.T) {
	t.Parallel()
	d := startDaemon(t)
	w := dockerGuide(t, d)
	w.Write("settings.tf", `output "settings" { value = local.container }`)
	w.Apply()
	w.ExpectNoChanges()

	got := d.created(t)
	for _, request := range got.HostConfig.DeviceRequests {
		slices.Sort(request.DeviceIDs) // the provider keeps them as a set
	}
	want := creationOf(t, acctest.Output[docker.Settings](w, "settings"))
	want.HostConfig.NanoCpus = 0 // the cores bound this container
	expect(t, "request", got, want)
}

func TestDockerContainerIsKeptForEachKindOfAllocationAndCPULimit(t *testing.T) {
	t.Parallel()
	w := dockerGuide(t, startDaemon(t))
	fleet, err := os.ReadFile("testdata/every_kind.tf")
	check(t, err)
	w.Write("fleet.tf", string(fleet))

	// The guide's wiring becomes a module, which is called once for each allocation.
	w.Write("container/main.tf", w.Read("requirements.tf")+`
		variable "container" {}
		locals { container = var.container }`)
	requirements, _, _ := strings.Cut(w.Read("requirements.tf"), "\nresource ")
	w.Write("requirements.tf", requirements)
	w.Write("main.tf", `
		locals {
			millis = [10, 50, 500, 1250, 2000, 10000, 10500, 100250]
			limits = { for millis in local.millis : millis => { cpu_millis = millis } }
			all    = merge({ for name in keys(local.kinds) : name => local.allocations[name] }, local.limits)
			each   = { for name, allocation in local.all : name => `+dockerOfEach+` }
		}
		module "container" {
			source    = "./container"
			for_each  = toset(concat(keys(local.kinds), keys(local.limits)))
			container = local.each[each.key]
		}`)
	w.Apply("-parallelism=30")
	w.ExpectNoChanges("-parallelism=30")
}
