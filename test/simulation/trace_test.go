package simulation_test

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"
	"time"
)

// traceNodes is few enough that the trace's jobs queue, and enough for several of the largest to run at once.
const traceNodes = 8

// traceWeights are those of four projects. The trace names no owners, so its jobs are dealt to them in turn.
var traceWeights = []float64{1, 2, 3, 4}

// priorities maps the trace's classes of service. A job below 0 is pre-emptible.
var priorities = map[string]int64{"Guaranteed": 10, "LS": 10, "Burstable": -5, "BE": -10}

// BenchmarkQueueOnTheTrace replays the GPU jobs of Alibaba's 2023 cluster trace (Weng et al., "Beware of
// Fragmentation", USENIX ATC 2023), from the folder that DIBS_TRACE names.
//
// The trace keeps only about 9 cards busy, so the times between arrivals are compressed until the jobs ask for a
// chosen load: 90% of the fleet's card time, at which bursts queue, or 300%, at which every project has a backlog.
// Run times are not compressed, but are cut off at a day, since a few services last for the whole trace.
func BenchmarkQueueOnTheTrace(b *testing.B) {
	folder := os.Getenv("DIBS_TRACE")
	if folder == "" {
		b.Skip("set DIBS_TRACE to the folder with openb_pod_list_default.csv")
	}
	trace := readTrace(b, filepath.Join(folder, "openb_pod_list_default.csv"))
	for _, load := range []float64{0.9, 3} {
		jobs, compression := compress(trace, load)
		for _, policy := range []struct {
			name, order string
			jobs        []job
		}{
			{"arrival", "arrival", withoutPriorities(jobs)},
			{"fair", "fair", withoutPriorities(jobs)},
			{"preemption", "arrival", jobs},
		} {
			b.Run(fmt.Sprintf("load=%v/%s", load, policy.name), func(b *testing.B) {
				sc := scenario{nodes: traceNodes, queueOrder: policy.order, weights: traceWeights, jobs: policy.jobs}
				var r result
				for b.Loop() {
					r = simulate(b, sc)
				}
				b.ReportMetric(0, "ns/op")
				b.ReportMetric(b.Elapsed().Seconds()/float64(b.N), "s/replay")
				b.ReportMetric(compression, "x-compressed")
				report(b, r)
			})
		}
	}
}

func report(b *testing.B, r result) {
	b.ReportMetric(100*r.utilisation(), "%-used")
	b.ReportMetric(float64(r.notices), "preemptions")
	b.ReportMetric(100*r.lostShare(), "%-lost")

	shares, hours := r.shares()
	b.ReportMetric(hours, "h-all-waiting")
	for project, due := range proportions(r.weights) {
		b.ReportMetric(100*shares[project], fmt.Sprintf("%%-share-of-%.0f%%", 100*due))
	}

	for _, class := range []struct {
		name    string
		matches func(job) bool
	}{
		{"part of a card", func(j job) bool { return j.cards < 1 }},
		{"1 card", func(j job) bool { return j.cards == 1 }},
		{"2 or 4 cards", func(j job) bool { return j.cards > 1 && j.cards < cardsPerNode }},
		{"8 cards", func(j job) bool { return j.cards == cardsPerNode }},
		{"high priority", func(j job) bool { return j.priority > 0 }},
		{"pre-emptible", func(j job) bool { return j.preemptible }},
	} {
		waits := r.waits(class.matches)
		if len(waits) == 0 {
			continue
		}
		b.Logf("%-14s %4d jobs wait %5.0f min at the median, %5.0f at the 90th percentile and %5.0f at most",
			class.name, len(waits),
			waits[len(waits)/2].Minutes(), waits[len(waits)*9/10].Minutes(), waits[len(waits)-1].Minutes())
	}
}

// readTrace reads the pods that ran on a GPU. It leaves out the few that are older than the trace's last five weeks.
func readTrace(b *testing.B, path string) []job {
	const cpu, memory, cards, thousandths, class, created, deleted, scheduled = 1, 2, 3, 4, 6, 8, 9, 10
	const denseFrom = 115 * 24 * time.Hour
	file, err := os.Open(path)
	check(b, err)
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	check(b, err)

	var jobs []job
	for _, row := range rows[1:] {
		number := func(column int) float64 {
			n, err := strconv.ParseFloat(row[column], 64)
			check(b, err)
			return n
		}
		seconds := func(column int) time.Duration { return time.Duration(number(column)) * time.Second }
		if row[scheduled] == "" || number(cards) == 0 || seconds(created) < denseFrom {
			continue
		}
		jobs = append(jobs, job{
			arrival:     seconds(created) - denseFrom,
			runTime:     min(seconds(deleted)-seconds(scheduled), slices.Max(ttlChoices)),
			project:     len(jobs) % len(traceWeights),
			cards:       number(cards) * number(thousandths) / 1000,
			cpuMillis:   number(cpu),
			mebibytes:   number(memory),
			nodes:       1,
			priority:    priorities[row[class]],
			preemptible: priorities[row[class]] < 0,
		})
	}
	slices.SortStableFunc(jobs, func(a, b job) int { return cmp.Compare(a.arrival, b.arrival) })
	return jobs
}

// compress divides the times of arrival by the factor at which the jobs ask for a load, and returns that too.
func compress(trace []job, load float64) (jobs []job, factor float64) {
	var cardHours float64
	for _, j := range trace {
		cardHours += j.totalCards() * j.runTime.Hours()
	}
	hours := cardHours / (load * traceNodes * cardsPerNode)
	factor = trace[len(trace)-1].arrival.Hours() / hours
	for _, j := range trace {
		j.arrival = time.Duration(float64(j.arrival) / factor).Truncate(time.Second)
		jobs = append(jobs, j)
	}
	return jobs, factor
}

func withoutPriorities(jobs []job) []job {
	jobs = slices.Clone(jobs)
	for i := range jobs {
		jobs[i].priority = 0
		jobs[i].preemptible = false
	}
	return jobs
}
