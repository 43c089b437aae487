package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"
)

func (in installer) withMicromamba(ctx context.Context, p pin, prefix string) error {
	cmd := exec.CommandContext(ctx, in.micromamba, "create", "--yes", "--quiet", "--prefix", prefix,
		"--override-channels", "--channel", "conda-forge", p.name+"=="+p.version)
	if output, err := cmd.CombinedOutput(); err != nil {
		return fmt.Errorf("micromamba: %w\n%s", err, output)
	}
	return nil
}

// fromChannel installs the programs of a package that depends on no other, as most Go programs do not.
func (in installer) fromChannel(ctx context.Context, p pin, prefix string) error {
	folder := in.channel + "/" + platform()
	b, err := findBuild(ctx, folder, p)
	if err != nil {
		return err
	}
	if needs := b.needs(); len(needs) > 0 {
		return fmt.Errorf("it depends on %s; put micromamba on PATH, which installs dependencies too", strings.Join(needs, ", "))
	}
	archive, err := download(ctx, folder+"/"+b.file, b.SHA256)
	if err != nil {
		return err
	}
	return unpack(archive, "pkg-"+strings.TrimSuffix(b.file, ".conda")+".tar.zst", filepath.Join(prefix, "bin"))
}

func download(ctx context.Context, url, wantSHA256 string) ([]byte, error) {
	body, err := get(ctx, url)
	if err != nil {
		return nil, err
	}
	defer body.Close()
	data, err := io.ReadAll(body)
	if err != nil {
		return nil, fmt.Errorf("downloading %s: %w", url, err)
	}
	sum := sha256.Sum256(data)
	if got := hex.EncodeToString(sum[:]); got != wantSHA256 {
		return nil, fmt.Errorf("%s has checksum %s, but the channel lists %s", url, got, wantSHA256)
	}
	return data, nil
}

// unpack copies a package's programs into bin. A .conda file is a zip that holds its files in a payload of tar and zstd.
func unpack(archive []byte, payload, bin string) error {
	outer, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return err
	}
	compressed, err := outer.Open(payload)
	if err != nil {
		return err
	}
	defer compressed.Close()
	inner, err := zstd.NewReader(compressed)
	if err != nil {
		return err
	}
	defer inner.Close()
	if err := os.MkdirAll(bin, 0o755); err != nil {
		return err
	}
	return copyPrograms(tar.NewReader(inner), bin)
}

func copyPrograms(files *tar.Reader, bin string) error {
	for {
		header, err := files.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		if header.Typeflag != tar.TypeReg || path.Dir(header.Name) != "bin" {
			continue
		}
		if err := writeProgram(filepath.Join(bin, filepath.Base(header.Name)), files); err != nil {
			return err
		}
	}
}

func writeProgram(name string, content io.Reader) error {
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
