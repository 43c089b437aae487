package docs_test

import (
	"os"
	"os/exec"
	"os/user"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// transcripts has the pages whose console blocks are run, each with a step that prepares what the page assumes.
var transcripts = map[string]func(*terminal){
	"docs/guides/getting-started.md": func(*terminal) {}, // it starts in an empty folder
	"docs/guides/backups.md":         (*terminal).makeFleet,
	"docs/guides/cleaning.md":        (*terminal).makeFleet,
	"docs/guides/faults.md":          (*terminal).makeFleet,
	"docs/guides/daily.md":           (*terminal).makeFleet,
	"docs/guides/dashboard.md":       (*terminal).makeFleet,
	"docs/guides/maintenance.md":     (*terminal).makeFleet,
	"docs/guides/teams.md":           (*terminal).serveFleet,
	"docs/guides/leaving.md":         (*terminal).serveFleetThatAdaUses,
}

// varying matches what differs from run to run: times and how far off they are, ids and the secrets of tokens.
var varying = regexp.MustCompile(`\d{4}-\d\d-\d\dT[\d:]{8}Z( \(in \w+\))?|[0-9a-f]{8}-[0-9a-f-]{27}|dibs_[A-Z2-7]{26}`)

func TestCommandsPrintWhatThePagesShow(t *testing.T) {
	t.Parallel()
	dibs := dibstest.Build(t)
	programs := filepath.Dir(string(dibs))
	check(t, os.Symlink(os.Getenv("TF_ACC_TERRAFORM_PATH"), filepath.Join(programs, "terraform")))
	for page, prepare := range transcripts {
		t.Run(path.Base(page), func(t *testing.T) {
			t.Parallel()
			term := &terminal{t: t, dibs: dibs, dir: t.TempDir()}
			term.env = append(os.Environ(), "PATH="+programs+":"+os.Getenv("PATH"), "TF_CLI_ARGS=-no-color")
			prepare(term)
			term.follow(page)
		})
	}
}

func TestOutputIsComparedLineByLine(t *testing.T) {
	t.Parallel()
	const printed = "NAME   ENDS\n\ntrain  2026-01-02T03:04:05Z\neval   -\n"
	for shown, want := range map[string]bool{
		"NAME ENDS\ntrain 2027-01-05T09:00:00Z\neval -\n": true,
		"...\neval -\n":                 true,
		"NAME ENDS\n...\n":              true,
		"NAME ENDS\neval -\n":           false,
		"...\nval -\n":                  false,
		"...\neval -\n...\nNAME ENDS\n": false,
		"...\ntrain -\n...\n":           false,
		"":                              false,
	} {
		if got := agrees(shown, printed); got != want {
			t.Errorf("a page that shows %q agrees: %v, want %v", shown, got, want)
		}
	}
}

// terminal is a reader's shell, with dibs and terraform on its PATH.
type terminal struct {
	t    *testing.T
	dibs dibstest.Program
	dir  string
	env  []string
}

// makeFleet applies two servers, and gives each of two projects two cards of gpu-01.
func (term *terminal) makeFleet() {
	check(term.t, os.CopyFS(term.dir, os.DirFS(acctest.Root("test/docs/testdata/fleet"))))
	term.expect("terraform init && terraform apply -auto-approve", "...")
	term.expect("dibs reserve H100:2 --instance gpu-01 --name sweep --project vision", "...")
}

// serveFleet serves that fleet to an administrator.
func (term *terminal) serveFleet() {
	term.makeFleet()
	server := term.dibs.Serve(term.t, filepath.Join(term.dir, "dibs.db"))
	term.env = append(term.env, "DIBS_ENDPOINT="+server.Settings.Endpoint, "DIBS_TOKEN="+server.Settings.Token)
}

// serveFleetThatAdaUses adds two tokens of the owner ada, who holds two reservations and waits for a third.
func (term *terminal) serveFleetThatAdaUses() {
	term.serveFleet()
	term.expect(`set -e
		dibs token create grace --project vision
		dibs token create ada-ci --project vision --owner ada
		export DIBS_TOKEN=$(dibs token create ada-laptop --project vision --owner ada)
		dibs reserve H100:1 --name notebook
		dibs reserve H100:1 --name finetune --ttl 7d
		dibs reserve H100:8 --quantity 2 --name big-run --wait 1d --detach`, "...")
}

// follow saves the page's files and runs its commands, in the order in which the page has them.
func (term *terminal) follow(page string) {
	commands := 0
	for _, b := range blocksOf(term.t, page) {
		name, isFile := strings.CutPrefix(b.comment, "save ")
		if isFile {
			check(term.t, os.WriteFile(filepath.Join(term.dir, name), []byte(b.text), 0o600))
		}
		if b.language != "console" {
			continue
		}
		for _, step := range strings.Split("\n"+b.text, "\n$ ")[1:] {
			command, shown, _ := strings.Cut(step, "\n")
			term.expect(command, shown)
			commands++
		}
	}
	if commands == 0 {
		term.t.Errorf("%s has no commands", page)
	}
}

// expect runs a command, which must print what is shown. It must fail if that is an error, and otherwise succeed.
func (term *terminal) expect(command, shown string) {
	term.t.Helper()
	cmd := exec.CommandContext(term.t.Context(), "bash", "-o", "pipefail", "-c", command)
	cmd.Dir = term.dir
	cmd.Env = term.env
	printed, err := cmd.CombinedOutput()
	showsError := strings.Contains("\n"+shown, "\nError: ")
	if (err != nil) != showsError {
		term.t.Fatalf("$ %s\nended with the error %v, and printed:\n%s", command, err, printed)
	}
	if !agrees(shown, asAda(term.t, string(printed))) {
		term.t.Errorf("$ %s\nThe page shows:\n%s\nThe command printed:\n%s", command, shown, printed)
	}
}

// asAda replaces the local user's name, where a table has it as an owner, with the one that the pages use.
func asAda(t *testing.T, printed string) string {
	t.Helper()
	local, err := user.Current()
	check(t, err)
	cell := regexp.MustCompile(`(?m)  ` + regexp.QuoteMeta(local.Username) + `(  |$)`)
	return cell.ReplaceAllString(printed, "  ada$1")
}

// agrees reports whether the printed lines are those shown, in which a line of "..." stands for any number of lines.
func agrees(shown, printed string) bool {
	lines := regexp.QuoteMeta(normalize(shown))
	pattern := strings.ReplaceAll(lines, "\n"+regexp.QuoteMeta("..."), `(?:\n.*)*`)
	return regexp.MustCompile(`^` + pattern + `$`).MatchString(normalize(printed))
}

// normalize masks what varies, and drops empty lines and the padding of columns. It starts each line with a line break.
func normalize(output string) string {
	var lines strings.Builder
	for line := range strings.Lines(varying.ReplaceAllString(output, "VARIES")) {
		words := strings.Fields(line)
		if len(words) > 0 {
			lines.WriteString("\n" + strings.Join(words, " "))
		}
	}
	return lines.String()
}
