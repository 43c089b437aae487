// Package acctest runs the provider under a real Terraform or OpenTofu, on a
// database of each test's own, so that tests may run in parallel.
//
// There are two ways in. [Fleet.Test] runs terraform-plugin-testing steps with
// the provider inside the test process. [Fleet.Workspace] drives the command
// line, with the provider in processes of its own, as a user would.
//
// A package that uses either calls [Main] from its TestMain.
package acctest

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/provider"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/checkout"
)

// Requirements is the terraform block that names the provider.
const Requirements = `
terraform {
  required_providers {
    dibs = { source = "` + provider.Address + `" }
  }
}
`

// Main runs a package's tests, cut off from the user's own Terraform and dibs
// settings. Started by Terraform, the test binary serves the provider instead.
func Main(m *testing.M) {
	if os.Getenv("TF_PLUGIN_MAGIC_COOKIE") != "" {
		if err := provider.Serve("test", false); err != nil {
			log.Fatal(err)
		}
		return
	}
	home, err := os.MkdirTemp("", "dibs-acctest-")
	if err != nil {
		log.Fatal(err)
	}
	if err := isolate(home); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(home)
	m.Run()
}

// isolate points Terraform at a mirror that holds this test binary and nothing else.
func isolate(home string) error {
	terraform, err := findTerraform()
	if err != nil {
		return err
	}
	self, err := os.Executable()
	if err != nil {
		return err
	}
	config, err := WriteMirror(home, []byte("#!/bin/sh\nexec '"+strings.ReplaceAll(self, "'", `'\''`)+"'\n"))
	if err != nil {
		return err
	}
	for _, entry := range os.Environ() {
		name, _, _ := strings.Cut(entry, "=")
		if strings.HasPrefix(name, "TF_") && !strings.HasPrefix(name, "TF_LOG") || isSetting(name) {
			if err := os.Unsetenv(name); err != nil {
				return err
			}
		}
	}
	for name, value := range map[string]string{
		"CHECKPOINT_DISABLE":        "1",
		"TF_IN_AUTOMATION":          "1",
		"TF_CLI_CONFIG_FILE":        config,
		"TF_ACC_TERRAFORM_PATH":     terraform,
		"TF_ACC_PROVIDER_HOST":      "terraform.local",
		"TF_ACC_PROVIDER_NAMESPACE": "dibs",
	} {
		if err := os.Setenv(name, value); err != nil {
			return err
		}
	}
	return nil
}

func isSetting(name string) bool {
	switch name {
	case "DIBS_DATABASE", "DIBS_ENDPOINT", "DIBS_TOKEN", "DIBS_CA_FILE", "DIBS_PROJECT":
		return true
	}
	return false
}

// WriteMirror makes a filesystem mirror in dir whose provider is the program
// given, and returns the path of a CLI configuration that uses it alone.
func WriteMirror(dir string, program []byte) (string, error) {
	mirror := filepath.Join(dir, "mirror")
	plugins := filepath.Join(mirror, filepath.FromSlash(provider.Address), "0.1.0", runtime.GOOS+"_"+runtime.GOARCH)
	if err := os.MkdirAll(plugins, 0o700); err != nil {
		return "", err
	}
	executable := filepath.Join(plugins, "terraform-provider-dibs")
	if err := os.WriteFile(executable, program, 0o700); err != nil { //nolint:gosec // it must run
		return "", err
	}
	config := filepath.Join(dir, "terraformrc")
	settings := fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", mirror)
	return config, os.WriteFile(config, []byte(settings), 0o600)
}

func findTerraform() (string, error) {
	for _, name := range []string{os.Getenv("TF_ACC_TERRAFORM_PATH"), "terraform", "tofu"} {
		if found, err := exec.LookPath(name); err == nil {
			return filepath.Abs(found)
		}
	}
	return "", fmt.Errorf("these tests need terraform or tofu on PATH; %q installs one", "make test")
}

// Root is the path of a file or folder in the repository.
func Root(elements ...string) string {
	return filepath.Join(checkout.Root(), filepath.Join(elements...))
}
