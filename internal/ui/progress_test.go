package ui

import (
	"bytes"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/rosebed/rosebed/internal/timeline"
)

func install(p *Progress) timeline.Reporter {
	report := timeline.Reporter(p.Report)
	report.Send(timeline.Milestone{Name: timeline.Created, At: time.Now()}.Entry("ci"))
	report.Send(timeline.Milestone{Name: timeline.NodesReady, At: time.Now()}.Entry("ci"))
	report.Sendf("ci", timeline.KindWaiting, "operator dns: not Available")
	report.Sendf("ci", timeline.KindWaiting, "operator console: \x1b[2J%s\nsecond line", strings.Repeat("long ", 40))
	report.Sendf("ci", timeline.KindDone, "operator dns")
	return report
}

func TestALogGetsAHeartbeatOnlyWhileWaiting(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		report := install(NewProgress(&out))
		time.Sleep(150 * time.Second)
		report.Sendf("ci", timeline.KindReady, "available")
		time.Sleep(time.Hour)
		synctest.Wait()

		log := out.String()
		if strings.Count(log, "heartbeat") != 2 || !strings.Contains(log, "heartbeat: 2m00s of a typical 20m40s, waiting for operators (operator console)\n") {
			t.Errorf("got:\n%s", log)
		}
		for line := range strings.Lines(log) {
			if _, ok := timeline.ParseEntry(line); !ok || strings.Contains(line, "\x1b") {
				t.Errorf("%q is not a plain entry", line)
			}
		}
	})
}

func TestTheLiveViewFitsAndShowsWhatIsAwaited(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		p := &Progress{w: &out, terminal: Terminal{Live: true, fd: -1}}
		install(p)
		time.Sleep(90*time.Second + frame/2)
		synctest.Wait()
		frames := strings.Split(out.String(), ansi.EraseScreenBelow)
		last := frames[len(frames)-1]
		if !strings.Contains(last, "1m30s of a typical 20m40s") || !strings.Contains(last, "operator console: long") || strings.Contains(last, "dns") || strings.Contains(last, "\x1b") {
			t.Errorf("got %q", last)
		}
		for line := range strings.Lines(last) {
			if ansi.StringWidth(line) >= 100 {
				t.Errorf("%q would wrap", line)
			}
		}
		p.Pause()
		if !strings.HasSuffix(out.String(), ansi.CursorUp(2)+ansi.EraseScreenBelow) {
			t.Error("Pause left the view on the screen")
		}
	})
}
