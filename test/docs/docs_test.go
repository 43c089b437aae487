// Package docs_test checks the manual against the program: it runs the commands that pages show, applies their HCL,
// and follows their links. With -update, as make docs runs it, it rewrites the parts of the guides that are generated.
package docs_test

import (
	"flag"
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

var update = flag.Bool("update", false, "rewrite the generated parts of docs/guides")

func TestMain(m *testing.M) { acctest.Main(m) }

// fenced matches a block of code, with any comment on the line above it.
var fenced = regexp.MustCompile("(?ms)^(?:<!-- ([^\n]*) -->\n)?```(\\w*)\n(.*?)^```$")

// block is a block of code on a page.
type block struct {
	// comment is either the path of the example that the block copies, or "save NAME" for a file that the reader saves.
	comment  string
	language string
	text     string
}

func blocksOf(t *testing.T, page string) []block {
	t.Helper()
	var blocks []block
	for _, match := range fenced.FindAllStringSubmatch(read(t, page), -1) {
		blocks = append(blocks, block{comment: match[1], language: match[2], text: match[3]})
	}
	return blocks
}

// firstBlock returns the text of a page's first block in a language.
func firstBlock(t *testing.T, page, language string) string {
	t.Helper()
	for _, b := range blocksOf(t, page) {
		if b.language == language {
			return b.text
		}
	}
	t.Fatalf("%s has no block of %s", page, language)
	return ""
}

// allPages lists the Markdown files that users and contributors read, by their paths in the repository.
func allPages(t *testing.T) []string {
	t.Helper()
	return glob(t, "*.md", "docs/*.md", "docs/*/*.md", "modules/*/*.md", "internal/*/*.md")
}

func guides(t *testing.T) []string {
	t.Helper()
	return glob(t, "docs/guides/*.md")
}

func glob(t *testing.T, patterns ...string) []string {
	t.Helper()
	var files []string
	for _, pattern := range patterns {
		matches, err := fs.Glob(os.DirFS(acctest.Root()), pattern)
		check(t, err)
		files = append(files, matches...)
	}
	if len(files) == 0 {
		t.Fatalf("nothing matches %s", strings.Join(patterns, " or "))
	}
	return files
}

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(acctest.Root(name))
	check(t, err)
	return string(text)
}

// expectGenerated checks that a page has the text that was generated for it or, with -update, writes that text.
func expectGenerated(t *testing.T, page, generated string) {
	t.Helper()
	if *update {
		check(t, os.WriteFile(acctest.Root(page), []byte(generated), 0o644))
		return
	}
	if diff := cmp.Diff(read(t, page), generated); diff != "" {
		t.Errorf("%s is stale. Run make docs and commit the result (-now +generated):\n%s", page, diff)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
