package discover

import (
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/amdsmi"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/kubernetes"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/nvidiasmi"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/pbs"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/sheet"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/slurm"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
)

// Format is a kind of input.
type Format string

// The formats.
const (
	NvidiaSMI  Format = "nvidia-smi" // -L, -q -x, or --query-gpu as CSV
	Kubernetes Format = "kubernetes" // Nodes and ResourceSlices, as JSON or YAML
	Slurm      Format = "slurm"      // slurm.conf, scontrol show nodes, or sinfo
	CSV        Format = "csv"        // a spreadsheet
	AMDSMI     Format = "amd-smi"    // static --json
	PBS        Format = "pbs"        // pbsnodes -av
)

// Formats lists every format.
func Formats() []Format { return []Format{NvidiaSMI, Kubernetes, Slurm, CSV, AMDSMI, PBS} }

// unreadFormats are outputs that people may well save, and that cannot be read. Each says what to save instead.
var unreadFormats = []struct {
	sign   *regexp.Regexp
	advice string
}{
	{
		regexp.MustCompile(`\| NVIDIA-SMI \d`),
		"This is nvidia-smi's summary, which cuts names short. Save the output of nvidia-smi -L.",
	},
	{
		regexp.MustCompile(`=NVSMI LOG=`),
		"This is the output of nvidia-smi -q as text. Save that of nvidia-smi -q -x.",
	},
	{
		regexp.MustCompile(`(?m)^(NVIDIA-SMI has failed|Failed to initialize NVML)`),
		"nvidia-smi failed on that machine, and this is its error. Mend the driver, and save the output again.",
	},
	{
		regexp.MustCompile(`= ROCm System Management Interface =|"card\d+":\s*\{|(?m)^device,.*Card [sS]eries`),
		"This is the output of rocm-smi. Save that of " + amdsmi.Command + ".",
	},
	{
		regexp.MustCompile(`\| AMD-SMI |(?m)^GPU: \d+\s+(ASIC|BDF):|"gpu": \d+,\s*"(bdf|usage|mem_usage)"`),
		"This output of amd-smi does not name the cards in a form that is read. Save that of " + amdsmi.Command + ".",
	},
	{
		regexp.MustCompile(`(?m)^Name: +\S+\s*\nRoles: `),
		"This is the output of kubectl describe. Save that of kubectl get nodes -o json.",
	},
	{
		regexp.MustCompile(`(?m)^NAME +(STATUS +ROLES|NODE +DRIVER)`),
		"This is kubectl's table, which lacks the hardware. Save the output of the same command with -o json.",
	},
	{
		regexp.MustCompile(`<Data><Node><name>|(?m)^vnode +state +`),
		"This is the output of pbsnodes as XML or as a table. Save that of pbsnodes -a.",
	},
}

const unknownFormat = "It is not the output of nvidia-smi, amd-smi, kubectl, scontrol, sinfo or pbsnodes, " +
	`nor a slurm.conf. A spreadsheet needs a header row with a column such as "name" or "host"; ` +
	"to pick another, pass --column HEADER=name."

// read decodes a source, and hands it to the reader of its format.
func (r *run) read(s Source) *source.Listing {
	listing := &source.Listing{}
	if r.slurmFiles[absolute(s.Path)] {
		listing.Notef(source.Whole, "It has already been read, as part of a slurm.conf.")
		return listing
	}
	text, ok := readText(&listing.Report, s, r.options.Encoding)
	if !ok {
		return listing
	}
	if strings.TrimSpace(text) == "" {
		listing.Failf(source.Whole, "It is empty. If a command wrote it, check that the command succeeded.")
		return listing
	}
	parsed := r.parse(s.Path, text)
	for _, note := range listing.Notes {
		parsed.Note(source.Whole, note.Message)
	}
	if len(parsed.Machines) == 0 && !parsed.Failed() {
		parsed.Failf(source.Whole, "It lists no machines. Check that it is the right file, and complete.")
	}
	return parsed
}

