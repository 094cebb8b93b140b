package readers

import (
	"strconv"
	"strings"
)

// This file follows which cluster the commands of a paste talk to, so that the
// output of one cluster never passes for a later state of another.

// target tells apart the clusters of one file, by the words that last chose each of its fields.
type target struct {
	// shell is chosen by a command that may change all the rest, such as ssh.
	shell string
	// kubeconfig and context hold for all later commands, and flags for the command that has them.
	kubeconfig, context, flags string
}

// switchLine matches a line that chooses a cluster. It has a group for shell, for kubeconfig and for context.
var switchLine = pattern(prompt + `(?:` +
	`((?:ssh|source|\.) \S*[^\s:](?: .*)?|(?:cp|mv|ln|scp) .*\.kube/config)|` +
	`((?:export |set |setenv |\$env:)?KUBECONFIG ?[= ] ?(?:"[^"]*"|'[^']*'|\S*)(?: *(?:;|&&|#).*)?|unset KUBECONFIG)|` +
	`((?:(?:oc|kubectl|k) (?:login|config use(?:-context)?|ctx)|kubectx|om[cg] use|ocm backplane login) .*|` +
	`Switched to context .*|Logged into "http.*))$`)

func isSwitch(line string) bool { return mayBeCommand(line) && switchLine().MatchString(line) }

// readSwitch follows a line for which isSwitch holds.
func (t *textReader) readSwitch(line string) {
	m, next := switchLine().FindStringSubmatch(line), t.source.target
	next.flags = ""
	switch shell, kubeconfig, context := m[1], m[2], m[3]; {
	case shell != "":
		next = target{shell: t.choice(shell)}
	case kubeconfig != "":
		next.kubeconfig, next.context = t.choice(kubeconfig), ""
	default:
		next.context = t.choice(context)
	}
	t.turnTo(next)
}

// choice is what the words of a switch stand for. With a variable in them, they may mean another cluster each time.
func (t *textReader) choice(words string) string {
	if strings.Contains(strings.TrimPrefix(words, "$env:"), "$") {
		return "line " + strconv.Itoa(t.lineNumber)
	}
	return strings.Clone(words)
}

// turnTo gives the state that is read from here on to a part of the target's own. The
// file's runs, and what was not understood, stay with the part that is being filled.
func (t *textReader) turnTo(next target) {
	if next == t.source.target {
		return
	}
	t.passOnOperators()
	above := t.part
	t.source.target = next
	t.part = t.source.part()
	t.Runs, t.Unread, t.suspects = above.Runs, above.Unread, above.suspects
	above.Runs, above.Unread, above.suspects = nil, nil, nil
}

// setApartLaterTargets leaves the file what it says of the first cluster whose state it shows, and
// returns a file of the same name for each other cluster.
func (s *source) setApartLaterTargets() (later []*source) {
	var parts []*part
	var fileOf map[target]*source
	for _, p := range s.parts {
		switch {
		case !p.showsState():
			parts = append(parts, p)
			continue
		case fileOf == nil:
			fileOf = map[target]*source{p.target: s}
		case fileOf[p.target] == nil:
			fileOf[p.target] = &source{name: s.name}
			later = append(later, fileOf[p.target])
		}
		if file := fileOf[p.target]; file == s {
			parts = append(parts, p)
		} else {
			file.parts = append(file.parts, p)
		}
	}
	s.parts = parts
	return later
}
