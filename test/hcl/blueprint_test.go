package hcl_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// expectLog checks what the commands wrote since it was last called.
func expectLog(t *testing.T, w *acctest.Workspace, lines ...string) {
	t.Helper()
	log := filepath.Join(w.Dir, "session.log")
	got, _ := os.ReadFile(log) // absent if nothing ran
	if want := strings.Join(append(lines, ""), "\n"); string(got) != want {
		t.Fatalf("the commands wrote\n%s\nwant\n%s", got, want)
	}
	if err := os.RemoveAll(log); err != nil {
		t.Fatal(err)
	}
}

// standalone uses the blueprint module alone, on a blueprint and with more arguments.
func standalone(t *testing.T, blueprint, arguments string) *acctest.Workspace {
	t.Helper()
	w := using(t, acctest.New(t), "blueprint", "blueprint = file(\"b.yaml\")\n"+arguments)
	w.Write("b.yaml", blueprint)
	return w
}

func TestGrainsRunInOrderAndAgainOnlyWhenWhatTheyUseChanges(t *testing.T) {
	t.Parallel()
	const opened = "opened (Ada's $(board), rev. B)"
	w := acctest.New(t).Example("guides/blueprint")
	w.Apply()
	expectLog(t, w, opened, "connected to scope-1.lab.example", "connected to scope-2.lab.example",
		"calibrated scope-1")
	if log := acctest.Output[string](w, "log"); !strings.HasSuffix(log, "/session.log") {
		t.Errorf("the output log is %q", log)
	}

	edit(t, w, "main.tf", `owner = "ada"`, `owner = "grace"`)
	edit(t, w, "blueprint.yaml", "echo closed", "echo ended")
	if output := w.Apply(); !strings.Contains(output, "0 added, 2 changed, 0 destroyed") {
		t.Error(output)
	}
	expectLog(t, w)

	edit(t, w, "main.tf", "scopes = 2", "scopes = 1")
	output := w.Apply()
	kept := acctest.Output[[]string](w, "scopes")[0]
	expectLog(t, w, "disconnected scope-1,scope-2", "ended",
		opened, "connected to "+kept+".lab.example", "calibrated "+kept)
	const cleanedUp = "bench.terraform_data.destroy: Destruction complete"
	if !acctest.Says(cleanedUp, "bench.dibs_reservation.this[0]: Modifying").MatchString(output) {
		t.Errorf("hardware was given up before the destroy commands ended:\n%s", output)
	}

	output = w.Destroy()
	expectLog(t, w, "disconnected "+kept, "ended")
	if !acctest.Says(cleanedUp, "bench.dibs_reservation.this[0]: Destroying").MatchString(output) {
		t.Errorf("the reservation was released before the destroy commands ended:\n%s", output)
	}
}

func TestFailedDeploymentStopsAndIsStillCleanedUp(t *testing.T) {
	t.Parallel()
	w := standalone(t, `
grains:
  last:
    kind: shell
    depends-on: first
    spec: {activities: {deploy: {commands: [echo unreached >> session.log]}}}
  first:
    kind: shell
    spec:
      agent: {name: lab}
      activities:
        deploy: {commands: [echo up >> session.log, exit 3, echo unreached >> session.log]}
        destroy: {commands: [echo down >> session.log]}
`, `reservation = { allocations = {} }`)
	w.Fail(acctest.Says(`The grain "first" names the agent "lab", but runs on this machine`,
		`Command 2 of the deploy activity of the grain "first" failed with status 3`), "apply", "-auto-approve")
	expectLog(t, w, "up")
	w.Destroy()
	expectLog(t, w, "down")
}

// twoGrainsWithOutputs starts something whose ID is the text of the file id, and logs that ID in each other command.
const twoGrainsWithOutputs = `
grains:
  start:
    kind: shell
    spec:
      activities:
        deploy:
          commands:
            - {name: run, command: 'export id=$(cat id)', outputs: [id]}
        destroy:
          commands:
            - printf 'stop %s\n' {{ .grains.start.outputs.id }} >> session.log
  use:
    kind: shell
    depends-on: start
    spec:
      env-vars: [ID: 'use {{ .grains.start.activities.deploy.commands.run.outputs.id }}']
      outputs: [port]
      activities:
        deploy:
          commands: [printenv ID >> session.log, test ! -e broken, port=80]
        destroy:
          commands: ['echo close {{ .grains.use.outputs.port }} >> session.log']
outputs:
  id: {value: '<{{ .grains.start.outputs.id }}>'}
`

