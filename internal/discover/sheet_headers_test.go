package discover_test

import "testing"

func TestEachSpellingOfAHeaderIsReadAsItsAmount(t *testing.T) {
	readings := map[string]reading{}
	add := func(headers []string, row func(header string) string, instances string) {
		for _, header := range headers {
			readings[instances+"/"+header] = reading{input: row(header), instances: instances}
		}
	}
	cards := []string{
		"gpu_num", "GPUnum", "gpu_cnt", "GPU cards", "No. of GPU cards", "GPUs/node", "GPUs per server", "Total GPUs",
		"n_gpu", "Installed GPUs", "Number of accelerators", "Graphics cards", "card count", "nb_gpu", "GPU amount",
	}
	add(cards, func(h string) string { return "host,gpu model," + h + "\na,H100,8" }, "a | 8 H100")
	add(cards, func(h string) string { return "host," + h + "\na,8" }, "a | 8 UNKNOWN class=GPU")
	add([]string{"Graphics card", "Card type", "GPU models", "GPU configuration", "Accelerator name"},
		func(h string) string { return "host," + h + "\na,2x L4" }, "a | 2 L4")
	add([]string{"H100", "H100 GPUs", "num_h100"},
		func(h string) string { return "host," + h + ",L4\na,8,0\nb,,2" }, "a | 8 H100\nb | 2 L4")
	add([]string{
		"cpu_num", "Processors", "ncpus", "Total cores", "Cores/node", "Physical cores", "CPU threads", "nproc",
		"Number of CPU cores", "vCPU count",
	}, func(h string) string { return "host," + h + "\na,48" }, "a cpu=48")
	add([]string{"Memory Configuration (GB)", "Installed RAM (GB)", "host_mem_gb", "DRAM [GiB]", "Memory/node GB"},
		func(h string) string { return "host," + h + "\na,256" }, "a memory=256Gi")
	add([]string{"Compute Nodes", "Hosts", "Servers", "GPU node", "System", "Workstation", "Node list", "FQDN"},
		func(h string) string { return h + ",cpu\na,4" }, "a cpu=4")
	add([]string{"2x32", "2 x 32", "2×32 cores", "32x2", "2*32c", "64 (2x32)", "2x 32-core"},
		func(cell string) string { return "host,cores\na," + cell }, "a cpu=64")
	add([]string{"8x32GB", "8 x 32 GB DDR4 3200MHz", "256 GB (8x32 GB)"},
		func(cell string) string { return "host,RAM\na," + cell }, "a memory=256Gi")
	add([]string{"n1;n2", `"n1, n2"`, "n1 n2", "n1/n2", "n1-n2", "n1 to n2", "n1..2", "n{1..2}", "n1 and n2", "n[1-2]"},
		func(cell string) string { return "host,cpu\n" + cell + ",4" }, "n1 cpu=4\nn2 cpu=4")
	expectReadings(t, readings)
}

