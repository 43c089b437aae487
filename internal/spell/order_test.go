package spell_test

import (
	"cmp"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

func TestNamesAreOrderedAsPeopleCount(t *testing.T) {
	t.Parallel()
	ordered := []string{
		"", "gpu", "gpu-2", "gpu0", "gpu9", "gpu9a", "gpu010", "gpu11", "gpu99999999999999999999999", "gpux", "r2n10",
		"r10n2",
	}
	for i, a := range ordered {
		for j, b := range ordered {
			if got := spell.CompareNames(a, b); cmp.Compare(got, 0) != cmp.Compare(i, j) {
				t.Errorf("%q against %q is %d", a, b, got)
			}
		}
	}
}
