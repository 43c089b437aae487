package api_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func TestAQuantityIsReadFromAStringOrANumberAsSpelled(t *testing.T) {
	for text, want := range map[string]api.Quantity{
		`"64Gi"`:           "64Gi",
		`""`:               "",
		`0.50`:             "0.50",
		`1e3`:              "1e3",
		`9007199254740993`: "9007199254740993",
	} {
		var got api.Quantity
		if err := json.Unmarshal([]byte(text), &got); err != nil || got != want {
			t.Errorf("%s is read as %q, with the error %v", text, got, err)
		}
	}
	for _, text := range []string{`true`, `[1, 2]`, `{}`} {
		err := json.Unmarshal([]byte(text), new(api.Quantity))
		if err == nil || !strings.Contains(err.Error(), "a string or a number") {
			t.Errorf("%s gives the error %v", text, err)
		}
	}
}

func TestOmittedAndEmptyValuesSurviveJSON(t *testing.T) {
	checkRoundTrip[api.Reservation](t, `{"requests":[{"selector":{}}]}`)
	checkRoundTrip[api.Reservation](t,
		`{"name":"","labels":{},"requests":[{"bundle_index":0,"selector":{"attributes":{}},"resources":{"gpu":"0"}}]}`)
	checkRoundTrip[api.ResourceGroup](t, `{"bundles":[{},{"CPU":0}]}`)
	checkRoundTrip[api.ResourceInstance](t,
		`{"name":"n","type":"t","attributes":{},"drain":false,`+
			`"devices":[{"model":"T4","drained_indices":[],"streams":0}]}`)
	checkRoundTrip[api.ResourceType](t,
		`{"name":"t","attributes":[{"name":"a","required":false,"default":"","allowed_values":[]},{"name":"b"}]}`)
	checkRoundTrip[api.Project](t, `{"name":"p","quota":{"instances":0,"devices":{}}}`)
}

func checkRoundTrip[T api.Object](t *testing.T, body string) {
	t.Helper()
	var object T
	if err := json.Unmarshal([]byte(body), &object); err != nil {
		t.Fatal(err)
	}
	if got, err := json.Marshal(object); err != nil || string(got) != body {
		t.Errorf("the %s\n%s comes back as\n%s with the error %v", object.Kind().Noun(), body, got, err)
	}
}

func TestEachKindHasItsRoute(t *testing.T) {
	for want, object := range map[string]api.Object{
		"/v1/resource-types":     api.ResourceType{},
		"/v1/resource-instances": api.ResourceInstance{},
		"/v1/reservations":       api.Reservation{},
		"/v1/resource-groups":    api.ResourceGroup{},
		"/v1/projects":           api.Project{},
	} {
		if got := object.Kind().Route(); got != want {
			t.Errorf("a %s is at %s, want %s", object.Kind().Noun(), got, want)
		}
	}
}

func TestAnAllocationFromAnOlderDibsGainsItsCPUSet(t *testing.T) {
	var group api.ResourceGroup
	if err := json.Unmarshal([]byte(`{"allocations": [{"cores": [4, 5, 6, 68]}, {"cores": []}]}`), &group); err != nil {
		t.Fatal(err)
	}
	exclusive, shared := group.Allocations[0].CPUSet, group.Allocations[1].CPUSet
	if exclusive != "4-6,68" || shared != "" {
		t.Errorf("got %q and %q", exclusive, shared)
	}
}
