package readers

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"path"
	"path/filepath"

	"github.com/rosebed/rosebed/internal/text"
)

// headSize is how much of a file is looked at to tell what it holds.
const headSize = 64 << 10

var (
	jsonStart = pattern(`^\s*(\{\s*["}]|\[\s*\{|\[\s*\]\s*$)`)
	yamlStart = pattern(`^(- )?(action|apiVersion|count|eventTime|firstTimestamp|involvedObject|items|kind|metadata):(\s|$)|^[\w-]+: &\w`)
	// listKey marks YAML whose first key is none of the usual ones.
	listKey = pattern(`(?m)^(items:\s*$|apiVersion: \S+\s*$)`)
	// previousLog gives the namespace, pod and container of a must-gather's log.
	previousLog = pattern(`namespaces/([^/]+)/pods/([^/]+)/([^/]+)/[^/]+/logs/previous\.log$`)
)

// content reads a file that is neither compressed nor an archive.
func (r *reader) content(s *source, raw *bufio.Reader) error {
	in, release := r.buffer(text.NewReader(raw))
	defer release()
	head, err := in.Peek(headSize)
	if err != nil && !errors.Is(err, io.EOF) && len(head) == 0 {
		return err
	}
	if !s.asked {
		name := filepath.ToSlash(s.name)
		if m := previousLog().FindStringSubmatch(name); m != nil {
			return readLastWords(s, in, path.Join(m[1:]...))
		}
		if path.Base(name) == "timestamp" {
			s.part().Taken = parseTimestampFile(string(head))
			return nil
		}
	}
	switch top := head[:min(len(head), magicSize)]; {
	case len(bytes.TrimSpace(head)) == 0 && len(head) < headSize:
		return s.ifAsked("is empty")
	case bytes.Contains(top, []byte(junitMark)):
		return readJUnit(s, in)
	case isGatherReport(s.name, top):
		return readGatherReport(s, in)
	case bytes.IndexByte(top, 0) >= 0:
		if isDocumentName(s.name) {
			return errors.New("is not text; UTF-16 needs its byte-order mark")
		}
		return s.ifAsked("is not text, nor a gzip, xz, tar or zip file")
	}

	s.isLog = containsAny(head, provisioningMarks)
	titleSize, read := r.findDocument(head, s.isLog)
	switch {
	case read == nil:
		err := r.readText(s, in)
		gaveNothing := len(s.parts) == 1 && s.parts[0].empty()
		if err == nil && gaveNothing && promisesCoreResource(s.name) {
			return errors.New("is neither YAML nor JSON")
		}
		return err
	case !s.asked && !promisesCoreResource(s.name) && !containsAny(head, documentMarks):
		return nil
	}
	if err := r.readTitle(s, head[:titleSize]); err != nil {
		return err
	}
	s.titleLines = bytes.Count(head[:titleSize], []byte("\n"))
	_, _ = in.Discard(titleSize) // These bytes are in the buffer.
	return read(s, in)
}

// readTitle reads the lines above a document as text, since they may be rows or errors.
func (r *reader) readTitle(s *source, title []byte) error {
	// Most files of a dump start with YAML's own "---".
	if len(bytes.Trim(title, "-\r\n")) == 0 {
		return nil
	}
	return r.readText(s, bufio.NewReader(bytes.NewReader(title)))
}

// foreignError is for a file that is nothing of a cluster's.
type foreignError struct{ error }

// ifAsked is an error for a file that the user named, and nothing for one that
// merely lay in a folder.
func (s *source) ifAsked(problem string) error {
	if s.asked {
		return foreignError{errors.New(problem)}
	}
	return nil
}

// findDocument looks for the start of JSON or YAML, below a few lines of title
// such as the command that printed it. It returns no reader for any other text.
func (r *reader) findDocument(head []byte, isLog bool) (titleSize int, read func(*source, *bufio.Reader) error) {
	const titleLines, startSize = 5, 256
	skipped := 0
	for line := range bytes.Lines(head) {
		start := bytes.TrimPrefix(bytes.TrimLeft(line, " "), []byte("--- "))
		startsYAML := yamlStart().Match(start[:min(len(start), startSize)])
		isPastTitle := skipped == titleLines
		switch {
		case isJSONLogLine(string(start[:min(len(start), longestRow)])):
			return 0, nil
		case jsonStart().Match(head[titleSize:min(len(head), titleSize+startSize)]):
			return titleSize, r.readJSON
		case startsYAML && isLog:
			return 0, nil
		case isCollapsedYAML(start):
			return titleSize, readCollapsed
		case startsYAML:
			return titleSize, r.readYAML
		case isPastTitle && !isLog && isDocumentKey(line) && listKey().Match(head):
			return 0, r.readYAML
		case isPastTitle, containsAny(line, logMarks), tellsOfTrouble(line):
			return 0, nil
		case len(bytes.TrimSpace(line)) > 0 && line[0] != '#':
			skipped++
		}
		titleSize += len(line)
	}
	return 0, nil
}

// tellsOfTrouble reports whether a line makes its file a log, in which the document is only quoted.
func tellsOfTrouble(line []byte) bool {
	if bytes.HasPrefix(line, []byte("error: ")) {
		return true
	}
	isText := line[0] != '#' && !isDocumentKey(line)
	return isText && (failureWords.anyIn(string(line)) || troubleWords.anyIn(string(line)))
}

func isDocumentKey(line []byte) bool {
	_, _, ok := splitKey(bytes.TrimLeft(bytes.TrimSpace(line), "- "))
	return ok && !containsAny(line, logMarks)
}

var (
	// logMarks show that a line belongs to a log or a table, and is no title.
	logMarks = []string{
		"[rosebed ", "INFO: ", "+0000 UTC ", "AVAILABLE", "LAST SEEN", "Name: ", "NAME  ", "NAME\t", "level=", "ERROR ", "ERR: ",
		"Error", "tatus:",
	}
	// provisioningMarks show that YAML at the top of a file is only part of a log.
	provisioningMarks = []string{"Z [rosebed ", " UTC hostedclusters ", "INFO: Log in to your Red Hat account"}
	// documentMarks show that a document in a folder is worth parsing.
	documentMarks = []string{
		"involvedObject", "regarding", "lastTimestamp", "ClusterOperator", "ClusterVersion", "relatedObjects",
		"nodeInfo", "NodeList", "containerStatuses", "kind: Pod", "HostedCluster", "/api/clusters_mgmt/",
		`"Cluster"`, `"ClusterStatus"`, `"Log"`, `"NodePool`, `"ClusterLog`, `"LimitedSupport`, `"InflightCheck`, `"Node"`, "kind: Node",
		"operators.coreos.com/", "CertificateSigningRequest", "kind: Machine", `"Machine"`, `"MachineConfigPool"`,
	}
)
