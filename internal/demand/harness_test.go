package demand_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
)

// fataler is what testing.T and rapid.T share.
type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A parser reads one kind of object from JSON, as the service would.
type parser[In, Out any] func(In, demand.Unknown) (Out, api.Problems)

// A validator is a parser of any kind.
type validator interface {
	problems(t fataler, body string, unknown demand.Unknown) api.Problems
}

var (
	reservations = parser[api.Reservation, demand.Demand](demand.ParseReservation)
	groups       = parser[api.ResourceGroup, demand.Group](demand.ParseGroup)
	instances    = parser[api.ResourceInstance, demand.Instance](demand.ParseInstance)
	types        = parser[api.ResourceType, demand.Type](demand.ParseType)
	projects     = parser[api.Project, demand.Quota](parseQuota)
	resources    = parser[api.Resources, demand.Portion](parseResources)
)

func parseQuota(p api.Project, unknown demand.Unknown) (demand.Quota, api.Problems) {
	project, problems := demand.ParseProject(p, unknown)
	return project.Quota, problems
}

func parseResources(r api.Resources, _ demand.Unknown) (demand.Portion, api.Problems) {
	return demand.ParseResources(r)
}

func decode[T any](body string) (T, error) {
	var object T
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.DisallowUnknownFields()
	return object, decoder.Decode(&object)
}

func mustDecode[T any](t fataler, body string) T {
	t.Helper()
	object, err := decode[T](body)
	if err != nil {
		t.Fatalf("decoding %.200s: %v", body, err)
	}
	return object
}

func (parse parser[In, Out]) problems(t fataler, body string, unknown demand.Unknown) api.Problems {
	t.Helper()
	_, problems := parse(mustDecode[In](t, body), unknown)
	return problems
}

// must parses an object that is valid.
func (parse parser[In, Out]) must(t fataler, body string) Out {
	t.Helper()
	result, problems := parse(mustDecode[In](t, body), nil)
	if len(problems) > 0 {
		t.Fatalf("%.200s is refused: %v", body, problems)
	}
	return result
}

// A refusal is an object with one problem: the field at fault, and words of the fix as Terraform shows it.
type refusal struct {
	name, body string
	at         api.Path
	fix        string
}

func (r refusal) check(t *testing.T, v validator) {
	t.Helper()
	problems := v.problems(t, r.body, nil)
	if len(problems) != 1 {
		t.Fatalf("want one problem, got %d: %v", len(problems), problems)
	}
	problem := problems[0]
	t.Logf("%s: %s", problem.Summary, problem)
	if problem.Field != r.at {
		t.Errorf("the problem is at %q, want %q", string(problem.Field), string(r.at))
	}
	if message := hint.Terraform.Problem(problem); !strings.Contains(message, r.fix) {
		t.Errorf("the message lacks %q: %s", r.fix, message)
	}
	checkWording(t, problem)
	if word := terraformWords.FindString(problem.Detail); word != "" {
		t.Errorf("the detail says %q, which belongs in a hint", word)
	}
}

var terraformWords = regexp.MustCompile(`\w = |\bblocks?\b|Terraform|provider|dibs_|colocate_by|starts_at`)

// checkRefusals checks each refusal, and that no unknown value adds a problem to it.
func checkRefusals(t *testing.T, v validator, refusals []refusal) {
	t.Helper()
	for _, r := range refusals {
		t.Run(r.name, func(t *testing.T) {
			r.check(t, v)
			eachUnknown(t, r.body, func(unknown api.Path, body string) {
				for _, problem := range v.problems(t, body, demand.Unknown{unknown: true}) {
					if problem.Field != r.at && (unknown != r.at || problem.Field != r.at.Parent()) {
						t.Errorf("an unknown %s adds the problem %s", unknown, problem)
					}
				}
			})
		})
	}
}

// checkWording holds any message to a summary, whole sentences and a length that people will read.
func checkWording(t fataler, p api.Problem) {
	t.Helper()
	message := hint.Terraform.Problem(p)
	if p.Summary == "" || !strings.HasSuffix(message, ".") || len(message) > 20<<10 {
		t.Fatalf("ill-formed message: %q: %.500q", p.Summary, message)
	}
}

func checkEqual[T any](t fataler, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.IgnoreUnexported(demand.Model{}), cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("(-want +got):\n%s", diff)
	}
}

// numbered joins n copies of a format, each given its number for any %d.
func numbered(n int, format string) string {
	items := make([]string, n)
	for i := range items {
		items[i] = strings.ReplaceAll(format, "%d", fmt.Sprint(i))
	}
	return strings.Join(items, ",")
}

// Each of these wraps a fragment in the rest of a valid object.

func requests(list string) string   { return `{"requests": [` + list + `]}` }
func portion(fields string) string  { return requests(`{"resources": {` + fields + `}}`) }
func device(fields string) string   { return portion(`"device": {` + fields + `}`) }
func claim(fields string) string    { return `{"requests": [{"selector": {}}], ` + fields + `}` }
func bundle(entries string) string  { return `{"bundles": [{` + entries + `}]}` }
func instance(fields string) string { return `{"name": "n1", "type": "server", ` + fields + `}` }
func blocks(list string) string     { return instance(`"devices": [` + list + `]`) }
func attributes(list string) string { return `{"name": "server", "attributes": [` + list + `]}` }
func quota(fields string) string    { return `{"name": "lab", "quota": {` + fields + `}}` }
