package service_test

import (
	"errors"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// smallDisk is a folder with room for 2 MiB, and a function that uses up what is left until undone.
func smallDisk(t *testing.T) (dir string, fill func() (undo func())) {
	dir = t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=2m"); err != nil {
		t.Skipf("This test needs to mount a tmpfs, as root may: %v.", err)
	}
	t.Cleanup(func() { succeed(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir, func() func() {
		filler := filepath.Join(dir, "filler")
		if err := os.WriteFile(filler, make([]byte, 3<<20), 0o600); !errors.Is(err, syscall.ENOSPC) {
			t.Fatalf("filling the disk: %v", err)
		}
		return func() { succeed(t, os.Remove(filler)) }
	}
}

func TestFullDiskChangesNothingAndWritesResumeOnceThereIsRoom(t *testing.T) {
	t.Parallel()
	dir, fill := smallDisk(t)
	fleet := dibstest.LocalFile.Open(t, filepath.Join(dir, "dibs.db"), dibstest.Node("gpu-01", "H100", 8))
	fleet.MustReserve("H100:4")

	makeRoom := fill()
	_, err := fleet.Reserve("H100:4")
	dibstest.ExpectError(t, err, api.StorageFull, fleet.Database, "is full", "Nothing was changed")
	expectH100sHeld(t, fleet, 4)

	makeRoom()
	fleet.MustReserve("H100:4")
	expectH100sHeld(t, dibstest.LocalFile.Open(t, fleet.Database), 8)
}

func TestDatabaseThatAFullDiskKeptFromBeingCreatedIsCreatedLater(t *testing.T) {
	t.Parallel()
	dir, fill := smallDisk(t)
	makeRoom := fill()
	fleet := dibstest.LocalFile.Open(t, filepath.Join(dir, "dibs.db"))
	_, err := client.Create(t.Context(), fleet.Client, dibstest.Server())
	dibstest.ExpectError(t, err, api.StorageFull, "is full")

	makeRoom()
	dibstest.Create(fleet, dibstest.Server())
}

func TestReadsGoOnWhileTheDiskIsFull(t *testing.T) {
	t.Parallel()
	dir, fill := smallDisk(t)
	due := newDueClaims(dibstest.LocalFile.Open(t, filepath.Join(dir, "dibs.db"), dibstest.Node("a", "H100", 8)))

	makeRoom := fill()
	due.expectReadsWork(t)
	makeRoom()
	due.expectRecorded(t)
}
