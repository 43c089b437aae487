package cli_test

import (
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// twoModels has a node of H100 in the rack r1, and three of A100 in the racks r2, r2 and "a, b".
func twoModels(t *testing.T) daily {
	t.Parallel()
	var nodes []api.ResourceInstance
	add := func(name, model, rack string) {
		node := dibstest.Node(name, model, 8)
		node.Attributes = map[string]string{"rack": rack}
		nodes = append(nodes, node)
	}
	add("h1", "H100", "r1")
	add("a1", "A100", "r2")
	add("a2", "A100", "r2")
	add("a3", "A100", "a, b")
	return dailyOn(t, dibstest.New(t, nodes...))
}

func TestAnElasticClaimShowsWhatItAskedForAndWhatItGot(t *testing.T) {
	d := twoModels(t)
	d.Run(t, "reserve", "--name", "train", "--device", "H100,A100:8", "--quantity", "2", "--max-quantity", "4",
		"--where", `rack notin ("a, b", r9)`, "--prefer", "rack == r2", "--prefer", "rack",
		"--topology", "rack=fewest:2", "--same-model").Expect(t, 0)
	d.prints("show train", "Asks for: H100|A100:32 Granted: A100:16 Quantity: 2 to 4",
		`Where: rack notin ("a, b", r9) Prefers: rack == r2, then rack Model: H100, else A100`,
		"Same model: yes Topology: fewest rack in groups of 2")
	d.prints("list", "OWNER GRANTED TERMS", "H100|A100:32 a1,a2", "A100:16 Quantity: 2 to 4; Where: rack notin")
	d.prints("events --kind reservation", "Quantity: 2 to 4; Where:")

	d.do("reserve 8 --min-memory 40Gi --quantity 3 --max-quantity 4 --wait 1h --detach").Expect(t, 0)
	d.prints("queue", "It takes 3-4 parts.")
	d.Columns = 2000
	d.prints("queue", "ASKS PARTS LEFT", "40Gi+:32 3-4")
}

func TestPlainClaimsKeepTheirColumns(t *testing.T) {
	d := twoModels(t)
	d.do("reserve H100:8").Expect(t, 0)
	d.do("reserve H100:8 --wait 1h --detach").Expect(t, 0)
	d.prints("queue", "ASKS LEFT")
	header, _, _ := strings.Cut(d.do("list").Stdout, "\n")
	if !strings.HasSuffix(header, "LABELS  OWNER") {
		t.Errorf("the header is %q", header)
	}
}

func TestCardsAreChosenByIndexOrByMemory(t *testing.T) {
	d := twoModels(t)
	d.prints("reserve --device A100 --instance a2 --indices 5,2 --indices 7", "A100[2,5,7]")
	d.prints("reserve 2 --min-memory 41Gi", "Granted: H100:2", "Card memory: at least 41Gi")
	d.do(`reserve --class NPU --device a,b`).Expect(t, 2, "a,b")
}

func TestAMistakeInAChoiceNamesItsFlag(t *testing.T) {
	t.Parallel()
	for line, says := range map[string]string{
		"H100:1 --where rack=>2":                        "--where: ",
		"H100:1 --prefer (":                             "--prefer: ",
		"--device H100,a100":                            `--device: "a100" is not in the catalog`,
		"--device H100,":                                "--device: ",
		"--min-memory 40":                               "--min-memory: ",
		"H100:2 --min-memory 40Gi":                      "give only the number of cards",
		"--device H100 --min-memory 40Gi":               "Give one of the two",
		"--device H100 --indices 0":                     "--indices: ",
		"--device H100 --instance a --indices 0,0":      "--indices: ",
		"--device H100 --indices 0-3":                   "such as 0,1",
		"H100:1 --indices 0":                            "--indices needs --device",
		"H100:1 --quantity 4 --max-quantity 2":          "--max-quantity: ",
		"H100:1 --topology rack":                        `--topology: "rack" has no rule`,
		"H100:1 --topology rack=fewer":                  "--topology: ",
		"H100:1 --topology rack=fewest:x":               `--topology: The group size "x"`,
		"H100:1 --topology rack=fewest --colocate-by x": "--colocate-by: ",
	} {
		clitest.Shell{}.Run(t, strings.Fields("reserve "+line)...).Expect(t, 1, says)
	}
}

func TestCompletionOffersModelsAttributesAndRules(t *testing.T) {
	d := twoModels(t)
	expectOffers(t, d.Shell, map[string]string{
		"reserve --device H100,H1":    "H100,H100_NVL",
		"run --device H100,H2":        "H100,H200 H100,H20",
		"reserve --where r":           "rack",
		"run --prefer ":               "rack",
		"reserve --topology ":         "rack",
		"reserve --topology rack=":    "rack=same rack=fewest rack=distinct",
		"reserve --topology rack=few": "rack=fewest",
	})
}
