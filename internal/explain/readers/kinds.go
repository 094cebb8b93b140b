package readers

import (
	_ "embed"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/health"
)

// kind says how to recognise a kind of object. kinds.yaml explains the fields.
type kind struct {
	Kind       string     `yaml:"kind"`
	Names      []string   `yaml:"names"`
	Columns    [][]string `yaml:"columns"`
	Row        []string   `yaml:"row"`
	RowMark    string     `yaml:"rowMark"`
	Have       string     `yaml:"have"`
	Want       string     `yaml:"want"`
	Conditions []string   `yaml:"conditions"`
	Keys       []string   `yaml:"keys"`
	ByWords    bool       `yaml:"byWords"`
	Silent     bool       `yaml:"silent"`

	// row finds a row anywhere in a text, and rowAtStart only at its start, which is many times quicker.
	row, rowAtStart *regexp.Regexp
}

// isSilent reports whether the kind is known, and known to say nothing about health.
func (k *kind) isSilent() bool { return k != nil && k.Silent }

//go:embed kinds.yaml
var kindsYAML []byte

var kinds = sync.OnceValue(func() (all []*kind) {
	if err := yaml.Unmarshal(kindsYAML, &all); err != nil {
		panic(err)
	}
	for _, k := range all {
		if len(k.Row) > 0 {
			cells := strings.Join(k.Row, `\s+`)
			k.row, k.rowAtStart = regexp.MustCompile(cells), regexp.MustCompile(`^`+cells)
		}
	}
	return all
})

func findKind(is func(*kind) bool) *kind {
	if i := slices.IndexFunc(kinds(), is); i >= 0 {
		return kinds()[i]
	}
	return nil
}

func kindNamed(name string) *kind {
	return findKind(func(k *kind) bool {
		return facts.IsKind(name, k.Kind) || slices.ContainsFunc(k.Names, func(other string) bool { return facts.IsKind(name, other) })
	})
}

func kindWithColumns(headings []string) *kind {
	hasAll := func(wanted []string) bool {
		return !slices.ContainsFunc(wanted, func(h string) bool { return !slices.Contains(headings, h) })
	}
	return findKind(func(k *kind) bool { return slices.ContainsFunc(k.Columns, hasAll) })
}

// kindWithConditions looks from the end of the list, since a HostedCluster
// repeats conditions of the kinds above it.
func kindWithConditions(conditions []health.Condition) *kind {
	for _, k := range slices.Backward(kinds()) {
		if slices.ContainsFunc(conditions, func(c health.Condition) bool { return slices.Contains(k.Conditions, c.Type) }) {
			return k
		}
	}
	return nil
}

// kindWithKeys tells the kind of a description.
func kindWithKeys(root *node) *kind {
	lacks := func(label string) bool {
		return !slices.ContainsFunc(root.children, func(n *node) bool { return n.label == label })
	}
	return findKind(func(k *kind) bool { return len(k.Keys) > 0 && !slices.ContainsFunc(k.Keys, lacks) })
}
