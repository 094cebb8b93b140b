package readers

import (
	"strings"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/timeline"
)

var (
	prowFailure = pattern(`^Step \S+ failed after |wrapped process failed|failed to execute wrapped command|Process did not finish before|` +
		`^Reporting job state 'failed'|^\* could not run steps|^Some steps failed`)
	prowWords = listOf(
		" failed after ", "wrapped ", "Process did not finish", "Reporting job state", "could not run steps", "Some steps failed",
	)
)

// prowLine reads how Prow says that a step ended. A step may be a test, so its failure blames nothing.
func (t *textReader) prowLine(line, message string) bool {
	if message != "" {
		line = message
	}
	if !prowWords.anyIn(line) {
		return false
	}
	switch {
	case strings.HasPrefix(line, "Reporting job state 'succeeded'"):
		s := t.runOfProgram("Prow")
		s.succeed()
		s.Command = facts.Command{Note: t.note(line), Blame: timeline.BlameNone}
	case prowFailure().MatchString(line):
		if s := t.runOfProgram("Prow"); !s.Command.Failed {
			s.Command = facts.Command{Note: t.note(line), Failed: true}
		}
	default:
		return false
	}
	t.tool.open = nil
	return true
}
