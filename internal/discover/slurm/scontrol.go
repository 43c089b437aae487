package slurm

import (
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// readScontrol reads the output of scontrol show nodes, with or without --oneliner.
func (r *reader) readScontrol(text string) {
	var current *record
	inRemarks := false
	number := 0
	for line := range strings.Lines(text) {
		number++
		line = strings.TrimSpace(line)
		if startsWithKey(line, "NodeName") {
			r.addShownNode(current)
			current = new(newRecord(source.Line(number)))
			inRemarks = false
		}
		switch {
		case r.listing.Stopped():
			return
		case current != nil && !inRemarks:
			inRemarks = current.setUpToRemarks(line)
		case current == nil && line != "":
			r.listing.Notef(source.Line(number), "%s is not part of a node, and is left out.", spell.Quote(line))
		}
	}
	r.addShownNode(current)
}

// setUpToRemarks reads the keys of a line. It reports whether it met the free text that ends a node, which may look
// like more keys.
func (rec record) setUpToRemarks(line string) bool {
	for field := range strings.FieldsSeq(line) {
		key, value, isPair := strings.Cut(field, "=")
		if key == "Reason" || key == "Comment" || key == "Extra" {
			return true
		}
		if isPair {
			rec.set(key, value)
		}
	}
	return false
}

func (r *reader) addShownNode(rec *record) {
	if rec == nil {
		return
	}
	for _, key := range []string{"CPUTot", "Gres", "RealMemory", "State", "TmpDisk"} {
		if _, given := rec.values[strings.ToLower(key)]; !given {
			r.listing.Failf(rec.at, "This node has no %s, so the output is cut short or filtered. "+
				"Save all of scontrol show nodes.", key)
			return
		}
	}
	r.addNodes(*rec, r.expand(rec.at, rec.values["nodename"]))
}
