package acctest

import (
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/hashicorp/go-version"
)

// program gives the words of `terraform version`, such as "OpenTofu" and "v1.11.5".
var program = sync.OnceValues(func() ([]string, error) {
	output, err := exec.Command(os.Getenv("TF_ACC_TERRAFORM_PATH"), "version").Output()
	return strings.Fields(string(output)), err
})

// IsOpenTofu reports whether the program under test is OpenTofu.
func IsOpenTofu(t testing.TB) bool {
	t.Helper()
	words, err := program()
	if err != nil || len(words) == 0 {
		t.Fatalf("terraform version printed %q: %v", words, err)
	}
	return words[0] == "OpenTofu"
}

// NeedsTerraform skips a test of a feature that came with a version of
// Terraform, and that the OpenTofu under test lacks. Unlike a missing program,
// that is no failure under DIBS_TEST_STRICT.
func NeedsTerraform(t testing.TB, since, feature string) {
	t.Helper()
	words, err := program()
	if err != nil || len(words) < 2 {
		t.Fatalf("terraform version printed %q: %v", words, err)
	}
	product := words[0]
	actual := version.Must(version.NewVersion(words[1]))
	needed := version.Must(version.NewVersion(since))
	if product != "Terraform" || actual.Core().LessThan(needed) {
		t.Skipf("%s needs Terraform %s, and this is %s %s; make test-versions runs it", feature, since, product, actual)
	}
}

// NeedsOpenTofu skips a test of a feature that Terraform lacks.
func NeedsOpenTofu(t testing.TB, feature string) {
	t.Helper()
	words, err := program()
	if err != nil || len(words) == 0 {
		t.Fatalf("terraform version printed %q: %v", words, err)
	}
	if words[0] != "OpenTofu" {
		t.Skipf("%s needs OpenTofu, and this is %s; make test-versions runs it", feature, words[0])
	}
}
