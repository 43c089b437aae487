package dashboard_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/client"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// morning is when every test begins. Summer time starts in Berlin on the Sunday after.
var morning = time.Date(2027, time.March, 23, 9, 40, 0, 0, time.UTC)

// site is a fleet behind a server.
type site struct {
	*dibstest.Fleet
	t testing.TB
}

func newSite(t testing.TB, instances ...api.ResourceInstance) site {
	t.Helper()
	s := site{dibstest.Mode{Engine: dibstest.Chosen(t).Engine, Network: true}.New(t), t}
	s.Clock.Set(morning)
	dibstest.Create(s.Fleet, dibstest.Server())
	for _, instance := range instances {
		dibstest.Create(s.Fleet, instance)
	}
	return s
}

func (s site) url(page string) string { return s.Settings.Endpoint + "/ui/" + page }

func (s site) viewer() api.Token {
	return dibstest.Create(s.Fleet, api.Token{Name: "wall", Role: api.Viewer})
}

func (s site) member(project string) api.Token {
	return dibstest.Create(s.Fleet, api.Token{Name: project + "-ci", Role: api.Member, Project: &project})
}

func (s site) projects(names ...string) {
	for _, name := range names {
		dibstest.Create(s.Fleet, api.Project{Name: name})
	}
}

type option = func(*api.Reservation)

func (s site) reserve(project, name, gpu string, options ...option) api.Reservation {
	s.t.Helper()
	return s.MustReserve(gpu, append(options, dibstest.InProject(project), dibstest.Named(name))...)
}

func (s site) group(project, name, ttl string, bundles ...api.Bundle) api.ResourceGroup {
	s.t.Helper()
	claim := api.Claim{Name: &name, Project: &project, TTL: &ttl}
	return dibstest.Create(s.Fleet, api.ResourceGroup{Claim: claim, Bundles: bundles})
}

func on(instance string) option {
	return func(r *api.Reservation) { r.Requests[0].Selector = &api.Selector{Instance: &instance} }
}

func whole(instance string) option {
	return func(r *api.Reservation) { r.Requests = []api.Request{{Selector: &api.Selector{Instance: &instance}}} }
}

func with(cpu, memory api.Quantity) option {
	return func(r *api.Reservation) { r.Requests[0].Resources.CPU, r.Requests[0].Resources.Memory = &cpu, &memory }
}

func ofAnA100(profile string) option {
	return func(r *api.Reservation) {
		r.Requests[0].Resources = &api.Resources{Device: &api.DeviceRequest{Name: new("A100"), Partition: &profile}}
	}
}

func bookedIn(hours int, ttl string) option {
	return dibstest.Booked(morning.Truncate(time.Hour).Add(time.Duration(hours)*time.Hour), ttl)
}

