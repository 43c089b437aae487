package resources_test

// Each test here pins down a kind of fault that other providers have shipped.

import (
	"database/sql"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/hashicorp/terraform-plugin-testing/helper/resource"
	"github.com/hashicorp/terraform-plugin-testing/knownvalue"
	"github.com/hashicorp/terraform-plugin-testing/plancheck"
	"github.com/hashicorp/terraform-plugin-testing/tfjsonpath"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

const oneCardUnnamed = `
	resource "dibs_reservation" "r" {
		wait = "0s"
		request {
			resources { gpu = "H100:1" }
		}
	}`

func expectDifferentCards(t *testing.T, fleet *acctest.Fleet, want int) {
	t.Helper()
	var cards []string
	for _, r := range dibstest.All[api.Reservation](fleet.Fleet) {
		cards = append(cards, dibstest.Cards(r.Allocations["default"]...)...)
	}
	slices.Sort(cards)
	expectEqual(t, "grants", len(cards), want)
	expectEqual(t, "different cards", len(slices.Compact(cards)), want)
}

func TestRaceWithinOneApplyGrantsEachCardOnce(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	many := func(count int) string {
		return strings.Replace(oneCardUnnamed, "{", fmt.Sprintf("{\ncount = %d", count), 1)
	}
	fleet.Test(
		step{Config: many(8), Check: then(func() { expectDifferentCards(t, fleet, 8) })},
		step{Config: many(9), ExpectError: acctest.Says("(busy)")},
	)
}

func TestTwelveProcessesRaceForEightCards(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	workspaces := make([]*acctest.Workspace, 12)
	for i := range workspaces {
		workspaces[i] = fleet.Workspace(oneCardUnnamed)
		workspaces[i].Run("plan", "-out=plan.out")
	}
	var applies []*acctest.Process
	for _, w := range workspaces {
		applies = append(applies, w.Start("apply", "plan.out"))
	}
	refused := 0
	for _, apply := range applies {
		output, err := apply.Wait()
		if err == nil {
			continue
		}
		if strings.Contains(output, "(busy)") && !strings.Contains(output, "locked") {
			refused++
		} else {
			t.Errorf("%v\n%s", err, output)
		}
	}
	expectEqual(t, "busy refusals", refused, 4)
	expectDifferentCards(t, fleet, 8)
}

func TestABetterFittingNodeDoesNotChangeThePlan(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	fleet.Test(
		step{Config: reservation(`gpu = "H100:2"`)},
		step{
			PreConfig:        func() { dibstest.Create(fleet.Fleet, dibstest.Node("a-snug-fit", "H100", 2)) },
			Config:           reservation(`gpu = "H100:2"`),
			ConfigPlanChecks: plansNothing,
			Check:            has(reservationAddress, "allocations.default.0.instance", "gpu-01"),
		},
	)
}

func TestAResizeThatDoesNotFitKeepsWhatWasHeld(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, dibstest.Node("gpu-01", "H100", 6))
	var held []string
	fleet.Test(
		step{Config: reservation(`gpu = "H100:4"`), Check: then(func() { held = cardsOf(fleet, "r") })},
		step{Config: reservation(`gpu = "H100:8"`), ExpectError: acctest.Says("(infeasible)")},
		step{
			Config:           reservation(`gpu = "H100:4"`),
			ConfigPlanChecks: plansNothing,
			Check:            then(func() { expectCards(t, cardsOf(fleet, "r"), held) }),
		},
	)
}

type transport func(*http.Request) (*http.Response, error)

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) { return t(request) }

func TestALostReplyLeavesExactlyOneClaim(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	var creates atomic.Int32
	fleet.WrapTransport = func(next http.RoundTripper) http.RoundTripper {
		return transport(func(request *http.Request) (*http.Response, error) {
			response, err := next.RoundTrip(request)
			if err == nil && request.Method == http.MethodPost && creates.Add(1) == 1 {
				return nil, errors.Join(io.ErrUnexpectedEOF, response.Body.Close())
			}
			return response, err
		})
	}
	fleet.Test(step{Config: oneCardUnnamed, Check: then(func() {
		expectEqual(t, "creates sent", creates.Load(), 2)
		expectDifferentCards(t, fleet, 1)
	})})
	expectEqual(t, "held after destroy", fleet.Held("H100"), 0)
}

