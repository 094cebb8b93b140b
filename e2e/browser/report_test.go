package browser

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/rosebed/rosebed/internal/explain"
	"github.com/rosebed/rosebed/internal/explain/expect"
	"github.com/rosebed/rosebed/internal/testbed"
)

const desktop, phone = 1280, 390

// TestReportPage has one browser for all its cases, since starting one takes longest.
func TestReportPage(t *testing.T) {
	t.Parallel()
	tab := newBrowser(t)
	for _, c := range []struct {
		name string
		test func(*testing.T, browser)
	}{
		{"verdict and lanes", pageShowsVerdictAndLanes},
		{"input stays text", pageKeepsInputText},
		{"a revision dates from its install", pageDatesRevisions},
		{"a zoom keeps what repeats across it", pageZoomKeepsRepeats},
		{"warnings only keeps evidence", pageKeepsEvidence},
		{"the view is in the address", pageKeepsItsView},
		{"a bad address", pageIgnoresBadAddress},
		{"namespaces and the filter", pageFilters},
		{"evidence comes into sight", pageShowsEvidence},
		{"long text is whole", pageShowsLongText},
		{"runs, causes and what was not read", pageShowsRuns},
		{"the keyboard alone", pageWorksByKeyboard},
		{"a phone", pageFitsPhone},
		{"recorded events", pageOfRecordedEvents},
	} {
		t.Run(c.name, func(t *testing.T) { c.test(t, browser{tab.ctx, t}) })
	}
}

func pageShowsVerdictAndLanes(t *testing.T, b browser) {
	b.open(ofPaths(t, fixtures+"rollout.yaml", fixtures+"task.log"), desktop)
	expect.Same(t, "verdict", b.text("#verdict"), "HEALTHY")
	expect.Same(t, "lanes", b.texts("#bars h3"), "Phases | Operators | Rollouts of kube-scheduler | Leaders")

	background := func(scheme string) string {
		b.scheme(scheme)
		return b.eval("getComputedStyle(document.body).backgroundColor")
	}
	expect.Same(t, "backgrounds", background("dark")+background("light"), "rgb(18, 19, 23)rgb(246, 246, 244)")
}

func pageKeepsInputText(t *testing.T, b browser) {
	const markup = `</script><img src=x onerror="document.title=1"><!--`
	b.open(ofText(t, "5m Warning Evicted Pod/<b>a "+markup+"\n"), desktop)
	expect.Contains(t, b.text(".finding"), markup, "<b>a")
	expect.Contains(t, b.text("#rows"), markup, "5m ago")
	b.click(".finding .link")
	expect.Contains(t, b.text("#detail"), markup)
	b.filter(markup)
	b.do(chromedp.Reload())
	expect.Same(t, "the filter", b.eval("document.getElementById('filter').value"), markup)
	expect.Same(t, "elements from the input", b.eval("document.querySelectorAll('img, b').length"), "0")
}

func pageDatesRevisions(t *testing.T, b browser) {
	b.open(ofPaths(t, fixtures+"rollout.yaml"), desktop)
	expect.Contains(t, b.tipOf("cp-a", "good"), "cp-a: revision 2\n09:02:20 to")
	expect.Contains(t, b.tipOf("cp-a", "busy"), "cp-a: installer 2\n09:01:40 to 09:02:20 (40s)")
}

func pageOfRecordedEvents(t *testing.T, b browser) {
	b.open(ofPaths(t, testbed.Shared(t, "samples", "recorded", "events-kube-controller-manager.txt")), desktop)
	var tips string
	for _, node := range strings.Split(b.texts("#bars .lane:has(.bar.good) .name"), " | ") {
		tips += b.tipOf(node, "good")
	}
	expect.Contains(t, tips, "revision 6\n10:41:35 to", "revision 6\n10:42:41 to", "revision 6\n10:43:45 to")
}

// pageEvent is an event of 2 March 2026 about a pod of its own.
func pageEvent(namespace, eventType, reason, message, first, last string, count int) string {
	return fmt.Sprintf(`{"kind":"Event","metadata":{"name":"%[3]s.%[6]s","namespace":%[1]q},`+
		`"involvedObject":{"kind":"Pod","name":"pod-%[7]d"},"type":%[2]q,"reason":%[3]q,"message":%[4]q,`+
		`"firstTimestamp":"2026-03-02T%[5]s:00Z","lastTimestamp":"2026-03-02T%[6]s:00Z","count":%[7]d}`+"\n",
		namespace, eventType, reason, message, first, last, count)
}

