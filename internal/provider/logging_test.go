package provider

import (
	"os"
	"strings"
	"testing"
)

func TestThePluginLibrariesLogOnlyWhatTerraformWouldShow(t *testing.T) {
	for name, c := range map[string]struct {
		env  map[string]string
		want string
	}{
		"no log":       {nil, "off off off"},
		"all logs":     {map[string]string{"TF_LOG": "debug"}, "debug debug debug"},
		"providers'":   {map[string]string{"TF_LOG": "trace", "TF_LOG_PROVIDER": "warn"}, "warn warn warn"},
		"one logger's": {map[string]string{"TF_LOG": "info", "TF_LOG_SDK_PROTO": "off"}, "info off info"},
	} {
		t.Run(name, func(t *testing.T) {
			for _, variable := range append([]string{"TF_LOG", "TF_LOG_PROVIDER"}, sdkLogVariables...) {
				t.Setenv(variable, c.env[variable])
			}
			if err := matchTerraformLogLevel(); err != nil {
				t.Fatal(err)
			}
			var got []string
			for _, variable := range sdkLogVariables {
				got = append(got, os.Getenv(variable))
			}
			if strings.Join(got, " ") != c.want {
				t.Errorf("%q are %q, want %q", sdkLogVariables, got, c.want)
			}
		})
	}
}
