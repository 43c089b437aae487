package dashboard

import (
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const home = "fleet"

// The parameters of an address.
const (
	textKey, typeKey, modelKey, projectKey, statusKey = "q", "type", "model", "project", "status"
	kindKey, objectKey, nameKey, idKey                = "kind", "object", "name", "id"
	pageKey, cursorKey, spanKey, aheadKey             = "page", "cursor", "span", "ahead"
	zoneKey, refreshKey                               = "tz", "refresh"
)

var (
	// pages has the parameters of each page, besides the settings.
	pages = map[string][]string{
		home:       {textKey, typeKey, modelKey, projectKey, statusKey, pageKey},
		"timeline": {textKey, typeKey, modelKey, projectKey, statusKey, pageKey, spanKey, aheadKey},
		"queue":    {textKey, modelKey, projectKey, pageKey},
		"events":   {objectKey, kindKey, projectKey, cursorKey},
		"instance": {nameKey, pageKey, spanKey, aheadKey},
		"claim":    {idKey, pageKey},
	}
	// settingKeys go along to every page, and filterKeys to those that have them.
	settingKeys = []string{zoneKey, refreshKey}
	filterKeys  = []string{textKey, typeKey, modelKey, projectKey, statusKey, objectKey, kindKey}

	statuses = []string{string(api.Available), string(api.Partial), string(api.Reserved), string(api.Drained)}
)

// address is a page and the parameters that it has a use for. It never changes once made.
type address struct {
	page   string
	values url.Values
}

func addressOf(page string, given url.Values) address {
	a := address{page, url.Values{}}
	for _, key := range slices.Concat(pages[page], settingKeys) {
		if value := strings.TrimSpace(given.Get(key)); value != "" {
			a.values.Set(key, value)
		}
	}
	return a
}

func (a address) String() string {
	if len(a.values) == 0 {
		return a.page
	}
	return a.page + "?" + a.values.Encode()
}

func (a address) get(key string) string { return a.values.Get(key) }

func (a address) with(key, value string) address {
	if a = a.without(key); value != "" {
		a.values.Set(key, value)
	}
	return a
}

func (a address) without(keys ...string) address {
	a.values = maps.Clone(a.values)
	maps.DeleteFunc(a.values, func(key string, _ []string) bool { return slices.Contains(keys, key) })
	return a
}

// to is the start of a page, with the same filters and settings.
func (a address) to(page string) address {
	return addressOf(page, a.without(pageKey, cursorKey, aheadKey, nameKey, idKey).values)
}

// only is a page with one parameter and the same settings.
func (a address) only(page, key, value string) address {
	return a.to(page).without(filterKeys...).without(spanKey).with(key, value)
}

func (a address) isFiltered() bool { return slices.ContainsFunc(filterKeys, a.values.Has) }

// number is a parameter that [address.check] has passed, or 0.
func (a address) number(key string) int {
	n, _ := strconv.Atoi(a.get(key))
	return n
}

// refresh is the seconds between reloads, or 0.
func (a address) refresh() int {
	if seconds := a.number(refreshKey); seconds >= shortestRefresh {
		return seconds
	}
	return 0
}

// check refuses a value that no link or form gives.
func (a address) check() error {
	const mostPages, longestRefresh = 1_000_000, 86_400
	var problems api.Problems
	refuse := func(key, wanted string) {
		problems = append(problems, api.Problem{Summary: "Invalid address", Detail: key + " is " + wanted + ", not " + spell.Quote(a.get(key)) + "."})
	}
	within := func(key string, least, most int) {
		if n, err := strconv.Atoi(a.get(key)); a.values.Has(key) && (err != nil || n < least || n > most) {
			refuse(key, "a whole number from "+spell.Int(least)+" to "+spell.Int(most))
		}
	}
	among := func(key string, choices []string) {
		if a.values.Has(key) && !slices.Contains(choices, a.get(key)) {
			refuse(key, spell.Or(choices))
		}
	}
	within(pageKey, 1, mostPages)
	within(aheadKey, 0, mostAhead)
	within(refreshKey, shortestRefresh, longestRefresh)
	among(statusKey, statuses)
	among(spanKey, scaleNames())
	return problems.Err()
}

// zone is where the visitor wants times to be given for.
func (a address) zone() (*time.Location, error) {
	zone, err := time.LoadLocation(a.get(zoneKey))
	if err != nil {
		return nil, api.Errorf(api.Invalid, "Unknown time zone",
			"%s is not a time zone. Give a name such as Europe/Berlin, America/New_York or UTC.", spell.Quote(a.get(zoneKey)))
	}
	return zone, nil
}
