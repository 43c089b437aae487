package discover_test

import (
	"strings"
	"testing"
)

func TestSpreadsheetsAsPeopleSaveThemGiveTheSameFleet(t *testing.T) {
	semicolons := replacing(",", ";", ".", ",")
	for how, save := range map[string]func(string) string{
		"clean":                 replacing(),
		"semicolons":            replacing(",", ";"),
		"tabs":                  replacing(",", "\t"),
		"decimal commas":        semicolons,
		"quoted decimal commas": replacing("3.84", `"3,84"`, "1.5", `"1,5"`, "0.96", `"0,96"`),
		"separator hint":        func(text string) string { return "sep=;\n" + semicolons(text) },
		"title": func(text string) string {
			return "Name of site: Lab 3,,\nHost,inventory\n,,,\n\n" + text
		},
		"empty rows":              replacing("\n", "\n\n,,,,,,\n"),
		"a rule under the header": replacing("rack\n", "rack\n---,-,-,,,\n"),
		"empty columns":           func(text string) string { return "," + strings.ReplaceAll(text, "\n", ",,\n,") },
		"header case and spaces": replacing(
			"name,cpu,memory (GiB)", " Host Name , CPUs,MEMORY_GIB", "gpu model,gpu count,rack",
			"GPU-Model,# of GPUs, Rack ",
		),
		"units in cells": replacing(
			" (GiB)", "", "1536", "1.5 TB", "512", "512 GB", "256", "256Gi", "3.84", "3840GB",
		),
		"units in a second row":    replacing(" (GiB)", "", "rack\n", "rack\n,,[GB]\n"),
		"units in both rows":       replacing("rack\n", "rack\n,cores,GiB,TB\n"),
		"thousands":                replacing("1536", `"1,536"`),
		"thousands by spaces":      replacing("1536", "1\u202f536"),
		"counts with decimals":     replacing("128", "128.0", ",8,", ",8.00,"),
		"wide digits":              replacing("128", "１２８"),
		"product names":            replacing("H100", "NVIDIA H100 80GB HBM3", "A100_80G", "A100 80GB PCIe"),
		"lower-case models":        replacing("H100", "h100", "A100_80G", "a100-80g"),
		"kinds of memory and disk": replacing("1536", "1536 GB DDR5-4800 ECC", "3.84", "3.84TB NVMe SSD"),
		"a model and a count":      replacing("gpu model,gpu count", "GPU,# GPUs"),
		"headers from R":           replacing("memory (GiB)", "memory.GiB.", "gpu model", "gpu.model"),
		"headers from a script":    replacing("name,", "host,", "gpu model,gpu count", "gpu_name,gpu_count"),
		"a vendor in the title": func(text string) string {
			return "NVIDIA cluster\n" + strings.Replace(text, "name", "host", 1)
		},
		"labelled totals": func(text string) string {
			return text + "r1 Total,128,1536,,,8,\nTotal (3 nodes),224,2304,,,12,\nSumme,224,,,,,\n"
		},
		"missing values":        replacing(",,,", ",[N/A],n/a,"),
		"missing values from R": replacing(",,,", ",NA,NA,"),
		"zero cards":            replacing(",,,", ",none,0,"),
		"totals and a footer": func(text string) string {
			return text + "Total,224,2304,,,12,\nExported on Monday\n"
		},
		"a header on a later page": replacing(
			"cpu-01", "name,cpu,memory (GiB),disk (TB),gpu model,gpu count,rack\ncpu-01",
		),
	} {
		t.Run(how, func(t *testing.T) {
			expectInstances(t, mustRead(t, options{}, save(fixture(t, "sheet.csv"))),
				"gpu-01 cpu=128 memory=1536Gi disk=3840G rack:r1 | 8 H100",
				"gpu-02 cpu=64 memory=512Gi disk=1500G rack:Zürich | 4 A100_80G",
				"cpu-01 cpu=32 memory=256Gi disk=960G rack:007")
		})
	}
}

