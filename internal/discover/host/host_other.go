//go:build !linux && !darwin && !windows

package host

import (
	"errors"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
)

func thisMachine() (source.Machine, error) {
	return source.Machine{}, errors.New("only Linux, macOS and Windows are known; describe it in a spreadsheet")
}
