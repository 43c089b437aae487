//go:build consumers

package consumers_test

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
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
	CpusetCpus, Runtime                                                 string
	NanoCpus, CPUShares, Memory, MemorySwap, MemoryReservation, ShmSize int64
	DeviceRequests                                                      []deviceRequest
	Devices                                                             []struct{ PathOnHost, PathInContainer, CgroupPermissions string }
	Ulimits                                                             []ulimit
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

func creationOf(t *testing.T, s launch.DockerSettings) creation {
	t.Helper()
	return creation{Env: slices.Sorted(slices.Values(s.Env)), HostConfig: fromJSON[hostConfig](t, s.HostConfigJSON)}
}

// standIn answers on a socket of its own, as a daemon that has every image and
// can start nothing. It passes on each request to create a container.
func standIn(t *testing.T) (host string, created <-chan creation) {
	t.Helper()
	dir, err := os.MkdirTemp("", "dibs") //nolint:usetesting // t.TempDir is too long for a socket's path
	check(t, err)
	t.Cleanup(func() { os.RemoveAll(dir) })
	listener, err := net.Listen("unix", filepath.Join(dir, "socket"))
	check(t, err)
	requests := make(chan creation, 1)
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Api-Version", "1.47")
		w.Header().Set("Ostype", "linux")
		w.Header().Set("Content-Type", "application/json")
		switch path := r.URL.Path; {
		case strings.HasSuffix(path, "/_ping"):
		case strings.HasSuffix(path, "/containers/create"):
			var c creation
			if err := json.NewDecoder(r.Body).Decode(&c); err != nil {
				t.Error(err)
			}
			requests <- c
			fmt.Fprint(w, `{"Id": "c0ffee"}`)
		case strings.HasSuffix(path, "/images/json"):
			fmt.Fprint(w, `[{"Id": "sha256:0123456789abcdef", "RepoTags": ["ubuntu:24.04"]}]`)
		case strings.Contains(path, "/images/"):
			fmt.Fprint(w, `{"Id": "sha256:0123456789abcdef", "RepoTags": ["ubuntu:24.04"]}`)
		default:
			http.Error(w, `{"message": "only a stand-in"}`, http.StatusNotImplemented)
		}
	})}}
	server.Start()
	t.Cleanup(server.Close)
	return "unix://" + listener.Addr().String(), requests
}

// dockerCreate starts a docker command that knows the stand-in and none of the user's settings.
func dockerCreate(t *testing.T, host string) []string {
	t.Helper()
	docker, err := exec.LookPath("docker")
	check(t, err)
	return []string{"env", "-i", docker, "--config", t.TempDir(), "--host", host, "create"}
}

func received(t *testing.T, created <-chan creation) creation {
	t.Helper()
	if len(created) == 0 {
		t.Fatal("no container was created")
	}
	c := <-created
	slices.Sort(c.Env)
	slices.SortFunc(c.HostConfig.Ulimits, func(a, b ulimit) int { return strings.Compare(a.Name, b.Name) })
	return c
}

func TestDockerClientSendsTheRenderedHostConfig(t *testing.T) {
	t.Parallel()
	need(t, "docker")
	host, created := standIn(t)
	create := dockerCreate(t, host)
	each := everyKind[launch.DockerSettings](t, dockerOfEach)
	for name, s := range each {
		run(t, "", slices.Concat(create, s.Args, []string{"ubuntu"})...)
		expect(t, name+" from args", received(t, created), creationOf(t, s))
		run(t, "", slices.Concat([]string{"sh", "-c", `"$@" ` + s.ShellArgs + " ubuntu", "sh"}, create)...)
		expect(t, name+" from shell_args", received(t, created), creationOf(t, s))
	}

	const gibibyte = 1 << 30
	expect(t, "the two cards that are not drained", creationOf(t, each["cards"]), creation{HostConfig: hostConfig{
		CpusetCpus: "4-5", NanoCpus: 2e9, Memory: gibibyte, MemorySwap: gibibyte, ShmSize: 16 * gibibyte,
		DeviceRequests: []deviceRequest{{Driver: "nvidia", DeviceIDs: []string{"1", "3"}, Capabilities: [][]string{{"gpu"}}}},
		Ulimits:        []ulimit{{"memlock", -1, -1}, {"nofile", 4096, 4096}},
	}})
	expect(t, "odd UUIDs", creationOf(t, each["odd-uuids"]).HostConfig.DeviceRequests[0].DeviceIDs, []string{`GPU-"a" 'b'`, "GPU-$(id)-${HOME}-`id`\\"})
}