func TestOutputsStayTextAndOutliveTheFolderThatHeldThem(t *testing.T) {
	t.Parallel()
	const id = "hunter2 '\"$(touch ran)\";\n`touch ran` ${a} {{ 1 }} *"
	w := standalone(t, twoGrainsWithOutputs, `reservation = { allocations = {} }`)
	w.Write("outputs.tf", `output "id" {
		value     = module.it.outputs["id"]
		sensitive = true
	}`)
	w.Write("id", id)
	printed := w.Apply()
	expectLog(t, w, "use "+id)

	// A fresh checkout on another machine has only the state.
	saved := filepath.Join(w.Dir, ".terraform", "dibs-outputs")
	if err := os.Rename(saved, filepath.Join(t.TempDir(), "gone")); err != nil {
		t.Fatal(err)
	}
	if output := w.Apply(); !strings.Contains(output, "No changes") {
		t.Error(output)
	}
	if got := acctest.Output[string](w, "id"); got != "<"+id+">" {
		t.Errorf("the output id is %q", got)
	}

	w.Write("id", "second")
	edit(t, w, "b.yaml", "port=80", "port=81")
	printed += w.Apply()
	expectLog(t, w, "close 80", "stop "+id, "use second")
	if got := acctest.Output[string](w, "id"); got != "<second>" {
		t.Errorf("the output id is %q", got)
	}
	if strings.Contains(printed, "hunter2") || strings.Contains(printed, "aHVudGVy") {
		t.Errorf("an output was shown, as text or in base64:\n%s", printed)
	}

	w.Destroy()
	expectLog(t, w, "close 81", "stop second")
	if left, err := os.ReadDir(saved); err != nil || len(left) > 0 {
		t.Errorf("the outputs were not removed: %v (%v)", left, err)
	}
	if _, err := os.Stat(filepath.Join(w.Dir, "ran")); err == nil {
		t.Error("an output was run as code")
	}
}

func TestOutputsOfALateAndSensitiveBlueprintReachTheState(t *testing.T) {
	t.Parallel()
	w := using(t, acctest.New(t), "blueprint", `
		blueprint   = sensitive(terraform_data.late.output)
		reservation = { allocations = {} }`)
	w.Write("late.tf", `resource "terraform_data" "late" { input = file("b.yaml") }`)
	w.Write("b.yaml", twoGrainsWithOutputs)
	w.Write("id", "late")
	w.Apply()
	if err := os.RemoveAll(filepath.Join(w.Dir, ".terraform", "dibs-outputs")); err != nil {
		t.Fatal(err)
	}
	w.ExpectNoChanges()
	w.Destroy()
	expectLog(t, w, "use late", "close 80", "stop late")
}

func TestAModuleThatWasNeverAppliedStopsNoImportOrRefresh(t *testing.T) {
	t.Parallel()
	w := standalone(t, upAndDown, `reservation = { allocations = {} }`)
	w.Write("other.tf", `resource "terraform_data" "other" {}`)
	w.Run("import", "terraform_data.other", "some-id")
	w.Run("plan", "-refresh-only")
	w.Destroy()
	expectLog(t, w)
}

func TestTheWholeModuleIsSensitiveOnlyIfItsBlueprintHasOutputs(t *testing.T) {
	t.Parallel()
	w := standalone(t, upAndDown, `reservation = { allocations = {} }`)
	w.Write("outputs.tf", `output "all" { value = module.it }`)
	w.Apply()
	w.Write("b.yaml", upAndDown+"outputs: {a: {value: b}}")
	w.Fail(acctest.Says("Output refers to sensitive values"), "plan")
}

func TestAFailedDeploymentIsCleanedUpWithTheOutputsThatItSaved(t *testing.T) {
	t.Parallel()
	w := standalone(t, twoGrainsWithOutputs, `reservation = { allocations = {} }`)
	w.Write("id", "first")
	w.Write("broken", "")
	w.Fail(acctest.Says(`Command 2 of the deploy activity of the grain "use" failed`), "apply", "-auto-approve")
	if output := w.Destroy(); !strings.Contains(output, "was never saved, so the command that uses it is skipped") {
		t.Error(output)
	}
	expectLog(t, w, "use first", "stop first")
}

func TestSecretsStayTextOutOfSightAndWithinTheirGrain(t *testing.T) {
	t.Parallel()
	const secret = "hunter2 '\"$(touch ran)\",\n`*`\\"
	w := standalone(t, `
inputs: {token: {sensitive: true}}
grains:
  first:
    kind: shell
    spec:
      env-vars: [TOKEN: '{{ .inputs.token }}', PATH: /nowhere]
      activities:
        deploy: &both
          commands:
            - printf '%s\n' {{ .inputs.token }} '{{ .inputs.token }}' "$TOKEN" >> ../session.log
            - echo vis''ible
        destroy: *both
  second:
    kind: shell
    spec: {activities: {deploy: {commands: ['! env | grep hunter']}}}
`, "reservation = { allocations = {} }\nworking_dir = \"work\"\ninputs = { token = sensitive(file(\"work/token\")) }")
	w.Write("work/token", secret)
	for _, run := range []func(...string) string{w.Apply, w.Destroy} {
		if output := run(); strings.Contains(output, "hunter2") || !strings.Contains(output, "visible") {
			t.Errorf("want the output of the commands, and not the secret:\n%s", output)
		}
		expectLog(t, w, secret, secret, secret)
	}
}