func TestAnInterruptLeavesNothingHeldThatStateLacks(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	w := fleet.Workspace(`
		resource "dibs_reservation" "r" {
			count = 12
			wait  = "10m"
			request {
				resources { gpu = "H100:1" }
			}
		}`)
	apply := w.Start("apply", "-auto-approve")
	apply.Await("Creation complete")
	apply.Interrupt()
	if output, err := apply.Wait(); err == nil {
		t.Fatalf("twelve cards were granted from eight:\n%s", output)
	}
	state := w.Read("terraform.tfstate")
	claims := dibstest.All[api.Reservation](fleet.Fleet)
	for _, claim := range claims {
		if !strings.Contains(state, claim.ID) {
			t.Errorf("the claim %s is %s, but not in state", claim.ID, claim.Status)
		}
	}
	expectEqual(t, "some claims were made", len(claims) > 0, true)
	w.Destroy()
	expectEqual(t, "held after destroy", fleet.Held("H100"), 0)
}

func TestTheSameHCLFromTwoWorkspacesMakesTwoClaims(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	fleet.Workspace(oneCardUnnamed).Apply()
	fleet.Workspace(oneCardUnnamed).Apply()
	expectDifferentCards(t, fleet, 2)
}

func TestImportIntoAnotherSpellingNeitherReplacesNorMoves(t *testing.T) {
	t.Parallel()
	fleet := eightCards(t)
	fleet.MustReserve("H100:3", dibstest.Named("neighbour"))
	existing := fleet.MustReserve("H100:2", dibstest.Named("r"), func(r *api.Reservation) {
		r.Requests[0].Resources.Memory = new(api.Quantity("1Gi"))
	})
	dibstest.Delete[api.Reservation](fleet.Fleet, "neighbour") // a new placement would now differ
	const adopt = "\nimport {\nto = dibs_reservation.r\nid = \"r\"\n}"
	kept := plancheck.ExpectKnownValue(reservationAddress, tfjsonpath.New("allocations"), knownvalue.MapSizeExact(1))
	fleet.Test(step{
		Config:           reservation("gpu = \"H100:2\"\nmemory = \"1024Mi\"") + adopt,
		ConfigPlanChecks: plansUpdate(reservationAddress, kept),
		Check: resource.ComposeTestCheckFunc(has(reservationAddress, "id", existing.ID, "wait", "0s"), then(func() {
			expectCards(t, cardsOf(fleet, "r"), dibstest.Cards(existing.Allocations["default"]...))
		})),
	})
}

func TestAClaimLinkedOnlyByItsSelectorAppliesAndDestroys(t *testing.T) {
	t.Parallel()
	config := func(selected, wait string) string {
		return fmt.Sprintf(`
			resource "dibs_resource_type" "t" { name = "scope" }
			resource "dibs_resource_instance" "i" {
				name = "scope-1"
				type = dibs_resource_type.t.name
			}
			resource "dibs_reservation" "r" {
				wait = %s
				request {
					selector { type = %q }
				}
			}`, wait, selected)
	}
	fleet := acctest.New(t)
	w := fleet.Workspace(config("scope", "null"))
	w.Apply()
	w.Destroy()
	expectEqual(t, "types left", len(dibstest.All[api.ResourceType](fleet.Fleet)), 0)

	w.Write("main.tf", config("laser", `"0s"`))
	w.Fail(acctest.Says("(infeasible)", "depends_on"), "apply", "-auto-approve")
}

func TestAFailedRefreshIsAnErrorAndNotADeletion(t *testing.T) {
	t.Parallel()
	type reply struct {
		status          int
		mediaType, body string
	}
	problem := func(code api.Code) *reply {
		body := fmt.Sprintf(`{"code":%q,"title":"Refused","detail":"No."}`, code)
		return &reply{code.Status(), "application/problem+json", body}
	}
	var forced atomic.Pointer[reply]
	fleet := eightCards(t)
	fleet.WrapTransport = func(next http.RoundTripper) http.RoundTripper {
		return transport(func(request *http.Request) (*http.Response, error) {
			r := forced.Load()
			if r == nil {
				return next.RoundTrip(request)
			}
			return &http.Response{
				StatusCode: r.status, Status: http.StatusText(r.status), Request: request,
				Header: http.Header{"Content-Type": {r.mediaType}}, Body: io.NopCloser(strings.NewReader(r.body)),
			}, nil
		})
	}
	refreshGets := func(r *reply, says string) step {
		return step{PreConfig: func() { forced.Store(r) }, RefreshState: true, ExpectError: acctest.Says(says)}
	}
	fleet.Test(
		step{Config: reservation("gpu = 1")},
		refreshGets(problem(api.Unauthenticated), "(unauthenticated)"),
		refreshGets(problem(api.Forbidden), "(forbidden)"),
		refreshGets(problem(api.Internal), "(internal)"),
		refreshGets(&reply{http.StatusNotFound, "text/html", "<h1>Not Found</h1>"}, "did not come from dibs"),
		refreshGets(problem(api.NotFound), "did not come from dibs"), // It lacks the header that names the database.
		refreshGets(&reply{http.StatusOK, "text/html", "<h1>Please sign in</h1>"}, "did not come from dibs"),
		step{PreConfig: func() { forced.Store(nil) }, Config: reservation("gpu = 1"), ConfigPlanChecks: plansNothing},
	)
}

