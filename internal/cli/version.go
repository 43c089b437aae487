package cli

import (
	"fmt"
	"runtime"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
)

// addVersion adds the version command, and the flag that means the same.
func (a *app) addVersion(root *cobra.Command) {
	root.AddCommand(&cobra.Command{
		Use:   "version",
		Short: "Print the version of this program",
		Args:  noArguments,
		RunE:  func(*cobra.Command, []string) error { return a.printVersion() },
	})
	asked := root.Flags().Bool("version", false, "print the version of this program")
	root.RunE = func(cmd *cobra.Command, _ []string) error {
		if *asked {
			return a.printVersion()
		}
		return cmd.Help()
	}
}

func (a *app) printVersion() error {
	platform := runtime.GOOS + "/" + runtime.GOARCH
	if a.json {
		fields := map[string]string{"version": a.Version, "platform": platform, "go": runtime.Version()}
		return output.WriteJSON(a.Stdout, fields)
	}
	return a.printLine(fmt.Sprintf("dibs %s %s %s", a.Version, platform, runtime.Version()))
}