func TestSpreadsheetsDescribeCardsInManyWays(t *testing.T) {
	expectReadings(t, map[string]reading{
		"count beside the model": {
			input: "name,gpus\na,8x H100\nb,H100 x 8\nc,H100:8\nd,8 × h100\n" +
				"e,H100 (8)\nf,8 H100\ng,H100x8\nh,2x RTX 2070",
			instances: "a | 8 H100\nb | 8 H100\nc | 8 H100\nd | 8 H100\n" +
				"e | 8 H100\nf | 8 H100\ng | 8 H100\nh | 2 RTX_2070 class=GPU",
			note: `row 9: "RTX 2070" is not in the catalog, so it is a custom device`,
		},
		"two kinds in a cell": {
			input:     "name,gpu\na,4x L4 + 2x T4",
			instances: "a | 4 L4 | 2 T4",
			note:      "does not say which card has which index",
		},
		"a row for each kind": {input: "name,cpu,model,qty\na,8,L4,4\na,,T4,2", instances: "a cpu=8 | 4 L4 | 2 T4"},
		"a row for each card": {
			input:     "host,gpu,gpu index,gpu uuid\na,T4,2,GPU-x\na,T4,3,GPU-y",
			instances: "a | 2 T4 indices=[2 3] uuids=[GPU-x GPU-y]",
		},
		"modes": {
			input:     "name,gpu,mig,shares,drain\na,2x H100,yes,,no\nb,1x T4,,4,x",
			instances: "a | 2 H100 mig=true\nb drain=true | 1 T4 shares=4",
		},
		"slices": {
			input:     "name,accelerators,tpu topology,tpu slice\na,4x v5p,2x2x2,s",
			instances: "a | 4 V5P partition=2x2x2 slice=s",
		},
		"class": {
			input: "name,model,count,class\na,Wormhole,2,npu", instances: "a | 2 Wormhole class=NPU",
		},
		"size by memory": {input: "name,gpu,vram\na,2x A100,80 GB", instances: "a | 2 A100_80G"},
		"size unstated": {
			input: "name,gpu\na,2x A100", instances: "a | 2 A100", note: `--model "A100=A100_80G"`,
		},
		"count alone": {
			input: "name,gpus\na,4", instances: "a | 4 UNKNOWN class=GPU", note: "--model UNKNOWN=NAME",
		},
		"count with model": {
			input:     "name,gpus\na,4",
			options:   options{Models: map[string]string{"unknown": "l40s"}},
			instances: "a | 4 L40s",
		},
		"model alone": {
			input: "name,gpu\na,T4", instances: "a | 1 T4", note: "row 2: A model without a count is one card",
		},
		"equipment": {
			input:     "name,type,model,class\ns1,scope,MSO54,A",
			instances: "s1 type=scope class:A model:MSO54",
			note:      `kept as attributes: "model" and "class"`,
		},
		"counted equipment": {input: "name,model,qty\nscopes,MSO54,2", instances: "scopes model:MSO54 qty:2"},
		"a total station":   {input: "name,room\nTotal station,B12", instances: "Total station room:B12"},
		"named like a card": {
			input: "name,room\nTITAN Krios,B12\nCentrifuge,B14", instances: "TITAN Krios room:B12\nCentrifuge room:B14",
		},
		"named by address":   {input: "host,gpu,qty\n10.0.0.1,NVIDIA L4,2", instances: "10.0.0.1 | 2 L4"},
		"cells like headers": {input: "host,role,queue\nn1,server,gpu", instances: "n1 queue:gpu role:server"},
		"a server's model":   {input: "name,model,gpu\na,DGX H100,8x H100", instances: "a model:DGX H100 | 8 H100"},
		"model beside a count": {
			input: "name,model,gpus\na,PowerEdge R750,4", instances: "a model:PowerEdge R750 | 4 UNKNOWN class=GPU",
		},
		"a processor's model": {
			input:     "name,CPU,cores\na,2x AMD EPYC 7763,128\nb,,4",
			instances: "a cpu=128 cpu:2x AMD EPYC 7763\nb cpu=4",
			note:      `kept as attributes: "cpu"`,
		},
		"a site's own class": {input: "name,gpu,class\na,1x T4,production", instances: "a class:production | 1 T4"},
		"sizes are not counts": {
			input:     "name,gpu\na,\"4x A100, 80 GB\"\nb,32 GB V100\nc,3090 x2",
			instances: "a | 4 A100_80G\nb | 1 V100\nc | 2 3090 class=GPU",
		},
		"kinds with a slash": {
			input: "name,gpu\na,2x A100 80GB / 1x RTX 3090", instances: "a | 2 A100_80G | 1 RTX_3090 class=GPU",
		},
		"said to have none": {
			input: "name,cpu,ram,gpu\na,NA,NULL,CPU only\nb,2,NaN,No GPU", instances: "a\nb cpu=2",
		},
		"named for a card": {input: "name,index\nh100-01,0", instances: "h100-01 index:0"},
		"core list": {
			input: "name,cores\na,\"4-63,68-127\"\nb,64", instances: "a cores=4-63,68-127\nb cpu=64",
		},
		"host range": {
			input: "name,cpu\nn[09-10],4", instances: "n09 cpu=4\nn10 cpu=4", note: "a range of 2 hosts",
		},
		"a count last":         {input: "name,gpu\na,T4 4x", instances: "a | 4 T4"},
		"lanes are not counts": {input: "name,gpu\na,L4 24 GB PCIe x16", instances: "a | 1 L4"},
		"a radio, or a card": {
			input:     "name,model,qty\na,USRP B200,2",
			instances: "a | 2 B200",
			note: `column B ("model"): This is read as the model of cards. ` +
				`If it is the machine's, pass --column "model=attribute"`,
		},
		"commented out": {
			input: "name,cpu\n#a,1\n#2,2", instances: "#2 cpu=2", note: "row 2: This is a comment",
		},
		"a count in words": {input: "name,gpu\na,4 GPUs", instances: "a | 4 UNKNOWN class=GPU"},
		"one of two alike": {
			input:     "name,GPU,GPU #\na,T4,0\na,T4,1",
			options:   options{Columns: map[string]string{"GPU #": "gpu index"}},
			instances: "a | 2 T4",
		},
		"chosen columns": {
			input:     "sn,cpu_milli,RAM,CPU,price\na,1500,64,Xeon,9",
			instances: "a cpu=1 memory=64Gi cpu:Xeon",
			note:      "a fraction of one is left out",
			options: options{
				Columns: map[string]string{"sn": "name", "ram": "memory GB", "cpu": "attribute", "price": "ignore"},
			},
		},
	})
}

