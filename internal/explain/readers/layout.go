package readers

import (
	"bufio"
	"bytes"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/explain/facts"
)

// This file knows what the names of files mean in a dump, such as a must-gather.

// coreResources are those without which a dump says little, as dumps name their files.
var coreResources = []string{"events", "nodes", "pods", "clusteroperators", "clusterversions", "clusterversion", "hostedclusters"}

// generalResources are the others that are read of a dump.
var generalResources = []string{
	"subscriptions", "installplans", "clusterserviceversions", "catalogsources",
	"certificatesigningrequests", "machines", "machineconfigpools", "nodepools",
}

// resourceGroups are the API groups of those resources, besides the core group.
var resourceGroups = []string{
	"config.openshift.io", "hypershift.openshift.io", "operators.coreos.com", "certificates.k8s.io",
	"machine.openshift.io", "cluster.x-k8s.io", "machineconfiguration.openshift.io",
}

func isDocumentName(name string) bool {
	return slices.Contains([]string{".json", ".yaml", ".yml"}, path.Ext(strings.TrimSuffix(name, ".gz")))
}

// promisesCoreResource reports whether the name promises one of coreResources, so that a file
// which is something else must be damaged.
func promisesCoreResource(name string) bool {
	dir, base := path.Split(filepath.ToSlash(name))
	stem, _, _ := strings.Cut(base, ".")
	folder := path.Base(dir)
	return isDocumentName(name) && (slices.Contains(coreResources, stem) || slices.Contains(coreResources, folder) || folder == "ocm")
}

func passOverFolder(name string) bool {
	return slices.Contains([]string{".git", "__MACOSX", "audit_logs", "host_service_logs", "network_logs", "etcd_info"}, name)
}

// passOver reports whether a path within a folder or archive is, by the layout
// of a dump, one that explain has no use for. Most of a must-gather is.
func passOver(name string) bool {
	elements := strings.Split(name, "/")
	base := elements[len(elements)-1]
	if slices.ContainsFunc(elements, passOverFolder) || strings.HasPrefix(base, "._") || path.Ext(base) == ".html" {
		return true
	}
	for i, element := range elements {
		rest := elements[i+1:]
		switch {
		case element == "namespaces" && len(rest) > 2 && rest[1] == "pods":
			return base != "previous.log" && !isDocumentName(base)
		case element == "namespaces" && len(rest) > 2:
			return !isResource(rest[2])
		case element == "cluster-scoped-resources" && len(rest) > 1:
			return !isResource(rest[1])
		case element == "pods" && len(rest) == 1 && strings.HasSuffix(base, ".log.gz"):
			return true
		}
	}
	return false
}

func isResource(element string) bool {
	stem, _, _ := strings.Cut(element, ".")
	return slices.Contains(coreResources, stem) || slices.Contains(generalResources, stem)
}

// parseTimestampFile reads when a must-gather began.
func parseTimestampFile(content string) time.Time {
	fields := strings.Fields(content)
	at, err := time.Parse("2006-01-02 15:04:05 -0700", strings.Join(fields[:min(len(fields), 3)], " "))
	if err != nil {
		return time.Time{}
	}
	return at.UTC()
}

// readLastWords keeps the last line that a container wrote before it died, or
// its panic, which a stack trace follows.
func readLastWords(s *source, in *bufio.Reader, key string) error {
	var last []byte
	panicked := false
	err := eachLine(in, func(line []byte) error {
		if !panicked && len(bytes.TrimSpace(line)) > 0 {
			last = append(last[:0], line[:min(len(line), 1000)]...)
			panicked = bytes.Contains(last, []byte("panic: "))
		}
		return nil
	})
	if len(last) > 0 {
		s.part().LastWords = map[string]facts.Note{key: {File: s.name, Text: string(last)}}
	}
	return err
}
