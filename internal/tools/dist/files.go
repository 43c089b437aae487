package main

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"
)

// modified is the time of every member: the earliest that a zip file can hold in any time zone.
var modified = time.Date(1980, time.January, 2, 0, 0, 0, 0, time.UTC)

func writeZip(path string, members []member) error {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for _, m := range members {
		content, err := os.ReadFile(m.source)
		if err != nil {
			return err
		}
		header := &zip.FileHeader{Name: m.name, Method: zip.Deflate, Modified: modified}
		header.SetMode(m.mode)
		w, err := archive.CreateHeader(header)
		if err != nil {
			return err
		}
		if _, err := w.Write(content); err != nil {
			return err
		}
	}
	if err := archive.Close(); err != nil {
		return err
	}
	return os.WriteFile(path, packed.Bytes(), 0o644)
}

// writeChecksums lists files of a folder as sha256sum does.
func writeChecksums(dir, name string, files []string) error {
	var list []byte
	for _, file := range slices.Sorted(slices.Values(files)) {
		content, err := os.ReadFile(filepath.Join(dir, file))
		if err != nil {
			return err
		}
		list = fmt.Appendf(list, "%x  %s\n", sha256.Sum256(content), file)
	}
	return os.WriteFile(filepath.Join(dir, name), list, 0o644)
}

func copyFile(from, to string) error {
	content, err := os.ReadFile(from)
	if err != nil {
		return err
	}
	return os.WriteFile(to, content, 0o644)
}
