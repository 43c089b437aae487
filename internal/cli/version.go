package cli

import (
	"runtime"
	"strings"

	"github.com/spf13/cobra"
)

// addVersion adds the version command, and the flag that means the same.
func (a *app) addVersion(root *cobra.Command) {
	root.AddCommand(&cobra.Command{
		Use: "version", Short: "Print the version of this program", Args: noArguments,
		RunE: func(*cobra.Command, []string) error { return a.printVersion() },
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
	t := newTable()
	t.add(strings.Join([]string{"dibs", a.Version, platform, runtime.Version()}, " "))
	return a.print(map[string]string{"version": a.Version, "platform": platform, "go": runtime.Version()}, t)
}
