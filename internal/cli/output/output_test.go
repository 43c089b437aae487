package output_test

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/cli/output"
)

const controls = "a\x1b[2J\u009b\u202e\t\r\x7fz"

func TestTablesAlignAndSpellOutControlCharacters(t *testing.T) {
	table := output.NewTable("NAME", "NOTE")
	table.Add("日本語", controls+"\n")
	table.Add("e\u0301", "")
	var got strings.Builder
	want := "NAME    NOTE\n" + `日本語  a\x1b[2J\u009b\u202e\t\r\x7fz\n` + "\ne\u0301       -\n"
	if err := table.Write(&got); err != nil || got.String() != want {
		t.Errorf("got %v and\n%s\nwant\n%s", err, &got, want)
	}
}

func TestNotesAndJSONCarryNoControlCharacters(t *testing.T) {
	var encoded, notes strings.Builder
	err := errors.Join(output.WriteLines(&notes, "first\n"+controls), output.WriteJSON(&encoded, controls))
	if err != nil {
		t.Fatal(err)
	}
	var decoded string
	if err := json.Unmarshal([]byte(encoded.String()), &decoded); err != nil || decoded != controls {
		t.Errorf("%q does not decode to what was printed: %v", &encoded, err)
	}
	all := encoded.String() + notes.String()
	if strings.ContainsAny(all, "\x1b\u009b\u202e\t\r\x7f") || strings.Count(all, "\n") != 3 {
		t.Errorf("got %q", all)
	}
}
