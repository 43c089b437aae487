package slurm

import (
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/table"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	maxLineBytes = 1 << 20
	// maxIncludeDepth is far more than any site nests, and ends a file that includes itself.
	maxIncludeDepth = 16
)

var (
	confPair = regexp.MustCompile(`^\s*(\w+)\s*=\s*("[^"]*"|[^\s"]*)(\s|$)`)
	// otherNodeKeys are the keys of a node that say nothing of its hardware.
	otherNodeKeys = []string{
		"nodehostname", "nodeaddr", "bcastaddr", "port", "weight", "reason", "cpubind", "tresweights",
	}
)

// File is a file that a slurm.conf includes.
type File struct{ Name, Text string }

// Includer returns the files that the path on an Include line names. It reports any that it cannot or need not read.
type Includer func(report *source.Report, at source.Place, path string) []File

// conf is the state of a slurm.conf, which carries over into the files that it includes and back out of them.
type conf struct {
	reader      *reader
	include     Includer
	clusterName string
	defaults    map[string]string
	downNodes   []record
}

func (r *reader) readConf(text string, include Includer) {
	c := &conf{reader: r, include: include, defaults: map[string]string{}}
	c.readFile(File{Text: text}, 0)
	if len(r.listing.Machines) == 0 && !r.listing.Failed() {
		r.listing.Failf(source.Whole, "This slurm.conf defines no nodes itself. "+
			"Use the output of scontrol show nodes, or join it with the files that it includes: "+
			"cat slurm.conf nodes.conf | dibs discover -")
	}
	r.drain(c.downNames())
}

func (c *conf) readFile(file File, depth int) {
	listing := c.reader.listing
	for number, line := range logicalLines(file.Text) {
		if listing.Stopped() {
			return
		}
		at := source.Line(number)
		if file.Name != "" {
			at += source.Place(" of " + spell.Quote(file.Name))
		}
		word, rest, _ := strings.Cut(strings.ReplaceAll(line, "\t", " "), " ")
		key, _, _ := strings.Cut(strings.ToLower(word), "=")
		switch {
		case strings.EqualFold(word, "include"):
			c.readIncluded(at, strings.Trim(rest, ` "`), depth+1)
		case key == "clustername":
			if pair := confPair.FindStringSubmatch(line); pair != nil {
				c.clusterName = strings.ToLower(strings.Trim(pair[2], `"`))
			}
		case key == "nodename", key == "downnodes":
			c.readDefinition(at, line)
		case slices.Contains(lowerNodeKeys, key):
			listing.Failf(at, "%s belongs to no node. To continue the line above, end that with a backslash.",
				spell.Quote(word))
		}
	}
}

func (c *conf) readIncluded(at source.Place, path string, depth int) {
	report := &c.reader.listing.Report
	if depth > maxIncludeDepth {
		report.Stopf(at, "Includes are nested more than %d deep. Check for a file that includes itself.",
			maxIncludeDepth)
		return
	}
	for _, file := range c.include(report, at, strings.ReplaceAll(path, "%c", c.clusterName)) {
		c.readFile(file, depth)
	}
}

func (c *conf) readDefinition(at source.Place, line string) {
	own, ok := parseDefinition(&c.reader.listing.Report, at, line)
	if !ok {
		return
	}
	list, isNode := own.values["nodename"]
	switch {
	case !isNode:
		c.downNodes = append(c.downNodes, own)
	case strings.EqualFold(list, "DEFAULT"):
		maps.Copy(c.defaults, own.values)
	default:
		merged := record{at: at, values: maps.Clone(c.defaults)}
		maps.Copy(merged.values, own.values)
		c.reader.addNodes(merged, c.reader.expand(at, list))
	}
}

func parseDefinition(report *source.Report, at source.Place, line string) (record, bool) {
	if len(line) > maxLineBytes {
		report.Failf(at, "This line is past the limit of 1 MiB. Split it.")
		return record{}, false
	}
	rec := newRecord(at)
	for line != "" {
		pair := confPair.FindStringSubmatch(line)
		if pair == nil {
			report.Failf(at, "%s is not of the form Key=value. Put quotes around a value with spaces.",
				spell.Quote(strings.TrimSpace(line)))
			return record{}, false
		}
		key := strings.ToLower(pair[1])
		if key == "name" || key == "autodetect" {
			report.Failf(at, "This is a line of gres.conf, which has no more than the cards. "+
				"Use slurm.conf, or the output of scontrol show nodes.")
			return record{}, false
		}
		isRead := rec.set(key, strings.Trim(pair[2], `"`))
		if !isRead && !slices.Contains(otherNodeKeys, key) {
			report.Notef(at, "The key %s is not known, and is left out.%s",
				spell.Quote(pair[1]), spell.DidYouMean(pair[1], nodeKeys))
		}
		line = line[len(pair[0]):]
	}
	return rec, true
}

// logicalLines yields each line with its number, without its comment and joined with the lines that continue it.
func logicalLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var joined strings.Builder
		number, first := 0, 1
		for line := range strings.Lines(text) {
			number++
			line = strings.TrimRightFunc(withoutComment(line), table.IsPadding)
			line, continued := strings.CutSuffix(line, `\`)
			joined.WriteString(line)
			if continued {
				continue
			}
			if !yield(first, strings.TrimSpace(joined.String())) {
				return
			}
			joined.Reset()
			first = number + 1
		}
		yield(first, strings.TrimSpace(joined.String()))
	}
}

func withoutComment(line string) string {
	for i := range len(line) {
		if line[i] == '#' && (i == 0 || line[i-1] != '\\') {
			line = line[:i]
			break
		}
	}
	return strings.ReplaceAll(line, `\#`, "#")
}

// downNames returns the defined nodes that DownNodes lines name.
func (c *conf) downNames() map[string]bool {
	if len(c.downNodes) == 0 {
		return nil
	}
	listing := c.reader.listing
	defined := map[string]bool{}
	for _, m := range listing.Machines {
		for _, name := range m.Names {
			defined[name] = true
		}
	}
	down := map[string]bool{}
	named := 0
	for _, rec := range c.downNodes {
		names := c.reader.expand(rec.at, rec.values["downnodes"])
		named += len(names)
		if !listing.CheckInstanceLimit(rec.at, named) || listing.Stopped() {
			return nil
		}
		for _, name := range names {
			if defined[name] {
				down[name] = true
				listing.Notef(rec.at, "The instances in DownNodes are drained.")
			} else {
				listing.Notef(rec.at, "DownNodes names a node that this file does not define.")
			}
		}
	}
	return down
}

// drain marks some nodes as drained. It splits a machine of several names into runs that are all up or all down.
func (r *reader) drain(down map[string]bool) {
	if len(down) == 0 {
		return
	}
	var split []source.Machine
	for _, m := range r.listing.Machines {
		for names := m.Names; len(names) > 0; {
			isDown := down[names[0]]
			end := 1
			for end < len(names) && down[names[end]] == isDown {
				end++
			}
			run := m
			run.Names = names[:end]
			run.Drain = m.Drain || isDown
			split = append(split, run)
			names = names[end:]
		}
	}
	r.listing.Machines = split
}
