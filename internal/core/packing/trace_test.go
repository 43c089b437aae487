package packing_test

import (
	"cmp"
	"encoding/csv"
	"fmt"
	"math/rand"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// BenchmarkPackingOnTheTrace replays Alibaba's 2023 GPU cluster trace, from the
// folder that DIBS_TRACE names, by the protocol of Weng et al., "Beware of
// Fragmentation" (USENIX ATC 2023). It reports the share of GPU capacity granted.
func BenchmarkPackingOnTheTrace(b *testing.B) {
	folder := os.Getenv("DIBS_TRACE")
	if folder == "" {
		b.Skip("set DIBS_TRACE to the folder with openb_node_list_gpu_node.csv and the pod lists")
	}
	nodes := readNodes(b, folder)
	for _, list := range []string{"default", "gpuspec33"} {
		b.Run(list, func(b *testing.B) {
			pods := readPods(b, folder, list)
			const firstSeed, seeds = 42, 10
			var ours, firstFit float64
			for b.Loop() {
				ours, firstFit = 0, 0
				for seed := range int64(seeds) {
					offered := workload(pods, firstSeed+seed, capacityOf(nodes))
					ours += float64(replay(b, nodes, offered))
					firstFit += float64(replayFirstFit(nodes, offered))
				}
			}
			b.ReportMetric(100*ours/seeds/float64(capacityOf(nodes)), "%-granted")
			b.ReportMetric(100*firstFit/seeds/float64(capacityOf(nodes)), "%-granted-by-first-fit")
			b.ReportMetric(0, "ns/op")
		})
	}
}

type tracePod struct {
	demand             demand.Demand
	cards, thousandths int64 // of each card
}

func (p tracePod) size() int64 { return p.cards * p.thousandths }

func readRows(tb testing.TB, folder, name string) [][]string {
	file, err := os.Open(filepath.Join(folder, name))
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	rows, err := csv.NewReader(file).ReadAll()
	if err != nil {
		tb.Fatal(err)
	}
	return rows[1:]
}

func number(tb testing.TB, text string) int64 {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		tb.Fatal(err)
	}
	return n
}

func readNodes(tb testing.TB, folder string) []demand.Instance {
	var nodes []demand.Instance
	for _, row := range readRows(tb, folder, "openb_node_list_gpu_node.csv") {
		size := "'cpu': '" + row[1] + "m', 'memory': '" + row[2] + "Mi'"
		devices := coretest.Cards(row[4], int(number(tb, row[3])), "'class': 'GPU'")
		text := coretest.Server(row[0], size, devices)
		nodes = append(nodes, coretest.Parse(tb, demand.ParseInstance, text))
	}
	return nodes
}

func readPods(tb testing.TB, folder, list string) []tracePod {
	var pods []tracePod
	for _, row := range readRows(tb, folder, "openb_pod_list_"+list+".csv") {
		pod := tracePod{cards: number(tb, row[3]), thousandths: number(tb, row[4])}
		model := cmp.Or(row[5], ".+")
		count := float64(pod.size()) / 1000
		bundle := fmt.Sprintf("{'CPU': %s, 'Memory': %s, 'GPU/%s/count': %v}", row[1], row[2], model, count)
		pod.demand = coretest.Parse(tb, demand.ParseGroup, coretest.Group("PACK", bundle)).Demand
		pods = append(pods, pod)
	}
	return pods
}

// capacityOf is in thousandths of a card, as are the results of a replay.
func capacityOf(nodes []demand.Instance) (capacity int64) {
	for _, node := range nodes {
		capacity += int64(len(node.Cards)) * 1000
	}
	return capacity
}

// workload shuffles the pods, and draws more until they ask for 130% of the capacity.
func workload(pods []tracePod, seed, capacity int64) []tracePod {
	random := rand.New(rand.NewSource(seed))
	random.Int()
	offered := slices.Clone(pods)
	random.Shuffle(len(offered), func(i, j int) { offered[i], offered[j] = offered[j], offered[i] })
	var asked int64
	for _, pod := range pods {
		asked += pod.size()
	}
	for {
		pod := pods[random.Intn(len(pods))]
		if (asked+pod.thousandths)*10 > capacity*13 {
			return offered
		}
		offered, asked = append(offered, pod), asked+pod.size()
	}
}

func replay(tb testing.TB, nodes []demand.Instance, pods []tracePod) (granted int64) {
	l := coretest.NewLab(tb)
	for _, node := range nodes {
		l.PutInstance(node)
	}
	for i, pod := range pods {
		r, id := ledger.Request{Demand: pod.demand}, strconv.Itoa(i)
		if holds, refusal := l.Try(id, r); refusal == nil {
			l.Grant(coretest.ClaimOf(id, r, holds))
			granted += pod.size()
		}
	}
	return granted
}

// replayFirstFit gives each pod the first node with room, and there the tightest cards.
func replayFirstFit(nodes []demand.Instance, pods []tracePod) (granted int64) {
	type room struct {
		millis, memory int64
		cards          []int64 // ascending
	}
	rooms := make([]room, len(nodes))
	for i, node := range nodes {
		free := slices.Repeat([]int64{api.WholeCard / 10}, len(node.Cards))
		rooms[i] = room{int64(len(node.Cores)) * 1000, node.MemoryBytes, free}
	}
	for _, pod := range pods {
		part := pod.demand.Parts[0]
		for i := range rooms {
			r := &rooms[i]
			first, _ := slices.BinarySearch(r.cards, pod.thousandths)
			if r.millis < part.CPUMillis || r.memory < part.MemoryBytes || len(r.cards)-first < int(pod.cards) ||
				(pod.cards > 0 && !part.Devices[0].Model.Matches(nodes[i].Cards[0].Model)) {
				continue
			}
			for card := range int(pod.cards) {
				r.cards[first+card] -= pod.thousandths
			}
			slices.Sort(r.cards)
			r.millis, r.memory, granted = r.millis-part.CPUMillis, r.memory-part.MemoryBytes, granted+pod.size()
			break
		}
	}
	return granted
}
