package readers

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"path/filepath"
	"slices"

	"github.com/go-json-experiment/json"

	"github.com/rosebed/rosebed/internal/explain/facts"
)

// This file reads gather.json, in which `rosebed gather` lists what it could not collect.

func isGatherReport(name string, head []byte) bool {
	return filepath.Base(name) == "gather.json" || bytes.HasPrefix(head, []byte("{")) && bytes.Contains(head, []byte("\n  \"logsCut\":"))
}

// readGatherReport counts what is missing as unread, since it may have shown a fault.
func readGatherReport(s *source, in *bufio.Reader) error {
	var report struct {
		Missing []struct {
			What string `json:"what"`
			Why  string `json:"why"`
		} `json:"missing"`
	}
	if err := json.UnmarshalRead(io.LimitReader(in, maxObject), &report, lenient); err != nil {
		return err
	}
	p := s.part()
	for _, m := range report.Missing {
		if bearsOnVerdict(m.What) {
			p.Unread = append(p.Unread, facts.Unread{File: s.name, Lines: 1, Reason: fmt.Sprintf("gather could not collect %s: %s", m.What, m.Why)})
		}
	}
	return nil
}

var (
	missingLogs  = pattern(`^(the (current|previous) log of |logs, )`)
	missingGroup = pattern(`^the resources of (\S+)/\S+$`)
)

// bearsOnVerdict is false only of what explain would not have judged: a log, which merely words a
// finding, or resources that it passes over in a dump. The forms of what are part of gather.json's format.
func bearsOnVerdict(what string) bool {
	if m := missingGroup().FindStringSubmatch(what); m != nil {
		return slices.Contains(resourceGroups, m[1])
	}
	if isName(what) {
		return isResource(what)
	}
	return !missingLogs().MatchString(what)
}
