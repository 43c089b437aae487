package server_test

import (
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
)

func TestPagesAreLoggedAndCountedWithoutWhatTheVisitorWrote(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	s.holderOf(memberOf("ml")).get("/ui/fleet?q=moonshot").is(http.StatusOK)
	browser := s.as("").with("Content-Type", "application/x-www-form-urlencoded")
	browser.do(http.MethodPost, "/ui/queue", "token=moonshot").is(http.StatusUnauthorized)
	s.as("").get("/ui/moonshot").is(http.StatusNotFound)
	s.admin.get("/ui/v1/projects").fails(api.NoRoute)

	metrics := s.admin.get("/metrics")
	metrics.shows(`route="GET /ui/fleet",status="200"`, `route="POST /ui/queue",status="401"`).hides("moonshot")
	if log := s.log.String(); strings.Contains(log, "moonshot") || !strings.Contains(log, `"actor":"token:ml-ci"`) {
		t.Errorf("the log is:\n%s", log)
	}
}

func TestTheLogSaysWhoSignedIn(t *testing.T) {
	t.Parallel()
	s := newSite(t).withFleet()
	member := s.holderOf(memberOf("ml"))
	browser := s.as("").with("Content-Type", "application/x-www-form-urlencoded")
	browser.do(http.MethodPost, "/ui/queue", "token="+member.secret)
	signIn := regexp.MustCompile(`"POST /ui/queue","status":303.*"actor":"token:ml-ci"`)
	if log := s.log.String(); strings.Contains(log, member.secret) || !signIn.MatchString(log) {
		t.Errorf("the log is:\n%s", log)
	}
}
