package cli

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "backup FILE",
		Short: "Copy a database to a new file, while it is in use",
		Long: `Copy a database, as it is at one instant, to a new file, while others go on using it.

The file appears only when it is whole. dibs restore reads it into SQLite or PostgreSQL.`,
		Example: "  dibs backup --database fleet.db fleet-monday.dibs.gz",
		Args:    oneBackupFile,
		RunE:    func(cmd *cobra.Command, args []string) error { return a.backup(cmd, args[0]) },
	}
}

func oneBackupFile(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" || args[0] == "-" {
		return usageError(cmd, "Give the path of one backup file, and name the database with --database.")
	}
	return nil
}

func (a *app) backup(cmd *cobra.Command, path string) error {
	database, err := a.database(cmd)
	if err != nil {
		return err
	}
	a.warnOfDatabase(connect.DatabaseWarning(database, a.Hooks))
	var info store.BackupInfo
	err = writeNewFile(path, func(w io.Writer) (err error) {
		info, err = store.Backup(cmd.Context(), database, w)
		return err
	})
	if errors.Is(err, fs.ErrExist) {
		return api.Errorf(api.Conflict, "File exists",
			"%s exists, and a backup overwrites nothing. Name a new file.", path)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return api.Errorf(api.Invalid, "Backup not written",
			"%s cannot be written: %v. Check that its folder exists, is writable and has room.", path, failed.Err)
	}
	if err != nil {
		return err
	}
	return a.printBackup(info)
}

func (a *app) printBackup(info store.BackupInfo) error {
	table := output.NewTable("DATABASE ID", "REVISION", "TAKEN")
	table.Add(info.Identity, output.Count(info.Revision), output.Time(info.TakenAt))
	return a.print(info, table)
}

// writeNewFile makes a file that only its owner can read. The file gets its name only once it is
// whole and on the disk. If the name is taken, the error is [fs.ErrExist].
func writeNewFile(path string, write func(io.Writer) error) error {
	if _, err := os.Lstat(path); err == nil {
		return fs.ErrExist
	}
	folder := filepath.Dir(path)
	partial, err := os.CreateTemp(folder, ".dibs-partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	writeErr := writeAndSync(partial, write)
	closeErr := partial.Close()
	if err := cmp.Or(writeErr, closeErr); err != nil {
		return err
	}
	// Unlike a rename, a link cannot replace a file that has appeared meanwhile. Some file systems have no links.
	err = os.Link(partial.Name(), path)
	if err != nil && !errors.Is(err, fs.ErrExist) {
		err = os.Rename(partial.Name(), path)
	}
	syncFolder(folder)
	return err
}

func writeAndSync(file *os.File, write func(io.Writer) error) error {
	buffered := bufio.NewWriterSize(file, 1<<20)
	if err := write(buffered); err != nil {
		return err
	}
	if err := buffered.Flush(); err != nil {
		return err
	}
	return file.Sync()
}

// syncFolder puts a new file's name on the disk. It ignores failures, since not every system can sync a folder.
func syncFolder(path string) {
	folder, err := os.Open(path)
	if err != nil {
		return
	}
	defer folder.Close()
	_ = folder.Sync()
}
