package nvidiasmi

import (
	"regexp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
)

const hostPattern = `(\w(?:[\w.-]*\w)?)`

// heading matches a line that names a machine. The name is in the one group that is not empty.
var heading = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`[=#*>\[ -]*` + hostPattern + `[=#*<:\] -]*`,                           // hostname, echo, tail, dshbak
	hostPattern + ` \| (?:CHANGED|SUCCESS) \|.*`,                           // Ansible
	`\[\d+\] [\d:]+ \[SUCCESS\] ` + hostPattern,                            // pssh
	`\[?[\w.-]+@` + hostPattern + `[: ][^$#]*[$#] *(?:sudo )?nvidia-smi.*`, // a shell prompt
}, "|") + `)$`)

// output is what nvidia-smi wrote, with the host names that were added around it taken out.
type output struct {
	// lines are trimmed, and hosts has the machine of each line, or "".
	lines, hosts []string
	// prefixed says that each line named its machine, so the lines of machines may be interleaved.
	prefixed bool
}

// splitByHost finds a host name before each line, as pdsh and clush write it, or else on a line above each machine's
// part. A single heading could be any title, so it names nothing.
func splitByHost(text string) output {
	out := output{lines: strings.Split(text, "\n")}
	out.hosts = make([]string, len(out.lines))
	var headings []int
	candidate := -1 // the last line that could be a heading, until output follows it
	outputComesFirst := false
	for i, line := range out.lines {
		line = strings.TrimSpace(line)
		out.lines[i] = line
		host, rest, _ := strings.Cut(line, ": ")
		rest = strings.TrimSpace(rest)
		switch {
		case !strings.ContainsAny(host, " \t,") && isOutput(rest):
			out.hosts[i], out.lines[i] = host, rest
			out.prefixed = true
		case !isOutput(line):
			if heading.MatchString(line) {
				candidate = i
			}
		case candidate >= 0:
			headings = append(headings, candidate)
			candidate = -1
		case headings == nil:
			outputComesFirst = true
		}
	}
	if len(headings) > 1 && !outputComesFirst && !out.prefixed {
		out.applyHeadings(headings)
	}
	return out
}

// applyHeadings gives each line the host of the heading above it, and blanks the headings.
func (o output) applyHeadings(headings []int) {
	host := ""
	for i, line := range o.lines {
		if len(headings) > 0 && headings[0] == i {
			host = source.MachineOfFile(strings.Join(heading.FindStringSubmatch(line)[1:], ""))
			o.lines[i] = ""
			headings = headings[1:]
		}
		o.hosts[i] = host
	}
}

// isOutput reports whether a line looks like one that nvidia-smi wrote.
func isOutput(line string) bool {
	if strings.HasPrefix(line, "GPU ") || strings.HasPrefix(line, "MIG ") {
		return true
	}
	for cell := range strings.SplitSeq(line, ",") {
		cell = strings.TrimSpace(cell)
		if cell == "name" || productValue.MatchString(cell) {
			return !table.IsCommand(line)
		}
	}
	return false
}

func (o output) text() string { return strings.Join(o.lines, "\n") }

// host returns the machine of a row, or "".
func (o output) host(row table.Row) string { return o.hosts[row.Number-1] }

// adjacent reports whether only empty rows lie between two rows of one machine.
func (o output) adjacent(above, below table.Row) bool {
	if o.prefixed {
		return true
	}
	between := o.lines[above.Number : below.Number-1]
	return !slices.ContainsFunc(between, func(line string) bool { return strings.Trim(line, ",; \t") != "" })
}
