package datasources_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	tfjson "github.com/hashicorp/terraform-json"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/docker"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/kubernetes"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

type gpuConfigVector struct {
	ID     string
	Input  map[string]json.RawMessage
	Valid  bool
	Error  string
	Expect struct {
		HostConfig map[string]any `json:"host_config"`
		Args       []string
		Kubernetes podParts
		Warnings   []string `json:"kubernetes_warnings"`
	}
}

type podParts struct {
	Resources             map[string]map[string]string
	Volumes, VolumeMounts []map[string]any
}

func gpuConfigVectors(t *testing.T, valid bool) []gpuConfigVector {
	t.Helper()
	text, err := os.ReadFile("testdata/gpu-configs.json")
	if err != nil {
		t.Fatal(err)
	}
	all := fromJSON[[]gpuConfigVector](t, string(text))
	vectors := slices.DeleteFunc(all, func(v gpuConfigVector) bool { return v.Valid != valid })
	if len(vectors) == 0 {
		t.Fatal("no vectors")
	}
	return vectors
}

func fromJSON[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %q", err, text)
	}
	return value
}

func (v gpuConfigVector) hcl(backend string) string {
	var inputs strings.Builder
	for name, value := range v.Input {
		fmt.Fprintf(&inputs, "%s = %s\n", name, value)
	}
	return fmt.Sprintf("data \"dibs_gpu_config\" \"%s-%s\" {\nbackend = %[1]q\n%[3]s}\n", backend, v.ID, &inputs)
}

func TestGPUConfigRendersEveryValidVectorWithoutADatabase(t *testing.T) {
	t.Parallel()
	vectors, fleet := gpuConfigVectors(t, true), acctest.Of(t, dibstest.LocalFile.New(t))
	var config strings.Builder
	for _, v := range vectors {
		config.WriteString(v.hcl("docker") + v.hcl("kubernetes"))
		fmt.Fprintf(&config, `
			output %[1]q {
				value = [data.dibs_gpu_config.docker-%[1]s, data.dibs_gpu_config.kubernetes-%[1]s]
			}
		`, v.ID)
	}
	w := fleet.Workspace(config.String())
	w.Apply()
	if files, _ := filepath.Glob(fleet.Env["DIBS_DATABASE"] + "*"); len(files) > 0 {
		t.Errorf("a database was made: %v", files)
	}
	for _, v := range vectors {
		got := acctest.Output[[2]struct {
			Docker     *docker.Settings
			Kubernetes *kubernetes.Settings
		}](w, v.ID)
		if got[0].Kubernetes != nil || got[1].Docker != nil {
			t.Errorf("%s: the other backend's output is not null", v.ID)
		}
		docker, pod := got[0].Docker, got[1].Kubernetes
		spec := fromJSON[struct {
			Containers [1]podParts
			Volumes    []map[string]any
		}](t, pod.PodSpecJSON)
		rendered := v.Expect
		rendered.HostConfig = fromJSON[map[string]any](t, docker.HostConfigJSON)
		rendered.Args = docker.Args
		rendered.Kubernetes = spec.Containers[0]
		rendered.Kubernetes.Volumes = spec.Volumes
		rendered.Warnings = warningCodes(append(docker.Warnings, pod.Warnings...))
		if diff := cmp.Diff(v.Expect, rendered, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s (-want +got):\n%s", v.ID, diff)
		}
	}
}

func warningCodes(warnings []string) []string {
	for i, warning := range warnings {
		for _, setting := range []string{"ulimits", "device_ids"} {
			if strings.Contains(warning, setting) && strings.Contains(warning, "ignored") {
				warnings[i] = "k8s_" + setting + "_ignored"
			}
		}
	}
	return warnings
}

// findings lists the diagnostics of each file, each as "severity attribute: summary".
func findings(diagnostics []tfjson.Diagnostic) map[string][]string {
	byFile := map[string][]string{}
	for _, d := range diagnostics {
		file := strings.TrimSuffix(d.Range.Filename, ".tf")
		attribute, _, _ := strings.Cut(strings.TrimSpace(d.Snippet.Code), " ")
		byFile[file] = append(byFile[file], fmt.Sprintf("%s %s: %s", d.Severity, attribute, d.Summary))
		slices.Sort(byFile[file])
	}
	return byFile
}

