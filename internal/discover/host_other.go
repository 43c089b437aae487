//go:build !linux && !darwin && !windows

package discover

import "errors"

func thisMachine() (machine, error) {
	return machine{}, errors.New("only Linux, macOS and Windows are known; describe it in a spreadsheet")
}
