package functions

import (
	"github.com/hashicorp/terraform-plugin-framework/function"
)

// BlueprintRequests is the function blueprint_requests.
func BlueprintRequests() function.Function {
	return pure[[]conditionalRequest]{
		name: "blueprint_requests",
		definition: function.Definition{
			Summary: "Read the resource requirements of a blueprint, with their alternatives",
			MarkdownDescription: "Gives the `requests` of the function `blueprint`, in which each selector also " +
				"has `where`: the conditions that its `any-of` stands for, or null. " + blueprintGuide,
			Parameters: []function.Parameter{yamlParameter, inputsParameter},
		},
		run: conditionalRequestsOfBlueprint,
	}
}

type conditionalRequest struct {
	Name     string              `json:"name"`
	Selector conditionalSelector `json:"selector"`
}

type conditionalSelector struct {
	blueprintSelector
	Where []string `json:"where,omitzero"`
}

func conditionalRequestsOfBlueprint(args arguments) ([]conditionalRequest, *function.FuncError) {
	b, failure := readBlueprint(args)
	if failure != nil {
		return nil, failure
	}
	requests := make([]conditionalRequest, len(b.Requests))
	for i, request := range b.Requests {
		selector := conditionalSelector{blueprintSelectorOf(*request.Selector), request.Selector.Where}
		requests[i] = conditionalRequest{Name: *request.Name, Selector: selector}
	}
	return requests, nil
}
