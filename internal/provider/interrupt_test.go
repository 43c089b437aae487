package provider_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestCtrlCLeavesNoLargeGroupThatTheStateLacks(t *testing.T) {
	t.Parallel()
	const bundles = 200
	fleet := fleetOf(t, bundles/8)
	w := fleet.Workspace(groupOf(bundles))
	interruptWhileWaiting(t, fleet, w)
	interruptAfterTheGrant(t, fleet, w)
}

// This reports how long Terraform takes to end after Ctrl-C, on a group of the largest size.
func BenchmarkCtrlC(b *testing.B) {
	config := releasedProvider(b)
	var waiting, granted time.Duration
	for b.Loop() {
		fleet := fleetOf(b, api.MaxParts/8)
		w := fleet.Workspace(groupOf(api.MaxParts))
		w.Env["TF_CLI_CONFIG_FILE"] = config
		waiting += interruptWhileWaiting(b, fleet, w)
		granted += interruptAfterTheGrant(b, fleet, w)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(waiting.Seconds()/float64(b.N), "while-waiting-s")
	b.ReportMetric(granted.Seconds()/float64(b.N), "after-the-grant-s")
}

// interruptWhileWaiting interrupts the apply of a group that needs the whole fleet, and lacks one card.
// It returns how long Terraform then took to end.
func interruptWhileWaiting(t testing.TB, fleet *acctest.Fleet, w *acctest.Workspace) time.Duration {
	t.Helper()
	rival := fleet.MustReserve("H100:1")
	output, took := interruptAt(t, fleet, w, api.Pending)
	if groups := dibstest.All[api.ResourceGroup](fleet.Fleet); len(groups) != 0 {
		t.Fatalf("the group is still %s:\n%s", groups[0].Status, output)
	}
	if !acctest.Says("The wait was interrupted").MatchString(output) && !strings.Contains(output, "Interrupted") {
		t.Errorf("the error does not name the interrupt:\n%s", output)
	}
	dibstest.Delete[api.Reservation](fleet.Fleet, rival.ID)
	return took
}

// interruptAfterTheGrant interrupts the apply of a group once dibs has granted it.
// It returns how long Terraform then took to end.
func interruptAfterTheGrant(t testing.TB, fleet *acctest.Fleet, w *acctest.Workspace) time.Duration {
	t.Helper()
	output, took := interruptAt(t, fleet, w, api.Active)
	var inState api.ResourceGroup
	if err := json.Unmarshal([]byte(onlyResourceOf(t, w)), &inState); err != nil {
		t.Fatal(err)
	}
	held := dibstest.Find[api.ResourceGroup](fleet.Fleet, inState.ID)
	if !slices.Equal(dibstest.Cards(inState.Allocations...), dibstest.Cards(held.Allocations...)) {
		t.Errorf("the state has other cards than the group holds:\n%s", output)
	}
	return took
}

// interruptAt applies, and interrupts Terraform as soon as a group has the status.
func interruptAt(
	t testing.TB, fleet *acctest.Fleet, w *acctest.Workspace, status api.ClaimStatus,
) (output string, took time.Duration) {
	t.Helper()
	apply := w.Start("apply", "-auto-approve")
	apply.Await("Creating...")
	hasStatus := func(group api.ResourceGroup) bool { return group.Status == status }
	timeout := time.After(2 * time.Minute)
	for !slices.ContainsFunc(dibstest.All[api.ResourceGroup](fleet.Fleet), hasStatus) {
		select {
		case <-time.After(5 * time.Millisecond):
		case <-timeout:
			t.Fatalf("no group became %s", status)
		}
	}
	start := time.Now()
	apply.Interrupt()
	output, _ = apply.Wait() // Terraform fails unless it had finished before the interrupt.
	_, sinceCreating, _ := strings.Cut(output, "Creating...")
	return sinceCreating, time.Since(start)
}
