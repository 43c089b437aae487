package kubernetes

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// HAMi's device plugin offers each card several times as nvidia.com/gpu, and lists the real cards in an annotation.
const (
	hamiRegister    = "hami.io/node-nvidia-register"
	oldHAMiRegister = "4pd.io/node-nvidia-register"
)

// hamiCard is one entry of the annotation.
type hamiCard struct {
	UUID    string `json:"id"`
	Index   int64  `json:"index"`
	Shares  int64  `json:"count"`
	Product string `json:"type"`
	Mode    string `json:"mode"`
	Healthy *bool  `json:"health"`
}

func (n node) hamiAnnotation() string {
	return strings.TrimSpace(cmp.Or(n.annotations[hamiRegister], n.annotations[oldHAMiRegister]))
}

// hasUnregisteredHAMi reports whether the node offers HAMi's own resources, but does not list its cards.
func (n node) hasUnregisteredHAMi() bool {
	offers := func(name string) bool { return n.allocatable[name] != "" && n.allocatable[name] != "0" }
	return n.hamiAnnotation() == "" && (offers("nvidia.com/gpumem") || offers("nvidia.com/gpucores"))
}

// hamiCards returns the cards that HAMi has registered. It returns nil if there are none, or if the node offers no
// more units than cards, since the annotation stays on a node after HAMi is removed.
func (n node) hamiCards(units int64) []source.Cards {
	if n.hamiAnnotation() == "" {
		return nil
	}
	registered, err := parseHAMi(n.hamiAnnotation())
	if err != nil {
		n.failf("The annotation %s cannot be read: %v. Save the output of kubectl as it is.", hamiRegister, err)
		return nil
	}
	if units <= int64(len(registered)) {
		return nil
	}
	indices := map[int64]bool{}
	for _, entry := range registered {
		indices[entry.Index] = true
	}
	var cards []source.Cards
	for _, entry := range registered {
		card := source.Cards{
			Class:   api.GPU,
			Product: norm.NFC.String(strings.TrimPrefix(entry.Product, "NVIDIA-")),
			Count:   1,
			UUID:    norm.NFC.String(entry.UUID),
			MIG:     entry.Mode == "mig",
			Drained: entry.Healthy != nil && !*entry.Healthy,
		}
		if len(indices) == len(registered) { // Older releases give no index.
			card.Index = &entry.Index
		}
		if entry.Shares > 1 && !card.MIG {
			card.Shares = entry.Shares
		}
		if card.Drained {
			n.notef("The cards that HAMi reports as unhealthy are drained.")
		}
		cards = append(cards, card)
	}
	n.notef("The cards and their shares are read from HAMi's annotation.")
	return cards
}

// parseHAMi reads a JSON array, or the older form, which has a colon after each card.
func parseHAMi(annotation string) ([]hamiCard, error) {
	var cards []hamiCard
	if strings.HasPrefix(annotation, "[") {
		err := json.Unmarshal([]byte(annotation), &cards)
		return cards, err
	}
	for entry := range strings.SplitSeq(strings.TrimSuffix(annotation, ":"), ":") {
		card, err := parseHAMiEntry(entry)
		if err != nil {
			return nil, fmt.Errorf("%s %w", spell.Quote(entry), err)
		}
		cards = append(cards, card)
	}
	return cards, nil
}

// parseHAMiEntry reads "UUID,shares,memory,cores,product,NUMA node,healthy,index,mode". Older releases end sooner.
func parseHAMiEntry(entry string) (hamiCard, error) {
	const uuid, shares, product, healthy, index, mode, allFields = 0, 1, 4, 6, 7, 8, 9
	var fields [allFields]string
	if copy(fields[:], strings.Split(entry, ",")) <= product {
		return hamiCard{}, errors.New("has too few fields")
	}
	card := hamiCard{
		UUID:    strings.TrimSpace(fields[uuid]),
		Product: fields[product],
		Mode:    fields[mode],
		Healthy: new(fields[healthy] != "false"),
	}
	var sharesErr, indexErr error
	card.Shares, sharesErr = strconv.ParseInt(fields[shares], 10, 32)
	card.Index, indexErr = strconv.ParseInt(cmp.Or(fields[index], "0"), 10, 32)
	if sharesErr != nil || indexErr != nil {
		return hamiCard{}, errors.New("has a count or an index that is no number")
	}
	return card, nil
}
