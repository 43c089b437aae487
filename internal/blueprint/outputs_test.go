package blueprint_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint"
)

// deploy runs the deploy commands in a folder until one fails, and returns what they printed.
func deploy(t *testing.T, dir, source string, inputs map[string]string) (string, error) {
	t.Helper()
	var printed strings.Builder
	for _, g := range mustRead(t, source, inputs).Grains {
		for _, command := range g.Deploy.Commands {
			cmd := exec.Command("bash", "-c", command)
			cmd.Dir = dir
			cmd.Stdout, cmd.Stderr = &printed, &printed
			cmd.Env = append(os.Environ(), "DIBS_OUTPUT_DIR="+filepath.Join(dir, "outputs"))
			for name, value := range g.Deploy.Environment {
				cmd.Env = append(cmd.Env, name+"="+value)
			}
			if err := cmd.Run(); err != nil {
				return printed.String(), err
			}
		}
	}
	return printed.String(), nil
}

func expectDeployPrints(t *testing.T, source string, inputs map[string]string, want string) {
	t.Helper()
	if got, err := deploy(t, t.TempDir(), source, inputs); err != nil || got != want {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}

func TestACommandWithoutOutputsCostsNoWorkBeyondItsTemplate(t *testing.T) {
	t.Parallel()
	big := strings.Repeat("a", 100_000)
	// The loop leaves less than 100,000 of the 32 MiB that filters may read.
	command := "{% for i in (1..335) %}{% assign n = .inputs.big | size %}{% endfor %}echo " + big
	mustRead(t, "inputs: {big: }\ngrains:\n"+grain("a", "", command), map[string]string{"big": big})
}

const withOutputs = `grains:
  report:
    kind: shell
    depends-on: find port
    spec:
      agent: {name: lab}
      env-vars: [ADDRESS: 'host:{{ .grains.["find port"].outputs.port }}']
      activities:
        deploy:
          commands:
            - echo "$ADDRESS" {{ grains["find port"].activities.deploy.commands.first-try.outputs.port }}
  find port:
    kind: shell
    spec:
      outputs: [port]
      activities:
        deploy:
          commands:
            - {name: first-try, command: export port=80, outputs: [port]}
            - port=$(( {{ .grains["find port"].outputs.port }} + 1 ))
        destroy:
          commands:
            - {command: 'echo {{ .grains["find port"].outputs.port }}'}
outputs:
  address:
    kind: link
    value: '{{ .resources.host[0].instance }}:{{ .grains["find port"].outputs.port | plus: 1 }}'
  count: {value: '{{ .resources.scopes.size }}', quick: true}
`

func TestLaterCommandsReadOutputsByEitherPath(t *testing.T) {
	t.Parallel()
	expectDeployPrints(t, withOutputs, nil, "host:81 80\n")
}

func TestTheBlueprintsOutputsReadWhatWasSaved(t *testing.T) {
	t.Parallel()
	b, err := blueprint.Read(withOutputs, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		saved map[int]string
		want  map[string]*string
	}{
		{map[int]string{1: "80", 2: "81"}, map[string]*string{"address": new("pc-1:82"), "count": new("2")}},
		{nil, map[string]*string{"address": nil, "count": new("2")}},
	} {
		got, err := b.Outputs(reserved, c.saved)
		if diff := cmp.Diff(c.want, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
}

func TestMistakesWithOutputsAreFoundBeforeAnythingRuns(t *testing.T) {
	t.Parallel()
	const used = `{{ grains["find port"].activities.deploy.commands.first-try.outputs.port }}`
	const port = `.grains["find port"].outputs.port`
	for _, c := range []struct {
		old, new string
		line     int
		detail   string
	}{
		{used, "{{ .grains.reprt.outputs.a }}", 11, `no grain "reprt". Did you mean "report"?`},
		{used, `{{ .grains["find port"].outputs.prot }}`, 11, `lists "prot" in its outputs. The names are "port".`},
		{"commands.first-try", "commands.first", 11, `is named "first" and has outputs`},
		{used, "{{ .grains.report }}", 11, "can read only the outputs"},
		{used, "{{ " + port + " | upcase }}", 11, "no filter or tag can use it"},
		{used, "{{ " + port + ".size }}", 11, "no filter or tag can use it"},
		{used, "{% if " + port + " %}{% endif %}", 11, "no filter or tag can use it"},
		{used, "{% assign a = " + port + " %}", 11, "no filter or tag can use it"},
		{used, "{% capture a %}" + used + "{% endcapture %}", 11, "no filter or tag can use it"},
		{"name: lab", "name: '" + used + "'", 6, "Only commands, env-vars"},
		{"export port=80", "'echo " + used + "'", 19, `is named "first-try" and has outputs`},
		{"export port=80", "'echo {{ .grains.report.outputs.a }}'", 19, "has not run yet"},
		{"- {command:", "- {outputs: [a], command:", 23, "only deploy commands can"},
		{"port | plus", "pot | plus", 27, `lists "pot" in its outputs`},
		{"value: '{{ .resources.scopes.size }}', ", "", 28, "has no value"},
	} {
		b, err := blueprint.Read(strings.Replace(withOutputs, c.old, c.new, 1), nil)
		if err != nil {
			t.Fatal(err)
		}
		expectProblem(t, b.CheckOutputs(), c.line, c.detail)
	}
}

func TestValuesThatTorqueSuppliesComeWithTheInputs(t *testing.T) {
	t.Parallel()
	source := "grains:\n" +
		grain("a", "", "echo {{ envid | downcase }} {{ .envId }} {{ .params.my-zone }} {{ .bindings.inputs.a }}")
	given := map[string]string{"envId": "E1", "params.my-zone": "$(z)", "bindings.inputs.a": "b"}
	expectDeployPrints(t, source, given, "e1 E1 $(z) b\n")

	delete(given, "params.my-zone")
	_, err := read(source, given)
	expectProblem(t, err, 2, `Torque supplies "params.my-zone" itself`)
}

func TestAGrainChecksThatItsFilesAreThere(t *testing.T) {
	t.Parallel()
	const source = `grains:
  a:
    kind: shell
    spec:
      files: [{source: lab, path: "scripts/it's.sh"}]
      activities: {deploy: {commands: ['source "it''s.sh"']}}`
	dir := t.TempDir()
	if got, err := deploy(t, dir, source, nil); err == nil || !strings.Contains(got, `needs the file "it's.sh"`) {
		t.Errorf("got %q (%v)", got, err)
	}
	if err := os.WriteFile(filepath.Join(dir, "it's.sh"), []byte("echo sourced"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got, err := deploy(t, dir, source, nil); err != nil || got != "sourced\n" {
		t.Errorf("got %q (%v)", got, err)
	}
}

func TestAWorkflowThatAlsoHasAScheduleRunsByHandAndSaysSoOnce(t *testing.T) {
	t.Parallel()
	source := "workflow: {triggers: [{type: cron, cron: '@daily'}, {type: manual}]}\ngrains:\n" +
		grain("a", "", "echo a") + grain("b", "", "echo b")
	const notice = "This workflow has triggers by time or event, which dibs does not watch. It runs only this once.\n"
	expectDeployPrints(t, source, nil, notice+"a\nb\n")
}

func TestATargetStandsForTheAgent(t *testing.T) {
	t.Parallel()
	source := edited(t, "type: agent", "type: target", "      agent:", "      target:")
	if got := mustRead(t, source, map[string]string{"agent": "lab"}).Grains[1].Agent; got != "lab" {
		t.Errorf("got the agent %q", got)
	}
}
