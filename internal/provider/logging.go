package provider

import (
	"cmp"
	"os"
)

// sdkLogVariables set the levels of the loggers of the plugin libraries. A logger does not inherit its root's level.
var sdkLogVariables = []string{"TF_LOG_SDK", "TF_LOG_SDK_PROTO", "TF_LOG_SDK_FRAMEWORK"}

// matchTerraformLogLevel keeps the plugin libraries from writing log lines that Terraform would drop.
//
// By default they log at the level trace, and leave the filtering to Terraform. The framework then writes a line
// for every value in a resource, and each line takes longer than the last, because it looks up its logger through
// a context that has grown by one link for each earlier value. So time grows with the square of a claim's size.
//
// The libraries read their levels from the environment alone. A level that the user has set there is kept.
func matchTerraformLogLevel() error {
	level := cmp.Or(os.Getenv("TF_LOG_SDK"), os.Getenv("TF_LOG_PROVIDER"), os.Getenv("TF_LOG"), "off")
	for _, name := range sdkLogVariables {
		if err := os.Setenv(name, cmp.Or(os.Getenv(name), level)); err != nil {
			return err
		}
	}
	return nil
}