// anHour has events from 09:00 to 10:00, so that a share of the timeline is a time.
var anHour = pageEvent("openshift-etcd", "Normal", "Opened", "the first of all", "09:00", "09:00", 1) +
	pageEvent("openshift-etcd", "Warning", "Flapped", "again and again", "09:21", "09:35", 80) +
	pageEvent("openshift-etcd-operator", "Normal", "Watched", "looked at openshift-etcd", "09:40", "09:40", 2) +
	pageEvent("shop", "Normal", "Closed", "the last of all", "10:00", "10:00", 3)

func pageZoomKeepsRepeats(t *testing.T, b browser) {
	b.open(ofText(t, anHour), desktop)
	b.drag(0.4, 0.5)
	expect.Same(t, "rows from 09:24 to 09:30", b.texts("#rows :is(.seen, .reason)"), "09:21:00–09:35:00 | 80× Flapped")
	b.drag(0.1, 0.9)
	expect.Same(t, "rows of a closer zoom", b.text("#count"), "1 of 4")
	b.click("#zoom-reset")
	b.drag(0.1, 0.3)
	expect.Same(t, "rows before it began", b.text("#count"), "0 of 4")
	expect.Contains(t, b.text("#nothing"), "Reset")
}

// failedRun is a task's log of a cluster whose workers had no machines to run on.
func failedRun(t testing.TB, name string) string {
	log := fixture(t, "task.log")
	log, _, _ = strings.Cut(log, "is now ready")
	log = log[:strings.LastIndex(log, "\n")+1]
	log += "2026-03-02 09:12:00 +0000 UTC nodepools ci-lark-workers InsufficientInstanceCapacity: no m5.xlarge in us-east-1a\n" +
		"ERR: There was an error installing cluster 'ci-lark'\n"
	return strings.NewReplacer("ci-lark", name, "2lark", "2"+name[len(name)-4:]).Replace(log)
}

func pageKeepsEvidence(t *testing.T, b browser) {
	b.open(ofText(t, failedRun(t, "ci-kite")), desktop)
	expect.Contains(t, b.texts("header dl"), "Blame the infrastructure")
	b.click("#warnings")
	expect.Contains(t, b.texts("#rows .cited"), "OCM log", "InsufficientInstanceCapacity")
	expect.Same(t, "other lines", b.texts("#rows .row:not(.cited, .warning)"), "")
}

// controls is all that the view sets.
const controls = `["filter", "namespace"].map(id => document.getElementById(id).value)
	.concat(document.getElementById("warnings").checked, ["count", "ticks", "detail"].map(id => document.getElementById(id).textContent))`

func pageKeepsItsView(t *testing.T, b browser) {
	b.open(ofText(t, anHour), desktop)
	fresh := b.eval(controls)
	b.filter("ns:openshift-etcd")
	b.click("#warnings")
	unzoomed := b.eval(controls)
	b.drag(0.3, 0.7)
	b.click("#rows .row")
	view, address := b.eval(controls), b.eval("location.href")
	expect.Contains(t, view, "ns:openshift-etcd,openshift-etcd,true,1 of 4", "80 times")

	b.do(chromedp.Reload())
	expect.Same(t, "after a reload", b.eval(controls), view)
	b.do(chromedp.Navigate("about:blank"), chromedp.NavigateBack())
	b.await("document.querySelector('#rows .row') !== null")
	expect.Same(t, "after leaving and going back", b.eval(controls), view)

	b.eval("history.back()")
	b.await("!location.hash.includes('from=') && document.getElementById('detail').textContent === ''")
	expect.Same(t, "a step back", b.eval(controls), unzoomed)

	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(address))
	expect.Same(t, "from a link", b.eval(controls), view)
	b.click("#zoom-reset")
	expect.Same(t, "after Reset", b.eval(controls)+b.eval("location.hash"), fresh)
}

func pageIgnoresBadAddress(t *testing.T, b browser) {
	page := savePage(t, ofText(t, anHour))
	for _, address := range []string{"#from=x&to=%ZZ&row=99&run=7&lane=3&bar=-1", "#from=-99999999999999&to=999999999999999&row=length"} {
		b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(page+address))
		expect.Same(t, address, b.text("#count")+b.text("#detail"), "4 of 4")
	}
}

