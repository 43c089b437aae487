// Package pbs reads the output of pbsnodes -a from Torque, OpenPBS and PBS Professional, as text or with -F json.
package pbs

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

var (
	attributeLine = regexp.MustCompile(`^([A-Za-z][\w.-]*) =(?: (.*))?$`)
	nameLine      = regexp.MustCompile(`^\w[\w.\[\]-]*$`)

	stateSign = regexp.MustCompile(`(?m)^\s*state = \S`)
	nodeSign  = regexp.MustCompile(`(?m)^\s*(np|ntype|pcpus|Mom|resources_available\.\w+) = \S`)
)

// vnode is one entry of the output. PBS Professional may split a host into several, such as one for each socket.
type vnode struct {
	name string
	at   source.Place
	// attributes are named as in the text form, such as "resources_available.ncpus".
	attributes map[string]string
}

// Recognize reports whether the text is the output of pbsnodes.
func Recognize(text string) bool {
	head := source.Head(text)
	return isJSON(text) || (stateSign.MatchString(head) && nodeSign.MatchString(head))
}

func isJSON(text string) bool {
	return source.HasJSON(text) && strings.Contains(source.Head(text), `"resources_available"`)
}

// Read returns a machine for each host.
func Read(text string) *source.Listing {
	listing := &source.Listing{}
	var vnodes []vnode
	if isJSON(text) {
		vnodes = parseJSON(&listing.Report, text)
	} else {
		vnodes = parseText(&listing.Report, text)
	}
	products := source.Products{}
	for _, h := range groupByHost(&listing.Report, vnodes) {
		if listing.Stopped() {
			break
		}
		listing.Add(h.machine(products))
	}
	listing.Notef(source.Whole, "Only nodes are read: queues, jobs and custom resources are left out.")
	return listing
}

// parseText reads entries that have a name on one line, and an attribute on each line below it.
func parseText(report *source.Report, text string) []vnode {
	var vnodes []vnode
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		line = strings.TrimSpace(line)
		at := source.Line(i + 1)
		attribute := attributeLine.FindStringSubmatch(line)
		switch {
		case line == "":
		case attribute != nil && len(vnodes) > 0:
			current := vnodes[len(vnodes)-1]
			if _, repeated := current.attributes[attribute[1]]; repeated {
				report.Stopf(at, "%s has the attribute %s twice, so a node's name is missing above this line. "+
					"Save the output of pbsnodes -a as it is.", spell.Quote(current.name), attribute[1])
				return nil
			}
			current.attributes[attribute[1]] = attribute[2]
		case nameLine.MatchString(line):
			if !report.CheckInstanceLimit(at, len(vnodes)+1) {
				return nil
			}
			vnodes = append(vnodes, vnode{name: line, at: at, attributes: map[string]string{}})
		default:
			report.Notef(at, "%s is not part of a node, and is left out.", spell.Quote(line))
		}
	}
	return vnodes
}

// parseJSON returns the entries in the order of their names.
func parseJSON(report *source.Report, text string) []vnode {
	var document struct {
		Nodes map[string]map[string]json.RawMessage
	}
	if err := json.Unmarshal([]byte(text[report.SkipToJSON(text):]), &document); err != nil {
		report.Failf(source.Whole, "This is not valid JSON: %v. Save the output of pbsnodes -av instead.", err)
		return nil
	}
	var vnodes []vnode
	for _, name := range slices.SortedFunc(maps.Keys(document.Nodes), spell.CompareNames) {
		attributes := map[string]string{"state": scalar(document.Nodes[name]["state"])}
		at := source.Place("node " + spell.Quote(name))
		var resources map[string]json.RawMessage
		if err := json.Unmarshal(document.Nodes[name]["resources_available"], &resources); err != nil {
			report.Failf(at, "The node has no resources_available. Save the output of pbsnodes -av as it is.")
			continue
		}
		for resource, value := range resources {
			attributes[availablePrefix+resource] = scalar(value)
		}
		vnodes = append(vnodes, vnode{name: norm.NFC.String(name), at: at, attributes: attributes})
	}
	return vnodes
}

// scalar returns a JSON string or number as the text form prints it.
func scalar(value json.RawMessage) string {
	var text string
	if json.Unmarshal(value, &text) != nil {
		return string(value)
	}
	return norm.NFC.String(text)
}
