//go:build unix

// Package recovery_test kills real applies, and checks that the documented recovery makes the ledger equal the state.
package recovery_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"syscall"
	"testing"
	"time"

	tfjson "github.com/hashicorp/terraform-json"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

// config has 14 claims, all of which each new generation replaces.
const config = `
variable "generation" {}

resource "terraform_data" "generation" {
  input = var.generation
}

resource "dibs_reservation" "unnamed" {
  count = 6
  request {
    resources { gpu = "T4:1" }
  }
  lifecycle { replace_triggered_by = [terraform_data.generation] }
}

resource "dibs_reservation" "named" {
  count     = 6
  name      = "job-${count.index}"
  if_exists = "take_over"
  request {
    resources { gpu = "H100:1" }
  }
  lifecycle {
    create_before_destroy = true
    replace_triggered_by  = [terraform_data.generation]
  }
}

resource "dibs_resource_group" "gang" {
  bundles = [{ "GPU/T4/count" = 2 }]
  lifecycle { replace_triggered_by = [terraform_data.generation] }
}

resource "dibs_reservation" "inner" {
  resource_group = dibs_resource_group.gang.id
  request {
    resources { gpu = 1 }
  }
}`

const claimsInConfig = 14

// The test is not parallel, because dibs leftovers takes its default origin from the working directory.
func TestAfterAKilledApplyAndItsRecoveryTheLedgerEqualsTheState(t *testing.T) {
	kills, err := strconv.Atoi(cmp.Or(os.Getenv("DIBS_TEST_KILLS"), "2"))
	if err != nil {
		t.Fatal(err)
	}
	// The named claims fill their node. The others have room for a second set, beside the leftovers.
	fleet := acctest.New(t, dibstest.Node("full", "H100", 6), dibstest.Node("roomy", "T4", 17))
	byHand := fleet.MustReserve("T4:1")
	w := fleet.Workspace(config)
	w.Run("workspace", "new", "staging")
	t.Chdir(w.Dir)
	const stateFile = "terraform.tfstate.d/staging/terraform.tfstate"

	var rival api.Reservation
	for round := range kills {
		generation := fmt.Sprint("-var=generation=", round)
		if round == 0 {
			// The first kill is sure to leave something, so that the test cannot pass for want of leftovers.
			killApply(t, w, generation, regexp.MustCompile(`unnamed.*Creation complete`), 1)
			w.Write(stateFile, "")
		} else {
			before := w.Read(stateFile)
			killApply(t, w, generation, regexp.MustCompile(`dibs_.*: (Creat|Destr)`), 1+rand.IntN(3*claimsInConfig))
			// A remote backend may have saved nothing yet, and a half-written local file is restored from a copy.
			halfWritten := !json.Valid([]byte(w.Read(stateFile)))
			if halfWritten || rand.IntN(2) == 0 {
				w.Write(stateFile, before)
			}
		}

		w.Apply(generation)
		shown := w.Run("show", "-json")
		dibs := clitest.Shell{Env: fleet.Env, Stdin: shown}
		printed := dibs.Must(t, "leftovers", "-", "--release", "--older-than", "0s", "--json")
		released := clitest.Decode[[]api.Claim](t, printed)
		t.Logf("round %d: released %d claims", round, len(released))
		if round == 0 {
			rival = fleet.MustReserve("H100:1", dibstest.Detached("1d"))
		}

		want := append(idsInState(t, shown), byHand.ID, rival.ID)
		slices.Sort(want)
		if got := idsInLedger(fleet); !slices.Equal(got, want) || len(want) != claimsInConfig+2 {
			t.Fatalf("round %d: the ledger has %q, want %q", round, got, want)
		}
		if round == 0 && len(released) == 0 {
			t.Error("nothing was left over")
		}
		if status := dibstest.Find[api.Reservation](fleet.Fleet, rival.ID).Status; status != api.Pending {
			t.Fatalf("round %d: the rival for the named claims' cards is %s", round, status)
		}
	}
}

// killApply kills Terraform and the provider, a random moment after the apply has printed so many matching lines.
func killApply(t *testing.T, w *acctest.Workspace, variable string, line *regexp.Regexp, count int) {
	t.Helper()
	cmd := w.Command("apply", "-auto-approve", variable)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	stdout, err := cmd.StdoutPipe()
	if err = cmp.Or(err, cmd.Start()); err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(stdout); count > 0 && lines.Scan(); {
		if line.MatchString(lines.Text()) {
			count--
		}
	}
	time.Sleep(rand.N(10 * time.Millisecond))
	if err := syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL); err != nil || count > 0 {
		t.Fatalf("the apply ended %d lines before it was to be killed: %v", count, err)
	}
	_ = cmd.Wait() // It reports the signal.
}

func idsInState(t *testing.T, shown string) []string {
	t.Helper()
	var state tfjson.State
	if err := json.Unmarshal([]byte(shown), &state); err != nil {
		t.Fatal(err)
	}
	var ids []string
	for _, resource := range state.Values.RootModule.Resources {
		if resource.Type != "terraform_data" {
			ids = append(ids, fmt.Sprint(resource.AttributeValues["id"]))
		}
	}
	return ids
}

func idsInLedger(fleet *acctest.Fleet) []string {
	var ids []string
	for _, reservation := range dibstest.All[api.Reservation](fleet.Fleet) {
		ids = append(ids, reservation.ID)
	}
	for _, group := range dibstest.All[api.ResourceGroup](fleet.Fleet) {
		ids = append(ids, group.ID)
	}
	slices.Sort(ids)
	return ids
}
