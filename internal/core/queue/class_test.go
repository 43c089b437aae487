package queue_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/queue"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// A field that can affect where a waiter is placed must go into the key of its class. A new field
// goes there, or into the list here. Package solve has the same test for the demand.
func TestClassKeyCoversEveryFieldOfAWaiter(t *testing.T) {
	irrelevant := []string{
		"ID", "Name", "Kind", "Owner", "Ticket", "GivesUpAt", "Demand.Lease.TTL", "Demand.Lease.Wait",
	}
	const example = `{'colocate_by': 'rack', 'requests': [{
		'selector': {'where': ['rack'], 'prefer': ['rack'], 'max_quantity': 2},
		'resources': {'device': {'names': ['H100', 'A100']}}}]}`
	w := coretest.NewLab(t).NewWaiter("w", example, 1)
	key := queue.ClassKey(&w)
	coretest.EachChange(t, &w, func(path string) {
		isTestedHere := path == "Demand.Strategy" || strings.HasPrefix(path, "Demand.Lease.")
		if strings.HasPrefix(path, "Demand.") && !isTestedHere {
			return
		}
		matters := !slices.Contains(irrelevant, path)
		if changed := queue.ClassKey(&w) != key; changed != matters {
			t.Errorf("a change to %s changes the key: %t, want %t", path, changed, matters)
		}
	})
}
