package timezone_test

import (
	"archive/zip"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/timezone"
)

func TestEveryZoneIsFoundInAnyCase(t *testing.T) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		t.Fatal(err)
	}
	zones, err := zip.OpenReader(filepath.Join(strings.TrimSpace(string(root)), "lib", "time", "zoneinfo.zip"))
	if err != nil {
		t.Fatal(err)
	}
	defer zones.Close()

	if len(zones.File) == 0 {
		t.Fatal("the archive has no zones")
	}
	for _, file := range zones.File {
		for _, name := range []string{strings.ToLower(file.Name), strings.ToUpper(file.Name)} {
			zone, err := timezone.Load(name)
			if err != nil {
				t.Fatal(err)
			}
			if zone.String() != file.Name {
				t.Errorf("%s is %s, want %s", name, zone, file.Name)
			}
		}
	}
}

func TestNoNameIsUTC(t *testing.T) {
	zone, err := timezone.Load("")
	if err != nil {
		t.Fatal(err)
	}
	if zone.String() != "UTC" {
		t.Errorf("the zone is %s", zone)
	}
}

func TestOtherNamesAreRefused(t *testing.T) {
	for _, name := range []string{"Berlin", "Europe", "Local", "localtime", "../UTC", "+02:00"} {
		_, err := timezone.Load(name)
		if err == nil || !strings.Contains(err.Error(), "is not a time zone") {
			t.Errorf("%s: the error is %v", name, err)
		}
	}
}
