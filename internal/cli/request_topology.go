package cli

import (
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// parseTopology reads the values of --topology. Their attributes and rules are checked with the rest of the claim.
func parseTopology(texts []string) ([]api.TopologyLevel, error) {
	var levels []api.TopologyLevel
	for _, text := range texts {
		// No rule has an equals sign, but an attribute may.
		equals := strings.LastIndex(text, "=")
		if equals < 0 {
			return nil, api.Errorf(api.Invalid, "Invalid topology",
				"--topology: %s has no rule. Write ATTRIBUTE=RULE, where the rule is same, fewest or distinct.",
				spell.Quote(text))
		}
		rule, size, hasSize := strings.Cut(text[equals+1:], ":")
		level := api.TopologyLevel{Attribute: text[:equals], Rule: rule}
		if hasSize {
			groupSize, err := strconv.ParseInt(size, 10, 64)
			if err != nil {
				return nil, api.Errorf(api.Invalid, "Invalid topology",
					"--topology: The group size %s is not a whole number. Write it as in rack=distinct:4, "+
						"and repeat the flag for each level.", spell.Quote(size))
			}
			level.GroupSize = &groupSize
		}
		levels = append(levels, level)
	}
	return levels, nil
}
