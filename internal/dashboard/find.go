package dashboard

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/booking"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/state"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/hint"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/mistake"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/spell"
)

// findTimePage answers when a reservation can be had. It has an offer or a refusal once a valid question is asked.
type findTimePage struct {
	Form    findForm
	Offer   *offer
	Refusal *refusal
}

func (findTimePage) template() string { return "find" }
func (findTimePage) title() string    { return "Find a time" }

// offer is the earliest start, and the ways to take it.
type offer struct {
	// Heading is "Now", or text such as "From Tue 30 Mar 2027, 09:00 UTC".
	Heading string
	// Wait says how far off the start is, and is empty for now.
	Wait, End string
	Instances []offeredInstance
	// MoreInstances counts those that are not listed.
	MoreInstances int64
	Cautions      []string
	Command, HCL  string
	Timeline      address
}

// CommandWords splits the command at each space, so that the page can keep a line from breaking inside a flag.
func (o offer) CommandWords() []string { return strings.Split(o.Command, " ") }

type offeredInstance struct {
	Instance link
	Has      string
}

// refusal says why no start can be promised, and what to try.
type refusal struct {
	Heading, Reason string
	Advice          []string
	Timeline        address
}

func (v *visit) findTime() (content, error) {
	page := findTimePage{Form: v.findForm()}
	if !v.isAsking() {
		v.readFrom(&page.Form.From)
		return page, nil
	}
	request := v.readRequest(&page.Form)
	if page.Form.HasProblems() {
		return page, nil
	}
	page.Form.addWarnings(mistake.In(request.Reservation()))

	found, err := v.service.FindStart(v.ctx, v.call, request.Reservation())
	if err == nil {
		page.Offer = v.offer(request, found)
		return page, nil
	}
	switch problem := api.ErrorOf(err); problem.Code {
	case api.Invalid:
		page.Form.addProblems(problem.Problems)
		if len(problem.Problems) == 0 {
			page.Form.Problems = []string{hint.Dashboard.Detail(problem)}
		}
	case api.Forbidden:
		page.Form.Project.refuse(problem.Detail)
	case api.Busy, api.OverQuota, api.Infeasible, api.SearchLimit:
		page.Refusal = v.refusal(problem)
	default:
		return nil, err
	}
	return page, nil
}

func (v *visit) offer(request booking.Request, found state.Offer) *offer {
	start := found.During.Start.In(v.clock.now.Location())
	o := &offer{Heading: "You can have it now", End: v.clock.inFull(found.During.End)}
	request.StartsAt = ""
	if !found.Now {
		o.Heading = "You can have it from " + v.clock.inFull(start)
		o.Wait = roundedDuration(start.Sub(v.clock.now))
		request.StartsAt = start.Format(time.RFC3339)
	}
	o.Command = request.Command()
	o.HCL = request.HCL()
	o.Timeline = v.timelineOf(found.During)
	o.Instances, o.MoreInstances = v.offeredInstances(found)

	if found.MayBeSooner {
		o.Cautions = append(o.Cautions, "The search reached its limit before it had tried every earlier start. "+
			"A type or a condition that narrows the instances lets it try more.")
	}
	for _, job := range found.Interrupts {
		o.Cautions = append(o.Cautions, "A job of "+holderName(job.Name, job.Project)+" is running there, and "+
			"renews its lease as it goes. If you take this, it cannot go on past your start.")
	}
	o.Cautions = slices.Compact(o.Cautions)
	return o
}

// offeredInstances lists the first instances of an offer, with what it has on each, and counts the rest.
func (v *visit) offeredInstances(found state.Offer) ([]offeredInstance, int64) {
	const maxListed = 20
	holds := map[string][]api.Hold{}
	for _, hold := range found.Holds {
		holds[hold.Instance] = append(holds[hold.Instance], hold)
	}
	var listed []offeredInstance
	for _, name := range firstN(slices.SortedFunc(maps.Keys(holds), spell.CompareNames), maxListed) {
		row := offeredInstance{Instance: link{Text: name}}
		row.Instance.To = newAddress("instance", v.timelineOf(found.During).values).with(nameKey, name).String()
		// The offer comes from a later read than the page's fleet, which may lack a new instance.
		if instance, tenancy, known := v.fleet.TenancyOf(holds[name]); known {
			row.Has = v.holder(instance, tenancy).Has
		}
		listed = append(listed, row)
	}
	return listed, int64(len(holds) - len(listed))
}

// timelineOf is the address of a timeline of the instances that the form selects, on which a window can be seen.
func (v *visit) timelineOf(window ledger.Window) address {
	timeline := v.address.keepingFilters("timeline").with(modelKey, v.modelAskedFor())
	first := v.clock.now
	if window.Start.Sub(first) > spanNamed(defaultSpan).length() {
		timeline = timeline.with(dateKey, window.Start.In(first.Location()).Format(time.DateOnly))
		first, _ = timeline.date(first.Location())
	}
	longEnough := slices.IndexFunc(spans, func(s span) bool { return s.length() >= window.End.Sub(first) })
	if longEnough < 0 {
		longEnough = len(spans) - 1
	}
	return timeline.with(spanKey, spans[longEnough].name)
}

// modelAskedFor is the fleet's model that the form's GPU string names, or empty if it names none.
func (v *visit) modelAskedFor() string {
	name, _, _ := strings.Cut(v.address.get(gpuKey), ":")
	name, _, _ = strings.Cut(name, " ")
	models := v.fleet.Models()
	if at := slices.IndexFunc(models, func(model string) bool { return spell.Alike(model, name) }); at >= 0 {
		return models[at]
	}
	return ""
}

func (v *visit) refusal(problem *api.Error) *refusal {
	const askForLess = "Ask for less, or for other hardware."
	const queue = "Join the queue, with --wait on dibs reserve or wait in Terraform. " +
		"You are then granted it as soon as enough is released."
	r := &refusal{
		Heading:  problem.Title,
		Reason:   v.clock.inZone(problem.Detail),
		Timeline: v.timelineOf(ledger.Window{Start: v.clock.now, End: v.clock.now.AddDate(0, 0, 7)}),
	}
	switch fitsFrom := problem.Facts.FitsFrom; {
	case !fitsFrom.IsZero():
		r.Heading = "It fits from " + v.clock.inFull(fitsFrom) + ", but cannot be booked yet"
		r.Advice = []string{"Ask again nearer the time.", queue, "Ask for less, or for a shorter time."}
		return r
	case problem.Code == api.Busy:
		r.Heading = "No start can be promised"
		r.Reason = "What stands in the way has no end.\n" + r.Reason
		r.Advice = []string{"Ask the holders to release it, or to give their leases an end.", queue, askForLess}
	case problem.Code == api.Infeasible:
		r.Heading = "It does not fit at any time"
		r.Advice = []string{askForLess}
	case problem.Code == api.OverQuota:
		r.Advice = []string{"Ask for what the project's limits allow, or ask an administrator to raise them."}
	}

	var hints []string
	for _, h := range problem.Hints {
		if text := hint.Dashboard.Text(h); h.ID != api.HintWaitInQueue && text != "" {
			hints = append(hints, v.clock.inZone(text))
		}
	}
	r.Advice = append(hints, r.Advice...)
	return r
}
