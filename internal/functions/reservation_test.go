package functions_test

import (
	"fmt"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
)

func TestEditingLabelsReplacesNothingThatIsBuiltFromAnAllocation(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Example("guides/docker")
	w.Write("built.tf", `
		resource "terraform_data" "built" {
			triggers_replace = [
				provider::dibs::docker(local.allocation),
				provider::dibs::kubernetes(local.allocation),
				provider::dibs::gang([local.allocation]),
				provider::dibs::launch(provider::dibs::placement_of([local.allocation]), { launcher = "slurm" }),
			]
		}`)
	w.Apply()
	for _, edit := range []struct{ body, want string }{
		{`labels = { owner = "search" }`, "dibs_reservation.train [update]"},
		{
			"request {\nresources { cpu = 4 }\n}",
			"dibs_reservation.train [update], terraform_data.built [delete create]",
		},
	} {
		w.Write("edit_override.tf", "resource \"dibs_reservation\" \"train\" {\n"+edit.body+"\n}")
		var changes []string
		for _, change := range w.Plan().ResourceChanges {
			if !change.Change.Actions.NoOp() {
				changes = append(changes, fmt.Sprint(change.Address, " ", change.Change.Actions))
			}
		}
		if got := strings.Join(changes, ", "); got != edit.want {
			t.Errorf("%s\n got: %s\nwant: %s", edit.body, got, edit.want)
		}
	}
}

func TestPassingAllOfAReservationsAllocationsSaysHowToPick(t *testing.T) {
	t.Parallel()
	w := acctest.New(t).Example("guides/docker")
	w.Write("wrong.tf", `
		output "container" { value = provider::dibs::docker(dibs_reservation.train.allocations) }
		output "placement" { value = provider::dibs::placement_of(dibs_reservation.train.allocations) }`)
	output, _ := w.Command("apply", "-auto-approve").CombinedOutput() // it fails, and its messages are the result
	for _, phrase := range []string{`Pass one, such as allocations["default"][0]`, "flatten(values(allocations))"} {
		if !acctest.Says(phrase).Match(output) {
			t.Errorf("want %q in:\n%s", phrase, output)
		}
	}
}

func TestExamplesPrintTheCommandsThatTheirCommentsShow(t *testing.T) {
	t.Parallel()
	commented := regexp.MustCompile(`((?m:^#.*\n)+)output "(\w+)"`)
	for _, file := range []string{
		"functions/docker/function.tf", "functions/launch/function.tf", "functions/gang/function.tf",
		"guides/gang/main.tf", "data-sources/dibs_gpu_config/data-source.tf",
		"guides/slurm/main.tf", "guides/pbs/main.tf", "guides/single-node/main.tf",
	} {
		t.Run(file, func(t *testing.T) {
			t.Parallel()
			w := acctest.New(t).Example(path.Dir(file))
			w.Apply()
			first := commented.FindStringSubmatch(w.Read(path.Base(file)))
			want := strings.Fields(strings.ReplaceAll(first[1], "#", ""))
			if diff := cmp.Diff(want, strings.Fields(acctest.Output[string](w, first[2]))); diff != "" {
				t.Errorf("(-comment +output):\n%s", diff)
			}
		})
	}
}
