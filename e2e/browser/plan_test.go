package browser

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/rosebed/rosebed/internal/explain/expect"
	"github.com/rosebed/rosebed/internal/testbed"
)

// unreadable lists the cells and labels that leave the window or their plot, or whose letters are too small.
const unreadable = `[...document.querySelectorAll('td, th, text, p')].filter(e => {
	const box = e.getBoundingClientRect(), frame = (e.closest('svg') ?? document.documentElement).getBoundingClientRect()
	return box.width > 0 && (box.left < frame.left - 1 || box.right > frame.right + 1 || box.height < 11)
}).map(e => e.textContent).join(' | ')`

func TestThePlansPageFitsAPhone(t *testing.T) {
	b, m := newBrowser(t), testbed.NewMachine(t)
	var jobs strings.Builder
	jobs.WriteString("time,minutes\n")
	start := time.Date(2026, 3, 2, 0, 0, 0, 0, time.UTC)
	for at := start; at.Before(start.AddDate(0, 0, 21)); at = at.Add(11 * time.Minute) {
		if at.Hour() >= 8 && at.Hour() < 18 {
			fmt.Fprintf(&jobs, "%s,40\n", at.Format(time.RFC3339))
		}
	}
	m.OK("pool", "plan", m.Write("jobs.csv", jobs.String()), "--hourly-cost", "13.42", "--html", "plan.html")
	for _, width := range []int64{phone, desktop} {
		b.do(chromedp.EmulateViewport(width, 800), chromedp.Navigate("file://"+m.Path("plan.html")))
		expect.Contains(t, b.text("table"), "auto")
		expect.Same(t, fmt.Sprint("what cannot be read at ", width, " px"), b.eval(unreadable), "")
	}
}
