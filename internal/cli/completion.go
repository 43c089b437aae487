package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/complete"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/usage"
)

// completions says what a shell offers for a command's arguments, or for one of its flags. A key is
// a command, a flag or both. For anything else the shell offers nothing, not even the names of files.
func (a *app) completions() map[string]cobra.CompletionFunc {
	webhooks := a.lookUp(complete.ObjectNames(complete.WebhookName))
	instances := a.lookUp(complete.InstanceNames(complete.AnyInstance))
	types := a.lookUp(complete.ObjectNames(complete.TypeName))
	attributes := a.lookUp(complete.AttributeNames)
	return map[string]cobra.CompletionFunc{
		"--database": complete.Files,
		"--ca-file":  complete.Files,
		"--project":  a.lookUp(complete.ObjectNames(complete.ProjectName)),

		"reserve":             complete.Once(complete.GPUStrings),
		"reserve --gpu":       complete.GPUStrings,
		"reserve --device":    complete.Models,
		"reserve --partition": complete.Partitions,
		"reserve --class":     complete.OneOf(api.Classes()...),
		"reserve --strategy":  complete.OneOf(demand.Strategies()...),
		"reserve --blueprint": complete.Files,
		"reserve --type":      types,
		"reserve --instance":  instances,
		"reserve --where":     complete.Unfinished(attributes),
		"reserve --prefer":    complete.Unfinished(attributes),
		"reserve --topology":  complete.Topology(attributes),

		"reserve --colocate-by": attributes,
		"reserve --on-degraded": complete.OneOf(api.OnDegradedKeep, api.OnDegradedRepair),

		"run":             complete.Files,
		"run --gpu":       complete.GPUStrings,
		"run --device":    complete.Models,
		"run --partition": complete.Partitions,
		"run --class":     complete.OneOf(api.Classes()...),
		"run --strategy":  complete.OneOf(demand.Strategies()...),
		"run --blueprint": complete.Files,
		"run --type":      types,
		"run --instance":  instances,
		"run --where":     complete.Unfinished(attributes),
		"run --prefer":    complete.Unfinished(attributes),
		"run --in":        a.lookUp(complete.ClaimNames(complete.OwnClaim)),

		"show":    complete.Once(a.lookUp(complete.ClaimNames(complete.AnyClaim))),
		"wait":    complete.Once(a.lookUp(complete.ClaimNames(complete.UnstartedClaim))),
		"renew":   complete.Once(a.lookUp(complete.ClaimNames(complete.AnyClaim))),
		"release": a.lookUp(complete.ClaimNames(complete.OwnClaim)),
		"repair":  complete.Once(a.lookUp(complete.ClaimNames(complete.OwnDegradedClaim))),

		"hand-over": a.lookUp(complete.ClaimNames(complete.AnyClaim)),

		"usage --by": complete.OneOf(usage.FixedKeys()...),

		"show --instance": instances,
		"list --instance": instances,

		"down":           complete.Once(instances),
		"up":             complete.Once(a.lookUp(complete.InstanceNames(complete.HasFault))),
		"ready":          complete.Once(a.lookUp(complete.InstanceNames(complete.AwaitsCleaning))),
		"janitor":        complete.Files,
		"janitor --type": types,

		"events --kind": complete.OneOf(api.Kinds()...),

		"discover":           complete.Files,
		"discover --from":    complete.OneOf(discover.Formats()...),
		"discover --to":      complete.OneOf("hcl", "yaml"),
		"discover --decimal": complete.OneOf(".", ","),

		"check":   complete.Once(complete.Files),
		"backup":  complete.Once(complete.Files),
		"restore": complete.Once(complete.Files),

		"serve --tls-cert":  complete.Files,
		"serve --tls-key":   complete.Files,
		"serve --log-level": complete.OneOf("debug", "info", "warn", "error"),

		"token create --role": complete.OneOf(api.Roles()...),
		"token revoke":        complete.Once(a.lookUp(complete.ObjectNames(complete.TokenName))),

		"webhook create --url-file":    complete.Files,
		"webhook create --secret-file": complete.Files,
		"webhook create --events":      complete.OneOf(api.Actions()...),
		"webhook update":               complete.Once(webhooks),
		"webhook update --url-file":    complete.Files,
		"webhook update --secret-file": complete.Files,
		"webhook update --events":      complete.OneOf(api.Actions()...),
		"webhook test":                 complete.Once(webhooks),
		"webhook resume":               complete.Once(webhooks),
		"webhook delete":               complete.Once(webhooks),
	}
}

func (a *app) addCompletions(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	for key, offer := range a.completions() {
		if err := registerCompletion(root, key, offer); err != nil {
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

func registerCompletion(root *cobra.Command, key string, offer cobra.CompletionFunc) error {
	path, flag, isFlag := strings.Cut(key, "--")
	cmd, _, err := root.Find(strings.Fields(path))
	if err != nil {
		return err
	}
	if isFlag {
		return cmd.RegisterFlagCompletionFunc(flag, offer)
	}
	cmd.ValidArgsFunction = offer
	return nil
}

// lookUp offers names from the database or server of the command line that is being completed.
func (a *app) lookUp(source complete.Source) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		// The flags have been parsed only by now.
		from := complete.Origin{Settings: a.settings(), Hooks: a.Hooks, OnlyProject: a.flags.Project}
		return complete.Names(cmd.Context(), from, source, args, typed), cobra.ShellCompDirectiveNoFileComp
	}
}
