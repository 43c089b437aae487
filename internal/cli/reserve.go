package cli

import (
	"cmp"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/blueprint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
)

type reserveFlags struct {
	requestFlags
	attributes, inputs []string
	quantity           int64
	blueprint, device  *string
	partition, class   *string
}

func (a *app) reserveCommand() *cobra.Command {
	var f reserveFlags
	cmd := &cobra.Command{
		Use: "reserve [GPU]", Short: "Reserve cards, whole instances or the resources of a blueprint",
		Long: "Reserve a portion of an instance (--gpu or --device, --cpu, --memory, --disk), whole instances (a selector\n" +
			"alone: --type, --attribute, --instance, --quantity), portions of selected instances (both), or a blueprint.\n" +
			"An interrupt withdraws a reservation that is still waiting.",
		Example: "  dibs reserve H100:2 --name train --ttl 4h --wait 30m\n" +
			"  dibs reserve --type oscilloscope --attribute band=1GHz --starts-at 2027-01-05T14:00:00Z --ttl 2h\n" +
			"  dibs reserve --blueprint lab.yaml --input rack=r1 --wait 1d --detach",
		RunE: onClaims(func(cmd *cobra.Command, args []string) error {
			r, err := f.read(cmd, args)
			if err != nil {
				return err
			}
			made, err := a.reserve(cmd.Context(), r)
			if err := cmp.Or(err, checkUnexpired(made)); err != nil {
				return err
			}
			return a.printClaim(made)
		}),
	}
	f.addTo(cmd)
	flags := cmd.Flags()
	optionalFlag(cmd, &f.device, "device", "name[:count]", "a device by its name, in place of a GPU string")
	optionalFlag(cmd, &f.partition, "partition", "string", "a MIG profile or TPU topology of --device, such as 1g.5gb or 2x2x1")
	optionalFlag(cmd, &f.class, "class", "string", "the class of a --device outside the catalog, such as NPU")
	optionalFlag(cmd, &f.selector.Type, "type", "string", "only instances of this resource type")
	optionalFlag(cmd, &f.selector.Instance, "instance", "string", "only the instance with this name")
	flags.StringArrayVar(&f.attributes, "attribute", nil, "only instances with this attribute, as `KEY=VALUE`; may be repeated")
	flags.Int64Var(&f.quantity, "quantity", 1, "how many instances, or portions of them")
	optionalFlag(cmd, &f.blueprint, "blueprint", "file", "reserve the resources of this blueprint; - is standard input")
	flags.StringArrayVar(&f.inputs, "input", nil, "an input of the blueprint, as `KEY=VALUE`; may be repeated")
	optionalFlag(cmd, &f.claim.TTL, "ttl", "duration", "how long the lease lasts, such as 30m or 7d (default until released)")
	optionalFlag(cmd, &f.claim.StartsAt, "starts-at", "time", "book from this time on, such as 2027-01-05T14:00:00Z; needs --ttl")
	optionalFlag(cmd, &f.claim.Strategy, "strategy", "string", "PACK (default), SPREAD, STRICT_PACK, STRICT_SPREAD or None")
	optionalFlag(cmd, &f.claim.ColocateBy, "colocate-by", "attribute", "an attribute whose value all chosen instances share")
	flags.BoolVar(&f.claim.Detached, "detach", false, "return at once, and leave the reservation in the queue; needs --wait")
	return cmd
}

func (f *reserveFlags) read(cmd *cobra.Command, args []string) (r api.Reservation, err error) {
	switch {
	case len(args) > 1, len(args) == 1 && f.resources.GPU != nil:
		return r, usageError(cmd, "Give one GPU string, as the argument or as --gpu. Quote one that has a space.")
	case len(args) == 1:
		f.resources.GPU = new(api.Quantity(args[0]))
	}
	if f.device == nil && (f.partition != nil || f.class != nil) {
		return r, usageError(cmd, "--partition and --class need --device.")
	}
	f.resources.Device = f.deviceRequest()
	if cmd.Flags().Changed("quantity") {
		f.selector.Quantity = &f.quantity
	}
	if f.selector.Attributes, err = pairs("attribute", f.attributes); err != nil {
		return r, err
	}
	requests := []api.Request{f.request()}
	if err = f.checkCombination(cmd); err == nil && f.blueprint != nil {
		requests, err = f.blueprintRequests(cmd.InOrStdin())
	}
	if err == nil {
		r, _, err = f.reservation(requests...)
	}
	return r, err
}

// deviceRequest is nil without --device. A colon that no number follows is part of the name.
func (f *reserveFlags) deviceRequest() *api.DeviceRequest {
	if f.device == nil {
		return nil
	}
	device := api.DeviceRequest{Name: *f.device, Partition: f.partition, Class: f.class}
	if i := strings.LastIndex(device.Name, ":"); i >= 0 {
		if count, err := strconv.ParseInt(device.Name[i+1:], 10, 64); err == nil {
			device.Name, device.Quantity = device.Name[:i], &count
		}
	}
	return &device
}

func (f *reserveFlags) checkCombination(cmd *cobra.Command) error {
	switch asks := f.request() != (api.Request{}); {
	case asks && f.blueprint != nil:
		return usageError(cmd, "A blueprint says what to reserve, so it takes no GPU string, resources or selector. Give it values with --input.")
	case !asks && f.blueprint == nil:
		return usageError(cmd, "Say what to reserve: a GPU string such as H100:2, --device, --cpu, --memory, --disk, --type, --attribute, --instance or --blueprint.")
	case len(f.inputs) > 0 && f.blueprint == nil:
		return usageError(cmd, "--input needs --blueprint.")
	case f.claim.StartsAt != nil && f.claim.TTL == nil:
		_, problems := demand.Instant("/starts_at", *f.claim.StartsAt)
		return cmp.Or(namingFlags(problems.Err()), usageError(cmd, "--starts-at needs --ttl, which is how long the booking lasts."))
	case f.claim.Detached && f.claim.Wait == nil:
		return usageError(cmd, "--detach needs --wait, which is how long the reservation may stay in the queue.")
	}
	return nil
}

func (f *reserveFlags) blueprintRequests(stdin io.Reader) ([]api.Request, error) {
	inputs, err := pairs("input", f.inputs)
	if err != nil {
		return nil, err
	}
	source, err := readBlueprint(*f.blueprint, stdin)
	if err != nil {
		return nil, api.Errorf(api.Invalid, "Cannot read the blueprint", "--blueprint: %v.", err)
	}
	read, err := blueprint.Read(string(source), inputs)
	if err != nil {
		return nil, api.Errorf(api.Invalid, "Invalid blueprint or --input", "%s:\n%v", *f.blueprint, err)
	}
	if len(read.Requests) == 0 {
		return nil, api.Errorf(api.Invalid, "Nothing to reserve", "--blueprint: %s has no resources. Give the blueprint that declares them.", *f.blueprint)
	}
	return read.Requests, nil
}

// readBlueprint stops one byte past the limit, which the parser then names.
func readBlueprint(path string, source io.Reader) ([]byte, error) {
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
