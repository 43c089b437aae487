package planjson

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// configuration is the "configuration" part of a plan's JSON.
type configuration struct {
	ProviderConfig map[string]providerConfig `json:"provider_config"`
	RootModule     module                    `json:"root_module"`
}

// providerConfig is a provider block.
type providerConfig struct {
	FullName      string      `json:"full_name"`
	ModuleAddress string      `json:"module_address"`
	Expressions   expressions `json:"expressions"`
}

// prefix is that of the module in which the block stands, such as "module.a.".
func (p providerConfig) prefix() string {
	if p.ModuleAddress == "" {
		return ""
	}
	return p.ModuleAddress + "."
}

// expressions holds the expression of each attribute of a block. A nested block
// appears as another such object, or as a list of them if it is repeated.
type expressions map[string]json.RawMessage

type module struct {
	Resources []block `json:"resources"`
	Outputs   map[string]struct {
		Expression json.RawMessage `json:"expression"`
		DependsOn  []string        `json:"depends_on"`
	} `json:"outputs"`
	ModuleCalls map[string]*moduleCall `json:"module_calls"`
}

type moduleCall struct {
	block
	Module module `json:"module"`
}

// block is a resource, data or module block.
type block struct {
	Address           string          `json:"address"`
	ProviderConfigKey string          `json:"provider_config_key"`
	Expressions       expressions     `json:"expressions"`
	Count             json.RawMessage `json:"count_expression"`
	ForEach           json.RawMessage `json:"for_each_expression"`
	DependsOn         []string        `json:"depends_on"`
}

// metaReferences lists the references in a block's depends_on, count and for_each.
func (b block) metaReferences() []string {
	return slices.Concat(b.DependsOn, referencesIn(b.Count), referencesIn(b.ForEach))
}

// referencesIn lists the references in an expression, in a nested block or in a list of nested blocks.
func referencesIn(expression json.RawMessage) []string {
	var fields expressions
	if json.Unmarshal(expression, &fields) != nil {
		var blocks []json.RawMessage
		_ = json.Unmarshal(expression, &blocks) // What is neither an object nor a list has no references.
		return referencesInAll(blocks)
	}
	var references []string
	if json.Unmarshal(fields["references"], &references) == nil || fields["constant_value"] != nil {
		return references
	}
	// An object that is not an expression is a nested block.
	return referencesInAll(slices.Collect(maps.Values(fields)))
}

func referencesInAll(all []json.RawMessage) []string {
	var references []string
	for _, expression := range all {
		references = append(references, referencesIn(expression)...)
	}
	return references
}

func isConstant(expression json.RawMessage) bool {
	var fields expressions
	return json.Unmarshal(expression, &fields) == nil && fields["constant_value"] != nil
}

// constantText returns the value of an expression that is a constant string, and "" for any other.
func constantText(expression json.RawMessage) string {
	var given struct {
		Constant string `json:"constant_value"`
	}
	_ = json.Unmarshal(expression, &given)
	return given.Constant
}

var instanceKey = regexp.MustCompile(`\[(\d+|"(\\.|[^"\\])*")\]`)

// blockOf returns the address of the block that declares a resource, by removing the count and for_each keys.
func blockOf(address string) string { return instanceKey.ReplaceAllString(address, "") }

// modulePrefixOf returns the part of a resource's address that names its module instance, such as `module.a["x"].`.
// localAddress is the address of the resource's block within that module.
func modulePrefixOf(address, localAddress string) string {
	for i := range address {
		if strings.HasPrefix(address[i:], localAddress) && blockOf(address[i:]) == localAddress {
			return address[:i]
		}
	}
	return ""
}
