// Package docs_test checks what a reader of the README and the guides would try.
package docs_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

func TestMain(m *testing.M) { acctest.Main(m) }

var (
	fenced      = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	links       = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	headings    = regexp.MustCompile(`(?m)^#+ (.*)$|<a id="([^"]*)"`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(acctest.Root(name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheConfigurationInTheREADMEApplies(t *testing.T) {
	t.Parallel()
	config := fenced.FindStringSubmatch(read(t, "README.md"))[2]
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

func TestEveryLinkLeadsToAFileAndAHeading(t *testing.T) {
	t.Parallel()
	repository, checked := os.DirFS(acctest.Root()), 0
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "modules/*.md", "modules/*/*.md"} {
		pages, _ := fs.Glob(repository, pattern) // the patterns are well formed
		for _, page := range pages {
			for _, link := range links.FindAllStringSubmatch(prose(t, page), -1) {
				target := page
				if checked++; link[1] != "" {
					target = path.Join(path.Dir(page), link[1])
				}
				if _, err := fs.Stat(repository, target); err != nil {
					t.Errorf("%s links to %s, which is not there", page, link[1])
				} else if link[2] != "" && !slices.Contains(anchorsOf(prose(t, target)), link[2]) {
					t.Errorf("%s links to %s, which has no heading #%s", page, target, link[2])
				}
			}
		}
	}
	if checked == 0 {
		t.Error("found no links")
	}
}

func prose(t *testing.T, page string) string { return fenced.ReplaceAllString(read(t, page), "") }

func anchorsOf(text string) (anchors []string) {
	for _, match := range headings.FindAllStringSubmatch(text, -1) {
		anchors = append(anchors, match[2]+strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return anchors
}
