// Package browser tests the pages in Chromium. It is a module of its own, so that
// those who import rosebed do not depend on a browser's driver.
package browser

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/rosebed/rosebed/internal/explain/expect"
	"github.com/rosebed/rosebed/internal/explain/report"
	"github.com/rosebed/rosebed/internal/testbed"
)

// browser is one tab of a headless Chromium. A script error, a refusal by the
// page's policy or any request but for the page itself fails the test.
type browser struct {
	ctx context.Context
	t   testing.TB
}

func newBrowser(t testing.TB) browser {
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testbed.Program(t, "chromium")), chromedp.WSURLReadTimeout(3*time.Minute), chromedp.DisableGPU,
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.WindowSize(1280, 1000),
	)
	ctx, cancel := context.WithTimeout(context.Background(), 20*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, options...)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)

	var mu sync.Mutex
	var faults []string
	err := chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			faults = append(faults, e.ExceptionDetails.Exception.Description)
		case *log.EventEntryAdded:
			if e.Entry.Level == log.EntryLevelError {
				faults = append(faults, e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if e.Type != network.ResourceTypeDocument && !strings.HasPrefix(e.Request.URL, "data:") {
				faults = append(faults, "requested "+e.Request.URL)
			}
		}
	})
	expect.NoError(t, err)
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		expect.Same(t, "faults of the page", faults, nil)
	})
	return browser{ctx, t}
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	expect.NoError(b.t, chromedp.Do(b.ctx, actions...))
}

func savePage(t testing.TB, r *report.Report) string {
	var page bytes.Buffer
	path := filepath.Join(t.TempDir(), "report.html")
	expect.NoError(t, r.WriteHTML(&page))
	expect.NoError(t, os.WriteFile(path, page.Bytes(), 0o600))
	return "file://" + path
}

func (b browser) eval(script string) string {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	expect.NoError(b.t, err)
	return result
}

func (b browser) text(selector string) string {
	b.t.Helper()
	return b.eval("document.querySelector('" + selector + "').innerText")
}

func (b browser) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(chromedp.CSS(selector)))
}

func (b browser) scheme(name string) {
	features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: name}}
	_, err := chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features})
	expect.NoError(b.t, err)
}

// open shows the report in a window of that width, and as high as a small laptop's.
func (b browser) open(r *report.Report, width int64) {
	b.t.Helper()
	b.do(chromedp.EmulateViewport(width, 720), chromedp.Navigate(savePage(b.t, r)))
}

// texts joins the text of every element that the selector finds.
func (b browser) texts(selector string) string {
	b.t.Helper()
	return b.eval(fmt.Sprintf(`[...document.querySelectorAll(%q)].map(e => e.innerText).join(" | ").replace(/\s+/g, " ").trim()`, selector))
}

func (b browser) press(keys ...string) {
	b.t.Helper()
	for _, key := range keys {
		b.do(chromedp.KeyEvent(key))
	}
}

// filter replaces the filter's text by typing.
func (b browser) filter(text string) {
	b.t.Helper()
	b.eval("(f => { f.focus(); f.select() })(document.getElementById('filter'))")
	b.press(text)
}

// await waits until the script is true, for what the browser does in its own time.
func (b browser) await(script string) {
	b.t.Helper()
	// chromedp's own polling names the script context that it last heard of, which Back may have just replaced.
	for b.eval(script) != "true" {
		time.Sleep(20 * time.Millisecond)
	}
}

// point scrolls to an element, and gives the place at a share of its width.
func (b browser) point(element string, share float64) (x, y float64) {
	b.t.Helper()
	place := b.eval(fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "center"});
		const box = e.getBoundingClientRect();
		return [box.left + box.width * %f, box.top + box.height / 2].join(" ");
	})(%s)`, share, element))
	_, err := fmt.Sscan(place, &x, &y)
	expect.NoError(b.t, err)
	return x, y
}

// drag goes across the timeline, between two shares of its width.
func (b browser) drag(from, to float64) {
	b.t.Helper()
	x0, _ := b.point("document.getElementById('ticks')", from)
	x1, y := b.point("document.getElementById('ticks')", to)
	b.do(
		chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, x0, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x1, y, chromedp.ButtonLeft),
		chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, x1, y, chromedp.ButtonLeft, chromedp.ClickCount(1)),
	)
}

// tipOf hovers over the last bar of that tone in the lane of that name.
func (b browser) tipOf(lane, tone string) string {
	b.t.Helper()
	x, y := b.point(fmt.Sprintf(`[...[...document.querySelectorAll("#bars .lane")].filter(l => l.firstChild.textContent.endsWith(%q))
		.flatMap(l => [...l.querySelectorAll(".bar.%s")])].at(-1)`, lane, tone), 0.5)
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
	return b.text("#tip")
}

// inSight reports whether the element is wholly in the window, with nothing over it.
func (b browser) inSight(selector string) bool {
	b.t.Helper()
	return b.eval(fmt.Sprintf(`(e => {
		const box = e.getBoundingClientRect();
		return box.height > 0 && [box.top + 1, box.bottom - 1].every(y => e.contains(document.elementFromPoint(box.left + box.width / 2, y)));
	})(document.querySelector(%q))`, selector)) == "true"
}

// cutOff lists the text of the elements that do not fit their box or the window's width.
func (b browser) cutOff(selector string) string {
	b.t.Helper()
	return b.eval(fmt.Sprintf(`(all => all.length === 0 ? "nothing found" : all.filter(e => {
		const box = e.getBoundingClientRect();
		return e.scrollWidth > e.clientWidth + 1 || box.left < 0 || box.right > document.documentElement.clientWidth;
	}).map(e => e.textContent))([...document.querySelectorAll(%q)])`, selector))
}
