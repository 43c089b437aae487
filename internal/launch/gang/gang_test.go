package gang_test

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/shell"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/launch/gang"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/launchtest"
)

func render(t *testing.T, allocations, options string) (gang.Gang, api.Problems) {
	t.Helper()
	list := launchtest.Parse[[]api.Allocation](t, "["+allocations+"]")
	return gang.Render(list, launchtest.Parse[gang.Options](t, options))
}

func TestGangRanksInstancesInOrderOfFirstUse(t *testing.T) {
	got, problems := render(t, `
		{'instance': 'n2', 'attributes': {'ip': '10.0.0.2'}, 'cores': [4], 'devices': [{'index': 0}]},
		{'instance': 'n1', 'attributes': {'ip': ' 10.0.0.1 '}, 'devices': [{'index': 0}, {'index': 1}]},
		{'instance': 'n2', 'attributes': {'ip': '10.0.0.2'}, 'cores': [5], 'devices': [{'index': 1}]}`,
		`'address_attribute': 'ip', 'port': 1234`)
	launchtest.ExpectNoProblems(t, problems)
	launchtest.ExpectPhrases(t, got.Warnings)
	launchtest.Expect(t, "hostfile", got.Hostfile, "10.0.0.2 slots=2\n10.0.0.1 slots=2\n")
	launchtest.Expect(t, "MPICH's hostfile", got.MPICHHostfile, "10.0.0.2:2\n10.0.0.1:2\n")

	const torchrun = "torchrun --nnodes=2 --node_rank=1 --nproc_per_node=2 --master_addr=10.0.0.2 --master_port=1234"
	launchtest.Expect(t, "second node", got.Nodes[1], gang.Node{
		Instance: "n1", Address: "10.0.0.1", Rank: 1, Processes: 2,
		Env: map[string]string{
			"MASTER_ADDR": "10.0.0.2", "MASTER_PORT": "1234",
			"NNODES": "2", "NODE_RANK": "1", "NPROC_PER_NODE": "2", "WORLD_SIZE": "4",
			"CUDA_VISIBLE_DEVICES": "0,1", "CUDA_DEVICE_ORDER": "PCI_BUS_ID",
		},
		Torchrun: strings.Fields(torchrun),
		Command: "env CUDA_DEVICE_ORDER=PCI_BUS_ID CUDA_VISIBLE_DEVICES=0,1 MASTER_ADDR=10.0.0.2 MASTER_PORT=1234 " +
			"NNODES=2 NODE_RANK=1 NPROC_PER_NODE=2 WORLD_SIZE=4 " + torchrun,
	})
	launchtest.ExpectPhrases(t, []string{got.Nodes[0].Command}, " taskset -c 4-5 torchrun --nnodes=2 --node_rank=0 ")
}

func TestANodeRunsOneProcessForEachAcceleratorOrCoreAndSeesOnlyItsOwn(t *testing.T) {
	const mig = `'model': 'A100', 'partition': '3g.20gb', 'uuid': 'GPU-a'`
	for _, c := range []struct {
		allocation string
		processes  int
		variable   string
		warnings   []string
	}{
		{`'type': 'board'`, 1, "CUDA_VISIBLE_DEVICES=", nil},
		{`'cores': [2, 3, 4]`, 3, "CUDA_VISIBLE_DEVICES=", nil},
		{`'cpu_millis': 2500`, 2, "CUDA_VISIBLE_DEVICES=", nil},
		{`'devices': [{'index': 2}, {'index': 3}]`, 2, "CUDA_VISIBLE_DEVICES=2,3", []string{`"n1" has the cards 2-3`}},
		{`'devices': [{'shared': true}, {'shared': true}]`, 1, "CUDA_VISIBLE_DEVICES=0", []string{"only a part"}},
		{
			`'devices': [{` + mig + `, 'start': 0}, {` + mig + `, 'start': 4}]`, 2,
			"CUDA_VISIBLE_DEVICES=", []string{"other people's partitions"},
		},
		{`'devices': [{'model': 'Trn1'}, {'model': 'Trn1', 'index': 1}]`, 4, "NEURON_RT_VISIBLE_CORES=0-3", nil},
		{`'devices': [{'model': 'Trn2'}]`, 1, "CUDA_VISIBLE_DEVICES=", []string{"No variable is known"}},
		{`'devices': [{'model': 'MI300X', 'uuid': '7f'}]`, 1, "ROCR_VISIBLE_DEVICES=0", []string{"some other card"}},
		{`'devices': [{'uuid': 'GPU-{{7*7}}'}]`, 1, "CUDA_VISIBLE_DEVICES=0", []string{"as a template"}},
	} {
		got, problems := render(t, `{'instance': 'n1', `+c.allocation+`}`, ``)
		launchtest.ExpectNoProblems(t, problems)
		node := got.Nodes[0]
		name, _, _ := strings.Cut(c.variable, "=")
		if value, set := node.Env[name]; !set || name+"="+value != c.variable || node.Processes != c.processes {
			t.Errorf("%s: got %d processes with %v", c.allocation, node.Processes, node.Env)
		}
		launchtest.ExpectPhrases(t, got.Warnings, c.warnings...)
	}
}

