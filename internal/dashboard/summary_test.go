package dashboard_test

import (
	"fmt"
	"html"
	"maps"
	"math"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestADrainedInstanceCountsAsDrainedWhileItIsHeld(t *testing.T) {
	t.Parallel()
	s := newSite(t, dibstest.Node("gpu-01", "H100", 2))
	s.MustReserve("H100:2")
	dibstest.Edit(s.Fleet, "gpu-01", func(n *api.ResourceInstance) { n.Drain = new(true) })
	s.get("fleet").shows("gpu-01 drained", "H100 2 drained (2 held) 0 2 2 2", "server 1 drained (1 held) 0 1 1 1")
}

func TestAnInstanceWithNoCardInServiceIsNotAvailable(t *testing.T) {
	t.Parallel()
	drained := dibstest.Node("gpu-01", "H100", 2)
	drained.Devices[0].DrainedIndices = []int64{0, 1}
	s := newSite(t, drained, dibstest.Node("gpu-02", "H100", 2), dibstest.Node("gpu-03", "H100", 2))
	s.Down("gpu-02", 0, 1)
	s.Down("gpu-03", 0)
	s.get("fleet").shows("gpu-01 drained", "gpu-02 down", "gpu-03 available", "server 1 down, 1 drained 1 0 2 3")
	expectEqual(t, "available", s.get("fleet?status=available").all(tileNames), "gpu-03")
	if status := dibstest.Find[api.ResourceInstance](s.Fleet, "gpu-01").Status; status != api.Drained {
		t.Errorf("the API calls the instance %s", status)
	}
}

func TestIdleMIGCardsAreWhollyFree(t *testing.T) {
	t.Parallel()
	mig := dibstest.Node("mig-01", "A100", 4)
	mig.Devices[0].MIG = new(true)
	s := newSite(t, mig)
	s.reserve("default", "notebook", "1", ofAnA100("3g.20gb"))
	s.get("fleet").shows("3.5 0.5 0 4 3", "Only as partitions or shares")
}

// figures has the numbers of the summary, under keys such as "H100 free" and "server drained held".
type figures map[string]float64

// rounded leaves out zeros, and the error of adding up percentages.
func (f figures) rounded() figures {
	result := figures{}
	for key, value := range f {
		if value = math.Round(value*1e4) / 1e4; value != 0 {
			result[key] = value
		}
	}
	return result
}

var (
	summaryRows = regexp.MustCompile(`<th scope="row"><a [^>]*>([^<]*)</a></th><td class="use">(.*?)</td>(.*?)</tr>`)
	rowCells    = regexp.MustCompile(`<td>(?:<b>)?([\d.]+)`)
	rowReasons  = regexp.MustCompile(`(?:<small>|, )([\d.]+) (?:in |awaiting )?(\w+)(?: \(([\d.]+) held\))?`)
	tileBlocks  = regexp.MustCompile(`(?s)<article class="tile">.*?</article>`)
	tileHeads   = regexp.MustCompile(`(?s)</h3><span class="badge (\w+)">.*?<p class="about">(\w+)`)
	bankModels  = regexp.MustCompile(`^<span>([\w-]+)`)
	cardStrips  = regexp.MustCompile(`aria-label="([^"]*)" title="[^"]*"><span class="strip ?(\w*)[^>]*>(.*?)</span>`)
	pieceWidths = regexp.MustCompile(`width:([\d.]+)%`)
	begunLeases = regexp.MustCompile(`<li class="c\d+" title`)
)

func parseNumber(text string) float64 {
	number, _ := strconv.ParseFloat(text, 64)
	return number
}

// summaryFigures reads the tables at the top of the fleet page.
func (p page) summaryFigures() figures {
	f := figures{}
	columns := []string{"free", "held", "out of service", "total", "most on one"}
	for _, row := range summaryRows.FindAllStringSubmatch(p.source, -1) {
		name := row[1]
		for i, cell := range rowCells.FindAllStringSubmatch(row[3], -1) {
			f[name+" "+columns[i]] = parseNumber(cell[1])
		}
		for _, reason := range rowReasons.FindAllStringSubmatch(row[2], -1) {
			f[name+" "+reason[2]] = parseNumber(reason[1])
			f[name+" "+reason[2]+" held"] = parseNumber(reason[3])
		}
	}
	return f.rounded()
}

// add counts one card or instance, of which some part is held.
func (f figures) add(name, status string, held float64) {
	f[name+" total"]++
	f[name+" held"] += held
	switch status {
	case "drained", "down", "maintenance", "cleaning":
		f[name+" out of service"]++
		f[name+" "+status]++
		f[name+" "+status+" held"] += held
	default:
		f[name+" free"] += 1 - held
	}
}

// tileFigures counts the same figures from what the tiles draw.
func (p page) tileFigures() figures {
	f := figures{}
	for _, tile := range tileBlocks.FindAllString(p.source, -1) {
		head := tileHeads.FindStringSubmatch(tile)
		held := 0.0
		if begunLeases.MatchString(tile) {
			held = 1
		}
		f.add(head[2], head[1], held)

		idle := figures{}
		for _, bank := range strings.Split(tile, `<div class="bank">`)[1:] {
			model := bankModels.FindStringSubmatch(bank)[1]
			for _, card := range cardStrips.FindAllStringSubmatch(bank, -1) {
				words := html.UnescapeString(card[1])
				f.add(model, card[2], heldPart(words, card[3]))
				if strings.Contains(words, ": free") {
					idle[model+" most on one"]++
				}
			}
		}
		for key, cards := range idle {
			f[key] = max(f[key], cards)
		}
	}
	return f.rounded()
}

func heldPart(words, pieces string) float64 {
	if strings.Contains(words, "too small to grant") {
		return 1
	}
	var held float64
	for _, width := range pieceWidths.FindAllStringSubmatch(pieces, -1) {
		held += parseNumber(width[1]) / 100
	}
	return held
}

// drawInstance has one or two sets of cards or seats, of any sort, some of which may be drained later.
func drawInstance(t *rapid.T, name string) api.ResourceInstance {
	two := new(int64(2))
	sorts := []api.Device{
		{Model: "H100", Count: two},
		{Model: "A100", Count: two},
		{Model: "A100", Count: two, MIG: new(true)},
		{Model: "T4", Count: two, Shares: new(int64(4))},
	}
	instance := dibstest.Node(name, "", 0)
	instance.Type = rapid.SampledFrom([]string{"server", "board"}).Draw(t, "type")
	instance.Devices = rapid.SliceOfN(rapid.SampledFrom(sorts), 0, 2).Draw(t, "devices")
	if rapid.IntRange(0, 4).Draw(t, "seats") == 4 {
		instance.Devices = append(instance.Devices, api.Device{Model: "licence", Class: new("CUSTOM"), Count: two})
	}
	return instance
}

// claimAtRandom asks for some of an instance. The instance often cannot give it, which is no error.
func (s site) claimAtRandom(t *rapid.T, instance string) {
	if rapid.IntRange(0, 9).Draw(t, "fraction") == 9 {
		quarter := api.ResourceGroup{Bundles: []api.Bundle{{"GPU/H100/count": 0.25}}}
		_, _ = client.Create(s.t.Context(), s.Client, quarter)
	}
	gpu := rapid.SampledFrom([]string{"1", "2", "T4 shared:1"}).Draw(t, "gpu")
	shape := rapid.SampledFrom([]option{
		on(instance), on(instance), whole(instance),
		ofAnA100("3g.20gb"), ofAnA100("4g.20gb"), ofAnA100("2g.10gb"), ofAnA100("1g.5gb"),
	}).Draw(t, "shape")
	lease := rapid.SampledFrom([]option{dibstest.TTL("5h"), dibstest.TTL("5m"), bookedIn(8, "1h")}).Draw(t, "lease")
	project := rapid.SampledFrom([]string{"default", "vision"}).Draw(t, "project")
	_, _ = s.Reserve(gpu, shape, lease, dibstest.InProject(project))
}

func (s site) breakAtRandom(t *rapid.T, instance api.ResourceInstance) {
	// Beside seats, which come last, a card's index would be ambiguous.
	hasCards := len(instance.Devices) > 0 && instance.Devices[len(instance.Devices)-1].Class == nil
	switch harm := rapid.IntRange(0, 7).Draw(t, "harm"); {
	case harm == 1:
		dibstest.Edit(s.Fleet, instance.Name, func(n *api.ResourceInstance) { n.Drain = new(true) })
	case harm == 2:
		s.Down(instance.Name)
	case harm == 3:
		s.maintain("fix-"+instance.Name, "Fans", instance.Name, 0, "4h")
	case harm == 4 && hasCards:
		s.Down(instance.Name, []int{0, 1}[:rapid.IntRange(1, 2).Draw(t, "down")]...)
	case harm == 5 && hasCards:
		indices := []int64{0, 1}[:rapid.IntRange(1, 2).Draw(t, "drained")]
		dibstest.Edit(s.Fleet, instance.Name, func(n *api.ResourceInstance) { n.Devices[0].DrainedIndices = indices })
	}
}

func TestEveryFigureOfTheSummaryIsACountOverTheTiles(t *testing.T) {
	t.Parallel()
	filters := []string{
		"", "type=board", "model=A100", "model=T4", "project=vision", "q=node-1", "status=faulty", "status=degraded",
	}
	for _, status := range api.InstanceStatuses() {
		filters = append(filters, "status="+string(status))
	}
	// Each fleet has a server of its own, so a few large fleets cost less than many small ones.
	const fleets, instancesInEach = 2, 32
	generator := rapid.Custom(func(drawn *rapid.T) site {
		s := newSite(t)
		s.projects("vision")
		dibstest.Create(s.Fleet, api.ResourceType{Name: "board", NeedsCleaning: new(true)})
		var instances []api.ResourceInstance
		for i := range instancesInEach {
			instance := dibstest.Create(s.Fleet, drawInstance(drawn, fmt.Sprint("node-", i)))
			instances = append(instances, instance)
			for range rapid.IntRange(0, 4).Draw(drawn, "claims") {
				s.claimAtRandom(drawn, instance.Name)
			}
		}
		for _, instance := range instances {
			s.breakAtRandom(drawn, instance)
		}
		return s
	})
	for seed := range fleets {
		s := generator.Example(seed)
		s.Clock.Advance(10 * time.Minute)
		secrets := []string{s.Settings.Token, s.member("vision").Secret}
		for i, filter := range filters {
			p := s.getAs(secrets[(seed+i)%len(secrets)], "fleet?"+filter)
			summary, tiles := p.summaryFigures(), p.tileFigures()
			if !maps.Equal(summary, tiles) || filter == "" && len(summary) == 0 {
				t.Fatalf("fleet %d with the filter %q:\nthe summary has %v\nthe tiles have  %v",
					seed, filter, summary, tiles)
			}
		}
	}
}

func TestTheRestOfACardThatNothingFitsCountsAsHeldOnItsTileToo(t *testing.T) {
	t.Parallel()
	mig := dibstest.Node("mig-01", "A100", 1)
	mig.Devices[0].MIG = new(true)
	s := newSite(t, mig)
	for i := range 7 {
		s.reserve("default", fmt.Sprint("notebook-", i), "1", ofAnA100("1g.5gb"))
	}
	p := s.get("fleet").shows("A100 0 1 0 1 0")
	if card := p.all(cardLabels)[0]; !strings.HasSuffix(card, "the rest is too small to grant") {
		t.Errorf("the tile says %q", card)
	}
}
