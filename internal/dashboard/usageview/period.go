package usageview

import (
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

const (
	// maxMonths bounds the columns of the chart of usage.
	maxMonths = 120
	// maxDaysCharted is the longest period that has a column for each day: a quarter of a year.
	maxDaysCharted = 92

	// Nothing was held before the first of these years, and the day after the second still has a year of four digits.
	earliestYear, latestYear = 1970, 9998

	yearAndMonth = "2006-01"
)

// Period is the days from First to Last, which are both part of it. Each is a date in the visitor's zone,
// written as midnight in UTC so that every day has the same length.
type Period struct{ First, Last time.Time }

func monthOf(day time.Time) Period {
	first := time.Date(day.Year(), day.Month(), 1, 0, 0, 0, 0, time.UTC)
	return Period{First: first, Last: first.AddDate(0, 1, -1)}
}

func (p Period) isOneMonth() bool { return p == monthOf(p.First) }

// String is such as "March 2027" or "1 Mar 2027 – 7 Mar 2027".
func (p Period) String() string {
	if p.isOneMonth() {
		return p.First.Format("January 2006")
	}
	return p.First.Format("2 Jan 2006") + " – " + p.Last.Format("2 Jan 2006")
}

// Unit is the key of usage that divides the period into columns.
func (p Period) Unit() string {
	if p.Last.Before(p.First.AddDate(0, 0, maxDaysCharted)) {
		return api.ByDay
	}
	return api.ByMonth
}

// timeSlot is one day or month of a period.
type timeSlot struct {
	start time.Time
	// key is as in a report of usage. short goes under a column, and long into a table.
	key, short, long string
}

func (p Period) slots() []timeSlot {
	var slots []timeSlot
	if p.Unit() == api.ByDay {
		for day := p.First; !day.After(p.Last); day = day.AddDate(0, 0, 1) {
			key := day.Format(time.DateOnly)
			slots = append(slots, timeSlot{day, key, day.Format("2 Jan"), day.Format("Mon 2 Jan")})
		}
		return slots
	}
	for month := monthOf(p.First).First; !month.After(p.Last); month = month.AddDate(0, 1, 0) {
		name := month.Format("Jan 2006")
		slots = append(slots, timeSlot{month, month.Format(yearAndMonth), name, name})
	}
	return slots
}

// dateOf is the date of a time in its zone, in the form of a [Period].
func dateOf(t time.Time) time.Time {
	return time.Date(t.Year(), t.Month(), t.Day(), 0, 0, 0, 0, time.UTC)
}

// period reads the period that was chosen. By default it is this month. A first day alone reaches until today,
// and a last day alone goes back to the start of its month. With an error, the period is this month.
func (c Choices) period(today time.Time) (Period, error) {
	thisMonth := monthOf(today)
	month, first, last := c.Month, c.FirstDay, c.LastDay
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

	lastDay, err := parseDay(last, today)
	if err != nil {
		return thisMonth, err
	}
	firstDay, err := parseDay(first, monthOf(lastDay).First)
	switch {
	case err != nil:
		return thisMonth, err
	case lastDay.Before(firstDay):
		return thisMonth, invalidPeriod("The last day, %s, is before the first, %s. Swap them.",
			lastDay.Format(time.DateOnly), firstDay.Format(time.DateOnly))
	case !lastDay.Before(firstDay.AddDate(0, maxMonths, 0)):
		return thisMonth, invalidPeriod("This page shows at most %d months. Choose a shorter period.", maxMonths)
	default:
		return Period{First: firstDay, Last: lastDay}, nil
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

// Shortcut is a period that a page offers. It is chosen by a month or by a first day, as in [Choices].
type Shortcut struct {
	Text            string
	Month, FirstDay string
	Period          Period
}

// Shortcuts lists the months around the start of a period, and the twelve months until a time.
func (p Period) Shortcuts(now time.Time) []Shortcut {
	const monthsInYear = 12
	today := dateOf(now)
	thisMonth := monthOf(today)
	middle := monthOf(p.First).First
	if latest := thisMonth.First.AddDate(0, -1, 0); middle.After(latest) || !p.isOneMonth() {
		middle = latest
	}

	var shortcuts []Shortcut
	for _, offset := range []int{-1, 0, 1} {
		first := middle.AddDate(0, offset, 0)
		if first.Year() >= earliestYear {
			month := Shortcut{Text: first.Format("Jan 2006"), Month: first.Format(yearAndMonth), Period: monthOf(first)}
			shortcuts = append(shortcuts, month)
		}
	}
	year := Period{First: thisMonth.First.AddDate(0, 1-monthsInYear, 0), Last: today}
	return append(shortcuts, Shortcut{Text: "12 months", FirstDay: year.First.Format(time.DateOnly), Period: year})
}
