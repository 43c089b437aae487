package cli

import (
	"encoding/json"
	"strings"
	"testing"
)

const hostile = "a\x1b[2J\u009b\u202e\t\r\x7fz"

func TestTablesAlignAndSpellOutControlCharacters(t *testing.T) {
	rows := newTable("NAME", "NOTE")
	rows.add("日本語", hostile+"\n")
	rows.add("e\u0301", "")
	var got strings.Builder
	want := "NAME    NOTE\n" + `日本語  a\x1b[2J\u009b\u202e\t\r\x7fz\n` + "\ne\u0301       -\n"
	if err := rows.write(&got); err != nil || got.String() != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, &got, want)
	}
}

func TestNotesAndJSONCarryNoControlCharacters(t *testing.T) {
	var stdout, stderr strings.Builder
	a := &app{Process: Process{Stdout: &stdout, Stderr: &stderr}, json: true}
	a.notef("first\n%s", hostile)
	var decoded string
	if err := a.print(hostile, nil); err != nil || json.Unmarshal([]byte(stdout.String()), &decoded) != nil || decoded != hostile {
		t.Errorf("%q does not decode to what was printed: %v", &stdout, err)
	}
	if all := stdout.String() + stderr.String(); strings.ContainsAny(all, "\x1b\u009b\u202e\t\r\x7f") || strings.Count(all, "\n") != 3 {
		t.Errorf("got %q", all)
	}
}

func TestACommandMayChooseItsExitStatus(t *testing.T) {
	var stderr strings.Builder
	a := &app{Process: Process{Stderr: &stderr}}
	if status := a.report(&exitError{status: 2}); status != 2 || stderr.Len() > 0 {
		t.Errorf("got %d and %q", status, &stderr)
	}
}
