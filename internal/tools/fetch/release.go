package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"github.com/hashicorp/go-version"
	"github.com/hashicorp/hc-install/product"
	"github.com/hashicorp/hc-install/releases"
)

// reachRelease asks once for the release's index. hc-install would retry a site that is blocked,
// and its errors do not tell that from a bad signature.
func (in installer) reachRelease(ctx context.Context, p pin) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	body, err := get(ctx, fmt.Sprintf("%s/%s/%s/index.json", in.releaseSite, p.name, p.version))
	if err != nil {
		return err
	}
	return body.Close()
}

// fromRelease installs the maker's build, checked against the maker's signed list of checksums.
func (in installer) fromRelease(ctx context.Context, p pin, prefix string) error {
	exact, err := version.NewVersion(p.version)
	if err != nil {
		return err
	}
	bin := filepath.Join(prefix, "bin")
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	release := releases.ExactVersion{
		Product:          product.Product{Name: p.name, BinaryName: func() string { return executable(p.name) }},
		Version:          exact,
		InstallDir:       bin,
		LicenseDir:       prefix,
		Timeout:          timeout,
		ApiBaseURL:       in.releaseSite,
		ArmoredPublicKey: in.releaseKey,
	}
	_, err = release.Install(ctx)
	if errors.Is(err, fs.ErrNotExist) { // hc-install drops the cause, and then misses the program that it refused to unpack
		return fmt.Errorf("the download was cut short or failed its checksum; try again: %w", err)
	}
	return err
}

func executable(name string) string {
	if runtime.GOOS == "windows" {
		return name + ".exe"
	}
	return name
}
