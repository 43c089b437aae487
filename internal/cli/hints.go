package cli

import (
	"errors"
	"regexp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
)

// namingFlags rewrites an error about the fields of a reservation as one about flags.
func namingFlags(err error) error {
	failure, ok := errors.AsType[*api.Error](err)
	if !ok {
		return err
	}
	named := *failure
	named.Detail = hintWithFlags(hint.CommandLine.Detail(failure))
	named.Problems, named.Hints = nil, nil
	return &named
}

const quoted = `"(?:[^"\\]|\\.)*"`

// flagHints respells the next steps that name fields of HCL and the API. Those that
// need a flag which run lacks name the command that has it.
var flagHints = []struct{ pattern, withFlags string }{
	{`\b([Ss]et|longer|claim with|Ask for a|Give it a) (ttl|wait)\b`, "$1 --$2"},
	{`\bttl counts from`, "The lease counts from"},
	{`\b(Move|later) starts_at\b`, "$1 --starts-at"},
	{`\bremove detached\b`, "remove --detach"},
	{`\bcolocate_by keeps\b`, "--colocate-by keeps"},
	{`\bset class (?:=|to) `, "set --class "},
	{`\bset partition to\b`, "set --partition to"},
	{`\bset gpu to\b`, "set --gpu to"},
	{`\bomit gpu or write gpu = 0`, "omit --gpu"},
	{`\bset the quantity of a selector`, "use dibs reserve --quantity"},
	{`\bremove the device block`, "remove --device"},
	{`\(a device block\)`, "(dibs reserve --device with --partition)"},
	{`\ba device block with name = (` + quoted + `(?:\.\.\.)?) and a (class|partition) such as`, "dibs reserve --device $1 with a --$2 such as"},
	{`\ba device block with name = "(\w[^"]*)", quantity = (\d+) and class =`, `dibs reserve --device "$1:$2" --class`},
	{`Set cpu, memory, disk or gpu above 0, or add a device\. To take whole instances, remove resources and keep a selector\.`,
		"Set --cpu, --memory, --disk or --gpu above 0. To take a whole instance, omit them all."},
}

// hintWithFlags leaves alone what is quoted, since that is a user's own text.
func hintWithFlags(detail string) string {
	for _, hint := range flagHints {
		pattern := regexp.MustCompile(hint.pattern + "|" + quoted)
		detail = pattern.ReplaceAllStringFunc(detail, func(match string) string {
			if match[0] == '"' {
				return match
			}
			return pattern.ReplaceAllString(match, hint.withFlags)
		})
	}
	return detail
}
