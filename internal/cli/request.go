package cli

import (
	"cmp"
	"io"
	"os"
	"reflect"

	"github.com/spf13/cobra"
	"k8s.io/utils/ptr"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

// requestFlags holds the flags that say what to reserve. Both reserve and run use them.
type requestFlags struct {
	claim     api.Claim
	resources api.Resources
	device    deviceFlags
	selector  api.Selector

	labels     []string
	attributes []string
	blueprint  *string
	inputs     []string
	owner      *string

	preemptible bool
}

// addTo adds the flags that mean the same to reserve and to run.
func (f *requestFlags) addTo(cmd *cobra.Command) {
	flags := cmd.Flags()
	optionalFlag(cmd, &f.resources.GPU, "gpu", "string",
		"a model and a count, such as H100:2, or a count of any NVIDIA cards")
	optionalFlag(cmd, &f.resources.CPU, "cpu", "cores",
		"cores, such as 8 or 500m; a whole number gets cores of its own")
	optionalFlag(cmd, &f.resources.Memory, "memory", "size", "memory, such as 64Gi")
	optionalFlag(cmd, &f.resources.Disk, "disk", "size", "disk space, such as 1Ti")
	optionalFlag(cmd, &f.claim.Name, "name", "string", "the reservation's name (default a generated one)")
	optionalFlag(cmd, &f.owner, "owner", "name",
		"whose the reservation is (default yours); only an admin names another")
	optionalFlag(cmd, &f.claim.Wait, "wait", "duration",
		"how long to queue if there is no room, such as 2h (default not at all)")
	flags.Var(priorityFlag{&f.claim.Priority}, "priority",
		"from -100 to 100; a higher one waits ahead of lower ones, and may pre-empt them (default 0)")
	flags.BoolVar(&f.preemptible, "preemptible", false,
		"let a waiter cut the lease short, in return for what the project may borrow beyond its quota")
	flags.StringArrayVarP(&f.labels, "label", "l", nil, "a label, as `KEY=VALUE`; may be repeated")
	f.device.addTo(cmd)
	optionalFlag(cmd, &f.selector.Type, "type", "string", "only instances of this resource type")
	flags.StringArrayVar(&f.attributes, "attribute", nil,
		"only instances with this attribute, as `KEY=VALUE`; may be repeated")
	flags.StringArrayVar(&f.selector.Where, "where", nil,
		"only instances that meet this `condition`, such as 'rack != r2' or 'driver >= 550.54'; may be repeated")
	flags.StringArrayVar(&f.selector.Prefer, "prefer", nil,
		"instances that meet this `condition`, where possible; may be repeated, the most important first")
	optionalFlag(cmd, &f.blueprint, "blueprint", "file", "reserve the resources of this blueprint; - is standard input")
	flags.StringArrayVar(&f.inputs, "input", nil, "an input of the blueprint, as `KEY=VALUE`; may be repeated")
	optionalFlag(cmd, &f.claim.StartsAt, "starts-at", "time",
		"book from this time on, such as 2027-01-05T14:00:00Z; needs --ttl")
	optionalFlag(cmd, &f.claim.Strategy, "strategy", "string",
		"PACK (default), SPREAD, STRICT_PACK, STRICT_SPREAD or None")
}

// reservation builds the reservation that the flags describe. The usage error for a command line
// that asks for nothing is the given sentence.
func (f *requestFlags) reservation(cmd *cobra.Command, nothingAsked string) (api.Reservation, error) {
	request, err := f.request(cmd)
	if err != nil {
		return api.Reservation{}, err
	}
	asksByFlags := request != (api.Request{})
	if !asksByFlags && f.blueprint == nil {
		return api.Reservation{}, usageError(cmd, "%s", nothingAsked)
	}
	if asksByFlags && f.blueprint != nil {
		return api.Reservation{}, usageError(cmd, "A blueprint says what to reserve, so it takes no GPU string, "+
			"resources or selector. Give it values with --input.")
	}
	if err := cmp.Or(f.checkDependentFlags(cmd), checkOwnerFlag(f.owner)); err != nil {
		return api.Reservation{}, err
	}
	reservation := api.Reservation{Claim: f.claim, Requests: []api.Request{request}}
	reservation.Owner = ptr.Deref(f.owner, "")
	if f.preemptible {
		reservation.Preemptible = new(true)
	}
	if f.blueprint != nil {
		reservation.Requests, err = f.blueprintRequests(cmd.InOrStdin())
		if err != nil {
			return api.Reservation{}, err
		}
	}
	reservation.Labels, err = parsePairs("label", f.labels)
	return reservation, err
}

// request builds the request that the flags describe. It is empty if they name no resources and no selector.
func (f *requestFlags) request(cmd *cobra.Command) (api.Request, error) {
	resources, err := f.device.withDevice(cmd, f.resources)
	if err != nil {
		return api.Request{}, err
	}
	var request api.Request
	if resources != (api.Resources{}) {
		request.Resources = &resources
	}
	attributes, err := parsePairs("attribute", f.attributes)
	if err != nil {
		return api.Request{}, err
	}
	selector := f.selector
	selector.Attributes = attributes
	if !reflect.ValueOf(selector).IsZero() {
		request.Selector = &selector
	}
	return request, nil
}

// checkDependentFlags refuses a flag that needs another one, which is missing.
func (f *requestFlags) checkDependentFlags(cmd *cobra.Command) error {
	if len(f.inputs) > 0 && f.blueprint == nil {
		return usageError(cmd, "--input needs --blueprint.")
	}
	if f.claim.StartsAt != nil && !cmd.Flags().Changed("ttl") {
		// A time that cannot be read is the first thing to mend.
		if _, problems := demand.Instant("/starts_at", *f.claim.StartsAt); len(problems) > 0 {
			return problems.Err()
		}
		return usageError(cmd, "--starts-at needs --ttl, which is how long the booking lasts.")
	}
	if f.claim.Detached && f.claim.Wait == nil {
		return usageError(cmd, "--detach needs --wait, which is how long the reservation may stay in the queue.")
	}
	return nil
}

func (f *requestFlags) blueprintRequests(stdin io.Reader) ([]api.Request, error) {
	path := *f.blueprint
	inputs, err := parsePairs("input", f.inputs)
	if err != nil {
		return nil, err
	}
	source, err := readBlueprint(path, stdin)
	if err != nil {
		return nil, api.Errorf(api.Invalid, "Cannot read the blueprint", "--blueprint: %v.", err)
	}
	read, err := blueprint.Read(string(source), inputs)
	if err != nil {
		return nil, api.Errorf(api.Invalid, "Invalid blueprint or --input", "%s:\n%v", path, err)
	}
	if len(read.Requests) == 0 {
		return nil, api.Errorf(api.Invalid, "Nothing to reserve",
			"--blueprint: %s has no resources. Give the blueprint that declares them.", path)
	}
	return read.Requests, nil
}

// readBlueprint reads at most one byte more than the limit, which is enough for the parser to refuse the file.
func readBlueprint(path string, stdin io.Reader) ([]byte, error) {
	source := stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	return io.ReadAll(io.LimitReader(source, blueprint.MaxBytes+1))
}

// validateReservation checks all that can be checked without a database, and returns the lease that is asked for.
func validateReservation(reservation api.Reservation) (demand.Lease, error) {
	parsed, problems := demand.ParseReservation(reservation, nil)
	return parsed.Lease, problems.Err()
}
