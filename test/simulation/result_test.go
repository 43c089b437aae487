package simulation_test

import (
	"slices"
	"time"
)

// result is what became of a scenario's jobs.
type result struct {
	scenario
	attempts []*attempt
	// notices counts the pre-emptions. A victim that finishes within its grace loses nothing.
	notices int
}

// waits lists how long each matching job was in the queue, over all its attempts, from the shortest to the longest.
func (r result) waits(matches func(job) bool) []time.Duration {
	byJob := make([]time.Duration, len(r.jobs))
	for _, a := range r.attempts {
		byJob[a.job] += a.startedAt.Sub(a.askedAt)
	}
	var waits []time.Duration
	for i, j := range r.jobs {
		if matches(j) {
			waits = append(waits, byJob[i])
		}
	}
	slices.Sort(waits)
	return waits
}

// lostShare is the share of all card time that went to attempts which were pre-empted before they finished.
func (r result) lostShare() float64 {
	var all, lost float64
	for _, a := range r.attempts {
		cardHours := r.jobs[a.job].totalCards() * a.endedAt.Sub(a.startedAt).Hours()
		all += cardHours
		if a.lost {
			lost += cardHours
		}
	}
	return lost / all
}

// period is a stretch of time in which nothing changes. Its lists have a number for each project.
type period struct {
	hours   float64
	cards   []float64
	waiters []int
}

// periods divides up the time from the start until the last job arrives. After that the fleet only drains.
func (r result) periods() []period {
	type change struct {
		at               time.Time
		project, waiters int
		cards            float64
	}
	var changes []change
	for _, a := range r.attempts {
		j := r.jobs[a.job]
		changes = append(changes,
			change{at: a.askedAt, project: j.project, waiters: 1},
			change{at: a.startedAt, project: j.project, waiters: -1, cards: j.totalCards()},
			change{at: a.endedAt, project: j.project, cards: -j.totalCards()})
	}
	slices.SortFunc(changes, func(a, b change) int { return a.at.Compare(b.at) })

	lastArrival := epoch.Add(r.jobs[len(r.jobs)-1].arrival)
	cards := make([]float64, len(r.weights))
	waiters := make([]int, len(r.weights))
	var periods []period
	from := epoch
	for _, c := range changes {
		if c.at.After(lastArrival) {
			break
		}
		periods = append(periods, period{c.at.Sub(from).Hours(), slices.Clone(cards), slices.Clone(waiters)})
		from = c.at
		cards[c.project] += c.cards
		waiters[c.project] += c.waiters
	}
	return periods
}

// utilisation is the share of the fleet's card time that was held while jobs were arriving.
func (r result) utilisation() float64 {
	var hours, cardHours float64
	for _, p := range r.periods() {
		hours += p.hours
		cardHours += p.hours * sum(p.cards)
	}
	return cardHours / (hours * float64(r.nodes*cardsPerNode))
}

// shares gives each project's share of the card time that was held while every project had a job waiting, and how
// many hours that was. At other times a project may have less than its weight because it wants no more.
func (r result) shares() (shares []float64, hours float64) {
	cardHours := make([]float64, len(r.weights))
	for _, p := range r.periods() {
		if slices.Min(p.waiters) <= 0 {
			continue
		}
		hours += p.hours
		for project, cards := range p.cards {
			cardHours[project] += p.hours * cards
		}
	}
	return proportions(cardHours), hours
}

func proportions(amounts []float64) []float64 {
	var shares []float64
	for _, amount := range amounts {
		shares = append(shares, amount/sum(amounts))
	}
	return shares
}

func sum(amounts []float64) (total float64) {
	for _, amount := range amounts {
		total += amount
	}
	return total
}
