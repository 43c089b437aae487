// Package booking writes one simple reservation in three forms that ask for the same thing:
// the API's object, a Terraform resource, and a command for a POSIX shell.
package booking

import (
	"strconv"

	"github.com/hashicorp/hcl/v2/hclwrite"
	"github.com/zclconf/go-cty/cty"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
)

// Request is a reservation with one request, in its user's own text. An empty field is left out.
type Request struct {
	// With none of GPU, CPU and Memory, it asks for whole instances.
	GPU, CPU, Memory string
	Type             string
	Where            []string
	Quantity         int64
	Project          string
	TTL, StartsAt    string
}

// TakesWholeInstances reports whether the request names no resources.
func (r Request) TakesWholeInstances() bool { return r.GPU == "" && r.CPU == "" && r.Memory == "" }

func (r Request) hasSelector() bool { return r.Type != "" || len(r.Where) > 0 || r.Quantity != 1 }

// Reservation is the request as the API takes it.
func (r Request) Reservation() api.Reservation {
	var request api.Request
	if r.hasSelector() {
		request.Selector = &api.Selector{Type: optional[string](r.Type), Where: r.Where, Quantity: &r.Quantity}
	}
	if !r.TakesWholeInstances() {
		request.Resources = &api.Resources{
			GPU:    optional[api.Quantity](r.GPU),
			CPU:    optional[api.Quantity](r.CPU),
			Memory: optional[api.Quantity](r.Memory),
		}
	}
	claim := api.Claim{
		Project:  optional[string](r.Project),
		TTL:      optional[string](r.TTL),
		StartsAt: optional[string](r.StartsAt),
	}
	return api.Reservation{Claim: claim, Requests: []api.Request{request}}
}

func optional[T ~string](text string) *T {
	if text == "" {
		return nil
	}
	return new(T(text))
}

// HCL is the request as a resource, formatted as terraform fmt would.
func (r Request) HCL() string {
	file := hclwrite.NewEmptyFile()
	resource := file.Body().AppendNewBlock("resource", []string{"dibs_reservation", "this"}).Body()
	setText(resource, "project", r.Project)
	setText(resource, "starts_at", r.StartsAt)
	setText(resource, "ttl", r.TTL)
	resource.AppendNewline()

	request := resource.AppendNewBlock("request", nil).Body()
	if r.hasSelector() {
		r.writeSelector(request.AppendNewBlock("selector", nil).Body())
	}
	if !r.TakesWholeInstances() {
		resources := request.AppendNewBlock("resources", nil).Body()
		setText(resources, "gpu", r.GPU)
		setText(resources, "cpu", r.CPU)
		setText(resources, "memory", r.Memory)
	}
	return string(file.Bytes())
}

func (r Request) writeSelector(selector *hclwrite.Body) {
	setText(selector, "type", r.Type)
	if r.Quantity != 1 {
		selector.SetAttributeValue("quantity", cty.NumberIntVal(r.Quantity))
	}
	var conditions []cty.Value
	for _, condition := range r.Where {
		conditions = append(conditions, cty.StringVal(condition))
	}
	if conditions != nil {
		selector.SetAttributeValue("where", cty.ListVal(conditions))
	}
}

func setText(body *hclwrite.Body, name, text string) {
	if text != "" {
		body.SetAttributeValue(name, cty.StringVal(text))
	}
}

// Command is the request as a line for a POSIX shell.
func (r Request) Command() string {
	args := []string{"dibs", "reserve"}
	add := func(flag, value string) {
		if value != "" {
			args = append(args, flag, value)
		}
	}
	add("--gpu", r.GPU)
	add("--cpu", r.CPU)
	add("--memory", r.Memory)
	add("--type", r.Type)
	for _, condition := range r.Where {
		add("--where", condition)
	}
	if r.Quantity != 1 {
		add("--quantity", strconv.FormatInt(r.Quantity, 10))
	}
	add("--project", r.Project)
	add("--starts-at", r.StartsAt)
	add("--ttl", r.TTL)
	return launch.ShellQuote(args)
}
