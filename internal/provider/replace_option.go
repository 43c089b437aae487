package provider

import (
	"fmt"
	"os"
	"slices"
	"strings"
)

// replaceOptions lists the addresses that the running Terraform was given with -replace.
//
// The plugin protocol does not carry them, so they are read from the variables that add arguments and, on Linux,
// from the parent process's command line. They only decide whether a plan warns.
func replaceOptions(getenv func(string) string) []string {
	commandLine, _ := os.ReadFile(fmt.Sprintf("/proc/%d/cmdline", os.Getppid()))
	added := getenv("TF_CLI_ARGS") + " " + getenv("TF_CLI_ARGS_plan") + " " + getenv("TF_CLI_ARGS_apply")
	arguments := slices.Concat(strings.Split(string(commandLine), "\x00"), strings.Fields(added))

	var addresses []string
	for i, argument := range arguments {
		option, address, hasValue := strings.Cut(argument, "=")
		if option != "-replace" && option != "--replace" {
			continue
		}
		if !hasValue && i+1 < len(arguments) {
			address = arguments[i+1]
		}
		addresses = append(addresses, address)
	}
	return addresses
}