func TestAColumnThatLooksLikeAnAmountIsNeverKeptAsTextSilently(t *testing.T) {
	expectReadings(t, map[string]reading{
		"cards":  {input: "host,gpu,GPUs fitted\na,L4,4", refusal: `pass --column "GPUs fitted=gpu count"`},
		"cores":  {input: "host,Usable cores\na,60", refusal: `column B ("Usable cores"): This column could be`},
		"memory": {input: "host,Usable RAM\na,500 GB", refusal: `pass --column "Usable RAM=memory"`},
		"as advised": {
			input:     "host,gpu,GPUs fitted\na,L4,4",
			options:   options{Columns: map[string]string{"GPUs fitted": "gpu count"}},
			instances: "a | 4 L4",
		},
		"no unit": {input: "host,host_mem\na,512", refusal: `column B ("host_mem"): "512" has no unit`},
		"two kinds of core": {
			input: "host,Physical cores,Logical cores\na,8,16", instances: "a cpu=8 logical_cores:16",
		},
		"two counts of cores": {input: "host,Physical cores,Total cores\na,8,16", refusal: "both give the cpu"},
		"no sockets":          {input: "host,Cores per socket\na,32", refusal: `column B ("Cores per socket")`},
		"a sum or not":        {input: "host,Total GPUs\nn[1-2],8", refusal: "or for all of them"},
		"an index":            {input: "host,GPU number,gpu\na,0,T4\na,1,T4", refusal: `"GPU number=gpu index"`},
		"another measure":     {input: "host,GPU power,CPU GHz\na,70,3", instances: "a cpu_ghz:3 gpu_power:70"},
		"a second column":     {input: "host,gpus,GPUs fitted\na,2x L4,4", instances: "a gpus_fitted:4 | 2 L4"},
		"equipment": {
			input:     "name,memory depth,card,video,processor\na,62,12,1,68000",
			instances: "a card:12 memory_depth:62 processor:68000 video:1",
		},
		"a flag":             {input: "host,GPU node\na,1", instances: "a gpu_node:1"},
		"processors by name": {input: "host,Processors\na,2x Xeon 8480", instances: "a processors:2x Xeon 8480"},
		"sockets": {
			input: "host,Sockets,Cores per socket\na,2,32", instances: "a cpu=64 cores_per_socket:32 sockets:2",
		},
		"CPUs as sockets":       {input: "host,CPUs,Cores/CPU\na,2,32", instances: "a cpu=64 cores_cpu:32 cpus:2"},
		"cores over sockets":    {input: "host,CPUs,Total cores\na,2,64", instances: "a cpu=64 cpus:2"},
		"cores over processors": {input: "host,Processors,Total cores\na,2,64", instances: "a cpu=64 processors:2"},
	})
}

func TestARowOfSeveralMachinesGivesThatManyOrAnError(t *testing.T) {
	expectReadings(t, map[string]reading{
		"counted range": {input: "Nodes,Node list\n2,box11-12", instances: "box11 nodes:2\nbox12 nodes:2"},
		"counted names": {input: "host,Nodes\n\"ant, bee\",2", instances: "ant nodes:2\nbee nodes:2"},
		"rack and slot": {input: "host,cpu\ngpu1-2,4", instances: "gpu1-2 cpu=4"},
		"one, counted":  {input: "host,Nodes\ngpu1-2,1", instances: "gpu1-2 nodes:1"},
		"a name":        {input: "name,room\n\"Scope 2, bench 4\",B1", instances: "Scope 2, bench 4 room:B1"},
		"unclear list":  {input: "host,cpu\nbox11-12;box20,4", refusal: `is a list, in which "box11-12" could be`},
		"a class": {
			input: "name,Node count,gpus\nlarge,12,8", refusal: `counts 12 machines, and "large" names 1`,
		},
		"miscounted": {input: "host,# nodes\nn[1-4],3", refusal: "counts 3 machines"},
	})
}

func TestAHostIsToldFromARowOfTotalsByItsNumbers(t *testing.T) {
	const hosts = "host,cpu,gpus\na,8,2\nb,8,2\n"
	const both = "a cpu=8 | 2 UNKNOWN class=GPU\nb cpu=8 | 2 UNKNOWN class=GPU"
	expectReadings(t, map[string]reading{
		"adds up":      {input: hosts + "sum,16,4", instances: both, note: "a row of totals"},
		"on top":       {input: "host,cpu,gpus\nsum,16,4\na,8,2\nb,8,2", instances: both},
		"subtotals":    {input: "host,cpu,gpus\na,8,2\nsum,8,2\nb,8,2\nsum,8,2", instances: both},
		"stale":        {input: hosts + "total,12,3", instances: both},
		"capitalised":  {input: hosts + "Total,,2", instances: both},
		"like another": {input: hosts + "sum,8,0", instances: both + "\nsum cpu=8", note: "is no total"},
		"named total":  {input: hosts + "total,4,0", instances: both + "\ntotal cpu=4"},
		"either":       {input: hosts + "sum,12,3", refusal: `row 4: "sum" could be a machine`},
	})
}