func (r *run) parse(path, text string) *source.Listing {
	output := withPlainSpaces(text)
	format, advice := r.options.Format, ""
	if format == "" {
		format, advice = r.detect(output)
	}
	switch format {
	case NvidiaSMI:
		if nvidiasmi.NeedsQuery(output, r.options.Query) {
			r.markUsed("query", "")
		}
		return r.nameMachine(nvidiasmi.Read(output, r.options.Query), format, path)
	case AMDSMI:
		return r.nameMachine(amdsmi.Read(output), format, path)
	case Kubernetes:
		return r.readKubernetes(output)
	case Slurm:
		return slurm.Read(output, r.newIncluder(path, output).include)
	case PBS:
		return pbs.Read(output)
	case CSV:
		return sheet.Read(text, r.sheetSettings())
	}
	listing := &source.Listing{}
	listing.Failf(source.Whole, "%s", advice)
	return listing
}

// withPlainSpaces replaces the no-break spaces that web pages and mail put into a program's output.
func withPlainSpaces(text string) string { return strings.ReplaceAll(text, "\u00a0", " ") }

// detect returns the format of a text, or else says what to save instead. The formats with the clearest signs come
// first, since almost any text passes for a table.
func (r *run) detect(text string) (format Format, advice string) {
	switch {
	case kubernetes.Recognize(text):
		return Kubernetes, ""
	case nvidiasmi.IsList(text), nvidiasmi.IsXML(text):
		return NvidiaSMI, ""
	case amdsmi.Recognize(text):
		return AMDSMI, ""
	case slurm.Recognize(text):
		return Slurm, ""
	case pbs.Recognize(text):
		return PBS, ""
	}
	// A spreadsheet's title or data may look like a card, so its header outweighs a query's rows that have none.
	query := nvidiasmi.RecognizeQuery(text, r.options.Query, sheet.IsMachineHeader)
	if query == nvidiasmi.HeadedQuery {
		return NvidiaSMI, ""
	}
	for _, unread := range unreadFormats {
		if unread.sign.MatchString(source.Head(text)) && query == nvidiasmi.NotQuery {
			return "", unread.advice
		}
	}
	switch {
	case sheet.HasNameColumn(text, r.sheetSettings()):
		return CSV, ""
	case query == nvidiasmi.RowsOnly, r.options.Query != nil:
		return NvidiaSMI, ""
	case slurm.IsSinfo(text):
		return Slurm, ""
	case sheet.HasHeader(text, r.sheetSettings()):
		return CSV, ""
	}
	return "", unknownFormat
}

func (r *run) sheetSettings() sheet.Settings {
	return sheet.Settings{
		DecimalMark: r.options.Decimal,
		Header:      r.replaceHeader,
		Product: func(name string) string {
			replacement, _ := r.replaceProduct(name)
			return replacement
		},
	}
}

func (r *run) readKubernetes(text string) *source.Listing {
	listing := kubernetes.Read(text, r.options.Labels)
	hasNodes := false
	for _, m := range listing.Machines {
		hasNodes = hasNodes || !m.CardsOnly
		for label, attribute := range r.options.Labels {
			if _, kept := m.Attributes[norm.NFC.String(attribute)]; kept {
				r.markUsed("label", label)
			}
		}
	}
	if hasNodes {
		listing.Notef(source.Whole, "Labels other than the region, zone, architecture and instance type are left out. "+
			"To keep one, pass --label.")
	}
	return listing
}

// nameMachine names the machine of a vendor's tool, whose output does not say where it ran.
func (r *run) nameMachine(listing *source.Listing, tool Format, path string) *source.Listing {
	for i, m := range listing.Machines {
		switch {
		case len(m.Names) > 0:
		case r.options.Name != "":
			r.markUsed("name", "")
			listing.Machines[i].Names = []string{r.options.Name}
		case path == "":
			listing.Failf(source.Whole, "%s does not say which machine it ran on. Pass --name.", tool)
		default:
			listing.Notef(source.Whole, "%s does not say which machine it ran on, "+
				"so the instance is named for the file. To choose, pass --name.", tool)
			listing.Machines[i].Names = []string{norm.NFC.String(source.MachineOfFile(filepath.Base(path)))}
		}
	}
	listing.Notef(source.Whole,
		"%s tells nothing of cores, memory or disk. Add them, or run dibs discover on the machine itself.", tool)
	return listing
}
