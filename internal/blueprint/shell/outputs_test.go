package shell_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/shell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/template"
)

// session runs commands in one shell program, with one folder for their outputs.
type session struct {
	t                   *testing.T
	program, dir, saved string
}

func newSession(t *testing.T, program string) session {
	return session{t: t, program: program, dir: folder(t), saved: filepath.Join(t.TempDir(), "the outputs")}
}

func (s session) run(command string, variables map[string]string) (string, error) {
	s.t.Helper()
	cmd := exec.Command(s.program, "-c", command)
	cmd.Dir = s.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "DIBS_OUTPUT_DIR=" + s.saved}
	for name, text := range variables {
		cmd.Env = append(cmd.Env, name+"="+text)
	}
	printed, err := cmd.CombinedOutput()
	if files, _ := os.ReadDir(s.dir); len(files) != 1 {
		s.t.Fatalf("%s -c %q ran a value, leaving %v", s.program, command, files)
	}
	return string(printed), err
}

// produce runs a command whose output 1 is the variable v. The command finds the value in $VALUE.
func (s session) produce(command, value string) (string, error) {
	s.t.Helper()
	command, err := shell.SaveOutputs(command, []shell.Output{{ID: 1, Name: "v"}})
	if err != nil {
		s.t.Fatal(err)
	}
	return s.run(command, map[string]string{"VALUE": value})
}

func (s session) save(value string) {
	s.t.Helper()
	if printed, err := s.produce(`export v="$VALUE"`, value); err != nil {
		s.t.Fatal(printed, err)
	}
}

// consume runs a command with output 1 in each slot.
func (s session) consume(environment *shell.Environment, command string) (string, error) {
	s.t.Helper()
	rendered, err := environment.Command(fillSlots(command, firstOutput))
	if err != nil {
		s.t.Fatalf("%q was refused: %v", command, err)
	}
	return s.run(rendered, environment.Variables())
}

var firstOutput = template.Piece{Expression: "{{ out }}", DeferredID: 1}

func TestOutputsStayTextWhereverTheyStand(t *testing.T) {
	t.Parallel()
	for program, samples := range map[string][]sample{
		"sh":   posixSamples,
		"bash": slices.Concat(posixSamples, bashSamples),
	} {
		s := newSession(t, program)
		for _, value := range []string{awkward, ""} {
			s.save(value)
			for _, c := range samples {
				got, err := s.consume(&shell.Environment{}, c.command)
				if want := strings.ReplaceAll(c.prints, slot, value); err != nil || got != want {
					t.Errorf("%s -c %q\n got %q (%v)\nwant %q", program, c.command, got, err, want)
				}
			}
		}
	}
}

func TestValuesStayTextInACommandThatSavesOutputs(t *testing.T) {
	t.Parallel()
	s := newSession(t, "bash")
	for _, c := range slices.Concat(posixSamples, bashSamples) {
		command, variables, err := render("v=1\n"+c.command, awkward)
		if err != nil {
			t.Fatal(err)
		}
		command, err = shell.SaveOutputs(command, []shell.Output{{ID: 1, Name: "v"}})
		if err != nil {
			t.Fatal(err)
		}
		got, err := s.run(command, variables)
		if want := strings.ReplaceAll(c.prints, slot, awkward); err != nil || got != want {
			t.Errorf("%q\n got %q (%v)\nwant %q", c.command, got, err, want)
		}
	}
}

func TestOutputsKeepEveryByteAndAreReadOnlyByTheirOwner(t *testing.T) {
	t.Parallel()
	s := newSession(t, "bash")
	for _, value := range []string{" a\r\n\n", "\xff.", "-n", strings.Repeat("é", 32<<10)} {
		s.save(value)
		if got, err := s.consume(&shell.Environment{}, "printf %s §"); err != nil || got != value {
			t.Errorf("got %.20q (%v), want %.20q", got, err, value)
		}
	}
	info, err := os.Stat(filepath.Join(s.saved, "1"))
	if err != nil || info.Mode().Perm() != 0o600 {
		t.Error(info, err)
	}
}

