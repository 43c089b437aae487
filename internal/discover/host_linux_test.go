package discover_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover"
)

// hostWith discovers this host, with a script, if any, as the only nvidia-smi on PATH.
func hostWith(t *testing.T, script string) (*discover.Fleet, error) {
	t.Helper()
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	if script != "" {
		if err := os.WriteFile(filepath.Join(bin, "nvidia-smi"), []byte("#!/bin/sh\n"+script), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return discover.Host(t.Context(), options{})
}

func TestTheHostHasItsNameCoresAndMemory(t *testing.T) {
	fleet, err := hostWith(t, "")
	if err != nil {
		t.Fatal(err)
	}
	name, _ := os.Hostname()
	host, _ := demand.ParseInstance(fleet.Instances[0], nil)
	if host.Name != name || len(host.Cores) < runtime.NumCPU() || host.MemoryBytes < 64<<20 || len(host.Cards) != 0 {
		t.Errorf("got %q", describe(fleet.Instances))
	}
	expectNotes(t, fleet, "nvidia-smi is not on PATH")
}

func TestTheHostsCardsComeFromNvidiaSMI(t *testing.T) {
	for driver, script := range map[string]string{
		"new": `[ "$*" = "--query-gpu=index,name,uuid,memory.total,mig.mode.current --format=csv" ] && echo '` +
			fixture(t, "smi-query.csv") + `'`,
		"old": `[ "$*" = -L ] && echo '` + fixture(t, "smi-list.txt") + `'`,
	} {
		fleet, err := hostWith(t, script)
		if err != nil || !strings.HasSuffix(describe(fleet.Instances)[0], smiCards) {
			t.Errorf("%s driver: got %+v, %v", driver, fleet, err)
		}
	}
}

func TestABrokenDriverIsNotAHostWithoutCards(t *testing.T) {
	_, err := hostWith(t, "echo Driver/library version mismatch; exit 18")
	if err == nil || !strings.Contains(err.Error(), "version mismatch") {
		t.Errorf("got %v", err)
	}
	fleet, err := hostWith(t, "echo No devices were found; exit 6")
	if err != nil || fleet.Instances[0].Devices != nil {
		t.Errorf("got %+v, %v", fleet, err)
	}
}
