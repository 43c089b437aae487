package usage

import (
	"slices"
	"sort"
	"time"
)

// monthLayout is how a month is written.
const monthLayout = "2006-01"

// startOfDay is the first moment of a date in a zone. The day may lie outside its month, as in [time.Date].
//
// That function does not give it where the clocks skip midnight or pass it twice, so this one searches.
func startOfDay(year int, month time.Month, day int, zone *time.Location) time.Time {
	const widestOffset = 24 * 60 * 60 // in seconds; no zone is a whole day from UTC
	midnight := time.Date(year, month, day, 0, 0, 0, 0, time.UTC).Unix()
	earliest := midnight - widestOffset
	seconds := sort.Search(2*widestOffset, func(seconds int) bool {
		moment := earliest + int64(seconds)
		_, offset := time.Unix(moment, 0).In(zone).Zone()
		return moment+int64(offset) >= midnight
	})
	return time.Unix(earliest+int64(seconds), 0).UTC()
}

// periods divides a stretch of time into days or months, or leaves it whole. It has the start of each period, and
// then the end of the last.
type periods []int64

// divide cuts the time between two moments wherever next says that a new period begins.
func divide(from, to time.Time, next func(time.Time) time.Time) periods {
	var p periods
	for start := from; start.Before(to); start = next(start) {
		p = append(p, start.UnixMicro())
	}
	return append(p, to.UnixMicro())
}

// containing is the index of the period that a moment lies in.
func (p periods) containing(moment int64) int {
	index, isStart := slices.BinarySearch(p, moment)
	if isStart {
		return index
	}
	return index - 1
}

// nextDay is the first start of a day after a moment.
func nextDay(moment time.Time, zone *time.Location) time.Time {
	year, month, day := moment.In(zone).Date()
	next := startOfDay(year, month, day+1, zone)
	if !next.After(moment) { // The clocks were put back across midnight.
		return startOfDay(year, month, day+2, zone)
	}
	return next
}

// nextMonth is the first start of a month after a moment.
func nextMonth(moment time.Time, zone *time.Location) time.Time {
	year, month, _ := moment.In(zone).Date()
	next := startOfDay(year, month+1, 1, zone)
	if !next.After(moment) { // The clocks were put back across midnight.
		return startOfDay(year, month+2, 1, zone)
	}
	return next
}
