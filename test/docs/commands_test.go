package docs_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli"
)

// helpToMarkdown escapes what Markdown would read as markup, and makes a list of indented lines.
var helpToMarkdown = strings.NewReplacer(
	`\`, `\\`, "<", `\<`, "*", `\*`, "[", `\[`, "$", `\$`, "\n- ", "\n\\- ",
	"\n  ", "\n- ",
)

func TestGeneratedPageOfCommandsIsCurrent(t *testing.T) {
	root := cli.Command()
	var page strings.Builder
	page.WriteString(referenceHeader("Commands", "Every command of dibs, with its flags.", "the commands' help"))
	page.WriteString("This page has what `dibs COMMAND --help` prints. ")
	page.WriteString("[The command line](cli.md) explains settings, output and exit statuses.\n\n")
	fmt.Fprintf(&page, "The commands share these flags:\n\n```text\n%s```\n", root.PersistentFlags().FlagUsages())
	writeSubcommands(&page, root)
	expectGenerated(t, "docs/guides/commands.md", page.String())
}

func writeSubcommands(page *strings.Builder, parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if !cmd.IsAvailableCommand() {
			continue
		}
		// The subcommands of completion have cobra's own long instructions for each shell.
		if cmd.HasSubCommands() && cmd.Name() != "completion" {
			writeSubcommands(page, cmd)
			continue
		}
		writeCommand(page, cmd)
	}
}

func writeCommand(page *strings.Builder, cmd *cobra.Command) {
	description := strings.TrimSpace(cmd.Long)
	if description == "" {
		description = cmd.Short + "."
	}
	fmt.Fprintf(page, "\n## %s\n\n%s\n", cmd.CommandPath(), helpToMarkdown.Replace(description))

	usage := cmd.UseLine() + "\n"
	if flags := cmd.LocalFlags().FlagUsages(); flags != "" {
		usage += "\n" + flags
	}
	fmt.Fprintf(page, "\n```text\n%s```\n", usage)

	if cmd.Example != "" {
		unindented := strings.ReplaceAll("\n"+cmd.Example, "\n  ", "\n")
		fmt.Fprintf(page, "\n```shell%s\n```\n", unindented)
	}
}

// referenceHeader is the front matter and the title of a generated page.
func referenceHeader(title, description, source string) string {
	const header = `---
# make docs generates this page from %s.
page_title: %q
subcategory: "Reference"
description: %q
---

# %[2]s

`
	return fmt.Sprintf(header, source, title, description)
}
