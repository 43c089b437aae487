package store

import "golang.org/x/sys/unix"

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
