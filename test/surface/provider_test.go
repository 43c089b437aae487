//go:build unix

package surface

import (
	"fmt"
	"strings"
	"testing"

	"github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/provider"
)

// addProvider adds the schemas and functions that the provider tells Terraform of.
func (s surface) addProvider(t *testing.T) {
	server := (&provider.Provider{Version: "test"}).Server()
	schemas, err := server.GetProviderSchema(t.Context(), &tfprotov6.GetProviderSchemaRequest{})
	must(t, err)
	s.addBlock(s.add("provider"), schemas.Provider.Block)
	for name, schema := range schemas.ResourceSchemas {
		s.addBlock(s.add("resource "+name), schema.Block)
	}
	for name, schema := range schemas.DataSourceSchemas {
		s.addBlock(s.add("data "+name), schema.Block)
	}
	for name, schema := range schemas.EphemeralResourceSchemas {
		s.addBlock(s.add("ephemeral "+name), schema.Block)
	}
	for name, schema := range schemas.ListResourceSchemas {
		s.addBlock(s.add("list "+name), schema.Block)
	}
	for name, function := range schemas.Functions {
		s.addFunction(s.add("function "+name), function)
	}

	identities, err := server.GetResourceIdentitySchemas(t.Context(), &tfprotov6.GetResourceIdentitySchemasRequest{})
	must(t, err)
	for name, identity := range identities.IdentitySchemas {
		owner := s.add("identity " + name)
		for _, attribute := range identity.IdentityAttributes {
			field := s.add(owner, attribute.Name)
			s.addType(field, attribute.Type)
			if attribute.RequiredForImport {
				s.add(field, required)
			}
		}
	}
}

func (s surface) addBlock(owner string, block *tfprotov6.SchemaBlock) {
	for _, attribute := range block.Attributes {
		s.addAttribute(s.add(owner, attribute.Name), attribute)
	}
	for _, nested := range block.BlockTypes {
		field := s.add(owner, nested.TypeName)
		s.add(field, "is a "+strings.ToLower(nested.Nesting.String())+" block")
		s.addBlock(field, nested.Block)
	}
}

func (s surface) addAttribute(field string, attribute *tfprotov6.SchemaAttribute) {
	s.addType(field, attribute.ValueType())
	if attribute.Required || attribute.Optional {
		s.add(field, "can be set")
	}
	if attribute.Computed {
		s.add(field, "is computed")
	}
	if attribute.Required {
		s.add(field, required)
	}
	if attribute.Sensitive {
		s.add(field, sensitive)
	}
}

func (s surface) addFunction(owner string, function *tfprotov6.Function) {
	for i, parameter := range function.Parameters {
		field := s.add(owner, fmt.Sprint("argument ", i+1))
		s.add(field, required)
		s.addParameter(field, parameter)
	}
	if function.VariadicParameter != nil {
		s.addParameter(s.add(owner, "further arguments"), function.VariadicParameter)
	}
	s.addType(s.add(owner, "result"), function.Return.Type)
}

func (s surface) addParameter(field string, parameter *tfprotov6.FunctionParameter) {
	s.addType(field, parameter.Type)
	if parameter.AllowNullValue {
		s.add(field, "can be null")
	}
	// Terraform refuses an argument that lacks an attribute of the parameter's type.
	if object, ok := parameter.Type.(tftypes.Object); ok {
		for name := range object.AttributeTypes {
			s.add(field, name, required)
		}
	}
}

// addType adds each attribute of an object as a fact of its own, so that the object can gain others.
func (s surface) addType(field string, typ tftypes.Type) {
	switch typ := typ.(type) {
	case tftypes.Object:
		for name, attribute := range typ.AttributeTypes {
			s.addType(s.add(field, name), attribute)
		}
	case tftypes.List:
		s.addType(s.add(field, "list of"), typ.ElementType)
	case tftypes.Set:
		s.addType(s.add(field, "set of"), typ.ElementType)
	case tftypes.Map:
		s.addType(s.add(field, "map of"), typ.ElementType)
	default:
		s.add(field, "is "+strings.ToLower(strings.TrimPrefix(typ.String(), "tftypes.")))
	}
}
