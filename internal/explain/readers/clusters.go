package readers

import (
	"path"
	"path/filepath"
	"slices"

	"github.com/rosebed/rosebed/internal/explain/facts"
)

// assemble joins the files into facts. Where they tell of several runs, or a paste
// switches clusters, it keeps each apart, so that no cluster's state passes for another's.
func assemble(sources []*source) *facts.Facts {
	settleErrors(sources)
	runs := runSet{byID: map[string]*facts.Run{}, byName: map[string]*facts.Run{}}
	owners := owners{inFile: map[*source][]*facts.Run{}, inFolder: map[string][]*facts.Run{}}
	for _, s := range sources {
		for _, p := range s.parts {
			for _, run := range p.Runs {
				owners.add(s, runs.add(run))
			}
		}
	}
	filesOf := map[*facts.Run][]*source{}
	var laterTargets []*source
	for _, s := range sources {
		if s.job != nil {
			s.job.addTo(owners.inFolder[folderOf(s)])
		}
		owner := owners.of(s)
		if owner != nil && owner.Replaced {
			// The dump of a replaced cluster would pass for that of its replacement.
			for _, p := range s.parts {
				p.Facts = facts.Facts{Runs: p.Runs}
			}
			owner = nil
		}
		filesOf[owner], laterTargets = append(filesOf[owner], s), append(laterTargets, s.setApartLaterTargets()...)
	}
	standing := slices.DeleteFunc(slices.Clone(runs.all), isReplaced)
	if len(standing) < 2 && len(laterTargets) == 0 {
		f := merge(sources)
		f.Runs = runs.all
		return f
	}

	whole := &facts.Facts{Runs: runs.all}
	add := func(files []*source, attempts []*facts.Run) {
		f := merge(files)
		f.Runs = attempts
		whole.Clusters, whole.Log, whole.Used = append(whole.Clusters, f), append(whole.Log, f.Log...), whole.Used+f.Used
		whole.Unread, whole.Foreign = append(whole.Unread, f.Unread...), append(whole.Foreign, f.Foreign...)
	}
	if len(standing) < 2 {
		add(sources, runs.all)
	} else {
		attempts := map[string][]*facts.Run{}
		for _, run := range runs.all {
			if attempts[run.Cluster] = append(attempts[run.Cluster], run); !run.Replaced {
				add(filesOf[run], attempts[run.Cluster])
				delete(attempts, run.Cluster)
			}
		}
		add(filesOf[nil], slices.Concat(sortedValues(attempts)...))
	}
	filesUsed := whole.Used
	for _, s := range laterTargets {
		add([]*source{s}, nil)
	}
	// Those were parts of files that have been counted.
	whole.Used = filesUsed
	whole.Log = whole.Log.Settled()
	return whole
}

func isReplaced(run *facts.Run) bool { return run.Replaced }

// owners knows which runs each file and each folder tells of.
type owners struct {
	inFile   map[*source][]*facts.Run
	inFolder map[string][]*facts.Run
}

// folderOf is the folder that a file speaks for. A dump names its cluster in its ocm folder.
func folderOf(s *source) string {
	folder := path.Dir(filepath.ToSlash(s.name))
	if path.Base(folder) == "ocm" {
		return path.Dir(folder)
	}
	return folder
}

func (o owners) add(s *source, run *facts.Run) {
	o.inFile[s] = withRun(o.inFile[s], run)
	o.inFolder[folderOf(s)] = withRun(o.inFolder[folderOf(s)], run)
}

// withRun adds run to runs, unless they are so many already that none of them can be chosen.
func withRun(runs []*facts.Run, run *facts.Run) []*facts.Run {
	const plenty = 100
	if len(runs) == plenty || slices.Contains(runs, run) {
		return runs
	}
	return append(runs, run)
}

// of is the run that a file belongs to: the one that it tells of, or else the one
// of the nearest folder above it that has any. It is nil if that leaves a choice.
func (o owners) of(s *source) *facts.Run {
	runs := o.inFile[s]
	for folder := path.Dir(filepath.ToSlash(s.name)); len(runs) == 0; folder = path.Dir(folder) {
		if runs = o.inFolder[folder]; folder == path.Dir(folder) {
			break
		}
	}
	if len(runs) > 1 {
		runs = slices.DeleteFunc(slices.Clone(runs), isReplaced)
	}
	if len(runs) == 1 {
		return runs[0]
	}
	return nil
}
