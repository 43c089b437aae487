package shell_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/shell"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint/template"
)

// slot is where a value stands, in a command and in what it should print.
const slot = "§"

// awkward has each thing that a shell could mistake. If run, it leaves a file.
const awkward = "it's \"a, b\" $(touch ran) `touch ran` $HOME * \\n & %s {1,2}\nEOF\n;touch ran #"

// fillSlots splits text at its slots, and puts the value in each.
func fillSlots(text string, value template.Piece) []template.Piece {
	var pieces []template.Piece
	for i, part := range strings.Split(text, slot) {
		if i > 0 {
			pieces = append(pieces, value)
		}
		pieces = append(pieces, template.Piece{Text: part})
	}
	return pieces
}

func render(command, value string) (string, map[string]string, error) {
	pieces := fillSlots(command, template.Piece{Text: value, Expression: "{{ v }}"})
	var environment shell.Environment
	rendered, err := environment.Command(pieces)
	return rendered, environment.Variables(), err
}

// folder has one file, which a pattern would match.
func folder(t *testing.T) string {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "file"), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	return dir
}

func expectPrints(t rapid.TB, program, dir, command, value, want string) {
	t.Helper()
	rendered, variables, err := render(command, value)
	if err != nil {
		t.Fatalf("%q was refused: %v", command, err)
	}
	cmd := exec.Command(program, "-c", rendered)
	cmd.Dir, cmd.Env = dir, []string{"PATH=" + os.Getenv("PATH"), "HOME=" + dir}
	for name, text := range variables {
		cmd.Env = append(cmd.Env, name+"="+text)
	}
	got, err := cmd.CombinedOutput()
	want = strings.ReplaceAll(want, slot, value)
	if err != nil || string(got) != want {
		t.Fatalf("%s -c %q\n got %q (%v)\nwant %q", program, rendered, got, err, want)
	}
	if files, _ := os.ReadDir(dir); len(files) != 1 {
		t.Fatalf("%s -c %q ran its value, leaving %v", program, rendered, files)
	}
}

type sample struct{ command, prints string }

var posixSamples = []sample{
	{`printf '<%s>' §`, `<§>`},
	{`printf '<%s>' a§b§§ c`, `<a§b§§><c>`},
	{`printf '<%s>' 'a § "b"'`, `<a § "b">`},
	{`printf '<%s>' "a § 'b'"`, `<a § 'b'>`},
	{`printf '<%s>' 'a\§$§'`, `<a\§$§>`},
	{`printf '<%s>' "a\\§\$§" \'§\'`, `<a\§$§><'§'>`},
	{`printf '<%s>' "{1..§}" {§} §..§ "~§" a~§`, `<{1..§}><{§}><§..§><~§><a~§>`},
	{`a=x; printf '<%s>' $a§ "$a§"`, `<x§><x§>`},
	{"printf '<%s>' \\\n  §", `<§>`},
	{`a=§; export b=§ "c=§"; printf '<%s>' "$a" "$b" "$c"`, `<§><§><§>`},
	{`a=§ printenv a`, "§\n"},
	{`printf '<%s>' "$(printf '%s.' § '§' "§")"`, `<§.§.§.>`},
	{"printf '<%s>' \"`printf '%s.' § '§' \"§\"`\"", `<§.§.§.>`},
	{`printf '<%s>' ${none:-a§} "${none:-§}" ${none:-'§'} "${none:-"§"}"`, `<a§><§><§><§>`},
	{`a=§.x; printf '<%s>' "${a#§}"`, `<.x>`},
	{`case § in §) printf same;; *) printf other;; esac`, `same`},
	{`for a in § '§'; do printf '<%s>' "$a"; done`, `<§><§>`},
	{`f() { printf '<%s>' "$1"; }; f §`, `<§>`},
	{"printf a # it's §\nprintf b", `ab`},
	{"cat <<EOF\n'§' \"§\"\n§\nEOF", "'§' \"§\"\n§\n"},
	{"cat <<-EOF\n\ta§\n\tEOF\n", "a§\n"},
	{"cat <<EOF\n$(printf '%s.' §) ${none:-§}\nEOF", "§. §\n"},
	{"cat <<'EOF'\n$HOME `id` \\§ $§ \\\n\\\\\nEOF\nprintf '%s' \"$((1+1))\"", "$HOME `id` \\§ $§ \\\n\\\\\n2"},
	{"cat <<\\A; cat <<\"B\"\n$a§\nA\n$b\nB", "$a§\n$b\n"},
	{"cat <<'EOF'\n\\\n\\\n§\\\nEOF", "\\\n\\\n§\\\n"},
	{"cat <<-'EOF' | cat\n\t$a §\n\tEOF\n", "$a §\n"},
	{`sh -c 'printf "<%s>" "$1"' sh §`, `<§>`},
	{`printf '%s' § | sh -c cat`, `§`},
}

