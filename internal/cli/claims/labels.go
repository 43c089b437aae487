package claims

import (
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// LabelFilter picks claims by their labels. Each entry is a value of --label: KEY=VALUE, or KEY for any value.
type LabelFilter []string

// Validate refuses an entry that has no key.
func (f LabelFilter) Validate() error {
	for _, entry := range f {
		key, _, _ := strings.Cut(entry, "=")
		if key == "" {
			return api.Errorf(api.Invalid, "Invalid label",
				"--label: %s has no key. Write KEY=VALUE, or KEY for any value.", spell.Quote(entry))
		}
	}
	return nil
}

// Matches reports whether a claim has every label of the filter.
func (f LabelFilter) Matches(c Claim) bool {
	for _, entry := range f {
		key, wanted, hasValue := strings.Cut(entry, "=")
		value, found := c.Labels[key]
		if !found || (hasValue && value != wanted) {
			return false
		}
	}
	return true
}
