package demand

import (
	"slices"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

// IsForSeats reports whether the need is for devices of the class [api.Custom], and not for accelerators.
func (n DeviceNeed) IsForSeats() bool { return slices.Contains(n.Classes, api.Custom) }
