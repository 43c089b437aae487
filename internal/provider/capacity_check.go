package provider

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

const (
	capacityCheck = "capacity_check"

	checkWarn = "warn"
	checkOff  = "off"
)

func checkCapacityCheck(config tfschema.Object) api.Problems {
	given, choices := tfschema.Get[string](config, capacityCheck), []string{checkWarn, checkOff}
	if given == "" || given == checkWarn || given == checkOff {
		return nil
	}
	return api.Problems{{
		Field: api.Root.Field(capacityCheck), Summary: "Unknown " + capacityCheck,
		Detail: spell.Quote(given) + " is not a choice." + spell.DidYouMean(given, choices) + " Choose " + spell.Or(choices) +
			". To fail a pipeline on a plan that does not fit, run `dibs check`.",
	}}
}

func checksCapacity(config tfschema.Object) bool {
	return config.Attributes[capacityCheck].IsKnown() && tfschema.Get[string](config, capacityCheck) != checkOff
}
