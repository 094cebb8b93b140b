package readers

import (
	"fmt"
	"strings"

	"github.com/rosebed/rosebed/internal/explain/cause"
	"github.com/rosebed/rosebed/internal/explain/facts"
)

// This file reads the failures that a line quotes, such as one of an operator's
// log, of a test's output, or of what someone copied from the console.

// quotedWarnings gives, for words that only one kind of warning event has, that event's reason.
var quotedWarnings = []struct{ words, reason string }{
	{"constraints not satisfiable", "ResolutionFailed"},
	{"failed to populate resolver cache", "ResolutionFailed"},
	{"unable to validate against any security context constraint", "FailedCreate"},
	{"is forbidden: exceeded quota", "FailedCreate"},
	{"Error creating: pods ", "FailedCreate"},
	{"nodes are available: ", "FailedScheduling"},
	{"Failed to pull image", "Failed"},
	{"Back-off pulling image", "BackOff"},
	{"Back-off restarting failed container", "BackOff"},
	{"Failed to create pod sandbox", "FailedCreatePodSandBox"},
	{"MountVolume.SetUp failed", "FailedMount"},
	{"Unable to attach or mount volumes", "FailedMount"},
	{"failed to provision volume", "ProvisioningFailed"},
	{"Error syncing load balancer", "SyncLoadBalancerFailed"},
}

// quotedWords spare most lines a search for each of quotedWarnings.
var quotedWords = func() *wordList {
	var words []string
	for _, w := range quotedWarnings {
		words = append(words, w.words)
	}
	return listOf(words...)
}()

var (
	// troubleWords are what only a cluster's output says, and only of trouble.
	troubleWords = listOf(
		"CrashLoopBackOff", "ImagePullBackOff", "ErrImagePull", "OOMKilled", "NotReady", "FailedScheduling", "FailedMount",
		"TRANSIENT_FAILURE", "Degraded=True", "Degraded:", "Available=False", "level=error", `"level":"error"`, "panic: ",
		"x509: ", "failed calling webhook", "denied the request", "undle unpacking failed", "Unable to verify egress",
	)
	klogError = pattern(`^[EF]\d{4} \d\d:\d\d:\d\d`)
	// These three lists leave out a first letter that may be of either case.
	failureWords = listOf("rror", "ERROR", "ailed", "nable to", "xceeded", "enied")
	// objectWords show that a failure is a cluster's.
	objectWords = listOf(
		"pod ", "pods ", "Pod ", "amespace", "luster", "perator", "node ", "Node ", "eployment", "kube", "openshift", "OpenShift",
	)
	// doubtfulWords may tell of a failure, or may be prose.
	doubtfulWords = listOf("FAIL", "ailure", "ailing", "imed out", "orbidden", "nhealthy", "egraded", "navailable", "not ready", "refused")

	// remarks are what oc prints besides the state of objects.
	remarks = []string{"No resources found", "Warning: ", "Events:"}
)

// quotedWarning reports whether the line has the words of a warning event, which it then stands for.
func (t *textReader) quotedWarning(line string) bool {
	if t.own != nil || t.script != nil && t.script.Ending == facts.Healthy {
		// What a job prints on a cluster that was ready says nothing of the cluster's last state.
		return false
	}
	if !quotedWords.anyIn(line) {
		return false
	}
	for _, w := range quotedWarnings {
		if at := strings.Index(line, w.words); at >= 0 {
			t.keepQuoted(w.reason, line, at)
			return true
		}
	}
	return false
}

// keepQuoted keeps the warning whose words start at line[at].
func (t *textReader) keepQuoted(reason, line string, at int) {
	const longestLead, linesOfAMessage = 80, 3
	if at > longestLead {
		line = "…" + line[at:]
	}
	var about facts.Ref
	if t.lineNumber-t.lastRow <= linesOfAMessage {
		// The message of the event above goes on here.
		about = t.lastEventAbout
	}
	if t.looseErrorCount++; t.looseErrorCount <= mostErrors {
		t.addEventRow(about, "Warning", reason, line, occurrences{count: 1})
	}
}

// strayLine looks at a line that no reader knows.
func (t *textReader) strayLine(line string) {
	if !t.asked || line == "" || len(line) > longestRow {
		return
	}
	// A run's own ending speaks for its log.
	if t.troubleLine(line) || t.isRunLog() || !t.isSuspect(line) {
		return
	}
	if failureWords.anyIn(line) && objectWords.anyIn(line) {
		t.looseError(line)
	} else {
		t.suspects = t.withThisLine(t.suspects, fmt.Sprintf("not understood: %.120q", line))
	}
}

// checkLooseLine follows the reading of each line. Of a file that merely lay in a folder,
// only tables, descriptions and runs are read. Its other signs of trouble must not pass for health.
func (t *textReader) checkLooseLine(line string) {
	wasRead := t.table != nil || t.outline != nil || t.lastRow == t.lineNumber || t.isRunLog()
	if !t.isLoose || wasRead || len(line) > longestRow {
		return
	}
	isError := troubleWords.anyIn(line) || failureWords.anyIn(line) || rosaFailures.anyIn(line) || isOcError(line)
	if isError || t.holdsRow(line) || kindOfBareRow(line) != nil {
		t.suspects = t.withThisLine(t.suspects, fmt.Sprintf("not read unless the file itself is named: %.120q", strings.TrimSpace(line)))
	}
}

// troubleLine reports whether the line tells of a cluster's trouble, and keeps it if so.
func (t *textReader) troubleLine(line string) bool {
	if !t.asked || line == "" {
		return false
	}
	if t.quotedWarning(line) {
		return true
	}
	isKlogError := (line[0] == 'E' || line[0] == 'F') && klogError().MatchString(line)
	isTrouble := isKlogError || troubleWords.anyIn(line) || !t.isRunLog() && namesACause(line)
	if !isTrouble {
		return false
	}
	t.looseError(wordsOfLogLine(line))
	t.tool.open = nil
	return true
}

// isSuspect reports whether a line that no reader knows may tell of a fault.
func (t *textReader) isSuspect(line string) bool {
	if columns, _ := parseHeader(line); columns != nil || line[0] == '#' || isElision(line) || isPrompted(line) {
		return false
	}
	isHeader := isUpper(line[0]) && strings.Contains(line, "STAT") && headingsAlone().MatchString(line)
	isOutput := t.lineNumber == t.commandLine+1 && t.command.printsState() && !hasAny(line, remarks)
	return isHeader || isOutput || failureWords.anyIn(line) || doubtfulWords.anyIn(line)
}

func isPrompted(line string) bool {
	return strings.HasPrefix(line, "$ ") || strings.HasPrefix(line, "+ ")
}

var loneWord = pattern(`^["']?([A-Z][A-Za-z_]+)["']?$`)

// loneState reads the one word that a JSONPath picked from an object's status.
func (t *textReader) loneState(line string) bool {
	if !strings.Contains(t.command.text, ".status.") || !statePath().MatchString(t.command.text) || !loneWord().MatchString(line) {
		return false
	}
	t.addRow(&table{command: t.command}, cells{"NAME": t.command.name, "STATE": strings.Trim(line, `"'`)})
	return true
}

var statePath = pattern(`\.status\.(phase|state|connectionState\.lastObservedState)\b`)

func namesACause(line string) bool {
	if !failureWords.anyIn(line) {
		return false
	}
	_, known := cause.InText(line)
	return known
}
