package cli

import (
	"fmt"
	"log/slog"
	"strings"
	_ "time/tzdata" // the dashboard's time zones, on systems that have none

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/dashboard"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/server"
)

func (a *app) uiCommand() *cobra.Command {
	var config server.Config
	cmd := &cobra.Command{
		Use: "ui", Short: "Show a database's dashboard in a browser", Args: noArguments,
		Long: "Serve the dashboard of a database to this machine, until interrupted, and print the link that opens it.\n" +
			"It only reads, and no one gets in without that link. With an endpoint, print the address of that server's dashboard.",
		Example: "  dibs ui\n  dibs ui --database fleet.db --listen 127.0.0.1:8080",
		RunE: func(cmd *cobra.Command, _ []string) (err error) {
			if settings := a.flags.Or(a.Getenv); settings.Endpoint != "" {
				if config.Listen != "" {
					return usageError(cmd, "--listen is for a database's dashboard, and the endpoint that is set has its own. Leave it out, or name a database with --database.")
				}
				if _, err := a.connect(); err != nil { // which checks the settings, and sends nothing
					return err
				}
				return a.printLink("The server has the dashboard. Sign in with your token at", strings.TrimRight(settings.Endpoint, "/")+dashboard.Root)
			}
			if config.Database, err = a.database(cmd); err != nil {
				return err
			}
			config.Now, config.Log = a.Hooks.Now, a.logger(slog.LevelError)
			running, err := server.StartLocal(cmd.Context(), config)
			if err != nil {
				return err
			}
			_ = a.printLink("Open this link, and press Ctrl-C when you are done:", running.Link) // the server must be closed in any case
			return running.Wait(cmd.Context())
		},
	}
	cmd.Flags().StringVar(&config.Listen, "listen", "", "loopback HOST:PORT to listen on (default "+server.LocalAddress+", or a free port)")
	return cmd
}

func (a *app) printLink(preface, link string) error {
	if a.json {
		return writeJSON(a.Stdout, map[string]string{"url": link})
	}
	a.notef("%s", preface)
	_, err := fmt.Fprintln(a.Stdout, printable(link))
	return err
}