var bashSamples = []sample{
	{`printf '<%s>' $'a\t§\t\\§$§'`, "<a\t§\t\\§$§>"},
	{`printf '<%s>' $"a §"`, `<a §>`},
	{`printf '<%s>' {a,§}.`, `<a.><§.>`},
	{`cat <<< §`, "§\n"},
	{`cat <(printf '%s' §)`, `§`},
	{`a=(§ '§'); printf '<%s>' "${a[@]}"`, `<§><§>`},
	{`a=x; printf '<%s>' "${a/x/§}"`, `<§>`},
	{`[[ § == § && a§ =~ ^a§$ ]] && printf same`, `same`},
	{`f() { local a=§; declare b=§; printf '<%s>' "$a" "$b"; }; f`, `<§><§>`},
}

func TestValuesStayTextWhereverTheyStand(t *testing.T) {
	t.Parallel()
	dir := folder(t)
	for _, value := range []string{awkward, "", "*", `ends in \`} {
		for _, s := range posixSamples {
			expectPrints(t, "sh", dir, s.command, value, s.prints)
			expectPrints(t, "bash", dir, s.command, value, s.prints)
		}
		for _, s := range bashSamples {
			expectPrints(t, "bash", dir, s.command, value, s.prints)
		}
	}
}

var values = rapid.Custom(func(t *rapid.T) string {
	bits := rapid.SampledFrom([]string{
		"'", `"`, `\`, "$", "`", "$(touch ran)", "`touch ran`", "a[$(touch ran)]", "${HOME}",
		",", " ", "\t", "\n", "\r", "\nEOF\n", "*", "?", "[a-z]", "~", "#", ";", "&", "|",
		"(", ")", "{", "}", "<", ">ran", "!", "-n", "%s", "=", "é", "\ufdd00\ufdd1", "x",
	})
	return strings.Join(rapid.SliceOfN(bits, 0, 6).Draw(t, "bits"), "")
})

// word draws one word of nested quotes and expansions, with the text that it means.
func word(t *rapid.T, depth int) sample {
	leaves := []sample{
		{`§`, `§`}, {`'§'`, `§`}, {`"§"`, `§`}, {`'a "§\'`, `a "§\`},
		{`"'§' \" \\"`, `'§' " \`}, {`\'`, `'`}, {`\"`, `"`}, {`a`, `a`},
	}
	var w sample
	for range rapid.IntRange(1, 3).Draw(t, "parts") {
		part := rapid.SampledFrom(leaves).Draw(t, "leaf")
		if depth > 0 && rapid.Bool().Draw(t, "nest") {
			inner := word(t, depth-1)
			outer := rapid.SampledFrom([]sample{
				{`"$(printf '%s.' ¶)"`, `¶.`},
				{`${none:-¶}''`, `¶`},
				{`"$(a=¶; printf '%s.' "$a")"`, `¶.`},
				{"\"$(cat <<E#\n$(printf '%s.' ¶)\nE#\n)\"", `¶.`},
			}).Draw(t, "outer")
			command := strings.Replace(outer.command, "#", strings.Repeat("E", depth), 2)
			part.command = strings.Replace(command, "¶", inner.command, 1)
			part.prints = strings.Replace(outer.prints, "¶", inner.prints, 1)
		}
		w = sample{w.command + part.command, w.prints + part.prints}
	}
	return w
}

func TestAnyValueStaysTextInAnyNestingOfQuotes(t *testing.T) {
	t.Parallel()
	dir := folder(t)
	rapid.Check(t, func(t *rapid.T) {
		w, value := word(t, 2), values.Draw(t, "value")
		for _, program := range []string{"bash", "sh"} {
			expectPrints(t, program, dir, `printf '<%s>' `+w.command, value, "<"+w.prints+">")
		}
	})
}

// readTwice are places where text is read again. Each prints 7 for the value 7.
var readTwice = map[string][]string{
	"in arithmetic": {
		`echo $((§))`, `echo "$(( (§) * 1 ))"`, `echo $[§]`, `((a = §)); echo $a`,
		`let a=§; echo $a`, `let "a = §"; echo $a`,
		`for ((a = §; a < 8; a++)); do echo $a; done`, `[[ § -eq 7 ]] && echo 7`, `[[ 8 -gt "§" ]] && echo 7`,
		`a=01234567; echo ${a:§:1}`, `a[§]=7; echo ${a[7]}`, `a=([§]=7); echo "${a[§]}"`,
		`declare -i a=§; echo $a`, `declare -i a; a='§'; echo $a`, `echo $(( $(echo §) ))`,
		"cat <<EOF\n$((§))\nEOF",
	},
	"name of a variable": {
		`read -r a§ <<< 7; echo $a7`, `printf -v a§ 7; echo $a7`, `declare "a§=7"; echo $a7`,
		`export "a§"=7; echo $a7`,
		`a7=7; declare -n b=a§; echo $b`, `unset a§; echo 7`, `[[ -v a§ ]] || echo 7`, `[ -v a§ ] || echo 7`,
	},
	"run as code": {
		`eval echo §`, `command eval 'echo "§"'`, `eval "$(echo echo §)"`, `trap 'echo §' EXIT`,
		`sh -c 'echo §'`, `/bin/sh -ec "echo '§'"`, `bash -o pipefail -c "echo §"`, `env A=1 bash -c -- 'echo §'`,
		`echo echo § | sh`, `echo echo § | cat | bash -s a`,
		"bash <<EOF\necho §\nEOF", "sh <<'EOF'\necho §\nEOF", `sh <<< 'echo §'`,
		`source <(echo echo §)`, `bash <(echo echo §)`,
	},
	"format of printf":   {`printf "§\n"`},
	"name of a program":  {`a7() { echo 7; }; a§`},
	"declare reads":      {`declare -a a=§; echo $a`},
	"after >&":           {`exec 7>&1; echo 7 >&§`},
	"between backquotes": {"echo `echo \\$none§`"},
}

func TestWhereTextIsReadTwiceOnlyAHarmlessValueIsAccepted(t *testing.T) {
	t.Parallel()
	dir := folder(t)
	for reason, commands := range readTwice {
		for _, command := range commands {
			_, _, err := render(command, awkward)
			if err == nil || !strings.Contains(err.Error(), reason) || strings.Contains(err.Error(), "touch") {
				t.Errorf("%q: got %v, want a refusal with %q that does not quote the value", command, err, reason)
			}
			if !strings.Contains(command, "none") {
				expectPrints(t, "bash", dir, command, "7", "7\n")
			}
		}
	}
}

func TestNoValueRunsWhereTextIsReadTwice(t *testing.T) {
	t.Parallel()
	var commands []string
	for _, some := range readTwice {
		commands = append(commands, some...)
	}
	rapid.Check(t, func(t *rapid.T) {
		value := values.Draw(t, "value")
		if !strings.Contains(value, "touch") {
			value += "$(touch ran)"
		}
		for _, command := range commands {
			if _, _, err := render(command, value); err == nil && !strings.HasPrefix(command, "printf \"") {
				t.Fatalf("%q accepted %q", command, value)
			}
		}
	})
}

// These programs are not run; only the verdict on them is checked.
func TestCodeForOtherProgramsIsToldFromTheirData(t *testing.T) {
	t.Parallel()
	for command, isCode := range map[string]bool{
		`ssh node "echo §"`: true, `ssh § true`: true, `sudo ssh -p 22 node echo §`: true,
		"ssh -i key node <<EOF\necho §\nEOF": true, `echo § | ssh node 'bash -s'`: true,
		`docker exec box sh -c 'echo §'`: true, `su me -c "echo §"`: true, `sbatch -p gpu --wrap="echo §"`: true,
		`python3.12 -c 'print("§")'`: true, `python3 -W ignore -c 'print("§")'`: true,
		"python3 - <<EOF\nprint('§')\nEOF": true,
		`srun -w node1 bash -c 'echo §'`:   true, `"$SHELL" -c 'echo §'`: true,
		"cat <<EOF | docker exec -i node sh\necho §\nEOF": true,
		`perl -ne 'print "§"'`:                            true, `awk '{ print "§" }' file`: true,
		`awk -F , -v a=1 '/§/'`: true,

		`echo § | ssh node 'cat > file'`: false, `ssh -i § node true`: false, `python3 train.py eval -c §`: false,
		`python3 -m train -c §`: false, `echo § | python3 -m json.tool`: false, `python3 -c 'import sys' §`: false,
		`echo § | python3 train.py`: false, `bash run.sh §`: false, `echo ssh sh -c §`: false,
		`awk '{ print }' §`:         false,
		`sbatch --comment § job.sh`: false, `§/run.sh`: false, `read -p § a`: false,
	} {
		if _, _, err := render(command, awkward); (err != nil) != isCode {
			t.Errorf("%q: got %v, want refused = %v", command, err, isCode)
		}
		if _, _, err := render(command, "gpu-01.lab:0,1"); err != nil {
			t.Errorf("%q refused a plain word: %v", command, err)
		}
	}
}

func TestWhatTheShellCannotCarryIsRefused(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ command, value, want string }{
		{`echo \§`, "a", `follows a \ or $`},
		{`echo "$§"`, "a", `follows a \ or $`},
		{"echo \"$\\\n§\"", "a", `follows a \ or $`},
		{`echo $'\§'`, "a", `follows a \ or $`},
		{"cat <<§\na\n§", "a", "takes no variable"},
		{"cat <<'E F'\n§\nE F", "a", "takes no variable"},
		{`echo "${a:-'§'}"`, "a", "takes no variable"},
		{`§() { :; }`, "a", "takes no variable"},
		{`for i in {1..§}; do :; done`, "3", "before it reads variables"},
		{`ping node{§..9..2}.lab`, "3", "before it reads variables"},
		{`ls ~§/data`, "ada", "before it reads variables"},
		{`echo ${§}`, "a", "not valid bash"},
		{"true\necho '§", "a", "on its line 2"},
		{`echo $((§))`, "010", "no leading 0"},
		{`ssh § true`, "-v", "no - first"},
		{`echo §`, "a\x00", "NUL"},
		{`echo §`, strings.Repeat("a", shell.MaxTextBytes+1), "127 KiB"},
		{"echo \ufdd00\ufdd1 §", "a", "U+FDD0"},
	} {
		if _, _, err := render(c.command, c.value); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%q: got %v, want %q", c.command, err, c.want)
		}
	}
}

func TestTheLongestValueReachesTheShell(t *testing.T) {
	t.Parallel()
	expectPrints(t, "bash", folder(t), `printf %s §`, strings.Repeat("a", shell.MaxTextBytes), slot)
}

func FuzzCommand(f *testing.F) {
	for _, s := range append(posixSamples, bashSamples...) {
		f.Add(s.command)
	}
	for _, commands := range readTwice {
		f.Add(commands[0])
	}
	f.Fuzz(func(t *testing.T, command string) {
		const value = "8675309"
		rendered, _, err := render(command, value)
		if err == nil && strings.Count(rendered, "${"+shell.ValuePrefix+"1}") < strings.Count(command, slot) {
			t.Errorf("%q lost a value: %q", command, rendered)
		}
	})
}
