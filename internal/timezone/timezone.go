// Package timezone finds a time zone by its name, whatever the case of its letters, and whether or not the machine
// has zone files.
package timezone

import (
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // for machines that have no zone files

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// irregularWords are the words in the names of zones that are not written as one capital and then small letters.
var irregularWords = strings.Fields(`
	au es of
	BajaNorte BajaSur ComodRivadavia DeNoronha DumontDUrville EasterIsland McMurdo
	ACT CDT CET CHAT CST EDT EET EST GB GMT HST IN LHI MDT MET MST NSW NZ PDT PRC PST ROC ROK SU UCT US UTC WET`)

var word = regexp.MustCompile(`[A-Za-z]+`)

// Load returns the zone with a name such as Europe/Berlin, in any case. The empty name is UTC. The zone's String is
// its name as properly written. The error for an unknown name is an [api.Error] that says what to give.
func Load(name string) (*time.Location, error) {
	// The name as given serves for a zone that is newer than the list of irregular words.
	for _, candidate := range []string{word.ReplaceAllStringFunc(name, properCase), name} {
		zone, err := time.LoadLocation(candidate)
		if err == nil && !isMachineZone(candidate) {
			return zone, nil
		}
	}
	return nil, api.Errorf(api.Invalid, "Unknown time zone",
		"%s is not a time zone. Give a name such as Europe/Berlin, America/New_York or UTC.", spell.Quote(name))
}

// isMachineZone reports whether a name stands for this machine's zone, which a client and a server may not share.
func isMachineZone(name string) bool {
	return strings.EqualFold(name, "local") || strings.EqualFold(name, "localtime")
}

func properCase(word string) string {
	for _, irregular := range irregularWords {
		if strings.EqualFold(word, irregular) {
			return irregular
		}
	}
	return strings.ToUpper(word[:1]) + strings.ToLower(word[1:])
}
