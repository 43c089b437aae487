package cli

import (
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/server"
)

func (a *app) serveCommand() *cobra.Command {
	var config server.Config
	var level slog.Level
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve a database to many users over HTTP",
		Long: "Serve a database to many users over HTTP, until interrupted. " +
			"A browser finds the dashboard at the same address.\n\n" +
			connect.EnvAdminToken + " sets an administrator's token. " +
			"Without it, a first start makes one and prints it once.",
		Example: `  dibs serve --database fleet.db
  dibs serve --database postgres://db.example.com/dibs --listen :7419 --tls-cert cert.pem --tls-key key.pem`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.serve(cmd, config, level) },
	}
	flags := cmd.Flags()
	flags.StringVar(&config.Listen, "listen", "127.0.0.1:7419", "HOST:PORT to listen on; port 0 picks a free one")
	flags.StringVar(&config.TLSCert, "tls-cert", "", "PEM file of the server's certificate chain")
	flags.StringVar(&config.TLSKey, "tls-key", "", "PEM file of the certificate's private key")
	flags.BoolVar(&config.InsecureHTTP, "insecure-http", false,
		"allow plain HTTP beyond loopback, as behind a proxy that ends TLS")
	flags.TextVar(&level, "log-level", slog.LevelInfo, "least `level` to log: debug (adds reads), info, warn or error")
	return cmd
}

func (a *app) serve(cmd *cobra.Command, config server.Config, level slog.Level) error {
	database, err := a.database(cmd)
	if err != nil {
		return err
	}
	config.Database = database
	config.AdminToken = strings.TrimSpace(a.Getenv(connect.EnvAdminToken))
	config.Now = a.Hooks.Now
	config.Log = a.logger(level)
	if warning := connect.DatabaseWarning(database, a.Hooks); warning != "" {
		config.Log.Warn(warning)
	}
	running, err := server.Start(cmd.Context(), config)
	if err != nil {
		return err
	}
	a.printListening(running)
	return running.Wait(cmd.Context())
}

func (a *app) logger(level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: level}
	if a.json {
		return slog.New(slog.NewJSONHandler(a.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(a.Stderr, options))
}

// printListening writes to standard output, which keeps a new token out of the log.
// It ignores a failure to write, since the server is of use even if nobody reads this.
func (a *app) printListening(running *server.Server) {
	if a.json {
		type listening struct {
			Endpoint   string `json:"endpoint"`
			AdminToken string `json:"admin_token,omitempty"`
		}
		_ = output.WriteJSON(a.Stdout, listening{Endpoint: running.URL, AdminToken: running.FirstToken})
		return
	}
	if running.FirstToken != "" {
		fmt.Fprintf(a.Stdout, "This administrator's token is shown only once:\n\n  %s\n\n", running.FirstToken)
	}
	fmt.Fprintf(a.Stdout, "Listening on %s\n", running.URL)
}
