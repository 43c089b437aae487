//go:build browser

package dashboard_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/dibs-scheduler/terraform-provider-dibs/internal/api"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/clitest"
	"github.com/dibs-scheduler/terraform-provider-dibs/internal/testing/dibstest"
)

// argumentsOf has a real shell read a dibs command, and returns the arguments that dibs would get.
func argumentsOf(t *testing.T, command string) []string {
	t.Helper()
	output, err := exec.CommandContext(t.Context(), "sh", "-c", `dibs() { printf '%s\0' "$@"; }; `+command).Output()
	must(t, err)
	return strings.Split(strings.TrimSuffix(string(output), "\x00"), "\x00")
}

func TestTheFormsAnswerCanBeBookedWithItsCommand(t *testing.T) {
	t.Parallel()
	s, b := newLab(t), newBrowser(t)
	member := s.member("speech")
	b.signIn(s.url("fleet?tz=Europe/Berlin"), member.Secret)
	b.click("Find a time")
	b.tabTo("gpu")
	b.press("H100:8")
	b.tabTo("ttl")
	b.press("6 hours")
	b.tabTo("where")
	b.press("rack != r2")
	b.enter()
	b.expect(".field:has([name=ttl][aria-invalid])", "is not a duration")

	eval[string](b, `document.querySelector("[name=from]").value = "2027-03-24T09:00"`)
	eval[string](b, `document.querySelector("[name=ttl]").value = ""`)
	run(b, chromedp.SendKeys(chromedp.CSS("[name=ttl]"), "6h"))
	b.enter()
	b.expect("#answer", "You can have it from Thu 25 Mar 2027, 22:40 CET", "gpu-01 8 × H100")

	s.Clock.Advance(time.Minute)
	env := s.Env()
	env["DIBS_TOKEN"] = member.Secret
	args := append(argumentsOf(t, b.texts("#command")[0]), "--json")
	booked := clitest.Decode[api.Reservation](t, clitest.Shell{Env: env}.Must(t, args...))
	cards := dibstest.Cards(booked.Allocations["default"]...)
	if !booked.HeldFrom.Equal(morning.Add(60*time.Hour)) || len(cards) != 8 || cards[0] != "gpu-01/0" {
		t.Errorf("the command has booked %q from %v", cards, booked.HeldFrom)
	}

	// The times of the booking are then on the timeline, for a keyboard.
	b.click("Show on the timeline")
	b.tabTo("gpu-01")
	b.press(kb.Tab + kb.Enter)
	b.expect("details[open]", *booked.Name+" 8 × H100, 25 Mar 22:40 – 26 Mar 04:40 CET")
	b.click("Find the earliest start")
	b.expect("h1", "When can I have it?")
}

func TestTheFormAndMyClaimsWorkOnALocalFile(t *testing.T) {
	t.Parallel()
	fleet, b := dibstest.LocalFile.New(t, dibstest.Node("gpu-01", "H100", 8)), newBrowser(t)
	shell := clitest.Shell{Env: fleet.Env()}
	b.open(shell.Start(t, "ui", "--listen", "127.0.0.1:0").Line())
	b.click("Find a time")
	b.tabTo("type")
	b.choose("server")
	b.tabTo("ttl")
	b.press("1h")
	b.enter()
	b.expect("#answer", "You can have it now", "gpu-01 the whole instance")
	shell.Must(t, argumentsOf(t, b.texts("#command")[0])...)
	if held := fleet.Held("H100"); held != 8 {
		t.Errorf("the command has taken %v cards", held)
	}

	shell.Must(t, "reserve", "--gpu", "H100:1", "--name", "next", "--wait", "1d", "--detach")
	b.click("My claims")
	owner := dibstest.Find[api.Reservation](fleet, "next").Owner
	b.expect("main", "Claims of "+owner, "All 2 Held 1 Booked 0 Waiting 1", "1 whole instance", "next")
}

func TestTheFormAndThePastAreReadable(t *testing.T) {
	t.Parallel()
	lab, past, b := newLab(t), newSiteWithAPast(t), newBrowser(t)
	look := func(name, address string) {
		b.open(address)
		eval[int](b, `[...document.querySelectorAll(".times")].slice(0, 2).filter(e => e.open = true).length`)
		for width, scheme := range map[int64]string{320: "light", 760: "dark", 1440: "light"} {
			b.prefer(scheme)
			b.resize(width)
			b.expectReadable(fmt.Sprintf("%s-%s-%d", name, scheme, width))
		}
	}
	b.signIn(lab.url("find"), lab.viewer().Secret)
	look("find-offer", lab.url("find?gpu=H100:8&quantity=2&ttl=1d&cpu=16&where=rack+!%3D+r3&tz=Europe/Berlin"))
	look("find-refusal", lab.url("find?gpu=T4:2&quantity=4&ttl=1d"))
	look("find-errors", lab.url("find?gpu=H10O:8&quantity=two&ttl=1+week&where=rack%3Dr1"))
	look("times", lab.url("timeline?model=H100"))
	b.signIn(past.url("find"), past.viewer().Secret)
	look("past", past.url("timeline?date=2027-03-23&tz="))
}
