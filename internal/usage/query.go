package usage

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/timezone"
)

// FixedKeys lists the keys that name no label.
func FixedKeys() []string {
	return []string{api.ByProject, api.ByOwner, api.ByModel, api.ByType, api.ByDay, api.ByMonth}
}

// Query is an [api.UsageQuery] that has been checked.
type Query struct {
	// From and To are nil where the query leaves them to their defaults.
	From, To *time.Time
	Zone     *time.Location
	GroupBy  []string
	// Project and Owner, unless empty, leave out the usage of all others.
	Project, Owner string
}

// Parse reads a query, some of whose values may be unknown, and reports every problem on its parameter.
func Parse(written api.UsageQuery, unknown demand.Unknown) (Query, api.Problems) {
	p := parser{unknown: unknown}
	query := Query{
		Zone:    p.zone(written.TimeZone),
		GroupBy: p.keys(written.GroupBy),
		Project: written.Project,
		Owner:   written.Owner,
	}
	if written.Month != "" {
		query.From, query.To = p.month(written.Month, query.Zone)
		if written.From != "" || written.To != "" {
			p.failf(api.Root.Field("month"), "Two periods", "Give either a month, or a start and an end.")
		}
		return query, p.problems
	}

	query.From = p.moment(api.Root.Field("from"), written.From, query.Zone)
	query.To = p.moment(api.Root.Field("to"), written.To, query.Zone)
	isComparable := query.From != nil && query.To != nil && !unknown.Covers(api.Root.Field("time_zone"))
	if isComparable && !query.From.Before(*query.To) {
		p.failf(api.Root.Field("to"), "Empty period",
			"The period ends at %s, which is not after its start, %s. "+
				"The end is not part of the period, so to include a day, give the day after it.",
			spell.Time(*query.To), spell.Time(*query.From))
	}
	return query, p.problems
}

// Period is the start and the end that the query has at a time, with the defaults filled in.
func (q Query) Period(now time.Time) (from, to time.Time) {
	to = now
	lastMoment := now
	if q.To != nil {
		to = *q.To
		lastMoment = to.Add(-time.Microsecond)
	}
	if q.From == nil {
		year, month, _ := lastMoment.In(q.Zone).Date()
		return startOfDay(year, month, 1, q.Zone), to
	}
	if q.From.After(to) {
		return *q.From, *q.From
	}
	return *q.From, to
}

// LabelKeys lists the keys of the labels that the query groups by.
func (q Query) LabelKeys() []string {
	var keys []string
	for _, key := range q.GroupBy {
		if label, isLabel := strings.CutPrefix(key, api.ByLabelPrefix); isLabel {
			keys = append(keys, label)
		}
	}
	return keys
}

type parser struct {
	unknown  demand.Unknown
	problems api.Problems
}

func (p *parser) failf(at api.Path, summary, format string, args ...any) {
	if !p.unknown.Covers(at) {
		p.problems = append(p.problems, api.Problem{Field: at, Summary: summary, Detail: fmt.Sprintf(format, args...)})
	}
}

func (p *parser) zone(name string) *time.Location {
	zone, err := timezone.Load(name)
	if err != nil {
		problem := api.ErrorOf(err)
		p.failf(api.Root.Field("time_zone"), problem.Title, "%s", problem.Detail)
		return time.UTC
	}
	return zone
}

func (p *parser) keys(written []string) []string {
	at := api.Root.Field("group_by")
	if len(written) > api.MaxUsageKeys {
		p.failf(at, "Too many keys", "There are %s keys, and the limit is %d. Remove some.",
			spell.Int(len(written)), api.MaxUsageKeys)
		return nil
	}
	keys := []string{}
	for i, key := range written {
		key = strings.TrimSpace(key)
		label, isLabel := strings.CutPrefix(key, api.ByLabelPrefix)
		switch {
		case isLabel && (label == "" || len(label) > api.MaxNameBytes || strings.Contains(label, ",")):
			p.failf(at.Index(i), "Invalid label key",
				"%s does not name a label. Write a key such as label:team, with no comma and up to %d bytes.",
				spell.Quote(key), api.MaxNameBytes)
		case !isLabel && !slices.Contains(FixedKeys(), key):
			p.failf(at.Index(i), "Unknown key", "Usage cannot be grouped by %s.%s Choose %s.", spell.Quote(key),
				spell.DidYouMean(key, FixedKeys()), spell.Or(append(FixedKeys(), api.ByLabelPrefix+"KEY")))
		case slices.Contains(keys, key):
			p.failf(at.Index(i), "Duplicate key", "The key %s is given twice. Remove one.", spell.Quote(key))
		}
		keys = append(keys, key)
	}
	return keys
}

func (p *parser) month(text string, zone *time.Location) (from, to *time.Time) {
	at := api.Root.Field("month")
	first, err := time.Parse(monthLayout, text)
	if err != nil {
		p.failf(at, "Invalid month", "%s is not a month. Write a year and a month, such as 2026-12.", spell.Quote(text))
		return nil, nil
	}
	from = new(startOfDay(first.Year(), first.Month(), 1, zone))
	to = new(startOfDay(first.Year(), first.Month()+1, 1, zone))
	p.checkYears(at, text, *from, *to)
	return from, to
}

// moment reads a time or a date. It is nil if there is none.
func (p *parser) moment(at api.Path, text string, zone *time.Location) *time.Time {
	if text == "" {
		return nil
	}
	// The plus sign of an offset arrives as a space from a URL in which it was not escaped.
	moment, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1))
	if err != nil {
		date, err := time.Parse(time.DateOnly, text)
		if err != nil {
			p.failf(at, "Invalid time",
				"%s is neither a date such as 2026-12-01 nor a time such as 2026-12-01T09:00:00Z.", spell.Quote(text))
			return nil
		}
		moment = startOfDay(date.Year(), date.Month(), date.Day(), zone)
	}
	moment = moment.UTC().Truncate(time.Microsecond)
	p.checkYears(at, text, moment, moment)
	return &moment
}

// checkYears refuses a stretch of time that a reply could not show, since RFC 3339 has four digits for a year.
func (p *parser) checkYears(at api.Path, text string, from, to time.Time) {
	if from.Year() < 1 || to.Year() > 9999 {
		p.failf(at, "Time out of range",
			"%s reaches outside the years 1 to 9999. Give a nearer time.", spell.Quote(text))
	}
}
