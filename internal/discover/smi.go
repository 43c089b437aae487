package discover

import (
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// The lines of nvidia-smi -L, with the "host: " that pdsh and clush put before each.
var (
	listedCard = regexp.MustCompile(`(?m)^\s*(?:(\S+):\s+)?GPU\s+(\d{1,5}):\s+(.+?)\s+\(UUID:\s*(\S+)\)\s*$`)
	listedMIG  = regexp.MustCompile(`^(?:(\S+):\s+)?MIG\s+\S+\s+Device\s+\d+:`)
	brokenCard = regexp.MustCompile(`(?i)^(?:\S+:\s+)?GPU\s*\d+\s*:|\(UUID:|Unable to determine the device handle`)
)

// hostCards gathers the cards of each host in nvidia-smi's output, where the host may be "".
type hostCards struct {
	hosts []string
	cards map[string][]cards
}

func (r *reader) addCard(found *hostCards, at place, host string, c cards) {
	if found.cards[host] == nil {
		found.hosts = append(found.hosts, host)
		r.progress(len(r.instances) + len(found.hosts))
	}
	if c.index != nil && slices.ContainsFunc(found.cards[host], func(other cards) bool { return other.index != nil && *other.index == *c.index }) {
		r.failf(at, "Card %d is listed twice. Save one listing of each machine in a file named for it.", *c.index)
		return
	}
	c.class, c.count = api.GPU, 1
	found.cards[host] = append(found.cards[host], c)
	r.halted = !r.fewEnough(at, len(found.hosts)) || !r.fewEnoughCards(at, found.cards[host])
}

func (r *reader) nvidiaSMI(text string) {
	found := r.smiCards(text)
	for _, host := range found.hosts {
		m := machine{cards: found.cards[host]}
		if host != "" {
			m.at = place("host " + spell.Quote(host))
		}
		if name, named := r.hostName(host); named {
			r.add(m, name)
		}
	}
	r.notef(whole, "nvidia-smi tells nothing of cores, memory or disk. Add them, or run dibs discover on the machine itself.")
}

func (r *reader) smiCards(text string) hostCards {
	found := hostCards{cards: map[string][]cards{}}
	if listedCard.MatchString(head(text)) {
		r.smiList(&found, text)
	} else if t, ok := r.smiTable(text); ok {
		r.smiQuery(&found, t)
	} else {
		r.failf(whole, "No card is listed here. Save the output of nvidia-smi -L, or of nvidia-smi --query-gpu=%s --format=csv.", hostQuery)
	}
	return found
}

func (r *reader) hostName(host string) (string, bool) {
	switch {
	case host != "":
		return host, true
	case r.Name != "":
		r.use("name", "")
		return r.Name, true
	case r.path == "":
		r.failf(whole, "nvidia-smi does not say which machine it ran on. Pass --name.")
		return "", false
	}
	name := filepath.Base(r.path)
	if extension := filepath.Ext(name); slices.Contains([]string{".txt", ".csv", ".tsv", ".log", ".out"}, strings.ToLower(extension)) {
		name = strings.TrimSuffix(name, extension)
	}
	r.notef(whole, "nvidia-smi does not say which machine it ran on, so the instance is named for the file. To choose, pass --name.")
	return normal(name), true
}

func (r *reader) smiList(found *hostCards, text string) {
	number := 0
	for text := range strings.Lines(text) {
		number++
		if text = strings.TrimSpace(text); text != "" && !r.stopped() {
			r.smiLine(found, line(number), text)
		}
	}
}

func (r *reader) smiLine(found *hostCards, at place, text string) {
	if m := listedCard.FindStringSubmatch(text); m != nil {
		index, _ := strconv.ParseInt(m[2], 10, 64) // five digits at most
		r.addCard(found, at, m[1], cards{index: &index, product: m[3], uuid: m[4]})
		return
	}
	switch m := listedMIG.FindStringSubmatch(text); {
	case m != nil && found.cards[m[1]] != nil:
		found.cards[m[1]][len(found.cards[m[1]])-1].mig = true
		r.notef(whole, layoutNote)
	case m != nil, brokenCard.MatchString(text):
		r.failf(at, "%s is not a whole entry for a card. Save the listing again, or remove the line to go without the card.", spell.Quote(text))
	default:
		r.notef(at, "%s is not a card, and is left out.", spell.Quote(text))
	}
}
