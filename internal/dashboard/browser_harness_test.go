//go:build browser

package dashboard_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

// browser is a headless Chromium with a profile of its own. It fails its test if a page
// asks for anything outside the dashboard, or breaks its own security policy.
type browser struct {
	t   *testing.T
	ctx context.Context
}

func chromium(t *testing.T) string {
	t.Helper()
	for _, name := range []string{os.Getenv("DIBS_TEST_BROWSER"), "chromium", "chromium-browser", "google-chrome"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatal("These tests need Chromium. Install it, or name it in DIBS_TEST_BROWSER.")
	return ""
}

func newBrowser(t *testing.T) browser {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	t.Cleanup(cancel)
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium(t)),
		// Many browsers start at once, which is slow on a busy machine.
		chromedp.WSURLReadTimeout(2*time.Minute),
		chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true),
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("no-proxy-server", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
	)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	var mu sync.Mutex
	var faults []string
	ctx, cancel = chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		if fault := faultIn(event); fault != "" {
			mu.Lock()
			defer mu.Unlock()
			faults = append(faults, fault)
		}
	}))
	t.Cleanup(func() {
		cancel()
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	b := browser{t, ctx}
	b.resize(1440)
	return b
}

func faultIn(event any) string {
	switch e := event.(type) {
	case *network.EventRequestWillBeSent:
		if e.Type != network.ResourceTypeDocument && !strings.HasPrefix(e.Request.URL, "data:") {
			return "a page fetched " + e.Request.URL
		}
	case *log.EventEntryAdded:
		if e.Entry.Source == log.EntrySourceSecurity {
			return e.Entry.Text
		}
	}
	return ""
}

func run[T any](b browser, action chromedp.Action[T]) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return value
}

func eval[T any](b browser, format string, args ...any) T {
	b.t.Helper()
	return run(b, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
}

// load does something that loads a page, and returns its status.
func (b browser) load(action chromedp.Action[chromedp.Void]) int64 {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.ctx, action)
	if err != nil {
		b.t.Fatal(err)
	}
	return response.Status
}

func (b browser) open(url string) int64 {
	b.t.Helper()
	return b.load(chromedp.Navigate(url))
}

func (b browser) press(keys string) { b.t.Helper(); run(b, chromedp.KeyEvent(keys)) }

// enter presses the key that follows a link or sends a form.
func (b browser) enter() int64 { b.t.Helper(); return b.load(chromedp.KeyEvent(kb.Enter)) }

// click follows the first link or button with a text.
func (b browser) click(text string) {
	b.t.Helper()
	b.expect("main, header, footer", text)
	find := fmt.Sprintf(`[...document.querySelectorAll("a, button")].find(e => e.textContent.trim() == %q)`, text)
	b.load(chromedp.Click(chromedp.JSPath(find)))
}

// signIn opens a page as someone would who has yet to sign in.
func (b browser) signIn(url, secret string) {
	b.t.Helper()
	b.open(url)
	run(b, chromedp.Poll[bool](`document.activeElement.name == "token"`))
	b.press(secret)
	if status := b.enter(); status != 200 {
		b.t.Fatalf("signing in gave %d: %s", status, b.texts("main"))
	}
}

// tabTo presses Tab until the control with a given text or name has the focus.
// It checks that the focus is visible on each control on the way.
func (b browser) tabTo(name string) {
	b.t.Helper()
	for range 60 {
		b.press(kb.Tab)
		focus := eval[struct {
			Name  string
			Shows bool
		}](b, `(e => ({
			Name: e.name || e.textContent.trim(),
			Shows: e == document.body || getComputedStyle(e).outlineStyle != "none" && e.offsetWidth > 8,
		}))(document.activeElement)`)
		if !focus.Shows {
			b.t.Errorf("the focus does not show on %q", focus.Name)
		}
		if focus.Name == name {
			return
		}
	}
	b.t.Fatalf("Tab does not reach %q", name)
}

// choose picks an option of the list that has the focus, with the arrow keys. Typing its name would depend on the
// clock, because Chromium starts a new name after a pause of a second.
func (b browser) choose(value string) {
	b.t.Helper()
	b.press(kb.Home)
	for range eval[int](b, `document.activeElement.length`) {
		if eval[string](b, `document.activeElement.value`) == value {
			return
		}
		b.press(kb.ArrowDown)
	}
	b.t.Fatalf("the list has no option %q", value)
}

// texts is what the elements that match a selector show, each on one line.
func (b browser) texts(selector string) []string {
	b.t.Helper()
	const script = `[...document.querySelectorAll(%q)].map(e => e.innerText.replace(/\s+/g, " ").trim())`
	return eval[[]string](b, script, selector)
}

func (b browser) expect(selector string, phrases ...string) {
	b.t.Helper()
	text := strings.Join(b.texts(selector), "\n")
	for _, phrase := range phrases {
		if !strings.Contains(text, phrase) {
			b.t.Fatalf("%s does not show %q in %s:\n%s", run(b, chromedp.Location()), phrase, selector, text)
		}
	}
}

func (b browser) resize(width int64) { b.t.Helper(); run(b, chromedp.EmulateViewport(width, 700)) }

// prefer takes light or dark.
func (b browser) prefer(scheme string) {
	b.t.Helper()
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}
	params := emulation.SetEmulatedMediaParams{Features: features}
	if _, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, params); err != nil {
		b.t.Fatal(err)
	}
}

// snap saves a picture of the page, if DIBS_TEST_SCREENSHOTS names a folder.
func (b browser) snap(name string) {
	b.t.Helper()
	if folder := os.Getenv("DIBS_TEST_SCREENSHOTS"); folder != "" {
		picture := run(b, chromedp.FullScreenshot(100))
		must(b.t, os.MkdirAll(folder, 0o755))
		must(b.t, os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o644))
	}
}

func clickOn(selector string) chromedp.Action[chromedp.Void] {
	return chromedp.Click(chromedp.CSS(selector))
}
