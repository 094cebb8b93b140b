package explain_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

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
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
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
	check(t, err)
	t.Cleanup(func() {
		mu.Lock()
		defer mu.Unlock()
		same(t, "faults of the page", faults, nil)
	})
	return browser{ctx, t}
}

func (b browser) do(actions ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, actions...))
}

func savePage(t testing.TB, r *report.Report) string {
	return "file://" + create(t, filepath.Join(t.TempDir(), "report.html"), func(w io.Writer) { check(t, r.WriteHTML(w)) })
}

func (b browser) eval(script string) string {
	b.t.Helper()
	result, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+script+")"))
	check(b.t, err)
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
	check(b.t, err)
}

const lanesScript = "[...new Set(JSON.parse(document.getElementById('data').textContent).lanes.map(l => l.group))]"

func TestPageInChromium(t *testing.T) {
	t.Parallel()
	b := newBrowser(t)
	b.do(chromedp.Navigate(savePage(t, ofPaths(t, "testdata/rollout.yaml", "testdata/task.log"))))
	same(t, "verdict", b.text("#verdict"), "HEALTHY")
	same(t, "lanes", b.eval(lanesScript), "Phases,Operators,Rollouts of kube-scheduler,Leaders")

	b.do(chromedp.Navigate(savePage(t, ofPaths(t, "testdata/rollout.yaml"))))
	same(t, "rows", b.text("#count"), "11 of 11")
	drawing := func() string { return b.eval("document.getElementById('bars').toDataURL()") }
	whole := drawing()
	b.click("#zoom-in")
	if drawing() == whole || b.text("#count") == "11 of 11" {
		t.Error("zooming in changed neither the lanes nor the list")
	}
	b.click("#zoom-reset")
	same(t, "the drawing after a reset", drawing() == whole, true)

	b.do(chromedp.SendKeys(chromedp.CSS("#filter"), "installer -cp-b"))
	same(t, "filtered rows", b.text("#count"), "4 of 11")
	b.click("#warnings")
	same(t, "filtered warnings", b.text("#count"), "1 of 11")

	b.click(".finding .link")
	contains(t, b.text(".row.picked"), "StaticPodInstallerFailed", "09:01:02")
	contains(t, b.text("#detail"), `secrets "serving-cert" not found`, "rollout.yaml")

	background := func(scheme string) string {
		b.scheme(scheme)
		return b.eval("getComputedStyle(document.body).backgroundColor")
	}
	same(t, "backgrounds", background("light")+background("dark"), "rgb(246, 246, 244)rgb(18, 19, 23)")

	const markup = `</script><img src=x onerror="document.title=1"><!--`
	b.do(chromedp.Navigate(savePage(t, ofText(t, "5m Warning Evicted Pod/<b>a "+markup+"\n"))))
	contains(t, b.text(".finding"), markup, "<b>a")
	contains(t, b.text("#rows"), markup, "5m ago")
	same(t, "elements from the input", b.eval("document.querySelectorAll('img, b').length"), "0")

	b.do(chromedp.Navigate(savePage(t, ofPaths(t, "testdata/rosebed.log", "testdata/task.log"))))
	contains(t, b.text("#comparison"), "median", "ci-wren", "ci-lark")

	b.do(chromedp.Navigate(savePage(t, ofPaths(t, mustGather(t, 4000, 1, "")))))
	same(t, "rows in the document", b.eval("document.querySelectorAll('#rows .row').length")+" of "+b.text("#count"), "14 of 4,000 of 4,000")
}

func BenchmarkPageInChromium(b *testing.B) {
	page, tab := savePage(b, ofPaths(b, mustGather(b, 100_000, 70, ""))), newBrowser(b)
	timed := func(unit string, step func()) {
		began := time.Now()
		step()
		tab.text("#count")
		b.ReportMetric(float64(time.Since(began).Milliseconds()), unit)
	}
	timed("load-ms", func() { tab.do(chromedp.Navigate(page)) })
	timed("zoom-ms", func() { tab.eval("document.getElementById('zoom-in').click()") })
	timed("filter-ms", func() { tab.eval("(f => (f.value = 'secret', f.oninput()))(document.getElementById('filter'))") })
	contains(b, tab.text("#count"), "of 100,000")
	b.ReportMetric(0, "ns/op")
}
