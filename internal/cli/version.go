package cli

import (
	"runtime"

	"github.com/spf13/cobra"
)

func (a *app) versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version of this program", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			platform := runtime.GOOS + "/" + runtime.GOARCH
			t := newTable()
			t.add("dibs " + a.Version + " " + platform + " " + runtime.Version())
			return a.print(map[string]string{"version": a.Version, "platform": platform, "go": runtime.Version()}, t)
		},
	}
}
