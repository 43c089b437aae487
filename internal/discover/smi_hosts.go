package discover

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const hostPattern = `(\w(?:[\w.-]*\w)?)`

// heading is a line that names a machine, in the one group that is not empty.
var heading = regexp.MustCompile(`^(?:` + strings.Join([]string{
	`[=#*>\[ -]*` + hostPattern + `[=#*<:\] -]*`,                           // hostname, echo, tail, dshbak
	hostPattern + ` \| (?:CHANGED|SUCCESS) \|.*`,                           // ansible
	`\[\d+\] [\d:]+ \[SUCCESS\] ` + hostPattern,                            // pssh
	`\[?[\w.-]+@` + hostPattern + `[: ][^$#]*[$#] *(?:sudo )?nvidia-smi.*`, // a prompt
}, "|") + `)$`)

// listing is nvidia-smi's output, without the names of machines that were put in
// when it was gathered from several.
type listing struct {
	// lines are trimmed, and hosts has the machine of each, or "".
	lines, hosts []string
	// prefixed says that each line named its machine, so machines may be interleaved.
	prefixed bool
}

// splitListing reads a name before each line, as pdsh and clush write it, or else
// on a line above each machine's part. A lone heading could be any title, and stays.
func splitListing(text string) listing {
	l := listing{lines: strings.Split(text, "\n")}
	l.hosts = make([]string, len(l.lines))
	var headings []int
	pending, headless := -1, false
	for i := range l.lines {
		l.lines[i] = strings.TrimSpace(l.lines[i])
		switch host, rest, _ := strings.Cut(l.lines[i], ": "); {
		case !strings.ContainsAny(host, " \t,") && isOutput(strings.TrimSpace(rest)):
			l.hosts[i], l.lines[i], l.prefixed = host, strings.TrimSpace(rest), true
		case !isOutput(l.lines[i]):
			if heading.MatchString(l.lines[i]) {
				pending = i
			}
		case pending >= 0:
			headings, pending = append(headings, pending), -1
		case headings == nil:
			headless = true
		}
	}
	if len(headings) > 1 && !headless && !l.prefixed {
		l.takeHeadings(headings)
	}
	return l
}

func (l listing) takeHeadings(headings []int) {
	host := ""
	for i, text := range l.lines {
		if len(headings) > 0 && headings[0] == i {
			host = withoutExtension(strings.Join(heading.FindStringSubmatch(text)[1:], ""))
			l.lines[i], headings = "", headings[1:]
		}
		l.hosts[i] = host
	}
}

// isOutput reports whether a line looks like one that nvidia-smi wrote.
func isOutput(text string) bool {
	if strings.HasPrefix(text, "GPU ") || strings.HasPrefix(text, "MIG ") {
		return true
	}
	for cell := range strings.SplitSeq(text, ",") {
		if cell = strings.TrimSpace(cell); cell == "name" || smiProduct.MatchString(cell) {
			return !isCommand(text)
		}
	}
	return false
}

// isCommand reports whether text is of a command line, whose list of fields looks like a header.
func isCommand(text string) bool { return strings.Contains(text, "--query-gpu") }

func (l listing) text() string { return strings.Join(l.lines, "\n") }

// host is the machine of a row, or "".
func (l listing) host(w row) string { return l.hosts[w.number-1] }

// unbroken reports whether nothing but empty rows lies between two rows.
func (l listing) unbroken(above, below row) bool {
	return l.prefixed || !slices.ContainsFunc(l.lines[above.number:below.number-1], func(text string) bool { return strings.Trim(text, ",; \t") != "" })
}

func withoutExtension(file string) string {
	if extension := filepath.Ext(file); slices.Contains([]string{".txt", ".csv", ".tsv", ".log", ".out"}, strings.ToLower(extension)) {
		return strings.TrimSuffix(file, extension)
	}
	return file
}
