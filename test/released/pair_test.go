//go:build released

package released

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"
)

// startTime is after any real time, because a database's clock never goes back.
var startTime = time.Date(2100, time.January, 4, 0, 0, 0, 0, time.UTC)

// How much a failure prints.
const (
	shownDifferences = 8
	shownWrites      = 10
	shownLineLength  = 330
)

type settings struct {
	// wholeTrace prints every request of a failed scenario, uncut.
	wholeTrace bool
	// sentences compares the wording of titles, details and reasons too.
	sentences bool
}

// answer is a reply, with aliases for its ids.
type answer struct {
	status int
	body   object
}

func (a answer) ok() bool { return a.status < http.StatusBadRequest }

// String is the HTTP status, with the error's code or the object's status.
func (a answer) String() string {
	return strings.TrimSpace(fmt.Sprintf("%d %s", a.status, cmp.Or(a.body.text("code"), a.body.text("status"))))
}

// exchange is one line of a trace.
type exchange struct {
	at                         time.Time
	caller, method, path, body string
	outcome                    string
}

// pair sends each request to both builds, and fails the test when their answers differ.
type pair struct {
	t                 *testing.T
	seed              int
	wholeTrace        bool
	comparison        comparison
	released, current *build

	now      time.Time
	trace    []exchange
	outcomes map[string]int
	// upgradedAfter is the number of requests before the upgrade, or 0 if there has been none.
	upgradedAfter int

	// mayDiffer is set from when a claim joins the queue until the builds are known to be alike and nothing waits.
	mayDiffer bool
	// whileWaiting counts the requests at such times, and tolerated lists those that got different answers.
	whileWaiting int
	tolerated    []string
}

func newPair(t *testing.T, d driver, seed int, settings settings) *pair {
	p := &pair{
		t:          t,
		seed:       seed,
		wholeTrace: settings.wholeTrace,
		comparison: comparison{openAPI: d.openAPI, sentences: settings.sentences},
		released:   releasedBuild(t, d),
		current:    currentBuild(t),
		outcomes:   map[string]int{},
	}
	p.setClock(startTime)
	return p
}

func (p *pair) setClock(now time.Time) {
	p.now = now
	p.released.setClock(now)
	p.current.setClock(now)
}

// upgrade moves this build onto a copy of the release's database, as it is now.
func (p *pair) upgrade() {
	p.copyRelease()
	p.outcomes["upgraded"]++
}

func (p *pair) copyRelease() {
	p.current = upgradedBuild(p.t, p.released)
	p.current.setClock(p.now)
	p.upgradedAfter = len(p.trace)
}

// send returns the release's answer, once this build has given the same.
func (p *pair) send(r request) answer {
	newAlias := fmt.Sprintf("ID_%d", len(p.released.ids)+1)
	releasedStatus, releasedText := p.released.sendAndAlias(r, newAlias)
	currentStatus, currentText := p.current.sendAndAlias(r, newAlias)
	released := p.decode(releasedStatus, releasedText)

	path, _, _ := strings.Cut(r.path, "?")
	route := aliasPattern.ReplaceAllString(path, "{id}")
	p.outcomes[fmt.Sprintf("%s %s: %s", r.method, route, released)]++
	outcome := released.String()
	if released.ok() && r.method == http.MethodPost {
		outcome += " " + released.body.text("id")
	}
	p.trace = append(p.trace, exchange{
		at: p.now, caller: r.caller, method: r.method, path: r.path, body: toJSON(r.body), outcome: outcome,
	})

	if releasedStatus != currentStatus || releasedText != currentText {
		current := p.decode(currentStatus, currentText)
		if found := p.differences(r.method, route, released, current); len(found) > 0 {
			p.tolerateOrFail(current, found)
		}
	}
	p.followQueue(r, released)
	return released
}

func (p *pair) differences(method, route string, released, current answer) []string {
	if released.status != current.status {
		return []string{
			fmt.Sprintf("released: %s %.900s", released, toJSON(released.body)),
			fmt.Sprintf("now:      %s %.900s", current, toJSON(current.body)),
		}
	}
	schema := p.comparison.openAPI.response(method, route, released.status)
	return p.comparison.differences("body", schema, released.body, current.body)
}

func (p *pair) decode(status int, text string) answer {
	var body object
	if text != "" && json.Unmarshal([]byte(text), &body) != nil {
		p.fail([]string{fmt.Sprintf("%d, with a body that is no JSON object: %s", status, text)})
	}
	return answer{status: status, body: body}
}

func (p *pair) get(caller, path string) answer {
	return p.send(request{caller: caller, method: http.MethodGet, path: path})
}

func (p *pair) post(caller, path string, body object) answer {
	return p.send(request{caller: caller, method: http.MethodPost, path: path, body: body})
}

// put sends an object back, less the fields that dibs ignores, which would only lengthen the trace.
func (p *pair) put(caller, path string, body object) {
	for _, field := range []string{
		"id", "database_id", "created_at", "updated_at", "status", "held_from", "expires_at", "totals", "queue",
		"drained", "allocations", "effective_bundles", "effective_attributes", "holders",
	} {
		delete(body, field)
	}
	p.send(request{caller: caller, method: http.MethodPut, path: path, body: body})
}

func (p *pair) delete(caller, path string) answer {
	return p.send(request{caller: caller, method: http.MethodDelete, path: path})
}

// fail ends the scenario, and prints what led to the last request and how its answers differ.
func (p *pair) fail(differences []string) {
	var report strings.Builder
	fmt.Fprintf(&report, "Seed %d: the builds answer request %d differently.\n", p.seed, len(p.trace))
	if p.upgradedAfter > 0 {
		fmt.Fprintf(&report, "After request %d, this build opened a copy of the release's database.\n", p.upgradedAfter)
	}
	for _, line := range p.traceLines() {
		fmt.Fprintln(&report, line)
	}
	fmt.Fprintln(&report, "The answers to the last request:")
	for _, line := range differences[:min(len(differences), shownDifferences)] {
		fmt.Fprintln(&report, "  "+line)
	}
	if !p.wholeTrace {
		fmt.Fprintf(&report, "For the whole trace: make test-released SEED=%d", p.seed)
	}
	p.t.Fatal(report.String())
}

// traceLines is the last request and the latest accepted writes before it or, with wholeTrace, every request.
func (p *pair) traceLines() []string {
	var lines []string
	for i, e := range p.trace {
		acceptedWrite := e.method != http.MethodGet && strings.HasPrefix(e.outcome, "2")
		if !p.wholeTrace && !acceptedWrite && i < len(p.trace)-1 {
			continue
		}
		at := e.at.Format("Jan 2 15:04:05")
		line := fmt.Sprintf("%4d %s %s: %s %s -> %s", i+1, at, e.caller, e.method, e.path, e.outcome)
		if e.body != "null" {
			line += "  " + e.body
		}
		if !p.wholeTrace && len(line) > shownLineLength {
			line = line[:shownLineLength] + "..."
		}
		lines = append(lines, line)
	}
	if p.wholeTrace {
		return lines
	}
	return lines[max(len(lines)-shownWrites-1, 0):]
}
