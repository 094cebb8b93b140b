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

var (
	// typedLine gives what follows a prompt, or a whole line that starts as only a command, or its report of a switch, does.
	typedLine = pattern(`^(?:` + shellPrompt + `|\$)(.*)|^[` + "`" + `*]*((?:export|unset|set|setenv|oc|kubectl|kubectx|ocm|om[cg]) .*|` +
		`KUBECONFIG=.*|Switched to context .*|Logged into "http.*)`)
	// Each of these finds, in a typed line, the words that choose one field of a target.
	setsShell      = pattern(`(?:^|[;&] *)(?:(?:ssh|source|\.) .*|(?:cp|mv|ln|scp) .*\.kube/config)`)
	setsKubeconfig = pattern(`\bKUBECONFIG ?=[^;&]*|\b(?:unset|set|setenv) .*KUBECONFIG[^;&]*`)
	setsContext    = pattern(`\b(?:oc|kubectl|k|ocm backplane|om[cg]) (?:\S+ )*?(?:login|use|use-context|ctx)(?: .*|$)|\bkubectx .*|` +
		`^Switched to context .*|^Logged into .*`)
	// setsFlags finds a variable that holds only for the command behind it.
	setsFlags = pattern(`^(?:sudo |env )?(?:\w+=\S* +)*KUBECONFIG=(\S*[^\s;]) +[^\s;&#]`)
)

// typed is the command that a line shows, if it shows one.
func typed(line string) string {
	if m := typedLine().FindStringSubmatch(line); m != nil {
		return m[1] + m[2]
	}
	return ""
}

func isSwitch(line string) bool {
	if !mayBeCommand(line) {
		return false
	}
	words := typed(line)
	return setsShell().MatchString(words) || setsKubeconfig().MatchString(words) || setsContext().MatchString(words)
}

// afterSwitch is the target of the output below a line for which isSwitch holds.
func (t *textReader) afterSwitch(line string, next target) target {
	words := typed(line)
	if m := setsFlags().FindStringSubmatch(words); m != nil {
		next.flags = t.choice(m[1])
		return next
	}
	if shell := setsShell().FindString(words); shell != "" {
		next = target{shell: t.choice(shell)}
	}
	if kubeconfig := setsKubeconfig().FindString(words); kubeconfig != "" {
		next.kubeconfig, next.context = t.choice(kubeconfig), ""
	}
	if context := setsContext().FindString(words); context != "" {
		next.context = t.choice(context)
	}
	return next
}

// choice is what the words of a switch stand for. With a variable in them, they may mean another cluster each time.
func (t *textReader) choice(words string) string {
	if strings.Contains(words, "$") {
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
