package demand_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/catalog"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
)

func TestAnUnlistedGPUStringIsAnsweredWithABlockThatWorks(t *testing.T) {
	block := regexp.MustCompile(`device \{\s+name += (".+")\s+quantity = (\d+)\s+class += (".+")\s+\}`)
	for _, model := range catalog.All() {
		text := model.Name + ":20"
		if model.Class == api.TPU || model.ShareOf != "" {
			if device := demand.DeviceOfUnlistedGPU(model.Name + ":2"); device != nil {
				t.Errorf("%s:2 stands for %+v", model.Name, device)
			}
			continue
		}
		message := hint.Terraform.Problem(resources.problems(t, fmt.Sprintf(`{"gpu": %q}`, text), nil)[0])
		match := block.FindStringSubmatch(message)
		if match == nil || strings.Contains(message, "Did you mean") {
			t.Fatalf("%s: %s", text, message)
		}
		body := fmt.Sprintf(`{"device": {"name": %s, "quantity": %s, "class": %s}}`, match[1], match[2], match[3])
		if device := resources.must(t, body).Device; device.Name != model.Name || device.Quantity != 20 {
			t.Errorf("%s became %+v", text, device)
		}
	}
}

func TestAFurtherModelNeedsNoClass(t *testing.T) {
	for device, want := range map[string]demand.DeviceKind{
		`"name": "B300", "quantity": 16`:         demand.Cards,
		`"name": "RTX_4090"`:                     demand.Cards,
		`"name": "B300", "partition": "1g.34gb"`: demand.MIG,
		`"name": "V5E", "partition": "2x4"`:      demand.Slice,
		`"name": "V5E", "quantity": 8`:           demand.Chips,
	} {
		if got := needOf(t, device).Kind; got != want {
			t.Errorf("%s is of the kind %v, want %v", device, got, want)
		}
	}
	instances.must(t, `{"name": "a", "type": "t", "devices": [{"model": "GH200", "mig": true}]}`)
}

// Inventories declared these models as custom devices before the catalog had them.
func TestAFurtherModelWithAClassKeepsItsFixedPartitions(t *testing.T) {
	for model, rest := range map[string]string{
		"H20":      `"class": "GPU", "partition": "1g.12gb"`,
		"RTX_4090": `"class": "GPU", "partition": "half"`,
		"V5E":      `"class": "TPU", "partition": "1x1x1"`,
	} {
		instances.must(t, fmt.Sprintf(`{"name": "a", "type": "t", "devices": [{"model": %q, %s}]}`, model, rest))
		if need := needOf(t, fmt.Sprintf(`"name": %q, %s`, model, rest)); need.Kind == demand.MIG {
			t.Errorf("a fixed partition of %s is asked for as a MIG partition", model)
		}
	}
	projects.must(t, `{"name": "p", "quota": {"devices": {"H20/1g.12gb": 1}}}`)
}

func needOf(t *testing.T, device string) demand.DeviceNeed {
	t.Helper()
	return reservations.must(t, `{"requests": [{"resources": {"device": {`+device+`}}}]}`).Parts[0].Devices[0]
}