func TestMistakesFailThePlanBeforeAnythingIsReserved(t *testing.T) {
	t.Parallel()
	w := standalone(t, "resources: {gpu: {selector: {type: gpu}}}\ngrains: {chart: {kind: helm}}",
		`labels = { a = "b" }`)
	w.Fail(acctest.Says(`Line 2: The grain "chart" is of kind "helm", and dibs runs only shell grains`), "plan")

	w.Write("b.yaml", upAndDown+"outputs: {a: {value: '{{ .grains.log.outputs.a }}'}}")
	w.Fail(acctest.Says(`Line 7: No earlier command of the grain "log" lists "a" in its outputs`), "plan")

	w.Write("b.yaml", "workflow: {scope: env}")
	w.Fail(acctest.Says("The blueprint has no resources"), "plan")

	edit(t, w, "main.tf", "labels", "reservation = { allocations = {} }\nlabels")
	w.Fail(acctest.Says("labels, colocate_by and wait would do nothing"), "plan")
}

func TestWorkflowTakesALateInputAndOutlastsAnEditOfItsReservationsLabels(t *testing.T) {
	t.Parallel()
	w := standalone(t, `
inputs: {note: }
grains:
  log:
    kind: shell
    spec:
      activities:
        deploy: {commands: ['echo {{ .inputs.note }} {{ .resources.default[0].instance }} >> session.log']}
`, "reservation = dibs_reservation.held\ninputs = { note = sensitive(terraform_data.late.output) }")
	w.Write("held.tf", `
		resource "terraform_data" "late" { input = "on" }
		resource "dibs_resource_type" "rig" { name = "rig" }
		resource "dibs_resource_instance" "rig" {
			name = "Ada's $(rig)"
			type = dibs_resource_type.rig.name
		}
		resource "dibs_reservation" "held" {
			labels = { owner = "ada" }
			request {
				selector { type = dibs_resource_instance.rig.type }
			}
		}`)
	w.Apply()
	expectLog(t, w, "on Ada's $(rig)")

	edit(t, w, "held.tf", `"ada"`, `"grace"`)
	if output := w.Apply(); !strings.Contains(output, "0 added, 1 changed, 0 destroyed") {
		t.Error(output)
	}
	expectLog(t, w)
}

const upAndDown = `
resources: {node: {selector: {type: server}}}
grains:
  log:
    kind: shell
    spec: {activities: {deploy: {commands: [echo up >> session.log]}, destroy: {commands: [echo down >> session.log]}}}
`

func TestAPreemptibleBlueprintMustAllowItsDestroyCommandsToRunAfterTheEnd(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, dibstest.Node("gpu-01", "H100", 8))
	w := using(t, fleet, "blueprint", "blueprint = file(\"b.yaml\")\nname = \"r\"\npriority = -5\npreemptible = true")
	w.Write("b.yaml", upAndDown)
	w.Fail(acctest.Says("can end before Terraform knows", "destroy_after_expiry = true"), "plan")

	edit(t, w, "main.tf", "priority", "destroy_after_expiry = true\npriority")
	w.Apply()
	if r := dibstest.Find[api.Reservation](fleet.Fleet, "r"); *r.Priority != -5 || !*r.Preemptible {
		t.Errorf("the reservation has the priority %d, and preemptible is %v", *r.Priority, *r.Preemptible)
	}
}

func TestABookingRunsNothingBeforeItStartsOrAfterItEndsAndDeploysAgainWhenRecreated(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, dibstest.Node("gpu-01", "H100", 8))
	booking := `starts_at = "` + time.Now().Add(time.Hour).Format(time.RFC3339) + `"`
	w := using(t, fleet, "blueprint", `
		blueprint = file("b.yaml")
		name      = "r"
		ttl       = "1h"
		on_expiry = "recreate"
		`+booking)
	w.Write("b.yaml", upAndDown)
	w.Apply()
	expectLog(t, w)

	edit(t, w, "main.tf", booking, "")
	w.Apply()
	expectLog(t, w, "up")

	edit(t, w, "main.tf", `"1h"`, `"2h"`)
	w.Apply()
	expectLog(t, w)

	// The end that the state records is moved into the past, as time would.
	end := dibstest.Find[api.Reservation](fleet.Fleet, "r").ExpiresAt.UTC().Format(time.RFC3339)
	w.Write("terraform.tfstate", strings.ReplaceAll(w.Read("terraform.tfstate"), end, "2001-01-01T00:00:00Z"))
	fleet.Clock.Advance(3 * time.Hour)
	// A write records the expiry, for processes on the real clock.
	dibstest.Create(fleet.Fleet, api.Project{Name: "any"})
	if output := w.Apply(); !strings.Contains(output, "so no more destroy commands run") {
		t.Error(output)
	}
	expectLog(t, w, "up")
	w.Destroy()
	expectLog(t, w, "down")
}

func TestAnEndedLeaseIsNotDeployedOnAndIsCleanedUpOnlyIfAsked(t *testing.T) {
	t.Parallel()
	w := standalone(t, upAndDown, `destroy_after_expiry = true
		reservation = { allocations = {}, expires_at = "2001-01-01T00:00:00Z" }`)
	w.Fail(acctest.Says("so no more deploy commands run"), "apply", "-auto-approve")
	w.Destroy()
	expectLog(t, w, "down")
}
