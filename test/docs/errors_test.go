package docs_test

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"strconv"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

func TestGeneratedPageOfErrorsIsCurrent(t *testing.T) {
	const source = "internal/api/errors.go"
	var page strings.Builder
	page.WriteString(referenceHeader("Errors", "Every error code, with its HTTP status.", source))
	page.WriteString("Terraform, the command line and [the API](api.md#errors) report the same codes. ")
	page.WriteString("Each code links to what you can do about it.\n\n")
	page.WriteString("| Code | HTTP status | Meaning |\n|---|---|---|\n")
	for _, declared := range declaredCodes(t, source) {
		code := declared.code
		fmt.Fprintf(&page, "| [`%s`](%s) | %d | %s |\n", code, adviceFor(t, code), code.Status(), declared.meaning)
	}
	expectGenerated(t, "docs/guides/errors.md", page.String())
}

// declaredCode is a constant of the type [api.Code], and the comment on its line.
type declaredCode struct {
	code    api.Code
	meaning string
}

func declaredCodes(t *testing.T, source string) []declaredCode {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), acctest.Root(source), nil, parser.ParseComments)
	check(t, err)
	var codes []declaredCode
	for node := range ast.Preorder(file) {
		spec, isValue := node.(*ast.ValueSpec)
		if !isValue || fmt.Sprint(spec.Type) != "Code" {
			continue
		}
		code, err := strconv.Unquote(spec.Values[0].(*ast.BasicLit).Value)
		check(t, err)
		meaning := strings.TrimSpace(spec.Comment.Text())
		if meaning == "" {
			t.Errorf("the code %s has no comment on its line, which would be its meaning in the manual", code)
		}
		codes = append(codes, declaredCode{code: api.Code(code), meaning: meaning})
	}
	return codes
}

// adviceFor returns a link to the section of the guide to troubleshooting whose heading has the code.
func adviceFor(t *testing.T, code api.Code) string {
	t.Helper()
	for _, match := range heading.FindAllStringSubmatch(prose(t, "docs/guides/troubleshooting.md"), -1) {
		if strings.Contains(match[1], "`"+string(code)+"`") {
			return "troubleshooting.md#" + anchorOf(match[1])
		}
	}
	t.Errorf("docs/guides/troubleshooting.md has no heading with `%s`", code)
	return ""
}
