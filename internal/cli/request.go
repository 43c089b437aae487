package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// optional is a flag that fills a field of the API, which stays nil if the flag is not given.
type optional[T ~string] struct {
	field **T
	kind  string
}

func (o optional[T]) Type() string { return o.kind }

func (o optional[T]) Set(text string) error {
	*o.field = new(T(text))
	return nil
}

func (o optional[T]) String() string {
	if *o.field == nil {
		return ""
	}
	return string(**o.field)
}

func optionalFlag[T ~string](cmd *cobra.Command, field **T, name, kind, usage string) {
	cmd.Flags().Var(optional[T]{field, kind}, name, usage)
}

// requestFlags is what reserve and run both ask for.
type requestFlags struct {
	claim     api.Claim
	resources api.Resources
	selector  api.Selector
	labels    []string
}

func (f *requestFlags) addTo(cmd *cobra.Command) {
	optionalFlag(cmd, &f.resources.GPU, "gpu", "string", "a model and a count, such as H100:2, or a count of any NVIDIA cards")
	optionalFlag(cmd, &f.resources.CPU, "cpu", "cores", "cores, such as 8 or 500m; a whole number gets cores of its own")
	optionalFlag(cmd, &f.resources.Memory, "memory", "size", "memory, such as 64Gi")
	optionalFlag(cmd, &f.resources.Disk, "disk", "size", "disk space, such as 1Ti")
	optionalFlag(cmd, &f.claim.Name, "name", "string", "the reservation's name (default a generated one)")
	optionalFlag(cmd, &f.claim.Wait, "wait", "duration", "how long to queue if there is no room, such as 2h (default not at all)")
	cmd.Flags().StringArrayVarP(&f.labels, "label", "l", nil, "a label, as `KEY=VALUE`; may be repeated")
}

func (f *requestFlags) request() api.Request {
	var request api.Request
	if f.resources != (api.Resources{}) {
		request.Resources = &f.resources
	}
	if s := f.selector; s.Type != nil || s.Instance != nil || s.Quantity != nil || s.Attributes != nil {
		request.Selector = &f.selector
	}
	return request
}

// reservation checks all that can be checked without a database.
func (f *requestFlags) reservation(requests ...api.Request) (api.Reservation, demand.Lease, error) {
	r := api.Reservation{Claim: f.claim, Requests: requests}
	var err error
	r.Labels, err = pairs("label", f.labels)
	wanted, problems := demand.ParseReservation(r, nil)
	return r, wanted.Lease, cmp.Or(err, namingFlags(problems.Err()))
}

// pairs reads the values of a flag that takes KEY=VALUE. It is nil for none.
func pairs(flag string, texts []string) (map[string]string, error) {
	if len(texts) == 0 {
		return nil, nil
	}
	values := map[string]string{}
	for _, text := range texts {
		key, value, found := strings.Cut(text, "=")
		if !found {
			return nil, api.Errorf(api.Invalid, "Invalid "+flag, "--%s: %s has no value. Write KEY=VALUE.", flag, spell.Quote(text))
		}
		if _, repeated := values[key]; repeated {
			return nil, api.Errorf(api.Invalid, "Duplicate "+flag, "--%s: %s is given twice. Give it once.", flag, spell.Quote(key))
		}
		values[key] = value
	}
	return values, nil
}

// reserve makes a reservation and, unless it is detached, waits until it has left the queue.
func (a *app) reserve(ctx context.Context, r api.Reservation) (claim, error) {
	dibs, err := a.connect()
	if err != nil {
		return claim{}, err
	}
	if dibs.Project != "" {
		r.Project = &dibs.Project
	}
	var made api.Reservation
	if r.Detached {
		made, err = client.Create(ctx, dibs.Client, r)
	} else {
		progress := a.queueProgress()
		made, err = client.Claim(ctx, dibs.Client, r, progress.show)
		progress.clear()
	}
	return claimOf(made, namingFlags(err))
}
