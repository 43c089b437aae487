package functions

import (
	"strings"

	"github.com/hashicorp/terraform-plugin-framework/function"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
)

// optionsPosition is the position of the options, in each function that takes some.
const optionsPosition = 1

// optionsParameter is an object of options. It is variadic, because that is the
// only way to make a parameter optional. Null is refused: given a null without a
// type, OpenTofu would silently skip the call and render nothing.
func optionsParameter(description string) function.Parameter {
	return function.DynamicParameter{Name: "options", MarkdownDescription: description + " Any other key is an error."}
}

// optionalOptionsParameter is for a function that needs none of its options.
func optionalOptionsParameter(keys string) function.Parameter {
	return optionsParameter("Optional: omit it or write `{}`, but not null. An object with any of " + keys)
}

// optionsArgument reads the options, which are T's zero value if they were omitted.
func optionsArgument[T any](args arguments) (T, *function.FuncError) {
	const extra = optionsPosition + 1
	if len(args) > extra {
		var zero T
		return zero, function.NewArgumentFuncError(extra,
			"There is one object of options at most. Join them with merge()")
	}
	return argument[T](args, optionsPosition)
}

// launchError reports problems from the launch packages, whose paths start with
// the name of a parameter. Terraform can blame only one argument, so it blames
// that of the first problem.
func launchError(problems api.Problems) *function.FuncError {
	if len(problems) == 0 {
		return nil
	}
	parameter := api.Root.Field(problems[0].Field.Steps()[0])
	position := 0
	if parameter == launch.AtOptions {
		position = optionsPosition
	}
	for i, p := range problems {
		problems[i].Field = api.Path(strings.TrimPrefix(string(p.Field), string(parameter)))
	}
	return argumentError(position, problems)
}