func TestADatabaseOfANewerFormatAsksForAnUpgradeAndNotToForgetTheClaim(t *testing.T) {
	t.Parallel()
	fleet := acctest.Of(t, dibstest.LocalFile.New(t, dibstest.Node("gpu-01", "H100", 8)))
	w := fleet.Workspace(reservation("gpu = 1"))
	w.Apply()
	db, err := sql.Open("sqlite", fleet.Database)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.ExecContext(t.Context(), "UPDATE ledger SET format = 999"); err != nil {
		t.Fatal(err)
	}
	output, _ := w.Command("plan").CombinedOutput()
	if !acctest.Says("format 999", "terraform init -upgrade").Match(output) || acctest.Says("state rm").Match(output) {
		t.Errorf("it should advise an upgrade and nothing else:\n%s", output)
	}
}

func TestAnotherDatabaseIsAnErrorThatSaysHowToRecover(t *testing.T) {
	t.Parallel()
	fleet, other := eightCards(t), eightCards(t)
	w := fleet.Workspace(reservation("gpu = 1"))
	w.Apply()
	claimsInState := func() int { return strings.Count(w.Read("terraform.tfstate"), `"database_id"`) }
	claimsBefore := claimsInState()
	own := w.Env
	databaseID := dibstest.Find[api.Reservation](fleet.Fleet, "r").DatabaseID
	advice := []string{"(wrong_database)", databaseID, "DIBS_ENDPOINT", "terraform state rm"}

	w.Env = other.Env
	w.Fail(acctest.Says(advice...), "apply", "-auto-approve")
	w.Fail(acctest.Says(advice...), "apply", "-auto-approve", "-destroy", "-refresh=false")

	w.Env = nil // as if DIBS_DATABASE or DIBS_ENDPOINT had been forgotten
	w.Fail(acctest.Says(advice...), "plan")
	if _, err := os.Stat(filepath.Join(w.Dir, "dibs.db")); err == nil {
		t.Error("an empty database was left where the real one was looked for")
	}

	w.Env = own
	w.ExpectNoChanges()
	expectEqual(t, "claims in state", claimsInState(), claimsBefore)
}

func TestRespellingPlansNoChange(t *testing.T) {
	t.Parallel()
	spelled := func(wait, resources string) string { return strings.Replace(reservation(resources), `"0s"`, wait, 1) }
	const first = "cpu = \"1000m\"\nmemory = \"1024Mi\"\n"
	eightCards(t).Test(
		step{
			Config: spelled(`"30m"`, first),
			Check: has(reservationAddress,
				"request.0.resources.cpu", "1000m", "request.0.resources.memory", "1024Mi", "wait", "30m"),
		},
		step{Config: spelled(`"1800s"`, "cpu = 1\nmemory = \"1Gi\""), ConfigPlanChecks: plansNothing},
		// Apply plans again once the memory is known, and must agree with itself about the cpu.
		step{Config: spelled(`"1800s"`, "cpu = 1\nmemory = terraform_data.late.output") + `
			resource "terraform_data" "late" { input = "1Gi" }`},
	)
}

func TestFractionsThatAddUpToOneFitOneCard(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, dibstest.Node("gpu-01", "H100", 1))
	fleet.Test(step{
		Config: group(`[for f in [0.1, 0.2, 0.7] : { "GPU/H100/count" = f }]`, "") + `
			locals { g = dibs_resource_group.g }
			output "exact" {
				value = local.g.totals.devices.H100 == 1 && local.g.allocations[0].devices[0].fraction == 0.1
			}`,
		Check: resource.ComposeTestCheckFunc(
			resource.TestCheckOutput("exact", "true"),
			then(func() { expectEqual(t, "held", fleet.Held("H100"), 1) }),
		),
	})
}

