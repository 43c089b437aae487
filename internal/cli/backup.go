package cli

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

func (a *app) backupCommand() *cobra.Command {
	return &cobra.Command{
		Use: "backup FILE", Short: "Copy a database to a new file, while it is in use", Args: oneFile,
		Long: "Copy a database, as it is at one instant, to a new file, while others go on using it.\n\n" +
			"The file appears only when it is whole. dibs restore reads it into SQLite or PostgreSQL.",
		Example: "  dibs backup --database fleet.db fleet-monday.dibs.gz",
		RunE: func(cmd *cobra.Command, args []string) error {
			database, err := a.database(cmd)
			if err != nil {
				return err
			}
			var info store.BackupInfo
			err = writeNewFile(args[0], func(w io.Writer) (err error) {
				info, err = store.Backup(cmd.Context(), database, w)
				return err
			})
			if err != nil {
				return err
			}
			return a.printBackup(info)
		},
	}
}

func oneFile(cmd *cobra.Command, args []string) error {
	if len(args) != 1 || args[0] == "" || args[0] == "-" {
		return usageError(cmd, "Give the path of one backup file, and name the database with --database.")
	}
	return nil
}

func (a *app) printBackup(info store.BackupInfo) error {
	t := newTable("DATABASE ID", "REVISION", "TAKEN")
	t.add(info.Identity, strconv.FormatInt(info.Revision, 10), timeCell(info.TakenAt))
	return a.print(info, t)
}

// writeNewFile makes a file that only its owner can read. It replaces none, and
// gives the new one its name only once it is whole and on the disk.
func writeNewFile(path string, write func(io.Writer) error) error {
	err := fs.ErrExist
	if _, absent := os.Lstat(path); absent != nil {
		err = writeAndName(path, write)
	}
	if errors.Is(err, fs.ErrExist) {
		return api.Errorf(api.Conflict, "File exists", "%s exists, and a backup overwrites nothing. Name a new file.", path)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return api.Errorf(api.Invalid, "Backup not written", "%s cannot be written: %v. Check that its folder exists, is writable and has room.", path, failed.Err)
	}
	return err
}

func writeAndName(path string, write func(io.Writer) error) error {
	partial, err := os.CreateTemp(filepath.Dir(path), ".dibs-partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	buffered := bufio.NewWriterSize(partial, 1<<20)
	if err := cmp.Or(write(buffered), buffered.Flush(), partial.Sync(), partial.Close()); err != nil {
		return err
	}
	// A link cannot replace a file that has appeared meanwhile, but some file systems have none.
	if err = os.Link(partial.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		err = os.Rename(partial.Name(), path)
	}
	if folder, unopened := os.Open(filepath.Dir(path)); unopened == nil {
		_ = errors.Join(folder.Sync(), folder.Close()) // not every system can sync a folder
	}
	return err
}
