package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// discovery is one run of dibs discover.
type discovery struct {
	*app
	options                 discover.Options
	to                      string
	standalone              bool
	models, columns, labels []string
	// shown is the count in the line of progress, which is on the screen unless that is 0.
	shown int
}

func (a *app) discoverCommand() *cobra.Command {
	d := &discovery{app: a}
	cmd := &cobra.Command{
		Use:   "discover [FILE...]",
		Short: "Write the inventory of this host, a cluster or a spreadsheet as HCL or YAML",
		Long: `Write resource types and instances to standard output, as HCL or as YAML for the fleet module.

With no file, it describes this host. A file, or - for standard input, may hold:
  the output of nvidia-smi -L, -q -x or --query-gpu, or of amd-smi static --json
  the output of kubectl get nodes,resourceslices, as JSON or YAML
  a slurm.conf, or the output of scontrol show nodes, sinfo or pbsnodes -av
  a spreadsheet, saved as CSV

What is left out or interpreted is noted on standard error. No database is opened.`,
		Example: `  dibs discover > fleet.tf
  kubectl get nodes -o json | dibs discover - > fleet.tf
  dibs discover --to yaml --column 'Asset=name' machines.csv > fleet.yaml`,
		RunE: d.run,
	}
	flags := cmd.Flags()
	flags.StringVar((*string)(&d.options.Format), "from", "",
		"`format` of the input: "+spell.Or(discover.Formats())+" (default: detected)")
	flags.StringVar(&d.to, "to", "hcl", "`format` of the output: hcl or yaml")
	flags.BoolVar(&d.standalone, "standalone", false,
		"start the HCL with required_providers (default: unless a .tf file in this folder has it)")
	flags.StringVar(&d.options.Name, "name", "",
		"name of this host, or of the one on which nvidia-smi or amd-smi ran (default: the host's, or the file's)")
	flags.StringVar(&d.options.Type, "type", discover.DefaultType, "resource type of instances whose source names none")
	flags.StringArrayVar(&d.models, "model", nil,
		"`PRODUCT=MODEL`: read a product name as another, as in a100=A100_80G; repeatable")
	flags.StringArrayVar(&d.columns, "column", nil,
		"`HEADER=MEANING`: read a column as if headed otherwise, or as attribute or ignore; repeatable")
	flags.StringArrayVar(&d.labels, "label", nil,
		"`LABEL[=ATTRIBUTE]`: keep a Kubernetes node label as an attribute; repeatable")
	flags.StringSliceVar(&d.options.Query, "query", nil,
		"`fields` that --query-gpu was given, for nvidia-smi CSV without a header")
	flags.StringVar(&d.options.Decimal, "decimal", "",
		"decimal `mark` of a spreadsheet, . or , (default: as its numbers show)")
	flags.StringVar(&d.options.Encoding, "encoding", "",
		"encoding of files that are not Unicode, such as windows-1251 or shift_jis")
	return cmd
}

func (d *discovery) run(cmd *cobra.Command, paths []string) error {
	if err := d.readFlags(cmd); err != nil {
		return err
	}
	fleet, err := d.find(cmd.Context(), paths)
	d.clearProgress()
	if _, inInput := errors.AsType[*discover.Error](err); inInput {
		return api.Errorf(api.Invalid, "Nothing written", "%v", err)
	} else if err != nil {
		return err
	}
	if d.json {
		return output.WriteJSON(d.Stdout, fleet)
	}
	if !cmd.Flags().Changed("standalone") {
		d.standalone = d.to == "hcl" && !d.folderRequiresProviders()
	}
	if err := d.write(fleet); err != nil {
		return fmt.Errorf("The output cannot be written: %w.", err)
	}
	for _, note := range fleet.Notes {
		d.notef("Note: %s", note)
	}
	d.notef("Found %s.", fleet.Summary())
	return nil
}

func (d *discovery) readFlags(cmd *cobra.Command) error {
	if d.to != "hcl" && d.to != "yaml" {
		return usageError(cmd, "--to %s is not a format. Choose hcl or yaml.", spell.Quote(d.to))
	}
	if d.json && cmd.Flags().Changed("to") {
		return usageError(cmd, "--json and --to each choose the format of the output. Keep one.")
	}
	if err := refuseEmptyFlags(cmd, "name", "type"); err != nil {
		return err
	}
	for i, label := range d.labels {
		if !strings.Contains(label, "=") {
			d.labels[i] += "=" + label
		}
	}
	var modelErr, columnErr, labelErr error
	d.options.Models, modelErr = flagPairs(cmd, "model", d.models)
	d.options.Columns, columnErr = flagPairs(cmd, "column", d.columns)
	d.options.Labels, labelErr = flagPairs(cmd, "label", d.labels)
	return cmp.Or(modelErr, columnErr, labelErr)
}

