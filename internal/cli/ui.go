package cli

import (
	"log/slog"
	"strings"
	_ "time/tzdata" // the dashboard's time zones, on systems that have none

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/dashboard"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/server"
)

func (a *app) uiCommand() *cobra.Command {
	var listen string
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Show a database's dashboard in a browser",
		Long: `Serve the dashboard of a database to this machine, until interrupted, and print the link that opens it.
It only reads, and no one gets in without that link. With an endpoint, print the address of that server's dashboard.`,
		Example: `  dibs ui
  dibs ui --database fleet.db --listen 127.0.0.1:8080`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			endpoint := a.settings().Endpoint
			if endpoint == "" {
				return a.serveDashboard(cmd, listen)
			}
			if listen != "" {
				return usageError(cmd, "--listen is for a database's dashboard, and the endpoint that is set has "+
					"its own. Leave it out, or name a database with --database.")
			}
			return a.printServerDashboard(endpoint)
		},
	}
	cmd.Flags().StringVar(&listen, "listen", "",
		"loopback HOST:PORT to listen on (default "+server.LocalAddress+", or a free port)")
	return cmd
}

func (a *app) serveDashboard(cmd *cobra.Command, listen string) error {
	database, err := a.database(cmd)
	if err != nil {
		return err
	}
	a.warnOfDatabase(connect.DatabaseWarning(database, a.Hooks))
	config := server.Config{
		Database: database, Listen: listen, LocalUser: connect.LocalUser(),
		Now: a.Hooks.Now, Log: a.logger(slog.LevelError),
	}
	running, err := server.StartLocal(cmd.Context(), config)
	if err != nil {
		return err
	}
	// A failure to print must not skip Wait, which closes the server.
	_ = a.printLink("Open this link, and press Ctrl-C when you are done:", running.Link)
	return running.Wait(cmd.Context())
}

func (a *app) printServerDashboard(endpoint string) error {
	// Connecting checks the settings, and sends nothing.
	if _, err := a.connect(); err != nil {
		return err
	}
	link := strings.TrimRight(endpoint, "/") + dashboard.Root
	return a.printLink("The server has the dashboard. Sign in with your token at", link)
}

func (a *app) printLink(preface, link string) error {
	if a.json {
		return output.WriteJSON(a.Stdout, map[string]string{"url": link})
	}
	a.notef("%s", preface)
	return a.printLine(link)
}
