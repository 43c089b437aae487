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

// Partitions offers the partitions of the models in --device or, without that flag, of every model.
func Partitions(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	list, _, _ := strings.Cut(cmd.Flag("device").Value.String(), ":")
	models := strings.Split(list, ",")
	var names []string
	for _, accelerator := range catalog.All() {
		if list == "" || slices.Contains(models, accelerator.Name) {
			names = append(names, accelerator.Partitions...)
		}
	}
	slices.Sort(names)
	return startingWith(typed, slices.Compact(names)), cobra.ShellCompDirectiveNoFileComp
}

// Models offers the models of the catalog. After a comma, it offers the list with each model that it lacks.
func Models(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	listed := typed[:strings.LastIndex(typed, ",")+1]
	taken := strings.Split(listed, ",")
	var lists []string
	for _, name := range catalog.Names() {
		if !slices.Contains(taken, name) {
			lists = append(lists, listed+name)
		}
	}
	return startingWith(typed, lists), cobra.ShellCompDirectiveNoFileComp
}

// Unfinished offers words after which the shell adds no space, because the value goes on.
func Unfinished(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		words, directive := complete(cmd, args, typed)
		return words, directive | cobra.ShellCompDirectiveNoSpace
	}
}

// Topology offers attributes until an equals sign is typed, and then that attribute with each rule.
func Topology(attributes cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		attribute, _, hasRule := strings.Cut(typed, "=")
		if !hasRule {
			return Unfinished(attributes)(cmd, args, typed)
		}
		levels := []string{attribute + "=same", attribute + "=fewest", attribute + "=distinct"}
		return startingWith(typed, levels), cobra.ShellCompDirectiveNoFileComp
	}
}
