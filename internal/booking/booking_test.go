package booking_test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/booking"
)

var awkwardTexts = []string{
	"${upper(\"x\")}", "$${a}", "%{ if true }", "it's \"quoted\"", "$(echo x) `echo y` $HOME", `back\slash\`,
	"!rack; echo z", "-h", "two\nlines", "größe 試験 *",
}

func TestTextStaysTextInHCL(t *testing.T) {
	for _, text := range awkwardTexts {
		source := booking.Request{Project: text, Where: []string{text}, Quantity: 1}.HCL()
		file, problems := hclsyntax.ParseConfig([]byte(source), "main.tf", hcl.InitialPos)
		if problems.HasErrors() {
			t.Fatalf("%v in:\n%s", problems, source)
		}
		resource := file.Body.(*hclsyntax.Body).Blocks[0].Body
		project, _ := resource.Attributes["project"].Expr.Value(nil)
		where, _ := resource.Blocks[0].Body.Blocks[0].Body.Attributes["where"].Expr.Value(nil)
		if project.AsString() != text || where.AsValueSlice()[0].AsString() != text {
			t.Errorf("%q has changed in:\n%s", text, source)
		}
	}
}

func TestTextStaysTextInTheCommand(t *testing.T) {
	command := booking.Request{Where: awkwardTexts, Quantity: 1}.Command()
	output, err := exec.CommandContext(t.Context(), "sh", "-c", `dibs() { printf '%s\0' "$@"; }; `+command).Output()
	if err != nil {
		t.Fatal(err)
	}
	want := []string{"reserve"}
	for _, text := range awkwardTexts {
		want = append(want, "--where", text)
	}
	if got := strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00"); !slices.Equal(got, want) {
		t.Errorf("%s gives the arguments %q", command, got)
	}
}
