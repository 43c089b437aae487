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

// The lines of nvidia-smi -L, other than those of cards.
var (
	listedMIG  = regexp.MustCompile(`^MIG\s+\S+\s+Device\s+\d+:`)
	brokenCard = regexp.MustCompile(`(?i)^(?:\S+:\s+)?GPU\s*\d+\s*:|\(UUID:|Unable to determine the device handle`)
)

const severalMachines = "If these are several machines, write each one's name on a line above its cards, or save each in a file named for it."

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
		r.failf(at, "Card %d is listed twice. %s", *c.index, severalMachines)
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
	if l := splitListing(text); l.isList() {
		r.smiList(&found, l)
	} else if t, ok := r.smiTable(l.text()); ok {
		r.smiQuery(&found, l, t)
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
	r.notef(whole, "nvidia-smi does not say which machine it ran on, so the instance is named for the file. To choose, pass --name.")
	return normal(withoutExtension(filepath.Base(r.path))), true
}

// listedCard reads a line such as "GPU 0: Tesla T4 (UUID: GPU-1a2b)".
func listedCard(text string) (cards, bool) {
	rest, opened := strings.CutPrefix(text, "GPU ")
	rest, closed := strings.CutSuffix(rest, ")")
	if !opened || !closed {
		return cards{}, false
	}
	number, rest, _ := strings.Cut(rest, ":")
	product, uuid, _ := strings.Cut(rest, "(UUID:")
	index, err := strconv.ParseUint(strings.TrimSpace(number), 10, 31)
	c := cards{index: new(int64(index)), product: strings.TrimSpace(product), uuid: strings.TrimSpace(uuid)}
	return c, err == nil && c.product != "" && c.uuid != "" && !strings.Contains(c.uuid, " ")
}

// isList reports whether the output is that of -L.
func (l listing) isList() bool {
	return slices.ContainsFunc(l.lines, func(text string) bool {
		_, isCard := listedCard(text)
		return isCard
	})
}

func (r *reader) smiList(found *hostCards, l listing) {
	for i := 0; i < len(l.lines) && !r.stopped(); i++ {
		text, host := l.lines[i], l.hosts[i]
		switch c, isCard := listedCard(text); {
		case isCard:
			r.addCard(found, line(i+1), host, c)
		case listedMIG.MatchString(text) && found.cards[host] != nil:
			found.cards[host][len(found.cards[host])-1].mig = true
			r.notef(whole, layoutNote)
		case !isRule(text):
			r.smiRemark(line(i+1), text)
		}
	}
}

// smiRemark leaves out a line, unless it is what remains of a card.
func (r *reader) smiRemark(at place, text string) {
	if listedMIG.MatchString(text) || brokenCard.MatchString(text) {
		r.failf(at, "%s is not a whole entry for a card. Save the listing again, or remove the line to go without the card.", spell.Quote(text))
	} else {
		r.notef(at, "%s is not a card, and is left out.", spell.Quote(text))
	}
}
