package readers

import (
	"cmp"
	"slices"
	"strings"
)

// command is what `oc get` or `oc describe` was asked for.
type command struct {
	text, program, kind, name, namespace string
	// clusterFlags are the values by which it chooses a cluster for itself.
	clusterFlags string
}

func (c command) asksOCM() bool { return c.program == "rosa" || c.program == "ocm" }

// printsState reports whether the command's output is the state of objects, and not one of their other fields.
func (c command) printsState() bool {
	if c.kind == "" || kindNamed(c.kind).isSilent() || strings.ContainsAny(c.text, "|>") {
		return false
	}
	return strings.Contains(c.text, ".status") || !hasAny(c.text, []string{" -o", "--output", "--template"})
}

// shellPrompt is what a shell, or its trace, puts before a command.
const shellPrompt = `\S{0,60}(?: \S{1,60}){0,3}? ?[$#%>❯➜]+ +|\++ `

var commandLine = pattern(`^(?:` + shellPrompt + "|[`*]*)" + `(?:sudo |watch |env )?(?:\w+=\S* )*(?:\S*/)?` +
	`(oc|kubectl|k|omc|omg|rosa|ocm|terraform|openshift-install|hcp|hypershift) +(-.*|[a-z]+\b.*)$`)

// commandWords spare most lines the expressions for a command and for a switch of clusters.
var commandWords = listOf(
	"oc ", "kubectl ", " k ", "omc ", "omg ", "rosa ", "ocm ", "terraform ", "openshift-install ", "hcp ", "hypershift ",
	"KUBECONFIG", "kubectx ", " ssh ", " source ", " . ", ".kube/config", "Switched to context", "Logged into",
)

func mayBeCommand(line string) bool {
	const longestCommand, longestPrompt = 1000, 120
	return len(line) <= longestCommand && (strings.HasPrefix(line, "k ") || commandWords.anyIn(line[:min(len(line), longestPrompt)]))
}

func isCommand(line string) bool {
	if !mayBeCommand(line) {
		return false
	}
	holdsItsOutput := strings.Contains(line, " NAME ") || strings.Contains(line, "INFO: ")
	return !holdsItsOutput && commandLine().MatchString(line)
}

// valueFlags are the flags of oc that take the next word.
var valueFlags = slices.Concat(clusterFlags, []string{
	"-n", "--namespace", "-o", "--output", "-l", "--selector", "--sort-by", "--field-selector",
})

// clusterFlags are those that choose a cluster.
var clusterFlags = []string{"--kubeconfig", "--context", "--cluster", "--server", "-s"}

// readCommand reports whether the line is a command that asks a cluster, or one that chooses it.
func (t *textReader) readCommand(line string) bool {
	body := strings.TrimSpace(line)
	if !mayBeCommand(body) {
		return false
	}
	// A described pod may hold a script, which nobody has typed.
	isInOutline := t.outline != nil && indentOf(line) > t.outline.margin
	asks, switches := isCommand(body), !isInOutline && isSwitch(body)
	if !asks && !switches {
		return false
	}
	t.endOutput()
	t.endOperatorTable(false)
	t.command, t.commandLine = command{}, t.lineNumber
	if asks {
		t.command = parseCommand(body)
		if m := projectCommand().FindStringSubmatch(t.command.text); m != nil {
			t.project = m[1]
		}
		t.command.namespace = cmp.Or(t.command.namespace, t.project)
	}
	next := t.source.target
	next.flags = ""
	if switches {
		next = t.afterSwitch(body, next)
	}
	next.flags += t.choice(t.command.clusterFlags)
	t.turnTo(next)
	return true
}

var projectCommand = pattern(`^(?:project |new-project |config set-context .*--namespace[= ])([a-z0-9][a-z0-9-]*)`)

func parseCommand(line string) command {
	m := commandLine().FindStringSubmatch(line)
	c := command{program: strings.Clone(m[1]), text: strings.Clone(m[2])}
	first, _, _ := strings.Cut(c.text, "|")
	var arguments []string
	for words := strings.Fields(strings.Trim(first, "`* ")); len(words) > 0; words = words[1:] {
		flag, value, joined := strings.Cut(words[0], "=")
		if !joined && slices.Contains(valueFlags, flag) && len(words) > 1 {
			value, words = words[1], words[1:]
		}
		switch {
		case (flag == "-n" || flag == "--namespace") && isName(value):
			c.namespace = value
		case slices.Contains(clusterFlags, flag) && !c.asksOCM():
			c.clusterFlags += value
		case !strings.HasPrefix(flag, "-"):
			arguments = append(arguments, flag)
		}
	}
	if len(arguments) > 1 && (arguments[0] == "get" || arguments[0] == "describe") && !c.asksOCM() {
		c.kind, c.name, _ = strings.Cut(arguments[1], "/")
		if len(arguments) == 3 && c.name == "" && isName(arguments[2]) {
			c.name = arguments[2]
		}
		if c.kind == "all" || strings.Contains(c.kind, ",") {
			c.kind = ""
		}
	}
	return c
}