func TestWhereTextIsReadTwiceAnOutputIsCheckedWhenTheCommandRuns(t *testing.T) {
	t.Parallel()
	refused, accepted := newSession(t, "bash"), newSession(t, "bash")
	refused.save(awkward)
	accepted.save("7")
	for reason, commands := range readTwice {
		for _, command := range commands {
			got, err := refused.consume(&shell.Environment{}, command)
			if err == nil || !strings.Contains(got, reason) || strings.Contains(got, "touch") {
				t.Errorf("%q: got %q (%v), want a refusal with %q that hides the value", command, got, err, reason)
			}
			got, err = accepted.consume(&shell.Environment{}, command)
			if !strings.Contains(command, "none") && (err != nil || got != "7\n") {
				t.Errorf("%q: got %q (%v), want 7", command, got, err)
			}
		}
	}
}

func TestTheShellJudgesAnOutputAsRenderingJudgesAnInput(t *testing.T) {
	t.Parallel()
	// Each command has one kind of place, which is never reached.
	commands := []string{`exit; echo $((§))`, `exit; unset §`, `exit; eval §`, `exit; printf §`}
	values := []string{"", "0", "-0", "07", "-12", "1-2", "-", "a_1", "a.b:/@+,-", "-a", strings.Repeat("9", 20)}
	for _, character := range "\n !\"#$%&'()*;<=>?[\\]^`{|}~" {
		values = append(values, "1"+string(character))
	}
	for _, program := range []string{"bash", "sh"} {
		s := newSession(t, program)
		for _, value := range values {
			s.save(value)
			for _, command := range commands {
				_, _, asInput := render(command, value)
				_, asOutput := s.consume(&shell.Environment{}, command)
				if (asInput == nil) != (asOutput == nil) {
					t.Errorf("%s: %q with %q: as an input %v, as an output %v",
						program, command, value, asInput, asOutput)
				}
			}
		}
	}
}

func TestOutputsAreSavedHoweverTheCommandEnds(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		command, prints string
		succeeds, saves bool
	}{
		{command: `v=$VALUE`, succeeds: true, saves: true},
		{command: `v=$VALUE; exit 0`, succeeds: true, saves: true},
		{command: `v=$VALUE # a comment`, succeeds: true, saves: true},
		{command: "v=$(printf %s 'a'); cat <<EOF\nunclosed", prints: "unclosed", succeeds: true, saves: true},
		{command: `set -euC; cd /; PATH=; IFS=1; v=$VALUE`, succeeds: true, saves: true},
		{command: `trap 'echo bye' EXIT; v=$VALUE`, prints: "bye", succeeds: true, saves: true},
		{command: `v=$VALUE; false`, saves: true},
		{command: `set -e; v=$VALUE; false; v=later`, saves: true},
		{command: `v=$VALUE; kill $$`, saves: true},
		{command: `true`, prints: "did not set its output v"},
		{command: `exit 0`, prints: "did not set its output v"},
		{command: `v=$(printf %65537s '')`, prints: "over the limit of 64 KiB"},
		{command: `v=$VALUE; exec true`, succeeds: true},
	} {
		s := newSession(t, "bash")
		printed, err := s.produce(c.command, "a")
		if (err == nil) != c.succeeds || !strings.Contains(printed, c.prints) || strings.Contains(printed, "dibs_") {
			t.Errorf("%q: got %q (%v)", c.command, printed, err)
		}
		got, err := s.consume(&shell.Environment{}, "printf %s §")
		if c.saves && got != "a" || !c.saves && (err == nil || !strings.Contains(got, "was never saved")) {
			t.Errorf("after %q: got %q (%v)", c.command, got, err)
		}
	}
}

func TestACommandCanBeSkippedWithoutItsOutput(t *testing.T) {
	t.Parallel()
	got, err := newSession(t, "bash").consume(&shell.Environment{SkipIfOutputMissing: true}, "touch ran§")
	if err != nil || !strings.Contains(got, "is skipped") {
		t.Errorf("got %q (%v)", got, err)
	}
}

func TestAVariableHoldsTextAroundAnOutput(t *testing.T) {
	t.Parallel()
	s := newSession(t, "bash")
	s.save(awkward)
	const text = `it's $(touch ran) § "§"`
	var environment shell.Environment
	if err := environment.Set("NOTE", fillSlots(text, firstOutput)); err != nil {
		t.Fatal(err)
	}
	got, err := s.consume(&environment, "printenv NOTE")
	if want := strings.ReplaceAll(text, slot, awkward) + "\n"; err != nil || got != want {
		t.Errorf("got %q (%v), want %q", got, err, want)
	}
}
