package discover

import (
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// record is the keys of one node definition, in lower case, with their values.
type record struct {
	at     place
	values map[string]string
}

const maxLineBytes = 1 << 20

var (
	confPair = regexp.MustCompile(`^\s*(\w+)\s*=\s*("[^"]*"|[^\s"]*)(\s|$)`)
	// otherNodeKeys are those of slurm.conf that say nothing of a node's hardware.
	otherNodeKeys = []string{"nodehostname", "nodeaddr", "bcastaddr", "port", "weight", "reason", "cpubind", "tresweights"}
	foldedKeys    = strings.Fields(strings.ToLower(strings.Join(nodeKeys, " ")))
)

// startsWith reports whether a line's first key, in any case, is the one given.
func startsWith(text, key string) bool {
	text = strings.TrimSpace(text)
	return len(text) > len(key) && strings.EqualFold(text[:len(key)], key) && strings.HasPrefix(strings.TrimSpace(text[len(key):]), "=")
}

func definesNodes(text string) bool {
	for text := range strings.Lines(text) {
		if startsWith(text, "NodeName") {
			return true
		}
	}
	return false
}

// set keeps a key that is read, and reports whether it is one.
func (rec record) set(key, value string) bool {
	if !slices.Contains(foldedKeys, key) {
		return false
	}
	switch key {
	case "feature", "availablefeatures":
		key = "features"
	case "procs":
		key = "cpus"
	}
	if value == "(null)" {
		value = ""
	}
	rec.values[key] = value
	return true
}

// confRecords yields the NodeName and DownNodes lines of a slurm.conf.
func (r *reader) confRecords(text string) iter.Seq[record] {
	return func(yield func(record) bool) {
		for number, text := range confLines(text) {
			word, rest, _ := strings.Cut(strings.ReplaceAll(text, "\t", " "), " ")
			switch first, _, _ := strings.Cut(strings.ToLower(word), "="); {
			case r.stopped():
				return
			case strings.EqualFold(word, "include"):
				r.notef(line(number), "The included file %s is not read. If it defines nodes, use the output of scontrol show nodes.", spell.Quote(strings.TrimSpace(rest)))
			case first == "nodename" || first == "downnodes":
				if rec, ok := r.confRecord(line(number), text); ok && !yield(rec) {
					return
				}
			case slices.Contains(foldedKeys, first):
				r.failf(line(number), "%s belongs to no node. To continue the line above, end that with a backslash.", spell.Quote(word))
			}
		}
	}
}

// confLines yields each line with its number, without comments and with its continuations.
func confLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var joined strings.Builder
		number, first := 0, 1
		for text := range strings.Lines(text) {
			number++
			text, continued := strings.CutSuffix(strings.TrimRightFunc(uncomment(text), isPadding), `\`)
			if joined.WriteString(text); continued {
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

func uncomment(text string) string {
	for i := range len(text) {
		if text[i] == '#' && (i == 0 || text[i-1] != '\\') {
			text = text[:i]
			break
		}
	}
	return strings.ReplaceAll(text, `\#`, "#")
}

func (r *reader) confRecord(at place, text string) (record, bool) {
	rec := record{at: at, values: map[string]string{}}
	if len(text) > maxLineBytes {
		r.failf(at, "This line is past the limit of 1 MiB. Split it.")
		return rec, false
	}
	for text != "" {
		m := confPair.FindStringSubmatch(text)
		if m == nil {
			r.failf(at, "%s is not of the form Key=value. Put quotes around a value with spaces.", spell.Quote(strings.TrimSpace(text)))
			return rec, false
		}
		key := strings.ToLower(m[1])
		if key == "name" || key == "autodetect" {
			r.failf(at, "This is a line of gres.conf, which has no more than the cards. Use slurm.conf, or the output of scontrol show nodes.")
			return rec, false
		}
		if !rec.set(key, strings.Trim(m[2], `"`)) && !slices.Contains(otherNodeKeys, key) {
			r.notef(at, "The key %s is not known, and is left out.%s", spell.Quote(m[1]), spell.DidYouMean(m[1], nodeKeys))
		}
		text = text[len(m[0]):]
	}
	return rec, true
}

// scontrolRecords yields the nodes of scontrol's output, with or without --oneliner.
func (r *reader) scontrolRecords(text string) iter.Seq[record] {
	return func(yield func(record) bool) {
		var rec record
		number, inRemarks := 0, false
		for text := range strings.Lines(text) {
			number++
			if startsWith(text, "NodeName") {
				if rec.values != nil && r.complete(rec) && !yield(rec) || r.stopped() {
					return
				}
				rec, inRemarks = record{at: line(number), values: map[string]string{}}, false
			}
			if text = strings.TrimSpace(text); rec.values != nil {
				inRemarks = inRemarks || rec.readUpToRemarks(text)
			} else if text != "" {
				r.notef(line(number), "%s is not part of a node, and is left out.", spell.Quote(text))
			}
		}
		if rec.values != nil && r.complete(rec) {
			yield(rec)
		}
	}
}

// readUpToRemarks reports whether it met the free text that ends a node, which may look like keys.
func (rec record) readUpToRemarks(text string) bool {
	for field := range strings.FieldsSeq(text) {
		key, value, isPair := strings.Cut(field, "=")
		if key == "Reason" || key == "Comment" || key == "Extra" {
			return true
		}
		if isPair {
			rec.set(strings.ToLower(key), value)
		}
	}
	return false
}

func (r *reader) complete(rec record) bool {
	for _, key := range []string{"CPUTot", "Gres", "RealMemory", "State", "TmpDisk"} {
		if _, given := rec.values[strings.ToLower(key)]; !given {
			r.failf(rec.at, "This node has no %s, so the output is cut short or filtered. Save all of scontrol show nodes.", key)
			return false
		}
	}
	return true
}
