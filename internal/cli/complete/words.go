// Package complete supplies the words that a shell offers for the arguments and flags of the dibs command.
package complete

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
)

// Files lets the shell offer the names of files.
func Files(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

// Once completes only the first argument, for a command that takes no more.
func Once(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

// OneOf offers fixed values.
func OneOf[T ~string](values ...T) cobra.CompletionFunc {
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

// GPUStrings offers models until only one matches what is typed, and then offers that model with each count.
func GPUStrings(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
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

// Partitions offers the partitions of the model in --device or, without that flag, of every model.
func Partitions(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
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