func TestDockerClientReadsCountsAndCDINames(t *testing.T) {
	t.Parallel()
	need(t, "docker")
	host, created := standIn(t)
	w := acctest.New(t).Workspace(`
		data "dibs_gpu_config" "counted" {
			count     = 2
			backend   = "docker"
			gpu_count = [-1, 2][count.index]
		}
		output "each" {
			value = concat(data.dibs_gpu_config.counted[*].docker, [provider::dibs::docker({ devices = [{ index = 1 }] }, { driver = "cdi" })])
		}`)
	w.Apply()
	var requests []deviceRequest
	for _, s := range acctest.Output[[]launch.DockerSettings](w, "each") {
		run(t, "", slices.Concat(dockerCreate(t, host), s.Args, []string{"ubuntu"})...)
		requests = append(requests, received(t, created).HostConfig.DeviceRequests...)
	}
	gpu := [][]string{{"gpu"}}
	expect(t, "requests", requests, []deviceRequest{{"nvidia", -1, nil, gpu}, {"nvidia", 2, nil, gpu}, {"cdi", 0, []string{"nvidia.com/gpu=1"}, gpu}})
}

func TestComposeAcceptsEachServiceAndKeepsItsTextAsText(t *testing.T) {
	t.Parallel()
	need(t, "docker-compose")
	each, services := everyKind[launch.DockerSettings](t, dockerOfEach), map[string]map[string]any{}
	for name, s := range each {
		services[name] = fromJSON[map[string]any](t, s.ComposeJSON)
		services[name]["image"] = "ubuntu"
	}
	file, err := json.Marshal(map[string]any{"services": services})
	check(t, err)
	host, _ := standIn(t)
	printed := run(t, string(file), "env", "DOCKER_HOST="+host, "DOCKER_CONFIG="+t.TempDir(), "docker-compose", "-p", "dibs", "-f", "-", "config", "--format", "json")

	// What Compose prints is a Compose file again, so its dollars are doubled again.
	read := fromJSON[struct{ Services map[string]composeService }](t, strings.ReplaceAll(printed, "$$", "$"))
	for name, s := range each {
		service, want := read.Services[name], creationOf(t, s).HostConfig
		resources := service.Deploy.Resources
		expect(t, name+" amounts", []string{service.CPUSet, resources.Limits.CPUs.String(), resources.Limits.Memory, service.MemswapLimit},
			[]string{want.CpusetCpus, s.CPUs, strconv.FormatInt(want.Memory, 10), strconv.FormatInt(want.MemorySwap, 10)})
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
			Reservations struct{ Devices []launch.DeviceRequestBlock }
		}
	}
}

func TestDockerContainerOfTheGuideSendsTheRenderedHostConfig(t *testing.T) {
	t.Parallel()
	host, created := standIn(t)
	w := wired(t, "kreuzwerker", "docker", "container.tf")
	w.Env["DOCKER_CONFIG"] = t.TempDir()
	w.Write("provider.tf", fmt.Sprintf("provider \"docker\" { host = %q }\noutput \"settings\" { value = local.container }", host))
	w.Fail(acctest.Says("Unable to start container", "only a stand-in"), "apply", "-auto-approve")

	got, want := received(t, created), creationOf(t, acctest.Output[launch.DockerSettings](w, "settings"))
	for _, request := range got.HostConfig.DeviceRequests {
		slices.Sort(request.DeviceIDs) // the provider keeps them as a set
	}
	expect(t, "request", got, want)
}
