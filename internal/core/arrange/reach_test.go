package arrange_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

func TestManyRequestsThatEachNameAnInstanceFitUnderAnyTopology(t *testing.T) {
	t.Parallel()
	dc := coretest.NewDatacentre(t, 2000)
	var requests []string
	for i := range 256 {
		requests = append(requests, fmt.Sprintf("{'name': 'r%03d', 'selector': {'instance': 'node-%05d'}}", i, 1200+i))
	}
	for _, levels := range []string{
		coretest.Levels(level("serial", "distinct")),
		coretest.Levels(level("spine", "fewest"), level("serial", "distinct")),
		coretest.Levels(coretest.Level("spine", "fewest", 8), coretest.Level("rack", "fewest", 4)),
	} {
		holds, refusal := dc.Try("new", dc.Request("{"+levels+", 'requests': ["+strings.Join(requests, ", ")+"]}"))
		if len(holds) != len(requests) {
			t.Errorf("under %s: %v", levels, refusal)
		}
	}
}
