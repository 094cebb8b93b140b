package explain_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rosebed/rosebed/internal/explain/expect"
	"github.com/rosebed/rosebed/internal/explain/readers"
	"github.com/rosebed/rosebed/internal/explain/rules"
)

// installs is a log of n installs, each of a cluster of its own.
func installs(log string, n int) string {
	var all strings.Builder
	for i := range n {
		all.WriteString(strings.NewReplacer("ci-lark", fmt.Sprintf("ci-%d", i), "2lark00000", fmt.Sprintf("2%09d", i)).Replace(log))
	}
	return all.String()
}

func TestALongLineReadsAsItsLinesDo(t *testing.T) {
	t.Parallel()
	log := installs(fixture(t, "task.log"), 520)
	tests := "INFO: tests\n" + strings.Repeat("ok pkg 1s\n", 300_000)
	var events strings.Builder
	writeEvents(&events, "team", 0, 4000, managedFields)
	for name, lines := range map[string]string{
		"installs":                   log,
		"installs with CI's times":   eachLine("2026-03-02T09:00:00.1234567Z %s")(log),
		"tests between two installs": strings.Replace(log[:2*len(log)/500], "finished!\n", "finished!\n"+tests, 1),
		"events":                     strings.TrimPrefix(events.String(), "---\n"),
	} {
		line := collapse(lines)
		if len(line) < 2<<20 {
			t.Fatalf("%s: %d bytes are too few to be cut twice", name, len(line))
		}
		want := asJSON(t, ofText(t, lines))
		expect.Same(t, name+", on one line", asJSON(t, ofText(t, line)) == want, true)
		expect.Same(t, name+", ended by CR", asJSON(t, ofText(t, strings.ReplaceAll(lines, "\n", "\r"))) == want, true)
	}
}

func eventJSON(id int, eventType, reason, message string, at time.Time) string {
	return fmt.Sprintf(`{"kind":"Event","metadata":{"name":"e%d","namespace":"shop"},"involvedObject":{"kind":"Pod","name":"web-0"},`+
		`"type":%q,"reason":%q,"message":%q,"count":2,"lastTimestamp":%q}`+"\n", id, eventType, reason, message, at.Format(time.RFC3339))
}

func TestRepeatsAreFoldedAndStillCounted(t *testing.T) {
	t.Parallel()
	const repeats = 100_000
	start := time.Date(2026, 3, 2, 9, 0, 0, 0, time.UTC)
	var input strings.Builder
	for i := range repeats {
		input.WriteString(eventJSON(i, "Warning", "FailedMount", fmt.Sprint("secret of web-0 not found in try ", i), start))
	}
	input.WriteString(eventJSON(repeats, "Warning", "FailedMount", "other words", start))
	standing := input.String()

	f, err := readers.Read(t.Context(), readers.Input{Files: inputs(standing).Files})
	expect.NoError(t, err)
	occurrences := 0
	for _, e := range f.Events {
		occurrences += int(e.Count)
	}
	expect.Same(t, "events, unpacked ones and occurrences", fmt.Sprint(len(f.Log), len(f.Events), occurrences), "100001 2 200002")
	expect.Same(t, "the folded message", f.Events[0].Message, "secret of web-0 not found in try 99999")
	expect.Same(t, "the first finding", rules.Apply(f, nil).Findings[0].Code, "mount-failed")

	// The step that shows the recovery stays packed until the warning asks for it.
	r := ofText(t, standing+eventJSON(repeats+1, "Normal", "Started", "Started container web", start.Add(time.Second)))
	expect.Same(t, "after a recovery", fmt.Sprint(r.Verdict, r.Events, r.Noise.Warnings), "healthy{100002 100001} 100001")
}

func TestACrowdChangesNoFinding(t *testing.T) {
	t.Parallel()
	var crowd strings.Builder
	at := time.Date(2026, 3, 2, 9, 1, 0, 0, time.UTC)
	for i := range 100_000 {
		crowd.WriteString(eventJSON(i, "Normal", "Synced", "in step", at))
	}
	rollout := fixture(t, "rollout.yaml")
	f, err := readers.Read(t.Context(), readers.Input{Files: inputs(rollout, crowd.String()).Files})
	expect.NoError(t, err)
	if len(f.Events) > 11 {
		t.Errorf("%d events are unpacked, more than the rollout has", len(f.Events))
	}
	titles := func(findings []rules.Finding) (all []string) {
		for _, f := range findings {
			all = append(all, f.String())
		}
		return all
	}
	expect.Same(t, "findings", titles(rules.Apply(f, nil).Findings), titles(ofText(t, rollout).Findings))
}

func TestAFindingCountsThePodsThatItDoesNotShow(t *testing.T) {
	var table strings.Builder
	table.WriteString("LAST SEEN   TYPE   REASON   OBJECT   MESSAGE\n")
	for i := range 100 {
		fmt.Fprintf(&table, "1m   Warning   FailedMount   pod/web-%d   secret not found\n", i)
	}
	f := finding(t, ofText(t, table.String()), "mount-failed")
	expect.Same(t, "title", f.Title, "A volume of web-0 cannot be mounted (and 99 more like it)")
	expect.Same(t, "evidence", len(f.Evidence), 25)
}
