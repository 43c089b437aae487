package mistake_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/mistake"
)

func TestConditionsThatCannotMeanWhatTheySayAreMistakes(t *testing.T) {
	t.Parallel()
	for says, selector := range map[string]api.Selector{
		"rack in (r1, r2)":              {Where: []string{"rack == r1", "row == a", "rack == r2"}},
		"preferring it changes nothing": {Where: []string{"rack != r2"}, Prefer: []string{"rack!=r2"}},

		"": {Where: []string{"n == 1", "n==1", "n != 2", "=="}, Prefer: []string{"n", "("}},
	} {
		expect(t, "request", mistake.In(api.Reservation{Requests: []api.Request{{Selector: &selector}}}), says)
		expect(t, "group", mistake.In(api.ResourceGroup{Selector: &selector}), says)
	}
}

func TestAGroupSizeWithTheRuleSameIsAMistake(t *testing.T) {
	t.Parallel()
	for rule, says := range map[string]string{"same": "whatever the group size", "fewest": "", "distinct": ""} {
		level := api.TopologyLevel{Attribute: "rack", Rule: rule, GroupSize: new(int64(2))}
		claim := api.Claim{TopologyLevels: []api.TopologyLevel{level}}
		expect(t, rule, mistake.In(api.Reservation{Claim: claim}), says)
		expect(t, rule, mistake.In(api.ResourceGroup{Claim: claim}), says)
	}
}

func TestACardsMemoryInGigabytesIsAMistake(t *testing.T) {
	t.Parallel()
	for size, says := range map[string]string{"48G": `write "48Gi"`, "48Gi": "", "xG": ""} {
		instance := api.ResourceInstance{Devices: []api.Device{{}, {Memory: new(api.Quantity(size))}}}
		expect(t, size, mistake.In(instance), says)
	}
}
