package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover"
)

// completions says what a shell offers for a command's arguments, or for one of its flags. A key is
// a command, a flag or both. For anything else the shell offers nothing, not even the names of files.
func (a *app) completions() map[string]cobra.CompletionFunc {
	instances := a.lookUp(objectNames(instanceName))
	types := a.lookUp(objectNames(typeName))
	return map[string]cobra.CompletionFunc{
		"--database": files,
		"--ca-file":  files,
		"--project":  a.lookUp(objectNames(projectName)),

		"reserve":             once(gpuStrings),
		"reserve --gpu":       gpuStrings,
		"reserve --device":    oneOf(catalog.Names()...),
		"reserve --partition": partitions,
		"reserve --class":     oneOf(api.Classes()...),
		"reserve --strategy":  oneOf(demand.Strategies()...),
		"reserve --blueprint": files,
		"reserve --type":      types,
		"reserve --instance":  instances,

		"run":             files,
		"run --gpu":       gpuStrings,
		"run --device":    oneOf(catalog.Names()...),
		"run --partition": partitions,
		"run --class":     oneOf(api.Classes()...),
		"run --strategy":  oneOf(demand.Strategies()...),
		"run --blueprint": files,
		"run --type":      types,
		"run --instance":  instances,
		"run --in":        a.lookUp(claimNames(ownClaim)),

		"show":    once(a.lookUp(claimNames(anyClaim))),
		"wait":    once(a.lookUp(claimNames(unstartedClaim))),
		"renew":   once(a.lookUp(claimNames(anyClaim))),
		"release": a.lookUp(claimNames(ownClaim)),

		"events --kind": oneOf(api.Kinds()...),

		"discover":           files,
		"discover --from":    oneOf(discover.Formats()...),
		"discover --to":      oneOf("hcl", "yaml"),
		"discover --decimal": oneOf(".", ","),

		"check":   once(files),
		"backup":  once(files),
		"restore": once(files),

		"serve --tls-cert":  files,
		"serve --tls-key":   files,
		"serve --log-level": oneOf("debug", "info", "warn", "error"),

		"token create --role": oneOf(api.Roles()...),
		"token revoke":        once(a.lookUp(objectNames(tokenName))),
	}
}

func (a *app) addCompletions(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	for key, complete := range a.completions() {
		if err := registerCompletion(root, key, complete); err != nil {
			panic(err) // the table names a command or a flag that does not exist
		}
	}
	// For a misspelt shell, cobra would succeed and print its help in place of the script.
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		if cmd.Name() == "completion" {
			cmd.Args = nil
			cmd.RunE = offerSubcommands
		}
	}
}

func registerCompletion(root *cobra.Command, key string, complete cobra.CompletionFunc) error {
	path, flag, isFlag := strings.Cut(key, "--")
	cmd, _, err := root.Find(strings.Fields(path))
	if err != nil {
		return err
	}
	if isFlag {
		return cmd.RegisterFlagCompletionFunc(flag, complete)
	}
	cmd.ValidArgsFunction = complete
	return nil
}

func files(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

// once completes only the first argument, for a command that takes no more.
func once(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

func oneOf[T ~string](values ...T) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return startingWith(typed, values), cobra.ShellCompDirectiveNoFileComp
	}
}

func startingWith[T ~string](typed string, values []T) []string {
	var matches []string
	for _, value := range values {
		if strings.HasPrefix(string(value), typed) {
			matches = append(matches, string(value))
		}
	}
	return matches
}

// gpuStrings offers models until only one matches what is typed, and then offers that model with each count.
func gpuStrings(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	var models, spellings []string
	for _, accelerator := range catalog.All() {
		if matches := startingWith(typed, accelerator.Strings()); len(matches) > 0 {
			models = append(models, accelerator.Name+":")
			spellings = append(spellings, matches...)
		}
	}
	if len(models) > 1 {
		return models, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	return spellings, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveKeepOrder
}

// partitions offers the partitions of the model in --device or, without that flag, of every model.
func partitions(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	model, _, _ := strings.Cut(cmd.Flag("device").Value.String(), ":")
	var names []string
	for _, accelerator := range catalog.All() {
		if model == "" || model == accelerator.Name {
			names = append(names, accelerator.Partitions...)
		}
	}
	slices.Sort(names)
	return startingWith(typed, slices.Compact(names)), cobra.ShellCompDirectiveNoFileComp
}
