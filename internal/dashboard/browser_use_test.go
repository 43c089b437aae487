//go:build browser

package dashboard_test

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

func TestAVisitWithTheKeyboardAlone(t *testing.T) {
	t.Parallel()
	s, b := newLab(t), newBrowser(t)
	b.signIn(s.Settings.Endpoint, s.viewer().Secret)

	b.press(kb.Tab)
	b.expect(":focus", "Skip to the content")
	b.press(kb.Enter + kb.Tab + "rack=r2")
	b.tabTo("project")
	b.choose("speech")
	b.tabTo("Filter")
	b.enter()
	if names := b.texts(".tile h3"); !slices.Equal(names, []string{"gpu-03"}) {
		t.Errorf("the filters leave %q", names)
	}

	b.tabTo("Timeline")
	b.enter()
	b.expect(".track", "tts-release", "1 later")
	b.tabTo("7 days")
	b.enter()
	if tracks := b.texts(".track"); len(tracks) != 1 || !strings.Contains(tracks[0], "sim-marathon") {
		t.Errorf("the week has %q", tracks)
	}

	b.tabTo("gpu-03")
	b.enter()
	b.tabTo("segmenter")
	b.enter()
	b.expect("main", "streets-v3", "16:40 UTC (in 7h)")
	b.tabTo("tz")
	b.press("Asia/Tokyo")
	b.enter()
	b.expect("main", "24 Mar 01:40 JST (in 7h)")

	b.tabTo("Queue 2")
	b.enter()
	b.expect("main", "detector-xl", "8 × H100", "H100 cards are busy", "22:40 JST (in 4h)")
	b.tabTo("detector-xl")
	b.press(kb.Tab + kb.Tab + kb.Tab + kb.Enter)
	b.expect("details[open]", "3 H100 cards are free, but at most 2 on one instance")
	b.snap("queue-open")
	b.tabTo("Sign out")
	b.enter()
	if status := b.open(s.url("queue")); status != http.StatusUnauthorized {
		t.Errorf("after signing out, the queue is %d", status)
	}
}

func TestAMemberSeesOthersClaimsOnlyAsAProjectAndATime(t *testing.T) {
	t.Parallel()
	s, b := newLab(t), newBrowser(t)
	b.signIn(s.url("fleet"), s.member("speech").Secret)
	b.snap("member")
	b.expect("header", "speech-ci, member of speech")
	b.expect(".tile:nth-child(3)", "asr-finetune speech until 13:00 UTC", "vision until 16:40 UTC")
	b.click("Timeline")
	b.snap("member-timeline")
	b.expect(".track", "asr-finetune", "language 8 × H100")
	b.click("Queue 2")
	b.snap("member-queue")
	b.expect("tbody",
		"1 another project’s vision 24 Mar 04:00 UTC (in 18h20m) 25 Mar 09:40 UTC (in 2d)",
		"2 diarise speech DIBS_ADMIN_TOKEN 0 4 × H100")

	secrets := s.secretsKeptFrom("speech")
	segmenter := dibstest.Find[api.Reservation](s.Fleet, "segmenter")
	pages := []string{
		"fleet", "timeline?span=7d", "queue", "events",
		"instance?name=gpu-01", "instance?name=gpu-03", "instance?name=mig-01",
	}
	for _, page := range pages {
		b.open(s.url(page))
		expectNone(t, page, run(b, chromedp.OuterHTML(chromedp.CSS("html"))), secrets)
	}
	if status := b.open(s.url("claim?id=" + segmenter.ID)); status != http.StatusForbidden {
		t.Errorf("another project's claim is %d", status)
	}
	expectNone(t, "the refusal", b.texts("body")[0], secrets)
	b.open(s.url("fleet?q=segmenter"))
	b.expect("main", "No instance matches")
}

func TestSigningInKeepsThePageAndEndsWithTheToken(t *testing.T) {
	t.Parallel()
	s, b := newLab(t), newBrowser(t)
	b.open(s.url("instance?name=mig-01"))
	run(b, chromedp.SendKeys(chromedp.CSS("[name=token]"), "dibs_WRONG"))
	b.enter()
	b.expect("[role=alert]", "mistyped, revoked")

	token := s.viewer()
	run(b, chromedp.SendKeys(chromedp.CSS("[name=token]"), " "+token.Secret+" "))
	b.enter()
	b.expect("h1", "mig-01")
	if cookies := eval[string](b, "document.cookie"); cookies != "" {
		t.Errorf("a script could read %q", cookies)
	}

	dibstest.Delete[api.Token](s.Fleet, token.ID)
	b.click("Fleet")
	b.expect("[role=alert]", "revoked")
}

func TestUIOpensALocalFileByItsLink(t *testing.T) {
	t.Parallel()
	fleet, b := dibstest.LocalFile.New(t, dibstest.Node("gpu-01", "H100", 8)), newBrowser(t)
	link := clitest.Shell{Env: fleet.Env()}.Start(t, "ui", "--listen", "127.0.0.1:0").Line()
	bare, _, _ := strings.Cut(link, "?")
	b.open(bare)
	b.expect("main", "Open the link that dibs ui printed")

	b.open(link)
	b.expect(".tile", "gpu-01 available")
	if shown := run(b, chromedp.Location()); shown != bare {
		t.Errorf("the address bar shows %s", shown)
	}
	fleet.MustReserve("H100:2", dibstest.Named("train"))
	b.open(bare)
	b.expect(".tile", "gpu-01 partial", "train default until released")

	// The page may now reload at any moment, so the test only waits for it, and reads nothing from it.
	b.open(bare + "?refresh=5")
	dibstest.Delete[api.Reservation](fleet, "train")
	run(b, chromedp.WaitVisible(chromedp.CSS(".tile .badge.available")))
}
