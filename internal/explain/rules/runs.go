package rules

import (
	"cmp"
	"maps"
	"slices"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/timeline"
)

// RunJudgement is what the rules make of one run, with its cluster's files.
type RunJudgement struct {
	Verdict facts.Outcome
	Blame   timeline.Blame
	// Cause is the first finding of a run that is not healthy, if it has one.
	Cause *Finding
}

// leaseRules stand first: a cluster that was taken away explains all that follows.
var leaseRules = []rule{
	{
		code: "lease-lost", find: eachRun(findLostLease),
		remedy: "Find who deleted the cluster or took its name: a `down --force`, a reaper, or a person in OCM. Then run the job again.",
	},
	{
		code: "lease-expired", find: eachRun(findExpiredLease),
		remedy: "Raise --ttl, or find why the job took longer than it was given.",
	},
}

func findLostLease(_ *scene, r *facts.Run) *hit {
	if r.Lost.Text == "" || r.Lost.Expired {
		return nil
	}
	return &hit{severity: Error, title: "The job lost its cluster", evidence: []Evidence{fromNote(r.Lost.Note)}}
}

func findExpiredLease(_ *scene, r *facts.Run) *hit {
	if !r.Lost.Expired {
		return nil
	}
	return &hit{severity: Error, title: "The job was stopped at the limit of its lease", evidence: []Evidence{fromNote(r.Lost.Note)}}
}

func findFailedCommand(_ *scene, r *facts.Run) *hit {
	if !r.Command.Failed {
		return nil
	}
	return &hit{severity: Error, title: "The job's command failed", evidence: []Evidence{fromNote(r.Command.Note)}}
}

// Apply judges the facts. Each run is judged by itself, so that none hides another.
func Apply(f *facts.Facts, custom *Custom) Judgement {
	if len(f.Clusters) == 0 {
		return judgeCluster(f, custom)
	}
	all := Judgement{Verdict: facts.Healthy, Findings: []Finding{}, Noise: Noise{Groups: []NoiseGroup{}}, Runs: map[*facts.Run]RunJudgement{}}
	index := map[findingKey]int{}
	for i, cluster := range f.Clusters {
		j := judgeCluster(cluster, custom)
		// Files of no run need not prove anything beside the runs.
		if isBesideRuns := len(cluster.Runs) == 0 && len(f.Runs) > 0; isBesideRuns && j.Verdict == facts.Incomplete && !j.inDoubt {
			j.Verdict = facts.Healthy
		}
		if i == 0 || badness[j.Verdict] > badness[all.Verdict] {
			all.Verdict, all.Operators, all.Nodes, all.Version = j.Verdict, j.Operators, j.Nodes, j.Version
		}
		all.addFindings(j.Findings, cluster.Runs, index)
		all.Noise.add(j.Noise)
		all.Unread = append(all.Unread, j.Unread...)
		all.Installers, all.Terms = append(all.Installers, j.Installers...), append(all.Terms, j.Terms...)
		maps.Copy(all.Runs, j.Runs)
	}
	// depth is 0 for a cause and 1 for a symptom.
	depth := func(f Finding) int { return min(len(f.CausedBy), 1) }
	slices.SortStableFunc(all.Findings, func(a, b Finding) int {
		return cmp.Or(cmp.Compare(b.Severity, a.Severity), cmp.Compare(depth(a), depth(b)), cmp.Compare(len(b.Runs), len(a.Runs)))
	})
	return all
}

var badness = map[facts.Outcome]int{facts.Healthy: 0, facts.Incomplete: 1, facts.Failed: 2}

type findingKey struct {
	code, title, causedBy string
	severity              Severity
}

// addFindings joins the findings of one cluster to those of others that say the same.
func (j *Judgement) addFindings(found []Finding, runs []*facts.Run, index map[findingKey]int) {
	for _, f := range found {
		if len(runs) > 0 {
			f.Runs = []string{Clean(runs[len(runs)-1].Name())}
		}
		key := findingKey{f.Code, f.Title, f.CausedBy, f.Severity}
		i, known := index[key]
		if !known {
			index[key], j.Findings = len(j.Findings), append(j.Findings, f)
			continue
		}
		old := &j.Findings[i]
		old.Runs = append(old.Runs, f.Runs...)
		if room := maxEvidence - len(old.Evidence); room > 0 {
			old.Evidence = slices.Concat(old.Evidence, f.Evidence[:min(len(f.Evidence), room)])
		}
	}
}

// judgeRuns gives the cluster's verdict to its run, and judges each attempt that
// was replaced as if it had been the last.
func (s *scene) judgeRuns(j Judgement) map[*facts.Run]RunJudgement {
	judged := map[*facts.Run]RunJudgement{}
	for _, r := range s.Runs {
		if r.Replaced {
			alone := *r
			alone.Replaced = false
			judged[r] = judgeCluster(&facts.Facts{Runs: []*facts.Run{&alone}}, s.custom).Runs[&alone]
			continue
		}
		run := RunJudgement{Verdict: j.Verdict, Blame: s.blameFor(r, j)}
		i := slices.IndexFunc(j.Findings, func(f Finding) bool { return f.Severity >= Warning && !f.ofReplaced })
		if j.Verdict != facts.Healthy && i >= 0 {
			run.Cause = &j.Findings[i]
		}
		judged[r] = run
	}
	return judged
}

// blameFor says whose fault a run was. A test is blamed only on a cluster that
// was seen to be well, since a broken cluster fails good tests.
func (s *scene) blameFor(r *facts.Run, j Judgement) timeline.Blame {
	clusterBroke := slices.ContainsFunc(j.Findings, func(f Finding) bool {
		return f.Severity == Error && f.blame == timeline.BlameInfrastructure
	})
	usersWord := slices.IndexFunc(j.Findings, func(f Finding) bool {
		return f.Severity == Error && f.isUsers && f.blame != timeline.BlameUnknown
	})
	switch {
	case usersWord >= 0:
		return j.Findings[usersWord].blame
	case r.Lost.Text != "", r.Outcome() == facts.Failed:
		return timeline.BlameInfrastructure
	case r.Command.Failed && r.Command.Blame != "" && r.Command.Blame != timeline.BlameUnknown:
		// `run` looked at the live cluster, by the job's own rule of health.
		return r.Command.Blame
	case clusterBroke:
		return timeline.BlameInfrastructure
	case r.Command.Failed && s.operatorsWell && len(j.Unread) == 0:
		return timeline.BlameTest
	case j.Verdict == facts.Healthy:
		return timeline.BlameNone
	}
	return timeline.BlameUnknown
}
