package discover_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/discover"
)

const smiCards = " | 2 H100 uuids=[GPU-000000a0 GPU-000000a1] | 1 A100_80G mig=true uuids=[GPU-000000a2]" +
	" | 1 RTX_4090 class=GPU uuids=[GPU-000000a3]"

func TestEachFormOfNvidiaSMIGivesTheSameCards(t *testing.T) {
	query := fixture(t, "smi-query.csv")
	_, rows, _ := strings.Cut(query, "\n")
	fields := strings.Split("index,name,uuid,memory.total,mig.mode.current", ",")
	expectReadings(t, map[string]reading{
		"-L": {
			input: fixture(t, "smi-list.txt"), instances: "in0" + smiCards, note: "named for the file",
		},
		"csv": {
			input:     query,
			options:   options{Name: "a"},
			instances: "a" + smiCards,
			note:      "Cards in MIG mode get mig = true",
		},
		"nounits":  {input: strings.ReplaceAll(query, " MiB,", ","), instances: "in0" + smiCards},
		"resaved":  {input: strings.ReplaceAll(query, ", ", ";"), instances: "in0" + smiCards},
		"noheader": {input: rows, options: options{Query: fields}, instances: "in0" + smiCards},
		"noheader, nounits": {
			input: strings.ReplaceAll(rows, " MiB", ""), options: options{Query: fields}, instances: "in0" + smiCards,
		},
		"fields not named": {
			input:     replacing("Enabled", "Disabled")(rows),
			instances: "in0" + strings.Replace(smiCards, " mig=true", "", 1),
			note:      "column D; column E: This field is left out",
		},
		"a mode not named": {
			input: rows, refusal: `row 3, column E: With no header, "Enabled" could be MIG mode or another`,
		},
		"names alone": {input: "name\nTesla T4\nTesla T4\n", instances: "in0 | 2 T4"},
		"a warning among names": {
			input:     "name\nTesla T4\nTesla T4\nWARNING: infoROM is corrupted",
			instances: "in0 | 2 T4",
			note:      "is not a card",
		},
		"an odd name first": {
			input: "0, P106-100, 6080 MiB\n1, Tesla T4, 15360 MiB", instances: "in0 | 1 P106-100 class=GPU | 1 T4",
		},
		"an older driver": {input: "index, name\n0, A40", instances: "in0 | 1 A40 class=GPU"},
		"maybe not an index": {
			input: "34, Tesla T4\n35, Tesla T4\n", instances: "in0 | 2 T4", note: "no field is surely the index",
		},
		"no memory": {input: "name, memory.total [MiB]\nNVIDIA GB10, [N/A]", instances: "in0 | 1 GB10"},
		"size by memory": {
			input: "name, memory.total [MiB]\nNVIDIA H100, 95830 MiB", instances: "in0 | 1 H100_NVL class=GPU",
		},
		"a gap in indices": {
			input: "index, name\n1, Tesla T4\n3, Tesla T4", instances: "in0 | 2 T4 indices=[1 3]",
		},
		"pdsh": {
			input: "a: GPU 0: Tesla T4 (UUID: GPU-1)\nb: GPU 0: NVIDIA A30 (UUID: GPU-2)\n" +
				"a: GPU 1: Tesla T4 (UUID: GPU-3)\nb:   MIG 1g.6gb Device 0: (UUID: MIG-4)",
			instances: "a | 2 T4 uuids=[GPU-1 GPU-3]\nb | 1 A30 class=GPU mig=true uuids=[GPU-2]",
		},
		"unknown MIG geometry": {
			input:     "name, mig.mode.current\nNVIDIA PG506, Enabled\nNVIDIA PG506, Disabled",
			instances: "in0 | 2 PG506 class=GPU drained=[0]",
			note:      "these cards are drained",
		},
		"two machines": {
			input: fixture(t, "smi-list.txt") + fixture(t, "smi-list.txt"), refusal: "line 7: Card 0 is listed twice",
		},
		"two without a header": {
			input: "0, Tesla T4\n1, Tesla T4\n0, Tesla T4\n1, Tesla T4", refusal: "row 3: Card 0 is listed twice",
		},
		"two without an index": {
			input: "name\nTesla T4\nname\nTesla T4", refusal: "row 4: The listing breaks off above this card",
		},
		"below its command": {
			input:     "$ nvidia-smi --query-gpu=index,name,memory.total --format=csv,noheader\n0, Tesla T4, 15360 MiB",
			instances: "in0 | 1 T4",
			note:      "row 1: ",
		},
		"a lost card": {
			input:   "index, name\n0, Tesla T4\n1, [GPU is lost]",
			refusal: `row 3, column B ("name"): nvidia-smi reports "[GPU is lost]"`,
		},
		"line cut": {
			input:   "GPU 0: Tesla T4 (UUID: GPU-1)\nGPU 1: Tesla T4 (UU",
			refusal: `line 2: "GPU 1: Tesla T4 (UU" is not a whole entry`,
		},
		"row cut": {input: query + "4, Tesla T4", refusal: "row 6: This row has 2 fields, and the others 5"},
		"a failed card": {
			input:   query + "Unable to determine the device handle for GPU4: Unknown Error",
			refusal: "remove the line to go without the card",
		},
	})
}

