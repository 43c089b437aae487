// Package platforms checks the programs for the systems on which no test runs.
package platforms

import (
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/tools/go/packages"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/checkout"
)

// To compile for another system takes minutes. To check this module's types against
// the declarations of its dependencies takes seconds, and finds the same mistakes.
func TestProgramsTypeCheckOnOtherSystems(t *testing.T) {
	root := checkout.Root()
	for system, architecture := range map[string]string{"darwin": "arm64", "windows": "amd64"} {
		t.Run(system, func(t *testing.T) {
			loaded, err := packages.Load(&packages.Config{
				Context: t.Context(),
				Dir:     root,
				Env:     append(os.Environ(), "GOOS="+system, "GOARCH="+architecture, "CGO_ENABLED=0"),
				Mode: packages.NeedName | packages.NeedModule | packages.NeedImports |
					packages.NeedDeps | packages.NeedTypes,
				ParseFile: func(files *token.FileSet, name string, source []byte) (*ast.File, error) {
					file, err := parser.ParseFile(files, name, source, parser.SkipObjectResolution)
					if err == nil && !strings.HasPrefix(name, root+string(filepath.Separator)) {
						dropBodies(file)
					}
					return file, err
				},
			}, ".", "./cmd/dibs")
			if err != nil {
				t.Fatal(err)
			}
			checked := 0
			for p := range packages.Postorder(loaded) {
				if p.Module == nil || !p.Module.Main {
					continue // without their bodies, the others have unused imports
				}
				checked++
				for _, problem := range p.Errors {
					t.Error(problem)
				}
			}
			if checked <= len(loaded) {
				t.Errorf("only %d packages were checked", checked)
			}
		})
	}
}

func dropBodies(file *ast.File) {
	for _, declaration := range file.Decls {
		if function, ok := declaration.(*ast.FuncDecl); ok {
			function.Body = nil
		}
	}
}
