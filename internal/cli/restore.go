package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "restore FILE",
		Short: "Fill a new database from a backup",
		Long: `Fill a new SQLite file, or an empty PostgreSQL database, from a backup of either.

The database gets the backup's identity, so Terraform states and tokens work with it. Stop using
the old database first: two copies would each grant the same hardware.

Its webhooks are paused, so that a copy posts nothing. dibs webhook resume starts each again.`,
		Example: "  dibs restore --database postgres://db.example.com/dibs fleet-monday.dibs.gz",
		Args:    oneBackupFile,
		RunE:    func(cmd *cobra.Command, args []string) error { return a.restore(cmd, args[0]) },
	}
}

func (a *app) restore(cmd *cobra.Command, path string) error {
	database, err := a.database(cmd)
	if err != nil {
		return err
	}
	a.warnOfDatabase(connect.DatabaseWarning(database, a.Hooks))
	backup, err := os.Open(path)
	if err != nil {
		return api.Errorf(api.Invalid, "Backup not readable",
			"%v. Give the path of a file that dibs backup wrote.", err)
	}
	defer backup.Close()
	info, err := store.Restore(cmd.Context(), database, backup)
	if err != nil {
		return err
	}
	return a.printBackup(info)
}
