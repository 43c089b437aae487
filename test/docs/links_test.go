package docs_test

import (
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

var (
	// relativeLink matches the path and the anchor of a link that has no scheme.
	relativeLink = regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`)
	heading      = regexp.MustCompile(`(?m)^#+ (.*)$`)
	namedAnchor  = regexp.MustCompile(`<a id="([^"]*)"`)
	punctuation  = regexp.MustCompile(`[^\w -]`)
	subcategory  = regexp.MustCompile(`(?m)^subcategory: "(.*)"$`)
)

func TestEveryLinkLeadsToAFileAndAHeading(t *testing.T) {
	t.Parallel()
	checked := 0
	for _, page := range allPages(t) {
		for _, link := range relativeLink.FindAllStringSubmatch(prose(t, page), -1) {
			checked++
			file, anchor := link[1], link[2]
			target := page
			if file != "" {
				target = path.Join(path.Dir(page), file)
			}
			if _, err := os.Stat(acctest.Root(target)); err != nil {
				t.Errorf("%s links to %s, which is not there", page, file)
			} else if anchor != "" && !slices.Contains(anchorsOf(prose(t, target)), anchor) {
				t.Errorf("%s links to %s, which has no heading #%s", page, target, anchor)
			}
		}
	}
	if checked == 0 {
		t.Error("found no links")
	}
}

// The registry groups the guides by subcategory, and the README's table does the same for readers of the repository.
func TestTheREADMEListsEveryGuideUnderItsSubcategory(t *testing.T) {
	t.Parallel()
	readme := read(t, "README.md")
	for _, page := range guides(t) {
		group := subcategory.FindStringSubmatch(read(t, page))
		if group == nil {
			t.Errorf("%s has no subcategory in its front matter", page)
			continue
		}
		row := regexp.MustCompile(`(?m)^\| ` + regexp.QuoteMeta(group[1]) + ` \|.*$`).FindString(readme)
		if !strings.Contains(row, "("+page+")") {
			t.Errorf("the README's row for %q does not link to %s", group[1], page)
		}
	}
}

// prose is a page without its blocks of code.
func prose(t *testing.T, page string) string {
	t.Helper()
	return fenced.ReplaceAllString(read(t, page), "")
}

func anchorsOf(text string) []string {
	var anchors []string
	for _, match := range heading.FindAllStringSubmatch(text, -1) {
		anchors = append(anchors, anchorOf(match[1]))
	}
	for _, match := range namedAnchor.FindAllStringSubmatch(text, -1) {
		anchors = append(anchors, match[1])
	}
	return anchors
}

// anchorOf returns the anchor that GitHub gives a heading.
func anchorOf(title string) string {
	words := punctuation.ReplaceAllString(strings.ToLower(title), "")
	return strings.ReplaceAll(words, " ", "-")
}
