package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
)

func (a *app) addSettings(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.flags.Database, "database", "", "SQLite path or postgres:// URL to open with no server (DIBS_DATABASE; default dibs.db)")
	flags.StringVar(&a.flags.Endpoint, "endpoint", "", "URL of a dibs server (DIBS_ENDPOINT)")
	flags.StringVar(&a.flags.Token, "token", "", "bearer token for the server (DIBS_TOKEN, which other users cannot see)")
	flags.StringVar(&a.flags.CAFile, "ca-file", "", "PEM file of extra certificates to trust (DIBS_CA_FILE)")
	flags.StringVar(&a.flags.Project, "project", "", "project of claims (DIBS_PROJECT; default the token's, else default)")
}

// refuseEmptySettings keeps a shell variable that was never set from meaning the default.
func refuseEmptySettings(cmd *cobra.Command, _ []string) error {
	for _, name := range []string{"database", "endpoint", "token", "ca-file", "project"} {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return usageError(cmd, "--%s is empty. Give it a value, or leave it out.", name)
		}
	}
	return nil
}

// connect reaches the dibs that the flags and the environment name, and never
// creates a database. [Run] closes the connection.
func (a *app) connect() (*connect.Connection, error) {
	var err error
	if a.connection == nil {
		a.connection, err = connect.OpenExisting(a.flags.Or(a.Getenv), a.Hooks)
	}
	return a.connection, err
}

// database is the location for a command that opens the database itself, and
// so cannot go through a server.
func (a *app) database(cmd *cobra.Command) (string, error) {
	settings := a.flags.Or(a.Getenv)
	if a.flags.Endpoint != "" || settings.Endpoint != "" && settings.Database == "" {
		return "", api.Errorf(api.Invalid, "No database named",
			"%s opens a database itself, and cannot use the endpoint that is set. Name one with --database.", cmd.CommandPath())
	}
	return cmp.Or(settings.Database, connect.DefaultDatabase), nil
}