func TestNothingInASpreadsheetIsDroppedSilently(t *testing.T) {
	fleet := mustRead(
		t, options{}, "Our fleet\nname,memory,,disk\n# spare\na,1 GB,note,1 TB\nSecond floor\nTotal,1 GB\n",
	)
	expectInstances(t, fleet, "a memory=1Gi disk=1T")
	expectNotes(t, fleet, `row 1: "Our fleet" is above the header`, "row 3: This is a comment",
		"column C: This column has no header",
		`row 5: "Second floor" stands alone`, "row 6: This is a row of totals",
		"For memory, MB, GB and TB are read as powers of 1024",
		"For disk, MB, GB and TB are read as powers of 1000")
}

func TestAnAmbiguousSpreadsheetNamesTheRowTheColumnAndTheCause(t *testing.T) {
	expectReadings(t, map[string]reading{
		"decimal mark": {
			input:   "name;RAM\n\na;1,024 GB",
			refusal: `row 3, column B ("RAM"): "1,024" is 1024 with a decimal point and 1.024 with a decimal comma`,
		},
		"mark given": {
			input: "name;RAM\na;1.024 GB", options: options{Decimal: ","}, instances: "a memory=1Ti",
		},
		"mark shown": {input: "name;RAM\na;1.024 GB\nb;0,5 GB", instances: "a memory=1Ti\nb memory=512Mi"},
		"marks at odds": {
			input: "name;RAM\na;1.024 GB\nb;0,5 GB\nc;0.5 GB", refusal: `row 2, column B ("RAM"): "1.024" is`,
		},
		"no unit":      {input: "name,Memory\na,512", refusal: `row 2, column B ("Memory"): "512" has no unit`},
		"unknown unit": {input: "name,Memory\na,512 cores", refusal: "has no known unit"},
		"negative":     {input: "name,gpus\na,-1", refusal: `column B ("gpus"): "-1" is not a whole number`},
		"part of a card": {
			input: "name,gpu model,gpu count\na,T4,0.5", refusal: `column C ("gpu count"): "0.5" is not a whole number`,
		},
		"processor": {input: "name,CPU\na,Xeon 8480\nb,64", refusal: `--column "CPU=attribute"`},
		"too many cores": {
			input: "name,CPU\na,5000", refusal: `row 2, column B ("CPU"): "5000" is more than the limit`,
		},
		"two name columns": {
			input: "name,host\na,b", refusal: `row 1, column B ("host"): This and column A ("name") both give the name`,
		},
		"two models": {
			input: "name,gpu\na,H100/H200", refusal: `row 2, column B ("gpu"): "H100/H200" could be H100 or H200`,
		},
		"two model columns": {
			input:   "name,gpu model,gpu\na,H200,8x H100",
			refusal: `Both this and column B ("gpu model") could name the cards`,
		},
		"a kind uncounted": {
			input:   "name,gpu\na,2x A100 + RTX 3090",
			refusal: `row 2, column B ("gpu"): "2x A100 + RTX 3090" names several cards or counts`,
		},
		"kinds run together": {input: "name,gpu\na,2x A100 1x RTX 3090", refusal: "names several cards or counts"},
		"a count inside":     {input: "name,gpu\na,A100 x4 80GB", refusal: "names several cards or counts"},
		"count or size": {
			input:   "name,gpu\na,V100 (32)",
			refusal: `row 2, column B ("gpu"): In "V100 (32)", 32 could be a count or a size`,
		},
		"a loose number": {
			input: "name,gpu\na,A100 - 4", refusal: `row 2, column B ("gpu"): "A100 - 4" may hold a count`,
		},
		"a count as a word": {input: "name,gpu\na,Dual RTX 4090", refusal: "may hold a count"},
		"a range of counts": {input: "name,gpu\na,4-8x T4", refusal: "may hold a count"},
		"no answer": {
			input: "name,gpu\na,Yes", refusal: `row 2, column B ("gpu"): "Yes" neither counts nor names cards`,
		},
		"count or index": {
			input:   "name,GPU #,gpu model\na,0,T4\na,1,T4",
			refusal: `row 3, column A ("name"): "a" is also in row 2, which counts 0 cards`,
		},
		"several disks":      {input: "name,storage\na,2x 3.84 TB", refusal: `--column "storage=attribute"`},
		"no column of names": {input: "IP,GPU,Count\n10.0.0.1,NVIDIA L4,2", refusal: "--column HEADER=name"},
		"type or card": {
			input:   "name,type,gpus\na,H100,8",
			refusal: `row 2, column B ("type"): "H100" could describe the machine or its cards`,
		},
		"unknown vendor": {
			input:   "name,model,qty\na,MSO54,2\nb,T4,1",
			refusal: `row 2, column B ("model"): "MSO54" is not in the catalog, and nothing says`,
		},
		"count left empty": {input: "name,gpu model,gpu count\na,T4,", refusal: `"T4" has no count in this row`},
		"counts at odds": {
			input: "name,gpu,gpu count\na,2x T4,4", refusal: "This counts 2 cards, and another column 4",
		},
		"duplicate row": {
			input: "name,gpu\na,2x T4\na,2x t4", refusal: `row 3, column A ("name"): "a" is also in row 2`,
		},
		"rows at odds": {
			input:   "name,cpu,gpu\na,8,2x T4\na,4,1x L4",
			refusal: `row 3, column B ("cpu"): "a" has "4" here and "8" in an earlier row`,
		},
		"merged cells": {input: "name,gpu\na,T4\n,L4", refusal: `row 3, column A ("name"): This row has no name`},
		"unquoted comma": {
			input: "name,disk\na,1,5 TB", refusal: "row 2: This row has 3 cells, and the header has 2",
		},
		"open quote": {
			input:   "name,note\na,\"oops\nb,fine\nc,fine\n",
			refusal: "row 2: A cell starts with a quote that does not close",
		},
		"inches":          {input: "name,note\na,19\" rack\nb,x", instances: "a note:19\" rack\nb note:x"},
		"rows, not lines": {input: "name,note,cpu\na,\"two\nlines\",1\nb,,x", refusal: `row 3, column C ("cpu")`},
		"endless row": {
			input: "name,note\na" + strings.Repeat(",", 3<<20), refusal: "row 2: This row is past the limit of 2 MiB",
		},
		"too many cards":    {input: "name,gpu\na,999999999x T4", refusal: "more than the limit of 256 devices"},
		"card on two hosts": {input: "name,gpu,gpu uuid\na,T4,GPU-x\nb,T4,gpu-X", refusal: `is on both "a" and "b"`},
		"overfull slice": {
			input: "name,gpu,tpu topology,tpu slice\nn[1-3],4x v5p,2x2x2,s", refusal: `does not fit the slice "s"`,
		},
		"the provider's own": {
			input:   "name,gpu,mig,shares\na,1x H100,yes,4",
			refusal: "row 2: devices[0].shares: A card serves MIG partitions or shares, not both",
		},
	})
}
