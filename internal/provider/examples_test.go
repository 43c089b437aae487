package provider_test

import (
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/webhooktest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

// Each folder of examples stands alone, on an empty database. Folders named
// wiring need other providers, and are checked with their consumers; the
// one on adoption needs a fleet, and is checked with the resources.
func TestExamplesApplyPlanCleanAndDestroy(t *testing.T) {
	t.Parallel()
	var examples []string
	err := fs.WalkDir(os.DirFS(acctest.Root("examples")), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{"wiring", "adoption", ".terraform"}, entry.Name()) {
			return fs.SkipDir
		}
		if strings.HasSuffix(name, ".tf") && !slices.Contains(examples, path.Dir(name)) {
			examples = append(examples, path.Dir(name))
		}
		return err
	})
	if err != nil || len(examples) == 0 {
		t.Fatalf("found %d examples: %v", len(examples), err)
	}
	for _, name := range examples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := acctest.New(t).Example(name)
			w.Env["TF_VAR_chat_url"] = webhooktest.New(t).URL // The example of a webhook asks for one.
			w.Apply()
			w.ExpectNoChanges()
			w.Destroy()
		})
	}
}
