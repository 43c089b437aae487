package store

import (
	"context"
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// networkFileSystems has the type numbers that statfs gives for network and cluster file systems. FUSE and 9P are
// left out, because containers and virtual machines use them for local disks too.
var networkFileSystems = map[uint32]string{
	unix.NFS_SUPER_MAGIC:   "NFS",
	unix.SMB_SUPER_MAGIC:   "SMB",
	unix.SMB2_SUPER_MAGIC:  "SMB",
	unix.CIFS_SUPER_MAGIC:  "SMB",
	unix.CEPH_SUPER_MAGIC:  "CephFS",
	unix.AFS_SUPER_MAGIC:   "AFS",
	unix.AFS_FS_MAGIC:      "AFS",
	unix.OCFS2_SUPER_MAGIC: "OCFS2",

	// Package unix lacks these. The numbers are those that the stat command of GNU coreutils recognises.
	0x0BD00BD0: "Lustre",
	0x47504653: "GPFS",
	0x19830326: "BeeGFS",
	0x01161970: "GFS2",
	0xAAD7AAEA: "PanFS",
}

func networkFileSystem(path string) string {
	var stat unix.Statfs_t
	if err := unix.Statfs(path, &stat); err != nil {
		return ""
	}
	return networkFileSystems[uint32(stat.Type)]
}

// preventLogRemoval takes SQLite's shared lock on a database, which keeps the last writer from removing the log when
// it closes. The lock belongs to the open file description, so it is independent of those that SQLite takes in this
// process. If it cannot be had, the caller goes on without it, and SQLite reports whatever is in the way.
func preventLogRemoval(ctx context.Context, database *os.File) (release func()) {
	// SQLite's file format fixes the bytes that readers lock: 510 of them, from 2 bytes past the first GiB.
	lock := unix.Flock_t{Type: unix.F_RDLCK, Start: 1<<30 + 2, Len: 510}
	deadline := time.Now().Add(lockTimeout)
	for ctx.Err() == nil && time.Now().Before(deadline) {
		err := unix.FcntlFlock(database.Fd(), unix.F_OFD_SETLK, &lock)
		if !errors.Is(err, unix.EAGAIN) {
			break
		}
		time.Sleep(time.Millisecond)
	}
	return func() {
		lock.Type = unix.F_UNLCK
		_ = unix.FcntlFlock(database.Fd(), unix.F_OFD_SETLK, &lock) // Closing the file would release it too.
	}
}
