package hcl_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/acctest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestEachPolicyPassesAtItsBoundAndFailsPastIt(t *testing.T) {
	t.Parallel()
	plan := planFile(fixture(t, acctest.New(t), "sound"), "plan.json")
	expectFindings(t, plan, `dibs:
  max_devices: {H100: 10.3, A100/1g.5gb: 2, T4 shared: 1, V5P/2x2x1: 4}
  allowed_models: [H100, A100, T4 shared, V5P]
  whole_instance_types: [oscilloscope]
  allowed_strategies: [PACK, SPREAD]
  require_ttl: true
  max_ttl: 36h
  required_labels: [owner]
  protect_holds: true`)

	expectFindings(t, plan, `dibs: {max_devices: {H100: 10.2999, A100: 8, T4: 8, V5P: 8}}`,
		`FAIL max_devices: the claims add up to 10.3 of "H100", and the cap is 10.2999 ... and 2 more`,
		`add up to 2 of "A100/1g.5gb", and the cap is 0. Ask for less in dibs_reservation.cut`,
		`1 of "T4 shared"`,
		`4 of "V5P/2x2x1"`,
		"whole_instance_types: dibs_reservation.cut takes whole instances in request[3]")

	expectFindings(t, plan, `dibs:
  allowed_models: [H100, A100/2g.10gb, T4]
  whole_instance_types: [oscilloscope]
  allowed_strategies: [PACK]
  max_ttl: 35h59m`,
		`allowed_models: dibs_reservation.cut asks for "A100/1g.5gb"`,
		`allowed_models: dibs_reservation.cut asks for "V5P/2x2x1"`,
		"allowed_strategies: dibs_resource_group.pool uses SPREAD",
		"max_ttl: dibs_reservation.small[0] has a ttl of 1d12h",
		"small[1] has a ttl",
		"small[2] has a ttl",
		"small[3] has a ttl")

	unlabelled := []string{`required_labels: dibs_resource_group.pool has no label "ticket"`}
	unlabelled = append(unlabelled, slices.Repeat([]string{`has no label "ticket"`}, 11)...)
	expectFindings(t, plan, `dibs: {required_labels: [owner, ticket]}`, unlabelled...)
}

func TestNothingSlipsThroughAPolicyForBeingUnknownOrUnnamed(t *testing.T) {
	t.Parallel()
	plan := planFile(fixture(t, acctest.New(t), "slippery"), "plan.json")
	unseen := []string{
		"unknown_size has a size that is known only after apply",
		"unknown_requests has a size",
		"pattern asks for devices by a bare count or a pattern",
		"bare_count asks for devices by",
		`whole["other"] takes whole instances`,
		`whole["none"] takes whole instances`,
		`whole["unknown"] takes whole instances`,
	}
	expectFindings(t, plan, `dibs: {allowed_models: [H100], whole_instance_types: [oscilloscope]}`, unseen...)
	expectFindings(t, plan, `dibs: {max_devices: {H100: 1}, whole_instance_types: [oscilloscope]}`,
		append(unseen, `5 of "H100" ... by_each ... by_its_id ... in_a_foreign_group ... maybe ... only_if`)...)
	expectFindings(t, plan, `dibs: {require_known_group: true}`,
		"require_known_group: dibs_reservation.maybe_inside has a resource_group that is known only after apply",
		"only_if_active", "by_its_id", "by_each_value", "keyed")
	expectFindings(t, plan, `dibs: {require_ttl: true, max_ttl: 1h, allowed_strategies: [PACK, None]}`,
		"require_ttl: dibs_resource_group.pattern has no ttl",
		"require_ttl: dibs_resource_group.unknown_terms has no ttl",
		"max_ttl: dibs_resource_group.pattern has no ttl",
		"max_ttl: dibs_resource_group.unknown_terms has no ttl",
		"unknown_size has a ttl of 2h",
		"unknown_terms uses one that is known only after apply")
}

func TestPoliciesBoundPriorityAndDemandPreemptibleClaims(t *testing.T) {
	t.Parallel()
	plan := planFile(fixture(t, acctest.New(t), "ranked"), "plan.json")
	const unknownPriority = `max_priority: ... g["unknown_priority"] has a priority that is known only after apply`
	const unknownSize = `preemptible_above: ... g["unknown_terms"] has a size that is known only after apply`

	expectFindings(t, plan, `dibs: {max_priority: 10, preemptible_above: 8, whole_instance_types: [oscilloscope]}`,
		unknownPriority, unknownSize)
	expectFindings(t, plan, `dibs: {max_priority: 0, preemptible_above: 7.5, preemptible_projects: []}`,
		unknownPriority, unknownSize,
		`g["urgent"] has a priority of 10. Lower it to 0 or less`,
		`g["plain"] asks for 8 devices and is not pre-emptible`,
		`preemptible_above: dibs_reservation.whole takes whole instances`)
	expectFindings(t, plan, `dibs: {max_priority: -1, preemptible_projects: [lab]}`,
		unknownPriority,
		`g["urgent"] has a priority of 10`,
		`g["plain"] has a priority of 0`,
		`preemptible_projects: ... g["plain"] is in the project "lab"`,
		`g["unnamed_project"] has a project that is known only after apply`)
	expectFindings(t, plan, `dibs: {require_preemptible: true}`,
		`require_preemptible: ... g["plain"]`, `g["urgent"]`, `g["unknown_terms"]`, `g["unnamed_project"]`, "whole")
}

