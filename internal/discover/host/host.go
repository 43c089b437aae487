// Package host describes the machine that it runs on: its cores, its memory and the cards that nvidia-smi lists.
package host

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/nvidiasmi"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover/source"
)

const smiTimeout = 30 * time.Second

// Examine returns one machine, without a name.
func Examine(ctx context.Context) *source.Listing {
	machine, err := thisMachine()
	if err != nil {
		listing := &source.Listing{}
		listing.Failf(source.Whole, "It cannot be examined: %v.", err)
		return listing
	}
	cards := listCards(ctx)
	for _, m := range cards.Machines {
		machine.Cards = append(machine.Cards, m.Cards...)
	}
	listing := &source.Listing{Report: cards.Report}
	listing.Notef(source.Whole, "All its cores and memory are on offer, and no disk. Take off what the system needs.")
	listing.Add(machine)
	return listing
}

func listCards(ctx context.Context) *source.Listing {
	output, err := runSMI(ctx, "--query-gpu="+nvidiasmi.Fields, "--format=csv")
	if _, refused := errors.AsType[*exec.ExitError](err); refused { // Drivers from before MIG lack its field.
		output, err = runSMI(ctx, "-L")
	}
	listing := &source.Listing{}
	switch {
	case errors.Is(err, exec.ErrNotFound):
		listing.Notef(source.Whole,
			"nvidia-smi is not on PATH, so no NVIDIA card is listed. Add other vendors' cards yourself.")
	case strings.HasPrefix(output, "No devices"):
		listing.Notef(source.Whole, "nvidia-smi finds no cards.")
	case err != nil:
		listing.Failf(source.Whole,
			"nvidia-smi failed: %v. Mend the driver or, to go without cards, take nvidia-smi off PATH.", err)
	default:
		return nvidiasmi.Read(output, nil)
	}
	return listing
}

func runSMI(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, smiTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "nvidia-smi", args...)
	cmd.Stderr = &stderr
	cmd.WaitDelay = time.Second
	output, err := cmd.Output()
	if ctx.Err() != nil {
		return "", fmt.Errorf("it did not answer: %w", ctx.Err())
	}
	if said := strings.TrimSpace(string(output) + stderr.String()); err != nil && said != "" {
		err = fmt.Errorf("%w: %.300q", err, said)
	}
	return string(output), err
}
