package jobenv_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/claims"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/jobenv"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/target"
)

func TestAttributesThatCannotBeVariablesAreLeftOutWithAWarning(t *testing.T) {
	var instance api.ResourceInstance
	instance.EffectiveAttributes = map[string]string{"a-b": "1", "a.b": "2", "nul": "x\x00y", "lines": "x\ny"}
	env, err := jobenv.Build(t.Context(), nil, claims.Of(api.Reservation{}), target.Grant{Instance: instance})
	if err != nil {
		t.Fatal(err)
	}
	attributes := slices.DeleteFunc(env.Variables, func(variable string) bool {
		return !strings.HasPrefix(variable, "DIBS_ATTRIBUTE_")
	})
	if !slices.Equal(attributes, []string{"DIBS_ATTRIBUTE_LINES=x\ny"}) {
		t.Errorf("got %q", attributes)
	}
	warnings := strings.Join(env.Warnings, "\n")
	if !strings.Contains(warnings, `"a-b" and "a.b"`) || !strings.Contains(warnings, "DIBS_ATTRIBUTE_NUL is not set") {
		t.Errorf("got the warnings %q", env.Warnings)
	}
}

func TestACustomDeviceMayHaveTheNameOfAModelThatJoinedTheCatalog(t *testing.T) {
	allocation := api.Allocation{Devices: []api.AllocatedDevice{{Model: "P4", Class: api.NPU, Fraction: 1}}}
	env, err := jobenv.Build(t.Context(), nil, claims.Of(api.Reservation{}), target.Grant{Allocation: allocation})
	if err != nil || !strings.Contains(strings.Join(env.Warnings, "\n"), "No variable is known") {
		t.Errorf("got %v, and the warnings %q", err, env.Warnings)
	}
}
