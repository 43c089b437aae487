package jobenv

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/connect"
)

// attributesVariable has all the attributes of an instance as one JSON object, under their exact names.
const attributesVariable = "DIBS_ATTRIBUTES"

// maxAttributesBytes stays below the 128 KiB that Linux allows in one variable. With more, no command would start.
const maxAttributesBytes = 120 << 10

// withheldFromCleaning has the variables that carry a janitor's right to change the whole fleet, and those
// of an enclosing dibs run that would describe other hardware.
var withheldFromCleaning = []string{
	connect.EnvToken, connect.EnvAdminToken, connect.EnvDatabase,
	allocationVariable, indicesVariable, attributesVariable,
}

// ForCleaning returns the environment for a command that cleans an instance. It starts from the inherited variables.
func ForCleaning(inherited []string, instance api.ResourceInstance) (Environment, error) {
	kept := slices.DeleteFunc(withoutOuterGrant(inherited), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(withheldFromCleaning, name)
	})
	env := Environment{Variables: kept}
	env.describeInstance(instance, attributesVariable)

	attributes := instance.EffectiveAttributes
	if attributes == nil {
		attributes = map[string]string{} // nil would be written as null
	}
	encoded, err := json.Marshal(attributes)
	if err != nil {
		return Environment{}, err
	}
	if len(encoded) > maxAttributesBytes {
		env.warnf("%s is not set, because the attributes are too long for one variable.", attributesVariable)
	} else {
		env.set(attributesVariable, string(encoded))
	}
	return env, nil
}
