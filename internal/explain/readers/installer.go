package readers

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/health"
)

// This file reads the log of openshift-install, and the errors of other programs that log as it does.

var (
	// terminalLine is a line of logrus on a terminal: "ERROR text", or "ERRO[0012] text".
	terminalLine = pattern(`^(?:(DEBUG|INFO|WARNING|ERROR|FATAL)(?:\s+|$)|(DEBU|INFO|WARN|ERRO|FATA)\[([^\]]*)\] *)(.*)$`)
	levels       = map[string]string{"DEBU": "debug", "INFO": "info", "WARN": "warning", "ERRO": "error", "FATA": "fatal"}
)

// parseLevelled reads a line as logrus writes it. The level is empty for any other line.
func parseLevelled(line string) (level, message string, at time.Time) {
	stamp := ""
	if strings.HasPrefix(line, "time=") || strings.HasPrefix(line, "level=") {
		stamp, level, message = logrusFields(line)
		if quoted, err := strconv.QuotedPrefix(message); err == nil {
			text, _ := strconv.Unquote(quoted) // It has just been found to be quoted.
			message = text + message[len(quoted):]
		}
	} else if len(line) >= 4 && levels[line[:4]] != "" {
		if m := terminalLine().FindStringSubmatch(line); m != nil {
			stamp, level, message = m[3], levels[line[:4]], m[4]
		}
	}
	if stamp != "" {
		at, _ = time.Parse(time.RFC3339, stamp) // A terminal shows seconds since the start, which are no time.
	}
	return level, strings.TrimSpace(message), at.UTC()
}

// logrusFields divides `time="STAMP" level=LEVEL msg=MESSAGE`, which may lack its first and its last field.
func logrusFields(line string) (stamp, level, message string) {
	if rest, hasTime := strings.CutPrefix(line, `time="`); hasTime {
		stamp, line, _ = strings.Cut(rest, `" `)
	}
	first, rest := word(line)
	level, hasLevel := strings.CutPrefix(first, "level=")
	message, hasMessage := strings.CutPrefix(rest, "msg=")
	if !hasLevel || !hasMessage && rest != "" {
		return "", "", ""
	}
	return stamp, level, message
}

var (
	// installerWords are those that show a log to be the installer's.
	installerWords = listOf(
		"openshift-install", "OpenShift Installer", "installID=", "Creating infrastructure resources", "Waiting up to", "from target directory",
		"Cluster operator ", "ootstrap", "failed to fetch ", "failed to generate asset", "failed to initialize the cluster", "install-config",
		"Terraform", "terraform", "Error applying plan", "Kubernetes API", "Install complete!", "Cluster initialization failed", "install config",
	)
	installerSuccess = []string{"Install complete!", "install completed successfully"}
	// installerAsides are errors that come with any failure, or with its debugging.
	installerAsides = []string{
		"Attempted to gather", "failed due to install error", "runtime error", "error provisioning cluster", "error after waiting for command",
		"error running openshift-install", "Failed to gather", "Bootstrap gather logs", "https://docs.openshift.com", "The 'wait-for",
		"The cluster should be accessible", "Use the following commands",
	}
	operatorReport = pattern(`^Cluster operator ([a-z0-9-]+) (\w+) is (True|False|Unknown) with ([^:]*): ?(.*)`)
)

// installerLine reads a line in the installer's form, and reports whether it was of use.
func (t *textReader) installerLine(level, message string, at time.Time) bool {
	isError := level == "error" || level == "fatal"
	isInstalling := t.inRunOf(installer) && t.script.Ending != facts.Healthy
	if !isInstalling && !installerWords.anyIn(message) {
		if isError {
			t.levelledError(level, message)
		}
		return isError
	}
	if level == "fatal" {
		t.endRunIfSucceeded(installer)
	}
	s := t.runOfProgram(installer)
	t.claimLevelledErrors()
	s.End = facts.Later(s.End, at)
	switch m := operatorReport().FindStringSubmatch(message); {
	case m != nil:
		s.reportOperator(m[1], health.Condition{Type: m[2], Status: m[3], Reason: strings.Clone(m[4]), Message: strings.Clone(m[5]), Since: at})
	case hasAny(message, installerSuccess):
		s.succeed()
	case level == "info" && message != "":
		s.Progress = facts.Note{File: t.file, At: at, Text: strings.Clone(message)}
		if strings.HasPrefix(message, "Waiting up to") {
			// The installer went on after its errors, or has been run again.
			s.Ending, s.Failure, s.Errors, s.Operators = facts.Incomplete, facts.Note{}, nil, nil
		}
	}
	if isError && s.Ending != facts.Healthy {
		note := t.note(message)
		note.At, s.Ending = at, facts.Failed
		if s.Failure.Text == "" {
			s.Failure = note
		}
		if message != "" && !isInstallerAside(message) && !strings.HasPrefix(message, "Cluster operator ") {
			t.toolError(installer, note)
		}
	}
	return true
}

// levelledError keeps an error that is not known to be the installer's. Operators log
// in the same form, and a line of theirs ends no run.
func (t *textReader) levelledError(level, message string) {
	if !t.asked || message == "" || t.quotedWarning(message) {
		return
	}
	e := t.looseError(message)
	if level == "fatal" {
		e.State = facts.StateLastWords
	}
	if t.looseErrorCount < mostErrors {
		t.levelledErrors = append(t.levelledErrors, e)
	}
}

// claimLevelledErrors gives the installer the errors above the line that shows the log to be its own.
func (t *textReader) claimLevelledErrors() {
	for _, e := range t.levelledErrors {
		delete(t.resources, e)
		if !isInstallerAside(e.Message) {
			t.toolError(installer, t.note(e.Message))
		}
	}
	t.levelledErrors = nil
}

// terraformHeading is a line that only leads to, or follows, one of Terraform's errors.
var terraformHeading = pattern(`(errors? occurred|Error applying plan):$|^status code: `)

func isInstallerAside(message string) bool {
	return hasAny(message, installerAsides) || terraformHeading().MatchString(message) || terraformSource().MatchString(message)
}

// reportOperator notes a condition that the installer lists as it gives up. It lists only the unusual ones.
func (s *script) reportOperator(name string, c health.Condition) {
	i, found := slices.BinarySearchFunc(s.Operators, name, func(o *facts.Operator, name string) int { return strings.Compare(o.Name, name) })
	if !found {
		o := &facts.Operator{Object: facts.Object{File: s.File}}
		o.Name, o.Conditions = strings.Clone(name), []health.Condition{{Type: "Available", Status: "True"}}
		s.Operators = slices.Insert(s.Operators, i, o)
	}
	o := s.Operators[i]
	c.Type, c.Status = strings.Clone(c.Type), strings.Clone(c.Status)
	o.Conditions = append(slices.DeleteFunc(o.Conditions, func(old health.Condition) bool { return old.Type == c.Type }), c)
}
