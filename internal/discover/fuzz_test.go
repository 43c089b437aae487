package discover_test

import (
	"errors"
	"testing"
	"unicode/utf8"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/hashicorp/hcl/v2/hclwrite"
	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover"
)

func FuzzInputIsRefusedOrGivesAValidFleet(f *testing.F) {
	formats := append([]discover.Format{""}, discover.Formats()...)
	for _, name := range fixtures {
		f.Add(fixture(f, name), uint8(0))
	}
	for format := range formats {
		f.Add("0, Tesla T4, GPU-00000000, 15360 MiB\n", uint8(format))
		f.Add("name;gpus;ram;mig\nn[1-2];2x A100 + 1x L4;1,5 TB;no\n", uint8(format))
		f.Add("NodeName=a[1-2] Gres=gpu:a100_1g.5gb:7 CpuSpecList=0\nDownNodes=a1", uint8(format))
		f.Add(
			`{"metadata":{"name":"a","labels":{"nvidia.com/gpu.count":"2"}},`+
				`"status":{"allocatable":{"nvidia.com/mig-1g.5gb":"2"}}}`,
			uint8(format),
		)
	}
	f.Fuzz(func(t *testing.T, input string, format uint8) {
		fleet, err := read(options{Format: formats[int(format)%len(formats)]}, input)
		if _, refused := errors.AsType[*discover.Error](err); refused {
			return
		} else if err != nil {
			t.Fatal(err)
		}
		fleet.Instances = fleet.Instances[:min(len(fleet.Instances), 50)]
		expectValid(t, fleet)
		expectTextKept(t, fleet)
	})
}

func FuzzTextStaysText(f *testing.F) {
	for _, text := range awkward {
		f.Add(text, text)
	}
	f.Fuzz(func(t *testing.T, key, value string) {
		if !utf8.ValidString(key) || !utf8.ValidString(value) || len(key) > api.MaxNameBytes {
			return
		}
		key, value = norm.NFC.String(key), norm.NFC.String(value)
		expectTextKept(t, &discover.Fleet{
			Types:     []api.ResourceType{{Name: key}},
			Instances: []api.ResourceInstance{{Name: value, Type: key, Attributes: map[string]string{key: value}}},
		})
	})
}

func expectValid(t *testing.T, fleet *discover.Fleet) {
	t.Helper()
	types := map[string]demand.Type{}
	for _, declared := range fleet.Types {
		parsed, problems := demand.ParseType(declared, nil)
		types[declared.Name] = parsed
		if problems != nil {
			t.Fatal(problems)
		}
	}
	for _, instance := range fleet.Instances {
		_, problems := demand.ParseInstance(instance, nil)
		problems = append(problems, types[instance.Type].Check(instance.Attributes)...)
		if problems != nil {
			t.Fatal(problems)
		}
	}
}

// expectTextKept parses both outputs, and compares the names and attributes in them.
func expectTextKept(t *testing.T, fleet *discover.Fleet) {
	t.Helper()
	config := written(t, fleet.WriteHCL)
	if formatted := string(hclwrite.Format([]byte(config))); formatted != config {
		t.Fatalf("terraform fmt would turn\n%s\ninto\n%s", config, formatted)
	}
	file, diagnostics := hclsyntax.ParseConfig([]byte(config), "fleet.tf", hcl.InitialPos)
	var document struct {
		Instances []struct {
			Name       string
			Attributes map[string]string
		}
	}
	if err := yaml.Unmarshal([]byte(written(t, fleet.WriteYAML)), &document); err != nil || diagnostics.HasErrors() {
		t.Fatal(err, diagnostics)
	}
	for i, want := range fleet.Instances {
		arguments := file.Body.(*hclsyntax.Body).Blocks[len(fleet.Types)+i].Body.Attributes
		name, _ := arguments["name"].Expr.Value(nil)
		if name.AsString() != want.Name || document.Instances[i].Name != want.Name {
			t.Fatalf("%q became %#v in HCL and %q in YAML", want.Name, name, document.Instances[i].Name)
		}
		for key, value := range want.Attributes {
			attributes, _ := arguments["attributes"].Expr.Value(nil)
			if attributes.GetAttr(key).AsString() != value || document.Instances[i].Attributes[key] != value {
				t.Fatalf(
					"%q = %q became %#v in HCL and %q in YAML", key, value, attributes,
					document.Instances[i].Attributes,
				)
			}
		}
	}
}
