package cli

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func TestStatusNamesUnreadableObjects(t *testing.T) {
	var stdout, stderr strings.Builder
	a := &app{Process: Process{Stdout: &stdout, Stderr: &stderr}}
	object := api.Unreadable{Kind: api.KindResourceInstance, ID: "1", Name: "gpu-01", Problem: "cpu: It is\nnegative."}
	if err := a.printStatus(api.Status{Unreadable: []api.Unreadable{object}}, nil); err != nil {
		t.Fatal(err)
	}
	for _, phrase := range []string{`resource instance "gpu-01" (1): cpu: It is negative.`, "valid, or delete it"} {
		if !strings.Contains(stderr.String(), phrase) {
			t.Errorf("dibs status does not say %q:\n%s", phrase, &stderr)
		}
	}
	if strings.Contains(stderr.String(), "no instances yet") {
		t.Errorf("a fleet with an unreadable instance is called empty:\n%s", &stderr)
	}
}
