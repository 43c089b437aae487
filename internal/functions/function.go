// Package functions holds the provider's functions. All are pure: they need no
// database, and equal arguments give equal results.
//
// Structured arguments are dynamic and read strictly, because Terraform drops
// the unknown keys of a typed object silently.
package functions

import (
	"context"
	"slices"
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/attr"
	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"
	"github.com/hashicorp/terraform-plugin-go/tftypes"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/tfschema"
)

// pure is a function whose result is the struct R.
type pure[R any] struct {
	name string
	// definition leaves Return unset, because that follows from R.
	definition function.Definition
	// run gets one value for each parameter, then one for each variadic argument.
	run func(args arguments) (R, *function.FuncError)
}

func (f pure[R]) Metadata(_ context.Context, _ function.MetadataRequest, resp *function.MetadataResponse) {
	resp.Name = f.name
}

func (f pure[R]) Definition(_ context.Context, _ function.DefinitionRequest, resp *function.DefinitionResponse) {
	resp.Definition = f.definition
	resp.Definition.Return = returnOf(tfschema.TypeOf[R]())
}

func (f pure[R]) Run(ctx context.Context, req function.RunRequest, resp *function.RunResponse) {
	args, failure := f.arguments(ctx, req.Arguments)
	if failure != nil {
		resp.Error = failure
		return
	}
	result, failure := f.run(args)
	if failure != nil {
		resp.Error = failure
		return
	}
	resultType := tfschema.TypeOf[R]()
	encoded := tftypes.NewValue(resultType.TerraformType(ctx), tftypes.UnknownValue)
	if args.known() {
		encoded = tfschema.Encode(result, encoded.Type())
	}
	value, err := resultType.ValueFromTerraform(ctx, encoded)
	if err != nil {
		resp.Error = function.NewFuncError(err.Error())
		return
	}
	resp.Result = function.NewResultData(value)
}

func (f pure[R]) arguments(ctx context.Context, data function.ArgumentsData) (arguments, *function.FuncError) {
	count := len(f.definition.Parameters)
	if f.definition.VariadicParameter != nil {
		count++
	}
	args := make(arguments, count)
	for i := range args {
		var value attr.Value
		if failure := data.GetArgument(ctx, i, &value); failure != nil {
			return nil, failure
		}
		raw, err := value.ToTerraformValue(ctx)
		if err != nil {
			return nil, function.NewArgumentFuncError(int64(i), err.Error())
		}
		args[i] = raw
	}
	if f.definition.VariadicParameter == nil {
		return args, nil
	}
	var rest []tftypes.Value
	if err := args[count-1].As(&rest); err != nil {
		return nil, function.NewArgumentFuncError(int64(count-1), err.Error())
	}
	return append(args[:count-1], rest...), nil
}

func returnOf(t attr.Type) function.Return {
	switch t := t.(type) {
	case attr.TypeWithAttributeTypes:
		return function.ObjectReturn{AttributeTypes: t.AttributeTypes()}
	case types.ListType:
		return function.ListReturn{ElementType: t.ElemType}
	case attr.TypeWithElementType:
		return function.MapReturn{ElementType: t.ElementType()}
	default:
		panic("functions: a result must be a struct, a slice or a map")
	}
}

// arguments are those of one call. Terraform calls a function only once they
// are wholly known, unless a parameter allows unknown values. The call then only
// checks what it can, and its result is unknown.
type arguments []tftypes.Value

func (args arguments) known() bool {
	return !slices.ContainsFunc(args, func(arg tftypes.Value) bool { return !arg.IsFullyKnown() })
}

// argument reads the argument at a position strictly: see
// [tfschema.DecodeStrictly]. One that was not given is T's zero value.
func argument[T any](args arguments, position int) (T, *function.FuncError) {
	if position >= len(args) {
		var zero T
		return zero, nil
	}
	value, _, problems := tfschema.DecodeStrictly[T](args[position])
	return value, argumentError(position, problems)
}

// argumentError reports problems with one argument, or is nil for none.
func argumentError(position int, problems api.Problems) *function.FuncError {
	if len(problems) == 0 {
		return nil
	}
	lines := make([]string, len(problems))
	for i, p := range problems {
		// An argument is an object and has no blocks, so its lists keep their plural names.
		p.Detail = hint.Terraform.Problem(p)
		lines[i] = p.String()
	}
	// Terraform ends the message with a full stop of its own.
	return function.NewArgumentFuncError(int64(position), strings.TrimSuffix(strings.Join(lines, "\n"), "."))
}