func pageFilters(t *testing.T, b browser) {
	b.open(ofText(t, anHour), desktop)
	expect.Same(t, "namespaces", b.texts("#rows .namespace"), "openshift-etcd | openshift-etcd | openshift-etcd-operator | shop")
	expect.Contains(t, b.text("#syntax"), "-word", "ns:NAME")
	for filter, want := range map[string]string{
		"openshift-etcd":             "Opened | 80× Flapped",
		`"openshift-etcd"`:           "Opened | 80× Flapped | 2× Watched",
		"-ns:openshift-etcd":         "2× Watched | 3× Closed",
		"ALL -first":                 "3× Closed",
		`"first of"`:                 "Opened",
		"reason:flapped":             "80× Flapped",
		"object:pod-2 - ns: reason:": "2× Watched",
	} {
		b.filter(filter)
		expect.Same(t, filter, b.texts("#rows .reason"), want)
	}
	b.filter("all ns:openshift-etcd")
	b.do(chromedp.Focus(chromedp.CSS("#namespace")))
	b.press(kb.End)
	expect.Same(t, "the filter after choosing another", b.eval("document.getElementById('filter').value"), "all ns:shop")
	expect.Same(t, "its rows", b.texts("#rows .reason"), "3× Closed")

	b.open(ofPaths(t, fixtures+"rollout.yaml", fixtures+"task.log"), desktop)
	b.filter("ns:openshift-kube-scheduler")
	expect.Same(t, "lanes of a namespace", b.texts("#bars h3"), "Rollouts of kube-scheduler | Leaders")
}

func pageShowsEvidence(t *testing.T, b browser) {
	for _, width := range []int64{desktop, phone} {
		b.open(ofText(t, failedRun(t, "ci-kite"), fixture(t, "rollout.yaml")), width)
		b.eval("document.querySelectorAll('details').forEach(d => d.open = true)")
		links := strings.Fields(b.eval("[...document.querySelectorAll('#findings [data-row]')].map(e => e.dataset.row).join(' ')"))
		if len(links) < 2 {
			t.Fatalf("the findings link to the rows %v", links)
		}
		for _, row := range links {
			b.filter("matches-nothing")
			link := "[data-row=\"" + row + "\"]"
			b.click(link)
			expect.Same(t, "the details", b.text("#detail q"), b.text("li:has("+link+") q"))
			expect.Same(t, "the row and its details in sight", b.inSight(".row.picked") && b.inSight("#detail"), true)
			expect.Same(t, "the focus", b.eval("document.activeElement.id"), "list")
			hasMarker := b.eval("document.getElementById('marker').hidden") == "false"
			expect.Same(t, "a marker for "+b.text(link), hasMarker, b.text(link) == "Show on the timeline")
		}
		b.filter("matches-nothing")
		expect.Same(t, "details of a row that is gone", b.text("#detail"), "")
	}
}

func pageShowsLongText(t *testing.T, b browser) {
	long := strings.Repeat("a line of a long story\n", 700) + "password=hunter2hunter2 the end"
	whole := strings.Replace(long, "hunter2hunter2", "REDACTED", 1)
	b.open(ofText(t, anHour+
		pageEvent("shop", "Warning", "Rambled", long, "09:10", "09:10", 4)+
		pageEvent("shop", "Warning", "Evicted", "evicted: "+long, "10:00", "10:00", 5)), desktop)
	expect.Same(t, "a finding's evidence", b.text(".finding q"), "evicted: "+whole)

	b.click("#noise summary")
	expect.Contains(t, b.text("#noise"), whole)
	b.click(`#noise [data-reason="Rambled"]`)
	b.press(kb.ArrowDown)
	expect.Same(t, "the folded warning in the list", b.text("#count")+b.text("#detail q"), "1 of 6"+whole)
}

func pageShowsRuns(t *testing.T, b browser) {
	in := explain.Input{Paths: []string{fixtures + "rosebed.log", fixtures + "task.log"}, Files: []explain.File{
		{Name: "kite.log", Data: []byte(failedRun(t, "ci-kite"))}, {Name: "hawk.log", Data: []byte(failedRun(t, "ci-hawk"))},
		{Name: "events.json", Data: []byte(`{"kind":"EventList","items":[{"kind":"Ev`)},
	}}
	b.open(explained(t, in), desktop)
	expect.Same(t, "verdicts", b.texts("#runs .tag"), "FAILED, REPLACED | HEALTHY | HEALTHY | FAILED | FAILED")
	expect.Contains(t, b.texts("#runs tbody tr:last-child"), "5. ci-hawk FAILED infrastructure AWS has no capacity")
	expect.Contains(t, b.texts("#causes tbody tr:first-child"), "3 runs AWS has no capacity", "ci-wren, ci-kite, ci-hawk")
	expect.Contains(t, b.texts("#unread tbody"), "events.json", "cut short")
	expect.Contains(t, b.texts(".finding h3"), "in ci-kite, ci-hawk")
	expect.Contains(t, b.texts("#comparison tr"), "median worst worst run ci-wren", "| etcd 1m00s 1m00s ci-lark ")

	b.click("#causes a")
	expect.Same(t, "the cause's finding", b.eval("document.activeElement.id + location.hash"), "finding-1")
	b.click(`#runs [data-run="5"]`)
	expect.Same(t, "one run's lanes", b.texts("#bars .name"), "5. ci-hawk (4.19.3)")
	objects := b.eval("[...new Set([...document.querySelectorAll('#rows .object')].map(e => e.textContent))]")
	expect.Same(t, "one run's lines", objects, "ci-hawk")

	b.open(ofText(t, healthyRuns(t, 45), failedRun(t, "ci-kite")), desktop)
	expect.Same(t, "runs listed", b.eval("document.querySelectorAll('#runs tbody tr').length"), "46")
	expect.Contains(t, b.texts("#bars .name"), "39. ci-38 (4.19.3) | 46. ci-kite")
}

