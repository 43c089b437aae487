package provider

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// The attribute that turns on plan-time capacity checks, and its values.
const (
	capacityCheck = "capacity_check"

	checkWarn = "warn"
	checkOff  = "off"
)

func validateCapacityCheck(config tfschema.Object) api.Problems {
	given := tfschema.Get[string](config, capacityCheck)
	if given == "" || given == checkWarn || given == checkOff {
		return nil
	}
	problem := tfschema.NotAChoice(capacityCheck, given, []string{checkWarn, checkOff})
	problem.Detail += " To fail a pipeline on a plan that does not fit, run `dibs check`."
	return api.Problems{problem}
}

// checksCapacity reports whether plans check capacity. They do not while the attribute is unknown.
func checksCapacity(config tfschema.Object) bool {
	return config.Attributes[capacityCheck].IsKnown() && tfschema.Get[string](config, capacityCheck) != checkOff
}