func TestEditingBundlesLeavesNoStaleAllocation(t *testing.T) {
	t.Parallel()
	fleet := threeRacked(t)
	sized := func(counts string) string {
		return group(`[for n in `+counts+` : { "GPU/H100/count" = n }]`, `name = "g"`)
	}
	// Each bundle has a different number of cards, so that number identifies it from step to step.
	had := map[int][]string{}
	keepsHardware := then(func() {
		for _, allocation := range dibstest.Find[api.ResourceGroup](fleet.Fleet, "g").Allocations {
			cards := dibstest.Cards(allocation)
			if had[len(cards)] == nil {
				had[len(cards)] = cards
			}
			expectCards(t, cards, had[len(cards)])
		}
	})
	secondBundlesCards := tfjsonpath.New("allocations").AtSliceIndex(1).AtMapKey("devices")
	secondIsKnown := plancheck.ExpectKnownValue(groupAddress, secondBundlesCards, knownvalue.ListSizeExact(2))
	fleet.Test(
		step{Config: sized("[1, 2]"), Check: keepsHardware},
		step{
			Config: sized("[1, 2, 7]"), Check: keepsHardware,
			ConfigPlanChecks: plansUpdate(groupAddress, secondIsKnown),
		},
		step{
			Config: sized("[7, 1, 2]"),
			Check:  resource.ComposeTestCheckFunc(keepsHardware, has(groupAddress, "allocations.0.devices.#", "7")),
		},
		step{
			Config: sized("[1, 2]"),
			Check:  resource.ComposeTestCheckFunc(keepsHardware, has(groupAddress, "allocations.#", "2")),
		},
	)
}

func TestAnInstanceAndItsHolderChangeInOneApply(t *testing.T) {
	t.Parallel()
	config := func(rack string) string {
		return instance("n", `attributes = { rack = "`+rack+`" }`, "") +
			reservation("gpu = 1", `labels = { rack = dibs_resource_instance.i.attributes.rack }`)
	}
	withServerType(t).Test(
		step{Config: config("r1")},
		step{
			Config: config("r2"),
			Check:  has(reservationAddress, "labels.rack", "r2", "allocations.default.0.attributes.rack", "r1"),
		},
	)
}

func TestLabelsMayBeOmittedEmptyOrNull(t *testing.T) {
	t.Parallel()
	var steps []step
	// Each step also checks that the next plan is empty.
	for _, labels := range []string{"", "labels = {}", `labels = { a = "" }`, "labels = null"} {
		steps = append(steps, step{Config: reservation("gpu = 1", labels)})
	}
	steps[2].Check = has(reservationAddress, "labels.%", "1", "labels.a", "")
	eightCards(t).Test(steps...)
}

func TestAPolicySeesTheTotalsInTheFirstPlan(t *testing.T) {
	t.Parallel()
	plan := acctest.New(t).Workspace(`
		resource "terraform_data" "late" { input = "server" }
		resource "dibs_reservation" "r" {
			labels = { a = terraform_data.late.output }
			request {
				name = "a"
				selector {
					type     = terraform_data.late.output
					quantity = 3
				}
				resources {
					cpu    = 2
					memory = "1Ki"
					gpu    = "H100:8"
				}
			}
			request {
				name = "b"
				resources {
					device {
						name      = "V5P"
						partition = "2x2x2"
					}
				}
			}
		}
		resource "dibs_reservation" "unsized" {
			request {
				resources { gpu = length(terraform_data.late.output) }
			}
		}`).Plan()
	const totals = "cpu_millis:6000 device_choices:<nil> devices:map[H100:24 V5P/2x2x2:8] " +
		"disk_bytes:0 instances:0 memory_bytes:3072"
	want := map[string]string{
		reservationAddress:         totals,
		"dibs_reservation.unsized": "<nil>",
	}
	for _, change := range plan.ResourceChanges {
		after, _ := change.Change.After.(map[string]any)
		if got := fmt.Sprint(after["totals"]); strings.Contains(got, want[change.Address]) {
			delete(want, change.Address)
		} else {
			t.Errorf("%s: totals are %s", change.Address, got)
		}
	}
	expectEqual(t, "claims not seen", len(want), 0)
}