func TestGangWarnsOfUnevenNodesAndOfAddressesThatMPICHCannotRead(t *testing.T) {
	got, problems := render(t, `{'instance': 'fd00::1', 'cores': [0, 1]}, {'instance': 'n2', 'cores': [0]}`, ``)
	launchtest.ExpectNoProblems(t, problems)
	launchtest.Expect(t, "hostfile", got.Hostfile, "fd00::1 slots=2\nn2 slots=1\n")
	launchtest.Expect(t, "MPICH's hostfile", got.MPICHHostfile, "")
	launchtest.ExpectPhrases(t, got.Warnings, `2 on "fd00::1" and 1 on "n2"`, "mpich_hostfile is null")
}

func TestGangRefusesNodesThatCannotBeReachedOrToldApart(t *testing.T) {
	const byIP = `'address_attribute': 'ip'`
	for _, c := range []struct{ allocations, options, says string }{
		{``, ``, "The list is empty"},
		{`{}`, ``, "allocations[0].instance: The allocation names no instance"},
		{`{'instance': 'rack 1'}`, ``, "name that attribute in the option address_attribute"},
		{`{'instance': 'n1', 'attributes': {'IP': 'a'}}`, byIP, `no value for the attribute "ip". Did you mean "IP"?`},
		{
			`{'instance': 'n1', 'attributes': {'ip': '10.0.0.1/24'}}`, byIP,
			"allocations[0].attributes.ip: The address of",
		},
		{`{'instance': 'n1'}, {'instance': 'N1'}`, ``, `"n1" and "N1" both have the address`},
		{`{'instance': 'n1', 'devices': [{}]}, {'instance': 'n1', 'devices': [{}]}`, ``, "is listed twice"},
		{`{'instance': 'n1'}`, `'port': 0`, "options.port: The port is 0"},
		{`{'instance': 'n1'}`, `'port': 65536`, "from 1 to 65535"},
	} {
		_, problems := render(t, c.allocations, c.options)
		launchtest.ExpectProblem(t, problems, c.says)
	}
}

// FuzzUsersTextStaysTextOrIsRefused puts the same text in an instance's name, in its address and in a card's UUID.
func FuzzUsersTextStaysTextOrIsRefused(f *testing.F) {
	for _, text := range []string{
		"n1", "::1", "a b", `a"b`, "a'b", "a$(id)", "a`id`", "a${HOME}", "a\nb slots=9", "a#b", "-oProxyCommand=id",
		"n[1:9]", "a:22", "root@a", "a{{7*7}}", "a{%x%}", "a,b", `a\`,
	} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !launch.IsPrintable(strings.ReplaceAll(text, "\n", "")) {
			return // An inventory holds only printable text.
		}
		for _, a := range []api.Allocation{
			{Instance: text, Attributes: map[string]string{"ip": "10.0.0.1"}},
			{Instance: "n1", Attributes: map[string]string{"ip": text}},
			{Instance: "n1", Attributes: map[string]string{"ip": "n1"}, Devices: []api.AllocatedDevice{{UUID: &text}}},
		} {
			got, problems := gang.Render([]api.Allocation{a}, gang.Options{AddressAttribute: new("ip")})
			if len(problems) == 0 {
				expectOnlyText(t, got)
			}
		}
	})
}

var (
	hostfileLine  = regexp.MustCompile(`^[\w:][\w.:-]* slots=1\n$`)
	inventoryName = regexp.MustCompile(`^\w[\w.-]*$`)
	template      = regexp.MustCompile(`\{\{|\{%|\{#`)
)

// expectOnlyText reads a gang of one node back, as its consumers would.
func expectOnlyText(t *testing.T, got gang.Gang) {
	t.Helper()
	if !hostfileLine.MatchString(got.Hostfile) || template.MatchString(got.AnsibleInventoryJSON) {
		t.Errorf("the host file is %q and the inventory %s", got.Hostfile, got.AnsibleInventoryJSON)
	}
	var inventory struct {
		All struct{ Hosts map[string]json.RawMessage }
	}
	launchtest.Expect(t, "error", json.Unmarshal([]byte(got.AnsibleInventoryJSON), &inventory), nil)
	launchtest.Expect(t, "hosts", len(inventory.All.Hosts), 1)
	for name := range inventory.All.Hosts {
		if !inventoryName.MatchString(name) {
			t.Errorf("Ansible would interpret the host name %q", name)
		}
	}
	node := got.Nodes[0]
	words, err := shell.Fields(node.Command, func(name string) string { return map[string]string{"HOME": "/x"}[name] })
	launchtest.Expect(t, "error", err, nil)
	launchtest.Expect(t, "words", len(words), 1+len(node.Env)+len(node.Torchrun))
	for name, value := range node.Env {
		if !slices.Contains(words, name+"="+value) {
			t.Errorf("a shell does not read %s=%s from %s", name, value, node.Command)
		}
	}
}
