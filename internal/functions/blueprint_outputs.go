package functions

import (
	"maps"
	"slices"
	"strconv"

	"github.com/hashicorp/terraform-plugin-framework/function"
	"github.com/hashicorp/terraform-plugin-framework/types"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// BlueprintOutputs is the function blueprint_outputs.
func BlueprintOutputs() function.Function {
	savedParameter := function.MapParameter{
		Name:               "saved",
		ElementType:        types.StringType,
		AllowUnknownValues: true,
		MarkdownDescription: "The text of each file that the deploy commands left in `DIBS_OUTPUT_DIR`, " +
			"by the file's name. Pass `{}` if no command has outputs.",
	}
	return pure[map[string]*string]{
		name: "blueprint_outputs",
		definition: function.Definition{
			Summary: "Render the outputs of a blueprint after its grains have run",
			MarkdownDescription: "Gives the text of each item of the blueprint's top-level `outputs`, by name. " +
				"An item is null if it reads a command's output that `saved` lacks. " + blueprintGuide,
			Parameters: []function.Parameter{
				yamlParameter, inputsParameter, blueprintAllocationsParameter, savedParameter,
			},
		},
		run: outputsOfBlueprint,
	}
}

func outputsOfBlueprint(args arguments) (map[string]*string, *function.FuncError) {
	b, allocations, failure := readReservedBlueprint(args, (*blueprint.Blueprint).CheckOutputs)
	if b == nil {
		return nil, failure
	}
	saved, failure := readSavedOutputs(args)
	if failure != nil {
		return nil, failure
	}
	outputs, err := b.Outputs(allocations, saved)
	return outputs, blueprintError(err)
}

// readSavedOutputs returns the saved outputs by the numbers that name their files. It leaves out null ones.
func readSavedOutputs(args arguments) (map[int]string, *function.FuncError) {
	files, failure := argument[map[string]*string](args, savedArgument)
	if failure != nil {
		return nil, failure
	}
	saved := map[int]string{}
	for _, name := range slices.Sorted(maps.Keys(files)) {
		id, err := strconv.Atoi(name)
		if err != nil {
			detail := spell.Quote(name) + " is not the name of a file in DIBS_OUTPUT_DIR. Those names are numbers."
			return nil, argumentError(savedArgument, api.Problems{{Detail: detail}})
		}
		if text := files[name]; text != nil {
			saved[id] = *text
		}
	}
	return saved, nil
}
