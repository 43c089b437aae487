package dashboard

import (
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// conditions reads the conditions in the address, and checks them against the fleet.
func (v *visit) conditions() (demand.Selector, api.Problems) {
	selector, problems := demand.ParseSelector(api.Root, &api.Selector{Where: v.address.all(whereKey)}, nil)
	if len(problems) > 0 {
		return selector, problems
	}
	return selector, v.fleet.CheckSelector(selector)
}

// conditionBoxes has a text box for each condition in the address, and an empty one for the next.
func (v *visit) conditionBoxes() []searchBox {
	var boxes []searchBox
	for _, text := range append(v.address.all(whereKey), "") {
		box := searchBox{parameter: parameter{whereKey, text}, Label: "And where", Placeholder: "rack != r2"}
		boxes = append(boxes, box)
	}
	boxes[0].Label = "Where"
	return boxes
}