func TestPoliciesSeeWhatIsAlreadyHeld(t *testing.T) {
	t.Parallel()
	w := fixture(t, acctest.New(t, dibstest.Node("gpu-01", "H100", 24)), "edits")
	w.Apply()
	targeted := planFile(w, "targeted.json", "-target=dibs_reservation.expired")
	expectFindings(t, targeted, `dibs: {max_devices: {H100: 18}, protect_holds: true}`, `add up to 19 of "H100"`)

	w.Write("forgotten.tf", "removed {\nfrom = dibs_reservation.forgotten\nlifecycle { destroy = false }\n}")
	plan := planFile(w, "plan.json", "-var=edited=true", `-replace=dibs_reservation.r["replaced"]`)
	expectFindings(t, plan, `dibs: {max_devices: {H100: 18}, protect_holds: true}`,
		`add up to 19 of "H100"`,
		`r["unknown"] has a size that is known only after apply`,
		`FAIL protect_holds: dibs_reservation.r["deleted"] is deleted`,
		`FAIL ... r["replaced"] is replaced`,
		`FAIL ... forgotten is forgotten`,
		`FAIL ... r["shrunk"] may lose hardware of the request "a"`,
		`FAIL ... r["exchanged"] may lose hardware of the request "a"`,
		`FAIL ... r["unknown"] may lose hardware`,
		`FAIL ... r["pinned"] may lose hardware`,
		`FAIL ... fewer may lose hardware of bundles[1]`,
		`FAIL ... r["spread"] changes strategy`,
		`FAIL ... r["shortened"] gets a shorter lease`,
		`FAIL ... ranked["exposed"] becomes pre-emptible`,
		`FAIL ... ranked["lowered"] gets a lower priority`,
		`WARN ... r["grown"] grows the request "a"`)
	expectFindings(t, plan, `dibs:
  protect_holds: true
  allow_release:
  - dibs_reservation.r["deleted"]
  - dibs_reservation.r["replaced"]
  - dibs_reservation.r["shrunk"]
  - dibs_reservation.r["exchanged"]
  - dibs_reservation.r["unknown"]
  - dibs_reservation.r["pinned"]
  - dibs_reservation.r["spread"]
  - dibs_reservation.r["shortened"]
  - dibs_reservation.forgotten
  - dibs_resource_group.ranked["exposed"]
  - dibs_resource_group.ranked["lowered"]
  - dibs_resource_group.fewer`, `WARN ... r["grown"]`)

	w.Write("state.json", w.Run("show", "-json"))
	expectFindings(t, filepath.Join(w.Dir, "state.json"), `dibs: {protect_holds: true}`, "FAIL This is not a plan")
}

func TestARepairWarnsAndMaintenancePasses(t *testing.T) {
	t.Parallel()
	fleet := acctest.New(t, dibstest.Node("gpu-01", "H100", 8), dibstest.Node("gpu-02", "H100", 8))
	w := fixture(t, fleet, "repairs")
	w.Apply()
	dibstest.Create(fleet.Fleet, dibstest.Node("spare", "H100", 8))
	fleet.Down("gpu-02")
	expectFindings(t, planFile(w, "plan.json", "-var=edited=true"), `dibs:
  max_devices: {H100: 8}
  allowed_strategies: [STRICT_SPREAD]
  require_ttl: true
  protect_holds: true`,
		`WARN protect_holds: dibs_resource_group.gang repairs bundles[ ... its degraded hardware on gpu-02.`,
		`WARN ... r["same"] repairs the request "workers", which gives up its degraded hardware on gpu-02.`,
		`WARN ... r["grown"] repairs the request "workers"`,
		`WARN ... r["grown"] grows the request "workers"`)
}

func TestSettingsThatWouldSwitchAPolicyOffAreRefused(t *testing.T) {
	t.Parallel()
	conftest(t)
	plan := planFile(acctest.New(t).Workspace(""), "plan.json")
	expectFindings(t, plan, `dibs: {require_ttl: true}`)
	expectFindings(t, plan, "", "FAIL No rules are set")
	expectFindings(t, plan, `dbs: {require_ttl: true}`, "FAIL No rules are set")
	expectFindings(t, plan, `dibs:
  max_device: {H100: 8}
  max_devices: {any: 4, H100: eight}
  allowed_models: H100
  allowed_strategies: [pack]
  require_ttl: "true"
  max_ttl: 7 days
  required_labels:
  max_priority: 1.5
  require_preemptible: always
  preemptible_projects: lab
  preemptible_above: -1
protect_holds: true`,
		"max_priority must be a whole number",
		"require_preemptible must be true or false",
		"preemptible_projects must be a list",
		"preemptible_above must be a number",
		`FAIL The settings have the unknown key "max_device"`,
		`cannot cap "any"`,
		"max_devices must be a mapping",
		"allowed_models must be a list",
		"allowed_strategies must be a list out of",
		"require_ttl must be true or false",
		"max_ttl must be a duration",
		"required_labels must be a list ... not null",
		"protect_holds is outside dibs")
}