func pageWorksByKeyboard(t *testing.T, b browser) {
	tabTo := func(id string) {
		t.Helper()
		for range 30 {
			if b.press(kb.Tab); b.eval("document.activeElement.id") == id {
				return
			}
		}
		t.Fatalf("Tab never reaches %s", id)
	}
	b.open(ofPaths(t, fixtures+"rollout.yaml"), desktop)
	tabTo("lanes")
	b.press(kb.ArrowDown, kb.ArrowDown)
	expect.Contains(t, b.text("#bar-detail"), "cp-a: installer 1", "09:00:30 to 09:01:02", `secrets "serving-cert" not found`)
	b.press("+", "+", "+", kb.ArrowRight, kb.ArrowRight)
	expect.Contains(t, b.text("#bar-detail"), "cp-a: revision 2", "09:02:20 to")
	expect.Same(t, "the zoom follows the bar", b.eval("!!document.getElementById('chosen-bar')"), "true")
	expect.Same(t, "the details are in sight", b.inSight("#bar-detail"), true)
	b.press(kb.End)
	expect.Contains(t, b.text("#bar-detail"), "Leaders")

	b.open(ofText(t, manyEvents(4000)), desktop)
	drawnRows := b.eval("document.querySelectorAll('#rows .row').length")
	expect.Same(t, "rows in the document", drawnRows+" of "+b.text("#count"), "14 of 4,000 of 4,000")
	position := func(keys ...string) string {
		b.press(keys...)
		expect.Same(t, "the chosen row is in sight", b.inSight(".row.picked"), true)
		return b.eval("document.querySelector('.row.picked').ariaPosInSet")
	}
	tabTo("list")
	expect.Same(t, "down, two pages and down", position(kb.ArrowDown, kb.PageDown, kb.PageDown, kb.ArrowDown), "26")
	expect.Same(t, "the end and up", position(kb.End, kb.ArrowUp), "3999")
	b.eval("document.getElementById('list').scrollTop = 26 * 1000")
	expect.Same(t, "down after scrolling", position(kb.ArrowDown), "1001")
}

func pageFitsPhone(t *testing.T, b browser) {
	node := "ip-10-0-143-211.ap-southeast-2.compute.internal.of-a-rather-long-domain.example.com"
	b.open(ofText(t, strings.ReplaceAll(fixture(t, "rollout.yaml"), "cp-a", node), anHour), phone)
	mustFit := "html, .tools > :not([hidden], select), #bars .name, #ticks span, #day, #rows .seen, #rows .namespace"
	expect.Same(t, "cut off", b.cutOff(mustFit), "")
	expect.Contains(t, b.texts("#bars .name"), node)
	b.do(chromedp.TapXY(b.point("document.querySelector('.bar.good')", 0.5)))
	b.await("document.getElementById('bar-detail').textContent.includes('revision 2')")

	b.open(ofText(t, fixture(t, "task.log"), failedRun(t, "ci-kite")), phone)
	expect.Same(t, "cut off, of runs", b.cutOff("html, #runs .card, #causes .card, #bars .name, #rows .seen"), "")
}

func BenchmarkPageInChromium(b *testing.B) {
	page, tab := savePage(b, ofText(b, manyEvents(100_000))), newBrowser(b)
	timed := func(unit string, step func()) {
		began := time.Now()
		step()
		tab.text("#count")
		b.ReportMetric(float64(time.Since(began).Milliseconds()), unit)
	}
	timed("load-ms", func() { tab.do(chromedp.Navigate(page)) })
	timed("zoom-ms", func() { tab.eval("document.getElementById('zoom-in').click()") })
	timed("filter-ms", func() { tab.eval("(f => (f.value = 'secret', f.oninput()))(document.getElementById('filter'))") })
	expect.Contains(b, tab.text("#count"), "of 100,000")
	b.ReportMetric(0, "ns/op")
}
