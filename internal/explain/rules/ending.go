package rules

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/explain/facts"
	"github.com/rosebed/rosebed/internal/text"
	"github.com/rosebed/rosebed/internal/timeline"
)

// endingRules report how a run ended, below anything that says why.
var endingRules = []rule{
	{
		code: "login-failed", find: eachRun(findLoginFailure),
		remedy: "The control plane was up. Check that this machine can reach the cluster's api and oauth hosts (a private " +
			"cluster needs a route into its VPC), and that the user is in cluster-admins.",
	},
	{
		code: "run-failed", causes: anyCause, find: eachRun(findFailure),
		remedy: "Act on the message. If it is a timeout, `rosebed gather` on a live cluster shows what was awaited.",
	},
	{
		code: "command-failed", causes: anyCause, blame: timeline.BlameUnknown, find: eachRun(findFailedCommand),
		remedy: "Read the command's own output. If a fault of the cluster stands above, fix that first and run the job again.",
	},
	{
		code: "log-incomplete", find: eachRun(findIncomplete),
		remedy: "Find the rest of the log. If the job was cancelled or killed here, its cluster may still be running: see `rosebed list`.",
	},
	{
		code: "slow-phase", find: eachRun(findSlowPhase),
		remedy: "Compare with other runs by passing several logs. A phase up to the control plane is Red Hat's to speed up; " +
			"slow workers point to EC2 capacity or the subnets' route out.",
	},
	{
		code: CodeUnreadable, find: findUnread,
		remedy: "Read those lines yourself, save a damaged or missing file again, or say what they mean with --rules. " +
			"All the rest was used.",
	},
	{
		code: "mixed-clusters", find: findMixed,
		remedy: "Explain one cluster's dump at a time. Of operators with the same name, an unhealthy one was used, or else the newest.",
	},
}

func failedAtLogin(r *facts.Run) bool {
	wasAtLogin := r.Program == "" && r.Reached(timeline.ControlPlaneAvailable) && !r.Reached(timeline.LoggedIn)
	namesLogin := hasAny(strings.ToLower(r.Failure.Text), "login", "log in", "logging in", "api server is not ready", "admin")
	return r.Outcome() == facts.Failed && wasAtLogin && namesLogin
}

func findLoginFailure(_ *scene, r *facts.Run) *hit {
	if !failedAtLogin(r) {
		return nil
	}
	return &hit{severity: Error, title: "The cluster came up, but logging in to it failed", evidence: []Evidence{fromNote(r.Failure)}}
}

func findFailure(s *scene, r *facts.Run) *hit {
	if r.Outcome() != facts.Failed || r.Failure.Text == "" || failedAtLogin(r) || findCause(s, r) != nil {
		return nil
	}
	h := &hit{severity: Error, title: "The run failed " + position(r), evidence: []Evidence{fromNote(r.Failure)}}
	if r.Program != "" && len(r.Milestones) == 0 {
		h.title, h.remedy = r.Program+" failed", "Act on the message."
	}
	for _, e := range r.Errors[min(1, len(r.Errors)):] {
		h.evidence = append(h.evidence, match{Resource: e}.evidence())
	}
	return h
}

// position words how far a run got.
func position(r *facts.Run) string {
	if len(r.Milestones) == 0 {
		return "before any milestone"
	}
	if next, ok := r.Next(); ok {
		return "in the " + next.Phase + " phase"
	}
	return "after the operators became Available"
}

func findIncomplete(_ *scene, r *facts.Run) *hit {
	if r.Outcome() != facts.Incomplete || r.Command.Failed {
		return nil
	}
	if r.Progress.Text != "" {
		return &hit{
			severity: Warning, title: "The log of " + r.Program + " ends while it is still at work", evidence: []Evidence{fromNote(r.Progress)},
			remedy: "Find the rest of the log, or look again later.",
		}
	}
	if r.Ending == "" && r.Status.State != "" {
		return &hit{
			severity: Warning, title: "The cluster is in state " + string(r.Status.State) + ", and the input ends there",
			remedy: "Look again later: `rosebed describe` and `rosebed logs` show how it goes on.", evidence: []Evidence{fromStatus(r)},
		}
	}
	if r.Failure.Text != "" {
		return &hit{
			severity: Warning, title: "The run was stopped " + position(r), evidence: []Evidence{fromNote(r.Failure)},
			remedy: "Something cancelled the job, or CI's own timeout ended it. A good install takes up to 25 minutes.",
		}
	}
	last := Evidence{File: r.File, At: r.End, Estimated: r.EndEstimated, Message: "the log ends without a result"}
	if n := len(r.Conditions); n > 0 && !r.Reached(timeline.LoggedIn) {
		last = fromCondition(r.Conditions[n-1])
	}
	return &hit{severity: Warning, title: "The log stops " + position(r), evidence: []Evidence{last}}
}

// findSlowPhase reports the phase that most exceeds twice its usual length. Good
// installs vary by four minutes.
func findSlowPhase(_ *scene, r *facts.Run) *hit {
	if len(r.Milestones) == 0 {
		return nil
	}
	var h *hit
	worst := 5 * time.Minute
	before := timeline.Stages[slices.IndexFunc(timeline.Stages, func(s timeline.Stage) bool { return s.Name == r.Milestones[0].Name })]
	for _, p := range r.Milestones.Phases() {
		usual := p.Typical - before.Typical
		before = p.Stage
		if p.Duration() > 2*usual && p.Duration()-usual > worst {
			worst = p.Duration() - usual
			h = &hit{
				severity: Warning,
				title:    fmt.Sprintf("The %s phase took %s, where about %s is usual", p.Phase, text.Duration(p.Duration()), text.Duration(usual)),
				evidence: []Evidence{{File: r.File, At: p.End, Estimated: p.Estimated, Message: "reached " + string(p.Name)}},
			}
		}
	}
	return h
}

func findMixed(s *scene) []hit {
	if len(s.Mixed) == 0 {
		return nil
	}
	return []hit{{
		severity: Warning, title: "The input holds the operators of more than one cluster",
		evidence: []Evidence{fromNote(s.Mixed[0]), fromNote(s.Mixed[1])},
	}}
}
