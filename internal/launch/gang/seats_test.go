package gang_test

import (
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/launchtest"
)

func TestSeatsChangeNothingInAGang(t *testing.T) {
	const seat = "{'class': 'CUSTOM', 'model': 'matlab', 'index': 7}"
	const licenceServer = "{'instance': 'flexlm', 'devices': [" + seat + "]}"
	want, _ := render(t, "{'instance': 'n1', 'cores': [4], 'devices': [{'index': 0}]}", "")
	const node = "{'instance': 'n1', 'cores': [4], 'devices': [{'index': 0}, " + seat + "]}"
	got, problems := render(t, licenceServer+", "+node, "")
	launchtest.ExpectNoProblems(t, problems)
	launchtest.Expect(t, "gang", got, want)

	_, problems = render(t, licenceServer, "")
	launchtest.ExpectProblem(t, problems, "only devices of the class CUSTOM")
}
