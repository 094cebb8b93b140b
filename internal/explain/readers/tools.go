package readers

import (
	"slices"
	"strings"

	"github.com/rosebed/rosebed/internal/explain/facts"
)

// This file reads the logs of other programs, such as rosa and oc. It finds
// their errors and how they ended; the rules say what an error means.

// toolState is what is known of the program whose log is being read.
type toolState struct {
	// open is the error that the next lines may go on with, for left lines more.
	open *string
	left int
	// boxed means that the open error is in one of Terraform's boxes.
	boxed bool
}

const (
	installer = "openshift-install"
	terraform = "Terraform"
)

// toolLine reports whether the line is one of these programs'.
func (t *textReader) toolLine(line string) bool {
	if len(line) > 4*longestRow {
		return false
	}
	level, message, at := parseLevelled(line)
	switch {
	case t.terraformLine(line), t.prowLine(line, message):
		return true
	case level != "":
		t.tool.open = nil
		return t.installerLine(level, message, at)
	}
	return t.otherError(line) || t.continueError(line)
}

// runOfProgram is the current run, now known to be that program's, which says when it is done.
func (t *textReader) runOfProgram(name string) *script {
	t.markRunLine()
	s := t.currentRun()
	if s.Program == "" || name == installer {
		s.Program = name
	}
	if s.Ending == "" {
		s.Ending = facts.Incomplete
	}
	return s
}

func (s *script) succeed() {
	s.Ending, s.Failure, s.Errors, s.Operators = facts.Healthy, facts.Note{}, nil, nil
}

// mostErrors bounds those kept of one run. A program that retries may print thousands.
const mostErrors = 200

// addError adds an error, and returns its text for later lines to add to.
func (s *script) addError(program string, note facts.Note) *string {
	e := &facts.Resource{Ref: facts.Ref{Kind: facts.KindError, Name: program}, File: note.File, Message: note.Text, Seen: note.At, Known: true}
	if len(s.Errors) == mostErrors {
		s.Errors = slices.Delete(s.Errors, mostErrors/2, mostErrors/2+1)
	}
	s.Errors = append(s.Errors, e)
	return &e.Message
}

// endRunIfSucceeded comes before a program's error. After that program's success, it has been run again.
func (t *textReader) endRunIfSucceeded(program string) {
	if t.inRunOf(program) && t.script.Ending == facts.Healthy && !t.script.Polled {
		t.endScript()
	}
}

// toolError ends the run with an error, unless another program has ended it well.
func (t *textReader) toolError(program string, note facts.Note) {
	const linesOfAnError = 8
	t.endRunIfSucceeded(program)
	if s := t.runOfProgram(program); s.Ending != facts.Healthy {
		s.Ending = facts.Failed
		t.tool = toolState{open: s.addError(program, note), left: linesOfAnError}
	}
}

// continueError adds a line to the error above it, which wrapped.
func (t *textReader) continueError(line string) bool {
	hasRoom := t.tool.open != nil && t.tool.left > 0
	if !hasRoom || hasLogLevel(line) || hasShape(line, "9999-") || t.holdsRow(line) {
		t.tool.open = nil
		return false
	}
	// Terraform quotes the configuration between an error's summary and its details.
	if !terraformSource().MatchString(line) && len(*t.tool.open) < longestRow {
		*t.tool.open += " " + line
		t.tool.left--
	}
	return true
}

var (
	// rosaFailures are how rosa's errors start where their "ERR:" was not copied.
	rosaFailures = listOf(
		"Failed to create cluster", "W: Cluster creation failed", "WARN: Cluster creation failed", "CLUSTERS-MGMT-4", "CLUSTERS-MGMT-5",
	)
	// clusterWords show that an error of an unknown program is about a cluster or its account.
	clusterWords = pattern(`(?i)\b(clusters?|openshift|rosa|ocm|aws|sts|iam|arn|oidc|vpc|subnets?|roles?|regions?|quotas?|` +
		`tokens?|kubeconfig|kubernetes|operators?|pods?|nodes?|machine ?pools?|namespaces?|` +
		`log ?in|logged|credentials|version|rhcs\w*|csv|catalog|account)\b`)
	ocErrors = pattern(`^(Error from server|Unable to connect to the server|The connection to the server \S+ was refused|Login failed|` +
		`An error occurred \(\w+\) when calling|The \w+ "[^"]*" is invalid)`)
)

func isOcError(line string) bool {
	return line != "" && isUpper(line[0]) && ocErrors().MatchString(line)
}

// otherError reads an error of rosa, of oc, or of Terraform without its box.
func (t *textReader) otherError(line string) bool {
	isStrayFile := !t.asked && t.script == nil
	isTaskLog := t.script != nil && t.script.Polled
	if isStrayFile || isTaskLog || strings.Contains(line, " INFO: ") {
		return false
	}
	switch first, rest := word(line); {
	case first == "ERR:", first == "E:":
		isRosas := t.command.program == "rosa" || t.script != nil || clusterWords().MatchString(rest)
		if !isRosas {
			return false
		}
		t.installFailure(rest)
		t.toolError("rosa", t.note(line))
	case rosaFailures.anyIn(line):
		t.toolError("rosa", t.note(line))
	case first == "Error:" && (t.command.program == "terraform" || t.inRunOf(terraform)):
		t.toolError(terraform, t.note(rest+":"))
	case strings.EqualFold(first, "error:"):
		// Every program says this, so only its command or its words tie it to a cluster.
		if t.command.program == "" && !clusterWords().MatchString(rest) {
			return false
		}
		t.looseError(line)
	case isOcError(line):
		t.looseError(line)
	default:
		return false
	}
	return true
}

// inRunOf reports whether the current run is that program's.
func (t *textReader) inRunOf(program string) bool {
	return t.script != nil && t.script.Program == program
}

// looseError keeps an error that belongs to no run. If no rule knows it, it counts as unread.
func (t *textReader) looseError(line string) *facts.Resource {
	const linesOfAnError = 3
	if t.looseErrorCount++; t.looseErrorCount > mostErrors {
		// The first errors are kept, and the last.
		delete(t.resources, t.lastError)
	}
	e := &facts.Resource{Ref: facts.Ref{Kind: facts.KindError}, File: t.file, Line: t.lineNumber, Lines: 1, Message: t.note(line).Text}
	t.keep(e)
	t.lastError, t.tool = e, toolState{open: &e.Message, left: linesOfAnError}
	return e
}