func TestGPUConfigRefusesEveryInvalidVectorAtValidateOnItsAttribute(t *testing.T) {
	t.Parallel()
	// blamed has the attribute at fault, by a vector's error or else by its id.
	blamed := map[string]string{
		"shm_size_invalid": "shm_size", "driver_invalid": "driver", "count_and_device_ids": "gpu_count",
		"count_invalid": "gpu_count", "device_id_invalid": "device_ids", "ulimit_invalid": "ulimits",
		"bad-count-fraction": "gpu_count", "bad-driver-type": "driver",
	}
	vectors, w := gpuConfigVectors(t, false), acctest.New(t).Workspace("")
	for _, v := range vectors {
		w.Write("docker-"+v.ID+".tf", v.hcl("docker"))
		w.Write("kubernetes-"+v.ID+".tf", v.hcl("kubernetes"))
	}
	found := findings(w.Validate())
	for _, v := range vectors {
		want := "error " + blamed[v.Error] + blamed[v.ID] + ":"
		isWanted := func(finding string) bool { return strings.HasPrefix(finding, want) }
		for _, file := range []string{"docker-" + v.ID, "kubernetes-" + v.ID} {
			if !slices.ContainsFunc(found[file], isWanted) {
				t.Errorf("%s: got %q, want %q", file, found[file], want)
			}
		}
	}
}

func TestGPUConfigReportsAllItCanTellAtValidate(t *testing.T) {
	t.Parallel()
	cases := map[string]struct {
		inputs string
		want   []string
	}{
		"all-on-docker": {
			inputs: `backend = "docker"; gpu_count = -1`,
		},
		"all-on-kubernetes": {
			inputs: `backend = "kubernetes"; gpu_count = -1`,
			want:   []string{"error gpu_count: Invalid GPU count"},
		},
		"several": {
			inputs: `backend = "k8s"; shm_size = 8796093022208; ulimits = { as = 1 }; ` +
				`driver = "amd.com/gpu"; device_ids = ["0,1", "all", null]`,
			want: []string{
				"error backend: Unknown backend",
				"error device_ids: Invalid device id",
				"error device_ids: Invalid device id",
				"error device_ids: Null value",
				"error driver: Invalid driver",
				"error shm_size: Invalid shared memory size",
				"error ulimits: Unknown ulimit",
			},
		},
		"ignored": {
			inputs: `backend = "kubernetes"; device_ids = ["0"]; ulimits = { memlock = -1 }`,
			want: []string{
				"warning device_ids: Kubernetes ignores device_ids",
				"warning ulimits: Kubernetes ignores ulimits",
			},
		},
		"cdi-count": {
			inputs: `backend = "docker"; driver = "cdi"; gpu_count = 1`,
			want:   []string{"error gpu_count: Invalid GPU count"},
		},
		"cdi-index": {
			inputs: `backend = "docker"; driver = "cdi"; device_ids = ["0"]`,
			want:   []string{"error device_ids: Invalid device id"},
		},
		"vendor-case": {
			inputs: `backend = "kubernetes"; driver = "AMD"`,
			want:   []string{"error driver: Invalid resource name"},
		},
		"unknown-all": {
			inputs: `backend = var.x; gpu_count = var.x; device_ids = var.x; ` +
				`shm_size = var.x; ulimits = var.x; driver = var.x`,
		},
		"unknown-backend": {
			inputs: `backend = var.x; gpu_count = -1; shm_size = -1`,
			want:   []string{"error shm_size: Invalid shared memory size"},
		},
		"unknown-ids": {
			inputs: `backend = "docker"; device_ids = [var.x, var.x, "0", "0"]`,
			want:   []string{"error device_ids: Duplicate device id"},
		},
		"unknown-id-count": {
			inputs: `backend = "docker"; device_ids = [var.x]; gpu_count = 1`,
			want:   []string{"error gpu_count: Both a count and device ids"},
		},
		"unknown-ulimit": {
			inputs: `backend = "docker"; ulimits = { nofile = var.x, nofiles = var.x }`,
			want:   []string{"error ulimits: Unknown ulimit"},
		},
		"unknown-driver": {
			inputs: `backend = "docker"; driver = { docker = var.x, kubernetes = "gpu" }`,
			want:   []string{"error driver: Invalid resource name"},
		},
	}
	w, want := acctest.New(t).Workspace(`variable "x" {}`), map[string][]string{}
	for name, c := range cases {
		body := strings.ReplaceAll(c.inputs, "; ", "\n")
		w.Write(name+".tf", fmt.Sprintf("data \"dibs_gpu_config\" %q {\n%s\n}", name, body))
		if c.want != nil {
			want[name] = c.want
		}
	}
	if diff := cmp.Diff(want, findings(w.Validate())); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestGPUConfigChecksAValueThatIsKnownOnlyAtApply(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Workspace(`
		resource "terraform_data" "late" { input = -1 }
		data "dibs_gpu_config" "g" {
			backend   = "kubernetes"
			gpu_count = terraform_data.late.output
		}`)
	w.Fail(acctest.Says("Creation complete", "Kubernetes has no way to ask for all GPUs"), "apply", "-auto-approve")
}