// flagPairs reads the values of a flag of the form KEY=VALUE, where a key may hold "=".
func flagPairs(cmd *cobra.Command, flag string, values []string) (map[string]string, error) {
	pairs := map[string]string{}
	for _, value := range values {
		i := strings.LastIndexByte(value, '=')
		if i < 1 || i == len(value)-1 {
			return nil, usageError(cmd, "--%s %s needs a name on each side of an equals sign.",
				flag, spell.Quote(value))
		}
		pairs[value[:i]] = value[i+1:]
	}
	return pairs, nil
}

func (d *discovery) find(ctx context.Context, paths []string) (*discover.Fleet, error) {
	if len(paths) == 0 && d.options.Format == "" {
		if isRedirected(d.Stdin) { // reading it unasked would hang under ssh
			d.notef("Note: This describes the host. To read standard input, pass - as the file.")
		}
		return discover.Host(ctx, d.options)
	}
	if len(paths) == 0 {
		paths = []string{"-"}
	}
	var stdin io.ReadCloser
	if slices.Contains(paths, "-") {
		stdin = interruptible(ctx, d.Stdin)
		defer stdin.Close()
	}
	var sources []discover.Source
	for _, path := range paths {
		if path == "-" {
			sources = append(sources, discover.Source{Reader: stdin})
		} else {
			sources = append(sources, discover.Source{Path: path})
		}
	}
	d.options.Progress = func(source string, instances int) {
		d.showProgress("Reading "+filepath.Base(source), instances)
	}
	fleet, err := discover.Read(d.options, sources...)
	return fleet, cmp.Or(ctx.Err(), err)
}

// interruptible returns a reader of the stream whose reads end when the context does.
func interruptible(ctx context.Context, stream io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { reader.Close() })
	go func() {
		_, err := io.Copy(writer, stream)
		writer.CloseWithError(err)
	}()
	return reader
}

// isRedirected reports whether a stream is a pipe or a file.
func isRedirected(stream any) bool {
	file, ok := stream.(fs.File)
	if !ok {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&fs.ModeCharDevice == 0
}

var (
	requirements = regexp.MustCompile(`(?m)^\s*(terraform\s*\{\s*)?required_providers\s*\{`)
	requiresDibs = regexp.MustCompile(`\bdibs"?\s*=`)
)

// folderRequiresProviders reports whether the current folder has the block that
// Terraform allows only once, and says so if that lacks dibs.
func (d *discovery) folderRequiresProviders() bool {
	files, _ := filepath.Glob("*.tf") // the pattern is well formed
	for _, file := range files {
		content, _ := os.ReadFile(file) // Terraform reports one that cannot be read
		if !requirements.Match(content) {
			continue
		}
		if !requiresDibs.Match(content) {
			d.notef("Note: %s has required_providers without dibs. Add to it: %s", file, discover.Requirement)
		}
		return true
	}
	return false
}

func (d *discovery) write(fleet *discover.Fleet) error {
	defer d.clearProgress()
	written := func(instances int) {
		if isRedirected(d.Stdout) { // on one screen, the output is its own progress
			d.showProgress("Writing", instances)
		}
	}
	if d.to == "yaml" {
		return fleet.WriteYAML(d.Stdout, written)
	}
	if d.standalone {
		if _, err := io.WriteString(d.Stdout, discover.Requirements+"\n"); err != nil {
			return err
		}
	}
	return fleet.WriteHCL(d.Stdout, written)
}

func (d *discovery) showProgress(doing string, instances int) {
	const step = 500
	if d.Terminal && instances >= d.shown+step {
		d.shown = instances
		line := fmt.Sprintf("%.40s: %s", output.Printable(doing), spell.Count(instances, "instance"))
		fmt.Fprintf(d.Stderr, "\r%-*s", progressWidth, line)
	}
}

const progressWidth = 60

func (d *discovery) clearProgress() {
	if d.shown > 0 {
		fmt.Fprintf(d.Stderr, "\r%*s\r", progressWidth, "")
	}
	d.shown = 0
}
