package shell

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/template"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// Output is a variable that a command sets for later commands.
//
// Each command runs in a shell of its own, so outputs pass through files. Whoever runs the commands sets
// DIBS_OUTPUT_DIR to the absolute path of a folder. An output is saved there byte for byte, in a file named
// after its ID. The file is only ever read into a variable, and is never sourced.
type Output struct {
	// ID is unique in a blueprint. A [template.Piece] that prints the output has it as its DeferredID.
	ID   int
	Name string
}

// maxOutputBytes keeps an output under [MaxTextBytes] even in base64, which is how the Terraform module stores it.
const maxOutputBytes = 64 << 10

const requireOutputDir = `: "${DIBS_OUTPUT_DIR:?set it to the absolute path of a folder for the outputs}"` + "\n"

func isOutput(piece template.Piece) bool { return piece.DeferredID != 0 }

func outputVariable(id int) string { return "DIBS_OUTPUT_" + strconv.Itoa(id) }

// loadOutputScript reads one output into a variable. The dot keeps $( ) from dropping final newlines,
// and command -p finds cat even if the grain has changed PATH.
const loadOutputScript = `[ -e "$DIBS_OUTPUT_DIR/%[1]d" ] || { %[3]s; }
%[2]s=$(command -p cat "$DIBS_OUTPUT_DIR/%[1]d" && echo .) || exit
%[2]s=${%[2]s%%.}
`

// loadOutputs returns shell code that reads the outputs among values, and checks each against the rules of its place.
func (e *Environment) loadOutputs(values []template.Piece, places []place) string {
	var loads, checks strings.Builder
	loaded := map[int]bool{}
	for i, value := range values {
		if !isOutput(value) {
			continue
		}
		variable := outputVariable(value.DeferredID)
		expression := spell.Quote(value.Expression)
		if !loaded[value.DeferredID] {
			loaded[value.DeferredID] = true
			fmt.Fprintf(&loads, loadOutputScript, value.DeferredID, variable, e.onMissingOutput(expression))
		}
		for _, r := range places[i].rules {
			refuse := printCommand(r.refusal(expression) + ".")
			fmt.Fprintf(&checks, "case $%s in %s) %s; exit 1;; esac\n", variable, r.allowed.rejects, refuse)
		}
	}
	if len(loaded) == 0 {
		return ""
	}
	return requireOutputDir + loads.String() + checks.String()
}

// onMissingOutput returns the shell code to run if the output that an expression prints was never saved.
func (e *Environment) onMissingOutput(expression string) string {
	if e.SkipIfOutputMissing {
		return printCommand(expression+" was never saved, so the command that uses it is skipped.") + "; exit 0"
	}
	return printCommand(expression+" was never saved. The command that sets it must not end with exec, "+
		"nor with exit after it has set its own EXIT trap.") + "; exit 1"
}

// saveOutputsScript surrounds a command. dibs_finish runs after the last line, and also as the EXIT trap, because
// the command may call exit or may replace the trap. A command that fails still saves the outputs that it has set,
// so that the destroy commands can clean up after it.
//
// The arguments of dibs_save are the ID, the name, "set" if the variable is set, and the value.
// eval keeps the last line out of an unclosed here-document. It reads only the command, which holds no value.
const saveOutputsScript = `dibs_fail() {
  [ "$dibs_status" != 0 ] || { printf '%%s\n' "$1" >&2; dibs_status=1; }
}
dibs_save() {
  if [ "$3" != set ]; then
    dibs_fail "The command did not set its output $2. Add: export $2=VALUE"
  elif (LC_ALL=C; [ "${#4}" -gt %[1]d ]); then
    dibs_fail "The output $2 is over the limit of 64 KiB. Write it to a file, and make the path the output."
  elif ! (umask 077; command -p mkdir -p "$DIBS_OUTPUT_DIR" && printf %%s "$4" >|"$DIBS_OUTPUT_DIR/$1"); then
    dibs_fail "The output $2 could not be saved in $DIBS_OUTPUT_DIR."
  fi
}
dibs_finish() {
  { dibs_status=$?; set +x; } 2>/dev/null
%[2]s  exit "$dibs_status"
}
trap dibs_finish EXIT
eval %[3]s
dibs_finish
`

// SaveOutputs returns a command that runs the given one and then saves its outputs. The new command fails
// if an output is not set. Each name must have passed [CheckName].
func SaveOutputs(command string, outputs []Output) (string, error) {
	if len(outputs) == 0 {
		return command, nil
	}
	var saves strings.Builder
	for _, output := range outputs {
		fmt.Fprintf(&saves, `  dibs_save %d %s "${%[2]s+set}" "${%[2]s-}"`+"\n", output.ID, output.Name)
	}
	command = requireOutputDir + fmt.Sprintf(saveOutputsScript, maxOutputBytes, saves.String(), quote(command))
	return command, checkText("the command", command)
}
