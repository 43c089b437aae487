package functions

import (
	"github.com/hashicorp/terraform-plugin-framework/function"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint"
)

// BlueprintGrains is the function blueprint_grains.
func BlueprintGrains() function.Function {
	return pure[activitiesByGrain]{
		name: "blueprint_grains",
		definition: function.Definition{
			Summary: "Render the shell grains of a blueprint on what was reserved",
			MarkdownDescription: "Gives `[grain].deploy` and `[grain].destroy`. Each has `commands` (to run in " +
				"order, each in a bash of its own), `environment` (the variables that they need), `agent` (the name " +
				"of the grain's agent, or null) and `order` (the grain's position in that activity, from 0, which " +
				"respects `depends-on`). Values reach the shell only through variables, and stay text. " +
				"A grain of another kind than `shell` is an error.\n\n" +
				"If any command has `outputs`, also set `DIBS_OUTPUT_DIR` for all commands to the absolute path of " +
				"one empty folder, and keep that folder until the destroy commands have run. The commands save " +
				"their outputs there and read them back. " + blueprintGuide,
			Parameters: []function.Parameter{yamlParameter, inputsParameter, blueprintAllocationsParameter},
		},
		run: grainsOfBlueprint,
	}
}

type activitiesByGrain map[string]map[string]grainActivity

type grainActivity struct {
	Commands    []string          `json:"commands"`
	Environment map[string]string `json:"environment"`
	Agent       string            `json:"agent,omitzero"`
	Order       int               `json:"order"`
}

func grainsOfBlueprint(args arguments) (activitiesByGrain, *function.FuncError) {
	b, allocations, failure := readReservedBlueprint(args, (*blueprint.Blueprint).CheckGrains)
	if b == nil {
		return nil, failure
	}
	grains, err := b.Grains(allocations)
	if err != nil {
		return nil, blueprintError(err)
	}
	result := activitiesByGrain{}
	for i, grain := range grains {
		result[grain.Name] = map[string]grainActivity{
			"deploy":  {grain.Deploy.Commands, grain.Deploy.Environment, grain.Agent, i},
			"destroy": {grain.Destroy.Commands, grain.Destroy.Environment, grain.Agent, len(grains) - 1 - i},
		}
	}
	return result, nil
}
