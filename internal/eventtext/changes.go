package eventtext

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/utils/cpuset"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// maxChangesWorded keeps the details of an update short enough for a table.
const maxChangesWorded = 5

var (
	drainedIndicesField = regexp.MustCompile(`^devices\[(\d+)\]\.drained_indices$`)
	// plainValue matches the values that are clear in a sentence without quotes: single words, and JSON.
	plainValue = regexp.MustCompile(`^([\w./:@+-]{1,80}|[\["{].{0,78}[\]"}])$`)
)

// changeDetails words the first changes of an update, and counts the others.
func changeDetails(event api.Event, formatTime func(time.Time) string) string {
	changes := event.Changes
	worded := changes[:min(len(changes), maxChangesWorded)]
	var sentences []string
	for _, change := range worded {
		sentences = append(sentences, describeChange(event, change, formatTime))
	}
	if more := len(changes) - len(worded) + event.MoreChanges; more > 0 {
		sentences = append(sentences, "And "+spell.Count(more, "more change")+".")
	}
	return strings.Join(sentences, " ")
}

func describeChange(event api.Event, change api.Change, formatTime func(time.Time) string) string {
	var sentence string
	switch {
	case event.Kind == api.KindResourceInstance:
		sentence = describeDrain(event, change)
	case event.Kind.IsClaim():
		sentence = describeClaimChange(change, formatTime)
	}
	switch {
	case sentence != "":
		return sentence
	case change.From == "":
		return fmt.Sprintf("Set %s to %s.", change.Field, formatValue(change.To))
	case change.To == "":
		return fmt.Sprintf("Removed %s, which was %s.", change.Field, formatValue(change.From))
	default:
		return fmt.Sprintf("Changed %s from %s to %s.", change.Field, formatValue(change.From), formatValue(change.To))
	}
}

func formatValue(value string) string {
	if plainValue.MatchString(value) {
		return value
	}
	return spell.Quote(value)
}

// describeDrain is empty unless the change drains or undrains an instance or some of its cards.
func describeDrain(event api.Event, change api.Change) string {
	if change.Field == "drain" && change.To == "true" {
		return "Drained."
	}
	if change.Field == "drain" && change.From == "true" {
		return "No longer drained."
	}
	match := drainedIndicesField.FindStringSubmatch(change.Field)
	var instance api.ResourceInstance
	if match == nil || json.Unmarshal(event.Object, &instance) != nil {
		return ""
	}
	device, err := strconv.Atoi(match[1])
	before, beforeIsWhole := parseIndices(change.From)
	after, afterIsWhole := parseIndices(change.To)
	if err != nil || device >= len(instance.Devices) || !beforeIsWhole || !afterIsWhole {
		return ""
	}

	model := instance.Devices[device].Model
	var sentences []string
	if drained := after.Difference(before); !drained.IsEmpty() {
		sentences = append(sentences, "Drained "+nameCards(model, drained)+".")
	}
	if undrained := before.Difference(after); !undrained.IsEmpty() {
		sentences = append(sentences, "No longer drained: "+nameCards(model, undrained)+".")
	}
	return strings.Join(sentences, " ")
}

// parseIndices reports false for a list that was cut short.
func parseIndices(value string) (cpuset.CPUSet, bool) {
	var indices []int
	if value != "" && json.Unmarshal([]byte(value), &indices) != nil {
		return cpuset.New(), false
	}
	return cpuset.New(indices...), true
}

func nameCards(model string, indices cpuset.CPUSet) string {
	if indices.Size() == 1 {
		return model + " card " + indices.String()
	}
	return model + " cards " + indices.String()
}

// describeClaimChange is empty unless the change is to a claim's window or the hardware of a part.
func describeClaimChange(change api.Change, formatTime func(time.Time) string) string {
	if part, isPart := strings.CutPrefix(change.Field, api.AllocationsField+"."); isPart {
		if !strings.HasSuffix(part, "]") {
			part = "bundle " + part
		}
		return fmt.Sprintf("Moved %s from %s to %s.", part, change.From, change.To)
	}
	at, err := time.Parse(time.RFC3339, change.To)
	switch {
	case change.Field == "owner" && change.From == "":
		return "It was handed over to " + spell.Quote(change.To) + "."
	case change.Field == "owner":
		return "It was handed over from " + spell.Quote(change.From) + " to " + spell.Quote(change.To) + "."
	case change.Field == "expires_at" && change.To == "":
		return "Its lease no longer has an end."
	case change.Field == "expires_at" && err == nil:
		return "Its lease now ends at " + formatTime(at) + "."
	case change.Field == "held_from" && err == nil:
		return "Its lease now starts at " + formatTime(at) + "."
	default:
		return ""
	}
}