func TestNvidiaSMIOnStandardInputNeedsAName(t *testing.T) {
	_, err := discover.Read(options{}, discover.Source{Reader: strings.NewReader(fixture(t, "smi-list.txt"))})
	if err == nil || !strings.Contains(err.Error(), "Pass --name") {
		t.Errorf("got %v", err)
	}
}

func TestSeveralSourcesMakeOneFleet(t *testing.T) {
	expectInstances(
		t, mustRead(t, options{}, "GPU 0: Tesla T4 (UUID: GPU-1)", "name,cpu\nb,2"), "in0 | 1 T4 uuids=[GPU-1]",
		"b cpu=2",
	)
	_, err := read(options{}, "NodeName=b", "name\nb")
	if err == nil || !strings.Contains(err.Error(), `in1.txt, row 2: "b" is already in in0.txt, line 1`) {
		t.Errorf("got %v", err)
	}
}

func TestListingsGatheredFromSeveralMachinesGiveAnInstanceForEach(t *testing.T) {
	above := func(heading string) func(host, listing string) string {
		return func(host, listing string) string { return strings.ReplaceAll(heading, "HOST", host) + "\n" + listing }
	}
	before := func(prefix string) func(host, listing string) string {
		return func(host, listing string) (text string) {
			for line := range strings.Lines(listing) {
				text += strings.ReplaceAll(prefix, "HOST", host) + line
			}
			return text
		}
	}
	for how, label := range map[string]func(host, listing string) string{
		"hostname": above("HOST"),
		"echo":     above("\n=== HOST ==="),
		"ssh":      above("HOST:\nWarning: Permanently added 'HOST' (ED25519) to the list of known hosts."),
		"tail":     above("==> HOST.txt <=="),
		"dshbak":   above("----------------\nHOST\n----------------"),
		"ansible":  above("HOST | CHANGED | rc=0 >>"),
		"pssh":     above("[1] 12:00:01 [SUCCESS] HOST"),
		"prompt":   above("[root@HOST ~]# nvidia-smi"),
		"pdsh":     before("HOST: "),
	} {
		for form, listing := range map[string]string{
			"-L":       "GPU 0: NVIDIA L4 (UUID: GPU-1@)\nGPU 1: NVIDIA L4 (UUID: GPU-2@)\n",
			"csv":      "index, name, memory.total [MiB]\n0, NVIDIA L4, 23034 MiB\n1, NVIDIA L4, 23034 MiB\n",
			"noheader": "0, NVIDIA L4\n1, NVIDIA L4\n",
			"names":    "name\nNVIDIA L4\nNVIDIA L4\n",
		} {
			t.Run(how+"/"+form, func(t *testing.T) {
				fleet := mustRead(
					t, options{},
					label(
						"gpu-01.lab", strings.ReplaceAll(listing, "@", "a"),
					)+label("gpu-02", strings.ReplaceAll(listing, "@", "b")),
				)
				for i := range fleet.Instances {
					fleet.Instances[i].Devices[0].UUIDs = nil
				}
				expectInstances(t, fleet, "gpu-01.lab | 2 L4", "gpu-02 | 2 L4")
			})
		}
	}
	const card = "GPU 0: Tesla T4 (UUID: GPU-%d)\n"
	expectReadings(t, map[string]reading{
		"one without cards": {
			input:     fmt.Sprintf("a\n"+card+"b\nNo devices were found\nc\n"+card, 1, 2),
			instances: "a | 1 T4 uuids=[GPU-1]\nc | 1 T4 uuids=[GPU-2]",
			note:      `line 3: "b" is not a card`,
		},
		"names below": {
			input: fmt.Sprintf(card+"a\n"+card+"b\n"+card+"c\n", 1, 2, 3), refusal: "line 3: Card 0 is listed twice",
		},
	})
}
