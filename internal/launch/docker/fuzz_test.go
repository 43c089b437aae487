package docker_test

import (
	"encoding/csv"
	"encoding/json"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/docker"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/launchtest"
)

// FuzzDockerNamesExactlyTheGrantedCards reads each form back as its consumer does.
func FuzzDockerNamesExactlyTheGrantedCards(f *testing.F) {
	for _, uuid := range []string{
		"GPU-a", `GPU-"a"`, "GPU-'a'", "$(id)", "${HOME}", "$$", "a,b", "a\nb", `a\`, "count=all", "all", "7", "\xff",
	} {
		f.Add(uuid)
	}
	f.Fuzz(func(t *testing.T, uuid string) {
		allocation := api.Allocation{Devices: []api.AllocatedDevice{{Index: 3}, {Index: 5, UUID: &uuid}}}
		c, problems := docker.Render(allocation, docker.Options{})
		if len(problems) > 0 || uuid == "" {
			return
		}
		got, want := c.Settings(), []string{"3", uuid}
		fields, err := csv.NewReader(strings.NewReader(got.Args[1])).Read()
		if err != nil || len(got.Args) != 2 || len(fields) != 2 {
			t.Fatalf("%q: %v", got.Args, err)
		}
		launchtest.Expect(t, "args", strings.Split(strings.TrimPrefix(fields[1], "device="), ","), want)

		env := map[string]string{"HOME": "/expanded"}
		words, err := shell.Fields(got.ShellArgs, func(name string) string { return env[name] })
		launchtest.Expect(t, "error", err, nil)
		launchtest.Expect(t, "shell words", words, got.Args)

		var host struct {
			DeviceRequests [1]struct{ DeviceIDs []string }
		}
		launchtest.Expect(t, "error", json.Unmarshal([]byte(got.HostConfigJSON), &host), nil)
		launchtest.Expect(t, "HostConfig", host.DeviceRequests[0].DeviceIDs, want)

		quoted, _ := json.Marshal(want)
		expands := strings.Contains(strings.ReplaceAll(got.ComposeJSON, "$$", ""), "$")
		asRead := strings.ReplaceAll(got.ComposeJSON, "$$", "$")
		if expands || !strings.Contains(asRead, string(quoted)) {
			t.Errorf("Compose would not read %s from %s", quoted, got.ComposeJSON)
		}
	})
}
