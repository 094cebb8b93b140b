package report

import (
	"slices"

	"github.com/rosebed/rosebed/internal/explain/facts"
)

// clusters says whose events and objects each file holds. Runs are known by their numbers.
type clusters struct {
	ofRun     map[int]*facts.Facts
	runOfFile map[string]int
	// strays are the clusters of no run.
	strays []*facts.Facts
}

func (r *Report) clusters() clusters {
	c := clusters{ofRun: map[int]*facts.Facts{}, runOfFile: map[string]int{}}
	numbers := map[*facts.Run]int{}
	for _, run := range r.Runs {
		numbers[run.source], c.runOfFile[run.source.File] = run.number, run.number
	}
	all := r.facts.Clusters
	if len(all) == 0 {
		all = []*facts.Facts{r.facts}
	}
	for _, f := range all {
		final := slices.IndexFunc(f.Runs, func(run *facts.Run) bool { return !run.Replaced })
		if final < 0 {
			c.strays = append(c.strays, f)
			continue
		}
		number := numbers[f.Runs[final]]
		c.ofRun[number] = f
		for _, e := range f.Log {
			c.runOfFile[e.File()] = number
		}
		for _, o := range f.Operators {
			c.runOfFile[o.File] = number
		}
	}
	return c
}

func (c clusters) ofFile(file string) *facts.Facts {
	if f := c.ofRun[c.runOfFile[file]]; f != nil || len(c.strays) == 0 {
		return f
	}
	return c.strays[0]
}

// hasStrayDump reports whether there is something to draw that belongs to no run.
func (c clusters) hasStrayDump() bool {
	return slices.ContainsFunc(c.strays, func(f *facts.Facts) bool { return len(f.Log)+len(f.Operators) > 0 })
}
