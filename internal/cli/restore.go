package cli

import (
	"os"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/store"
)

func (a *app) restoreCommand() *cobra.Command {
	return &cobra.Command{
		Use: "restore FILE", Short: "Fill a new database from a backup", Args: oneFile,
		Long: "Fill a new SQLite file, or an empty PostgreSQL database, from a backup of either.\n\n" +
			"The database gets the backup's identity, so Terraform states and tokens work with it. Stop using\n" +
			"the old database first: two copies would each grant the same hardware.",
		Example: "  dibs restore --database postgres://db.example.com/dibs fleet-monday.dibs.gz",
		RunE: func(cmd *cobra.Command, args []string) error {
			database, err := a.database(cmd)
			if err != nil {
				return err
			}
			backup, err := os.Open(args[0])
			if err != nil {
				return api.Errorf(api.Invalid, "Backup not readable", "%v. Give the path of a file that dibs backup wrote.", err)
			}
			defer backup.Close()
			info, err := store.Restore(cmd.Context(), database, backup)
			if err != nil {
				return err
			}
			return a.printBackup(info)
		},
	}
}
