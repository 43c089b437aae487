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
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/core/ledger"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/demand"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/coretest"
)

// BenchmarkPackingOnTheTrace replays Alibaba's 2023 GPU cluster trace, from the
// folder that DIBS_TRACE names, by the protocol of Weng et al., "Beware of
// Fragmentation" (USENIX ATC 2023). It reports the share of GPU capacity granted,
// for each pod list in the folder.
func BenchmarkPackingOnTheTrace(b *testing.B) {
	folder := os.Getenv("DIBS_TRACE")
	if folder == "" {
		b.Skip("set DIBS_TRACE to the folder with openb_node_list_gpu_node.csv and the pod lists")
	}
	nodes := readNodes(b, folder)
	for _, list := range podLists(b, folder) {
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

func TestTraceListsAreReadByTheNamesOfTheirColumns(t *testing.T) {
	folder := t.TempDir()
	for name, text := range map[string]string{
		nodeList: "model,gpu,sn,memory_mib,cpu_milli\nT4,2,a,65536,32000\n",
		podListPrefix + "models.csv": "name,cpu_milli,memory_mib,num_gpu,gpu_milli,gpu_spec,qos\n" +
			"p,4000,1024,1,500,,LS\nq,4000,1024,1,1000,V100,LS\n",
		podListPrefix + "no_models.csv": "name,cpu_milli,memory_mib,num_gpu,gpu_milli,qos\n" +
			"p,4000,1024,1,500,LS\nq,4000,1024,1,1000,LS\n",
		podListPrefix + "short.csv": "gpu_milli,num_gpu,memory_mib,cpu_milli\n250,1,1024,4000\n",
	} {
		if err := os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	granted := map[string]int64{}
	for _, list := range podLists(t, folder) {
		granted[list] = replay(t, readNodes(t, folder), readPods(t, folder, list))
	}
	coretest.WantSame(t, granted, map[string]int64{"models": 500, "no_models": 1500, "short": 250})
}

// The names of the trace's files.
const (
	nodeList      = "openb_node_list_gpu_node.csv"
	podListPrefix = "openb_pod_list_"
)

// podLists names the pod lists in a folder.
func podLists(tb testing.TB, folder string) []string {
	files, err := os.ReadDir(folder)
	if err != nil {
		tb.Fatal(err)
	}
	var lists []string
	for _, file := range files {
		rest, isPodList := strings.CutPrefix(file.Name(), podListPrefix)
		if list, isCSV := strings.CutSuffix(rest, ".csv"); isPodList && isCSV {
			lists = append(lists, list)
		}
	}
	if lists == nil {
		tb.Fatalf("%s has no file named like %sdefault.csv", folder, podListPrefix)
	}
	return lists
}

type tracePod struct {
	bundle             string
	demand             demand.Demand
	cards, thousandths int64 // of each card
}

func (p tracePod) size() int64 { return p.cards * p.thousandths }

// readRows reads a CSV file that must have some columns. Each row has its values by the name of their column.
func readRows(tb testing.TB, folder, name string, required ...string) []map[string]string {
	file, err := os.Open(filepath.Join(folder, name))
	if err != nil {
		tb.Fatal(err)
	}
	defer file.Close()
	records, err := csv.NewReader(file).ReadAll()
	if err != nil {
		tb.Fatalf("%s: %v", name, err)
	}
	if len(records) < 2 {
		tb.Fatalf("%s needs a header and at least one row", name)
	}
	header := records[0]
	for _, column := range required {
		if !slices.Contains(header, column) {
			tb.Fatalf("%s has no column %s", name, column)
		}
	}
	var rows []map[string]string
	for _, record := range records[1:] {
		row := map[string]string{}
		for i, column := range header {
			row[column] = record[i]
		}
		rows = append(rows, row)
	}
	return rows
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
	for _, row := range readRows(tb, folder, nodeList, "sn", "cpu_milli", "memory_mib", "gpu", "model") {
		size := "'cpu': '" + row["cpu_milli"] + "m', 'memory': '" + row["memory_mib"] + "Mi'"
		devices := coretest.Cards(row["model"], int(number(tb, row["gpu"])), "'class': 'GPU'")
		text := coretest.Server(row["sn"], size, devices)
		nodes = append(nodes, coretest.Parse(tb, demand.ParseInstance, text))
	}
	return nodes
}

// readPods lets a pod use any model if its gpu_spec is empty, or the list has no such column.
func readPods(tb testing.TB, folder, list string) []tracePod {
	var pods []tracePod
	rows := readRows(tb, folder, podListPrefix+list+".csv", "cpu_milli", "memory_mib", "num_gpu", "gpu_milli")
	for _, row := range rows {
		pod := tracePod{cards: number(tb, row["num_gpu"]), thousandths: number(tb, row["gpu_milli"])}
		model := cmp.Or(row["gpu_spec"], ".+")
		count := float64(pod.size()) / 1000
		pod.bundle = fmt.Sprintf("{'CPU': %s, 'Memory': %s, 'GPU/%s/count': %v}",
			row["cpu_milli"], row["memory_mib"], model, count)
		pod.demand = coretest.Parse(tb, demand.ParseGroup, coretest.Group("PACK", pod.bundle)).Demand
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
	wasRefused := map[string]bool{}
	for i, pod := range pods {
		if wasRefused[pod.bundle] {
			continue // Nothing leaves, so it would be refused again, and wording that takes longer than a grant.
		}
		r, id := ledger.Request{Demand: pod.demand}, strconv.Itoa(i)
		holds, refusal := l.Try(id, r)
		if refusal != nil {
			wasRefused[pod.bundle] = true
			continue
		}
		l.Grant(coretest.ClaimOf(id, r, holds))
		granted += pod.size()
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
