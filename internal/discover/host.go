package discover

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"
)

const (
	hostQuery  = "index,name,uuid,memory.total,mig.mode.current"
	smiTimeout = 30 * time.Second
)

// Host makes a fleet of the machine that it runs on.
func Host(ctx context.Context, options Options) (*Fleet, error) {
	if err := options.check(); err != nil {
		return nil, err
	}
	r := newReader(options)
	r.source, r.Format = "this host", NvidiaSMI
	r.use("name", "")
	m, err := thisMachine()
	if m.Name = options.Name; err == nil && m.Name == "" {
		m.Name, err = os.Hostname()
	}
	if err != nil {
		r.failf(whole, "It cannot be examined: %v.", err)
		return r.finish()
	}
	m.cards = append(m.cards, r.hostCards(ctx)...)
	r.notef(whole, "All its cores and memory are on offer, and no disk. Take off what the system needs.")
	r.add(m, normal(m.Name))
	return r.finish()
}

func (r *reader) hostCards(ctx context.Context) []cards {
	output, err := runSMI(ctx, "--query-gpu="+hostQuery, "--format=csv")
	if _, refused := errors.AsType[*exec.ExitError](err); refused { // drivers from before MIG lack its field
		output, err = runSMI(ctx, "-L")
	}
	switch {
	case errors.Is(err, exec.ErrNotFound):
		r.notef(whole, "nvidia-smi is not on PATH, so no NVIDIA card is listed. Add other vendors' cards yourself.")
	case strings.HasPrefix(output, "No devices"):
		r.notef(whole, "nvidia-smi finds no cards.")
	case err != nil:
		r.failf(whole, "nvidia-smi failed: %v. Mend the driver or, to go without cards, take nvidia-smi off PATH.", err)
	default:
		return r.smiCards(tidy(output)).cards[""]
	}
	return nil
}

func runSMI(ctx context.Context, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, smiTimeout)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "nvidia-smi", args...)
	cmd.Stderr, cmd.WaitDelay = &stderr, time.Second
	output, err := cmd.Output()
	if ctx.Err() != nil {
		return "", fmt.Errorf("it did not answer: %w", ctx.Err())
	}
	if said := strings.TrimSpace(string(output) + stderr.String()); err != nil && said != "" {
		err = fmt.Errorf("%w: %.300q", err, said)
	}
	return string(output), err
}
