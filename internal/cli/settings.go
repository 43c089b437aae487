package cli

import (
	"cmp"
	"context"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
)

func (a *app) addSettings(root *cobra.Command) {
	flags := root.PersistentFlags()
	flags.StringVar(&a.flags.Database, "database", "",
		"SQLite path or postgres:// URL to open with no server (DIBS_DATABASE; default dibs.db)")
	flags.StringVar(&a.flags.Endpoint, "endpoint", "", "URL of a dibs server (DIBS_ENDPOINT)")
	flags.StringVar(&a.flags.Token, "token", "",
		"bearer token for the server (DIBS_TOKEN, which other users cannot see)")
	flags.StringVar(&a.flags.CAFile, "ca-file", "", "PEM file of extra certificates to trust (DIBS_CA_FILE)")
	flags.StringVar(&a.flags.Project, "project", "",
		"project of claims (DIBS_PROJECT; default the token's, else default)")
}

// refuseEmptySettings refuses a flag such as --database "$DB" where the shell variable was never set.
// The command would otherwise work on the default database without a word.
func refuseEmptySettings(cmd *cobra.Command, _ []string) error {
	return refuseEmptyFlags(cmd, "database", "endpoint", "token", "ca-file", "project")
}

// refuseEmptyFlags refuses each of the named flags if it is given an empty value.
func refuseEmptyFlags(cmd *cobra.Command, names ...string) error {
	for _, name := range names {
		if flag := cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return usageError(cmd, "--%s is empty. Give it a value, or leave it out.", name)
		}
	}
	return nil
}

// settings returns the settings of the flags, with the environment filling in the rest.
func (a *app) settings() connect.Settings { return a.flags.Or(a.Getenv) }

// connect returns the connection that the settings name. It never creates a database. [Run] closes the connection.
func (a *app) connect() (*connect.Connection, error) {
	if a.connection != nil {
		return a.connection, nil
	}
	connection, err := connect.OpenExisting(a.settings(), a.Hooks)
	if err != nil {
		return nil, err
	}
	a.connection = connection
	a.warnOfDatabase(connection.Warning)
	return connection, nil
}

// database returns the path or URL for a command that opens the database itself, and so cannot use a server.
func (a *app) database(cmd *cobra.Command) (string, error) {
	settings := a.settings()
	onlyEndpoint := settings.Endpoint != "" && settings.Database == ""
	if a.flags.Endpoint != "" || onlyEndpoint {
		return "", api.Errorf(api.Invalid, "No database named",
			"%s opens a database itself, and cannot use the endpoint that is set. Name one with --database.",
			cmd.CommandPath())
	}
	return cmp.Or(settings.Database, connect.DefaultDatabase), nil
}

// finder connects, and returns a finder of claims that --project narrows.
func (a *app) finder(ctx context.Context) (claims.Finder, error) {
	connection, err := a.connect()
	if err != nil {
		return claims.Finder{}, err
	}
	return claims.NewFinder(ctx, connection, a.flags.Project)
}

// findClaim is the first step of a command that works on one claim.
func (a *app) findClaim(ctx context.Context, nameOrID string) (claims.Finder, claims.Claim, error) {
	finder, err := a.finder(ctx)
	if err != nil {
		return claims.Finder{}, claims.Claim{}, err
	}
	found, err := finder.Find(ctx, nameOrID)
	return finder, found, err
}
