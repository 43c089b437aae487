package discover_test

import "testing"

func TestANumberAboutCardsThatIsNotTheirCountAddsNone(t *testing.T) {
	readings := map[string]reading{
		"a size as the unit": {input: "host,gpu,GPU (GB)\na,A100,80", instances: "a | 1 A100_80G"},
		"only a size":        {input: "host,GPUs (GB)\na,40", instances: "a"},
		"a model's size":     {input: "host,H100 GB,A100 size\na,80,40", instances: "a a100_size:40 h100_gb:80"},
		"a model's score":    {input: "host,H100 equivalents\na,8", instances: "a h100_equivalents:8"},
		"a model and size":   {input: "host,NVIDIA A100 80 GB\na,2", instances: "a | 2 A100_80G"},
		"display adapters": {
			input:     "host,Graphics card\na,Intel UHD 630\nb,integrated\nc,2x L4",
			instances: "a\nb\nc | 2 L4",
			note:      `"integrated" is no accelerator`,
		},
	}
	for header, attribute := range map[string]string{
		"GPU size": "gpu_size", "GPU size GB": "gpu_size_gb", "GPU capacity": "gpu_capacity", "Max GPUs": "max_gpus",
		"Logical GPUs": "logical_gpus", "Card number": "card_number", "GPU device": "gpu_device",
		"GPU config": "gpu_config", "GPU NUMA": "gpu_numa", "GPU priority": "gpu_priority",
	} {
		input := "host,gpu," + header + "\na,T4,16"
		readings[header] = reading{input: input, instances: "a " + attribute + ":16 | 1 T4"}
	}
	expectReadings(t, readings)
}

func TestAColumnAboutSomethingElseStaysText(t *testing.T) {
	expectReadings(t, map[string]reading{
		"other cards": {
			input: "host,Network cards\na,2", instances: "a network_cards:2", note: `"Network cards=gpu count"`,
		},
		"a flag":       {input: "host,has GPU\na,1", instances: "a has_gpu:1"},
		"other memory": {input: "host,cpu,Swap memory\na,8,2GB", instances: "a cpu=8 swap_memory:2GB"},
		"other cores":  {input: "host,ARM cores,CPU rank\na,2,4", instances: "a arm_cores:2 cpu_rank:4"},
		"a board":      {input: "name,block RAM,DRAM\na,4 MB,DDR4", instances: "a block_ram:4 MB dram:DDR4"},
		"a scope":      {input: "name,Memory capacity\na,10 Mpts", instances: "a memory_capacity:10 Mpts"},
		"a tap":        {input: "name,Threads\na,20", instances: "a threads:20"},
		"a switch":     {input: "name,Hosts,L4\na,24,1", instances: "a hosts:24 l4:1", note: "counts 24 machines"},
		"a limit":      {input: "host,Max RAM,Installed RAM\na,1TB,2GB", instances: "a memory=2Gi max_ram:1TB"},
	})
}

func TestCPUsCountSocketsOnlyWhereTheyAreFewerThanTheCores(t *testing.T) {
	expectReadings(t, map[string]reading{
		"per socket": {input: "host,CPUs,Cores per socket\na,8,4", instances: "a cpu=8 cores_per_socket:4"},
		"physical":   {input: "host,CPUs,Physical cores\na,8,4", instances: "a cpu=8 physical_cores:4"},
	})
}

func TestANameThatResemblesAListIsOneMachine(t *testing.T) {
	expectReadings(t, map[string]reading{
		"a series":      {input: "name,room\nDSO1000-DSO2000,B", instances: "DSO1000-DSO2000 room:B", note: "one name"},
		"a pair":        {input: "name,room\nPXI1/PXI2,B", instances: "PXI1/PXI2 room:B", note: "one name"},
		"brackets":      {input: "name,room\nrig[1-2],B", instances: "rig1 room:B\nrig2 room:B"},
		"a product":     {input: "name,gpu\n\"Z8, G4\",T4", instances: "Z8, G4 | 1 T4"},
		"unlike, hosts": {input: "name,cpu\n\"gpu1, fat2\",4", instances: "gpu1 cpu=4\nfat2 cpu=4"},
	})
}
