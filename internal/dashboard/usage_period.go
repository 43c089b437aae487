package dashboard

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	// maxUsageMonths bounds the columns of the chart of usage.
	maxUsageMonths = 120
	// maxDaysCharted is the longest period that has a column for each day: a quarter of a year.
	maxDaysCharted = 92

	// Nothing was held before the first of these years, and the day after the second still has a year of four digits.
	earliestUsageYear, latestUsageYear = 1970, 9998

	yearAndMonth = "2006-01"
)

// dayRange is the days from first to last, which are both part of it. Each is a date in the visitor's zone,
// written as midnight in UTC so that every day has the same length.
type dayRange struct{ first, last time.Time }

func monthOf(day time.Time) dayRange {
	first := time.Date(day.Year(), day.Month(), 1, 0, 0, 0, 0, time.UTC)
	return dayRange{first: first, last: first.AddDate(0, 1, -1)}
}

func (r dayRange) isOneMonth() bool { return r == monthOf(r.first) }

// String is such as "March 2027" or "1 Mar 2027 – 7 Mar 2027".
func (r dayRange) String() string {
	if r.isOneMonth() {
		return r.first.Format("January 2006")
	}
	return r.first.Format("2 Jan 2006") + " – " + r.last.Format("2 Jan 2006")
}

// unit is the key of usage that divides the range into columns.
func (r dayRange) unit() string {
	if r.last.Before(r.first.AddDate(0, 0, maxDaysCharted)) {
		return api.ByDay
	}
	return api.ByMonth
}

// timeSlot is one day or month of a range.
type timeSlot struct {
	start time.Time
	// key is as in a report of usage. short goes under a column, and long into a table.
	key, short, long string
}

func (r dayRange) slots() []timeSlot {
	var slots []timeSlot
	if r.unit() == api.ByDay {
		for day := r.first; !day.After(r.last); day = day.AddDate(0, 0, 1) {
			slot := timeSlot{day, day.Format(time.DateOnly), day.Format("2 Jan"), day.Format("Mon 2 Jan")}
			slots = append(slots, slot)
		}
		return slots
	}
	for month := monthOf(r.first).first; !month.After(r.last); month = month.AddDate(0, 1, 0) {
		name := month.Format("Jan 2006")
		slots = append(slots, timeSlot{month, month.Format(yearAndMonth), name, name})
	}
	return slots
}

// today is the date in the visitor's zone, in the form of a [dayRange].
func (c clock) today() time.Time {
	return time.Date(c.now.Year(), c.now.Month(), c.now.Day(), 0, 0, 0, 0, time.UTC)
}

// usagePeriod reads the period of the address. By default it is this month. A first day alone reaches until today,
// and a last day alone goes back to the start of its month. With an error, the period is this month.
func (v *visit) usagePeriod() (dayRange, error) {
	thisMonth := monthOf(v.clock.today())
	month, first, last := v.address.get(monthKey), v.address.get(firstDayKey), v.address.get(lastDayKey)
	switch {
	case month == "" && first == "" && last == "":
		return thisMonth, nil
	case month != "" && first+last != "":
		return thisMonth, invalidPeriod("Give either a month, or a first and a last day.")
	case month != "":
		day, err := time.Parse(yearAndMonth, month)
		if err != nil {
			return thisMonth, invalidPeriod("%s is not a month. Write one such as 2026-12.", spell.Quote(month))
		}
		return monthOf(day), nil
	}

	lastDay, err := parseDay(last, v.clock.today())
	if err != nil {
		return thisMonth, err
	}
	firstDay, err := parseDay(first, monthOf(lastDay).first)
	switch {
	case err != nil:
		return thisMonth, err
	case lastDay.Before(firstDay):
		return thisMonth, invalidPeriod("The last day, %s, is before the first, %s. Swap them.",
			lastDay.Format(time.DateOnly), firstDay.Format(time.DateOnly))
	case !lastDay.Before(firstDay.AddDate(0, maxUsageMonths, 0)):
		return thisMonth, invalidPeriod("This page shows at most %d months. Choose a shorter period.", maxUsageMonths)
	default:
		return dayRange{first: firstDay, last: lastDay}, nil
	}
}

func parseDay(text string, byDefault time.Time) (time.Time, error) {
	if text == "" {
		return byDefault, nil
	}
	day, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return day, invalidPeriod("%s is not a date. Write one such as 2026-12-01.", spell.Quote(text))
	}
	return day, nil
}

func invalidPeriod(format string, args ...any) error {
	return api.Errorf(api.Invalid, "Invalid period", format, args...)
}

// periodLinks leads to the months around the start of a period, and to the last twelve months.
func (v *visit) periodLinks(shown dayRange) []link {
	const monthsInYear = 12
	anyPeriod := v.address.without(monthKey, firstDayKey, lastDayKey, pageKey)
	thisMonth := monthOf(v.clock.today())
	middle := monthOf(shown.first).first
	if latest := thisMonth.first.AddDate(0, -1, 0); middle.After(latest) || !shown.isOneMonth() {
		middle = latest
	}

	var links []link
	for _, offset := range []int{-1, 0, 1} {
		month := monthOf(middle.AddDate(0, offset, 0))
		if month.first.Year() < earliestUsageYear {
			continue
		}
		links = append(links, link{
			Text:    month.first.Format("Jan 2006"),
			To:      anyPeriod.with(monthKey, month.first.Format(yearAndMonth)).String(),
			Current: month == shown,
		})
	}
	year := dayRange{first: thisMonth.first.AddDate(0, 1-monthsInYear, 0), last: v.clock.today()}
	toYear := anyPeriod.with(firstDayKey, year.first.Format(time.DateOnly))
	return append(links, link{Text: "12 months", To: toYear.String(), Current: year == shown})
}
