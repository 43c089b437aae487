//go:build unix

package surface

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"
)

var (
	makeTarget   = regexp.MustCompile(`(?m)^([a-z][a-z-]*):`)
	makeVariable = regexp.MustCompile(`\b[A-Z]{3,}\b`)
	makeComment  = regexp.MustCompile(`(?m)^#.*`)
	// makeHelp matches the lines that `make help` prints.
	makeHelp = regexp.MustCompile(`(?m)## .*|^\t@echo '  .*`)
)

// addMakefile adds the targets, and the variables that are both used and named in the help.
func (s surface) addMakefile(t *testing.T, root string) {
	makefile := readFile(t, root, "GNUmakefile")
	for _, match := range makeTarget.FindAllStringSubmatch(makefile, -1) {
		s.add("make " + match[1])
	}
	help := strings.Join(makeHelp.FindAllString(makefile, -1), "\n")
	code := makeComment.ReplaceAllString(makeHelp.ReplaceAllString(makefile, ""), "")
	used := makeVariable.FindAllString(code, -1)
	for _, name := range makeVariable.FindAllString(help, -1) {
		if slices.Contains(used, name) {
			s.add("make variable " + name)
		}
	}
}

// addModules adds the variables and outputs of each module.
func (s surface) addModules(t *testing.T, root string) {
	files, err := filepath.Glob(filepath.Join(root, "modules", "*", "*.tf"))
	must(t, err)
	for _, name := range files {
		module := s.add("module " + filepath.Base(filepath.Dir(name)))
		file, diagnostics := hclsyntax.ParseConfig([]byte(readFile(t, name)), name, hcl.InitialPos)
		mustParse(t, diagnostics)
		for _, block := range file.Body.(*hclsyntax.Body).Blocks {
			if block.Type != "variable" && block.Type != "output" {
				continue
			}
			field := s.add(module, block.Type+" "+block.Labels[0])
			if block.Body.Attributes["sensitive"] != nil {
				s.add(field, sensitive)
			}
			if block.Type == "variable" {
				s.addVariable(t, field, block.Body.Attributes)
			}
		}
	}
}

func (s surface) addVariable(t *testing.T, field string, attributes hclsyntax.Attributes) {
	if attribute := attributes["type"]; attribute != nil {
		constraint, _, diagnostics := typeexpr.TypeConstraintWithDefaults(attribute.Expr)
		mustParse(t, diagnostics)
		s.addConstraint(field, constraint)
	}
	if attributes["default"] == nil {
		s.add(field, required)
		return
	}
	value, diagnostics := attributes["default"].Expr.Value(nil)
	mustParse(t, diagnostics)
	text, err := ctyjson.SimpleJSONValue{Value: value}.MarshalJSON()
	must(t, err)
	s.add(field, "defaults to "+string(text))
}

func (s surface) addConstraint(field string, constraint cty.Type) {
	switch {
	case constraint.IsObjectType():
		for name, attribute := range constraint.AttributeTypes() {
			s.addConstraint(s.add(field, name), attribute)
			if !constraint.AttributeOptional(name) {
				s.add(field, name, required)
			}
		}
	case constraint.IsMapType():
		s.addConstraint(s.add(field, "map of"), constraint.ElementType())
	case constraint.IsCollectionType():
		s.addConstraint(s.add(field, "list of"), constraint.ElementType())
	default:
		s.add(field, "is "+typeexpr.TypeString(constraint))
	}
}

func mustParse(t *testing.T, diagnostics hcl.Diagnostics) {
	t.Helper()
	if diagnostics.HasErrors() {
		t.Fatal(diagnostics)
	}
}