// newLab has some of everything that the dashboard draws.
func newLab(t testing.TB) site {
	t.Helper()
	s := newSite(t)
	s.addLabInventory()
	s.projects("language", "robotics", "speech", "vision")
	ttl := dibstest.TTL

	node := api.Bundle{"CPU": 48000, "Memory": 393216, "GPU/H100/count": 8}
	pretrain := s.group("language", "pretrain-70b", "60h", node, node)
	s.reserve("language", "warmup", "H100:4", func(r *api.Reservation) { r.ResourceGroup = &pretrain.ID })
	s.reserve("vision", "segmenter", "H100:4", on("gpu-03"), with("24", "192Gi"), ttl("7h"), func(r *api.Reservation) {
		r.Labels = map[string]string{"pipeline": "nightly", "dataset": "streets-v3"}
	})
	s.reserve("speech", "asr-finetune", "H100:2", on("gpu-03"), with("12", "96Gi"), ttl("3h20m"))
	s.reserve("robotics", "policy-sweep", "H100:2", on("gpu-04"), with("16", "64Gi"), ttl("11h"))
	s.reserve("vision", "depth-ablation", "H100:4", on("gpu-04"), bookedIn(5, "9h"))
	s.reserve("speech", "tts-release", "H100:8", on("gpu-03"), bookedIn(9, "10h"))
	s.reserve("robotics", "sim-marathon", "H100:8", on("gpu-03"), bookedIn(48, "3d"))

	s.reserve("vision", "notebook-1", "1", ofAnA100("3g.20gb"), with("4", "32Gi"), ttl("8h"))
	s.reserve("speech", "notebook-2", "1", ofAnA100("2g.10gb"), with("4", "16Gi"), ttl("5h"))
	s.reserve("robotics", "notebook-3", "1", ofAnA100("1g.5gb"), with("2", "8Gi"), ttl("2h"))
	s.reserve("language", "evals", "1", ofAnA100("4g.20gb"), with("8", "64Gi"), ttl("14h"))

	part := func(fraction float64) api.Bundle {
		return api.Bundle{"CPU": 4000, "Memory": 16384, "GPU/L4/count": fraction}
	}
	s.group("speech", "transcribe", "30d", part(0.5), part(0.25))
	s.group("vision", "captions", "30d", part(0.25), part(0.6))
	s.reserve("robotics", "telemetry", "T4 shared:1", with("2", "8Gi"))

	s.reserve("robotics", "motor-noise", "1", whole("scope-1"), ttl("140m"))
	s.reserve("speech", "mic-array", "1", whole("scope-1"), bookedIn(4, "3h"))
	s.reserve("robotics", "motor-noise-2", "1", whole("scope-1"), bookedIn(7, "2h"))

	s.reserve("vision", "detector-xl", "H100:8", ttl("6h"), dibstest.Detached("2d"))
	s.reserve("speech", "diarise", "H100:4", ttl("12h"), dibstest.Detached("4h"))
	return s
}

func (s site) addLabInventory() {
	node := func(name, rack string, devices ...api.Device) api.ResourceInstance {
		n := dibstest.Node(name, "", 0)
		n.Attributes, n.Devices, n.Disk = map[string]string{"rack": rack}, devices, nil
		return n
	}
	cards := func(model string, count int64) api.Device { return api.Device{Model: model, Count: &count} }
	faulty := cards("H100", 8)
	faulty.DrainedIndices = []int64{7}
	shared := cards("T4", 2)
	shared.Shares = new(int64(4))
	spare := node("gpu-05", "r3", cards("H100", 8))
	spare.Drain = new(true)
	mig := cards("A100", 4)
	mig.MIG = new(true)
	for i := range 4 {
		mig.UUIDs = append(mig.UUIDs, "GPU-5d1f3a90-7c2e-4b68-a1d4-"+strings.Repeat(fmt.Sprint(i+1), 12))
	}

	band := api.Attribute{Name: "band", Default: new("1GHz")}
	dibstest.Create(s.Fleet, api.ResourceType{Name: "oscilloscope", Attributes: []api.Attribute{band}})
	for _, instance := range []api.ResourceInstance{
		node("gpu-01", "r1", cards("H100", 8)),
		node("gpu-02", "r1", cards("H100", 8)),
		node("gpu-03", "r2", cards("H100", 8)),
		node("gpu-04", "r2", faulty),
		spare,
		node("mig-01", "r3", mig), node("infer-01", "r3", cards("L4", 4), shared),
		{Name: "scope-1", Type: "oscilloscope"},
	} {
		dibstest.Create(s.Fleet, instance)
	}
}

// newLargeSite has many nodes of eight cards. The function says how many one-card claims each node gets.
func newLargeSite(t testing.TB, nodes int, claims func(node int) int) site {
	t.Helper()
	s := newSite(t)
	projects := []string{"language", "robotics", "speech", "vision"}
	s.projects(projects...)
	var writers errgroup.Group
	writers.SetLimit(64)
	for i := range nodes {
		writers.Go(func() error {
			node := dibstest.Node(fmt.Sprintf("node-%05d", i), "H100", 8)
			_, err := client.Create(t.Context(), s.Client, node)
			for card := 0; card < claims(i) && err == nil; card++ {
				project := projects[(i/700+card/5)%len(projects)]
				ttl := dibstest.TTL(fmt.Sprint(2+card, "h"))
				claim := dibstest.GPUs("H100:1", on(node.Name), dibstest.InProject(project), ttl)
				_, err = client.Create(t.Context(), s.Client, claim)
			}
			return err
		})
	}
	if err := writers.Wait(); err != nil {
		t.Fatal(err)
	}
	return s
}
