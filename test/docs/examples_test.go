package docs_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

// A block below a comment such as <!-- examples/guides/leases/main.tf --> is a copy of that file.
func TestGeneratedCopiesOfExamplesAreCurrent(t *testing.T) {
	for _, page := range guides(t) {
		refreshed := fenced.ReplaceAllStringFunc(read(t, page), func(text string) string {
			match := fenced.FindStringSubmatch(text)
			example, language := match[1], match[2]
			if !strings.HasPrefix(example, "examples/") {
				return text
			}
			return "<!-- " + example + " -->\n```" + language + "\n" + read(t, example) + "```"
		})
		expectGenerated(t, page, refreshed)
	}
}

// The tests of internal/provider apply every folder of examples, but for those named wiring, which test/consumers
// applies, and the one on adoption, which internal/resources imports. test/hcl runs the test file among them.
func TestEveryBlockOfHCLIsAppliedBySomeTest(t *testing.T) {
	t.Parallel()
	applied := exampleTexts(t)
	for _, page := range glob(t, "README.md", "modules/*/README.md") {
		applied[firstBlock(t, page, "hcl")] = true // by the tests below
	}
	for _, page := range allPages(t) {
		_, isRun := transcripts[page]
		for _, b := range blocksOf(t, page) {
			isHCL := b.language == "terraform" || b.language == "hcl"
			isSaved := isRun && strings.HasPrefix(b.comment, "save ")
			if isHCL && !isSaved && !applied[b.text] {
				t.Errorf("no test applies this block of %s. Move it to a file under examples/:\n%s", page, b.text)
			}
		}
	}
}

// exampleTexts returns the contents of the files under examples/, as a set.
func exampleTexts(t *testing.T) map[string]bool {
	t.Helper()
	texts := map[string]bool{}
	err := fs.WalkDir(os.DirFS(acctest.Root()), "examples", func(name string, entry fs.DirEntry, err error) error {
		if strings.HasSuffix(name, ".tf") || strings.HasSuffix(name, ".hcl") {
			texts[read(t, name)] = true
		}
		return err
	})
	check(t, err)
	return texts
}

func TestTheConfigurationInTheREADMEApplies(t *testing.T) {
	t.Parallel()
	config := firstBlock(t, "README.md", "hcl")
	if !strings.Contains(config, "required_providers") {
		t.Fatal("pasted alone, it would make Terraform look for hashicorp/dibs in the registry")
	}
	fleet := acctest.New(t)
	w := fleet.Workspace(config)
	w.Write("requirements.tf", "")
	w.Apply()
	w.ExpectNoChanges()
	if held := fleet.Held("H100"); held != 2 {
		t.Errorf("%v cards are held", held)
	}
}

func TestTheConfigurationsInTheModulesREADMEsApply(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t)
	w := fleet.Workspace(read(t, "test/docs/testdata/modules/inventory.tf"))
	check(t, os.CopyFS(filepath.Join(w.Dir, "modules"), os.DirFS(acctest.Root("modules"))))
	w.Write("requirements.tf", read(t, "examples/guides/blueprint/inventory.tf")) // it names the provider too
	w.Write("blueprint.yaml", read(t, "examples/guides/blueprint/blueprint.yaml"))
	w.Write("fleet.yaml", firstBlock(t, "modules/fleet/README.md", "yaml"))
	for _, page := range glob(t, "modules/*/README.md") {
		w.Write(filepath.Base(filepath.Dir(page))+".tf", firstBlock(t, page, "hcl"))
	}

	// The examples take it that the fleet exists.
	w.Apply("-target=dibs_resource_instance.second", "-target=dibs_resource_instance.scope")
	w.Apply()

	const heldByGang, heldByTeam = 8, 2
	if held := fleet.Held("H100"); held != heldByGang+heldByTeam {
		t.Errorf("%v cards are held", held)
	}
}

func TestTheSettingsForATeamsMirrorFindTheProvider(t *testing.T) {
	t.Parallel()
	mirror := filepath.Join(filepath.Dir(os.Getenv("TF_CLI_CONFIG_FILE")), "mirror")
	settings := firstBlock(t, "docs/guides/install.md", "tfrc")
	if !strings.Contains(settings, `exclude = ["terraform.local/dibs/dibs"]`) {
		t.Fatal("these settings would make Terraform look for dibs on the network")
	}
	w := acctest.New(t).Workspace("")
	w.Write("terraformrc", strings.Replace(settings, "/srv/mirror", mirror, 1))
	w.Env["TF_CLI_CONFIG_FILE"] = filepath.Join(w.Dir, "terraformrc")
	if schemas := w.Run("providers", "schema", "-json"); !strings.Contains(schemas, "dibs_reservation") {
		t.Errorf("the provider was not installed: %s", schemas)
	}
}
