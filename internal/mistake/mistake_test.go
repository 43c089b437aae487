package mistake_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/mistake"
)

func expect(t *testing.T, given string, found api.Problems, says string) {
	t.Helper()
	if says == "" && len(found) == 0 {
		return
	}
	if says == "" || len(found) != 1 || !strings.Contains(found[0].Detail, says) {
		t.Errorf("%q: got %v, want %q", given, found, says)
	}
}

func TestOnlyASmallSizeWithNoUnitIsAMistake(t *testing.T) {
	t.Parallel()
	for size, says := range map[string]string{
		"16": `is 16 bytes. Write "16Gi"`, "0.5": `is 1 byte. Write "0.5Gi"`, "1048575": "1,048,575 bytes",
		"1048576": "", "0": "", "16Ki": "", "1e3": "", "auto": "", "": "", "1.2.3": "",
	} {
		request := api.Request{Resources: &api.Resources{Shm: new(api.Quantity(size))}}
		expect(t, size, mistake.In(api.Reservation{Requests: []api.Request{{}, request}}), says)
		expect(t, size, mistake.In(api.ResourceInstance{Disk: new(api.Quantity(size))}), says)
		expect(t, size, mistake.In(api.Project{Borrow: &api.Quota{Memory: new(api.Quantity(size))}}), says)
	}
}

func TestAQuotaKeyIsComparedWithTheCatalogAndTheFleet(t *testing.T) {
	t.Parallel()
	fleet := []string{"A100_80G", "H100", "warboy"}
	for key, says := range map[string]string{
		"L40S": `Did you mean "L40s"?`, "H1OO": `Did you mean "H100"?`, "a100-80g": `Did you mean "A100_80G"?`,
		"warbuy": `Did you mean "warboy"?`, "zzz": "the catalog does not list it", "A100": `Did you mean "A100_80G"?`,
		"H100": "", "warboy": "", "B200": "", "A10": "",
	} {
		offline := mistake.In(api.Project{Quota: &api.Quota{Devices: map[string]float64{key: 1}}})
		expect(t, key, append(offline, mistake.InQuotaFor([]string{key}, fleet)...), says)
	}
	expect(t, "both variants", mistake.InQuotaFor([]string{"A100", "A100_80G"}, fleet), "")
}
