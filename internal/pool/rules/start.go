package rules

import (
	"cmp"
	"slices"

	"github.com/rosebed/rosebed/api/v1alpha1"
	"github.com/rosebed/rosebed/internal/pool"
	"github.com/rosebed/rosebed/internal/spec"
)

// need is a wish for one new cluster.
type need struct {
	urgency
	rules *Rules
	// claim is nil for a spare.
	claim *v1alpha1.ClusterClaim
	// replacement is true for a spare that will take a stale one's place.
	replacement bool

	// Once it is decided, started says whether the cluster starts. If so placement is the
	// index of its placement, and if not obstacle says why.
	started   bool
	placement int
	obstacle  v1alpha1.Reason
}

// notYet is the obstacle while the server has not heard enough from the cloud to start a cluster.
const notYet v1alpha1.Reason = "NotYet"

// listNeeds lists the clusters that the pool would start, the most urgent first. A faulty
// cluster may recover, so it counts as a spare, but no claim is made to wait for that.
func (r *Rules) listNeeds() {
	short := min(r.Target.Start, r.limits.MaxSize) - r.spares()
	if slices.ContainsFunc(r.actions, func(a Action) bool { return a.Verb == Destroy && a.Cause == pool.CauseUnhealthy }) {
		// The breaker hears of this loss only before the next decision, which follows at once. It may then hold the replacement back.
		short = 0
	}
	// The waiters point into the list, so it must not move.
	r.needs = slices.Grow(r.needs, len(r.queue)+max(short, 0))
	addClaims := func(ranks ...rank) {
		for i := range r.queue {
			if w := &r.queue[i]; w.cluster == nil && slices.Contains(ranks, w.rank) {
				r.needs = append(r.needs, need{urgency: w.urgency, rules: r, claim: w.claim})
				w.need = &r.needs[len(r.needs)-1]
			}
		}
	}
	addClaims(rankHigh, rankNormal)
	for i := range short {
		r.needs = append(r.needs, need{urgency: urgency{rank: rankSpare, number: r.spares() + i}, rules: r})
	}
	addClaims(rankLow)
}

// start meets a need if nothing stands in its way. The account is nil if it sets no limits.
func (r *Rules) start(n *need, a *account) {
	n.placement, n.obstacle = r.choosePlacement(n, a)
	if n.obstacle != "" {
		if n.obstacle == v1alpha1.ReasonNoRoom && n.rank.beforeSpares() {
			r.awaitingRoom++
		}
		return
	}
	action := Action{Verb: Create}
	if n.replacement {
		action.Verb = Replace
	}
	if placements := r.Pool.Status.Placements; len(placements) > 0 {
		action.Placement = &placements[n.placement].Placement
		a.occupy(action.Placement.Subnets)
	}
	r.do(action)
	n.started = true
	r.started = append(r.started, n.placement)
}

// headroom is how many more clusters the pool's own caps let start, and which cap that is.
func (r *Rules) headroom() (int, v1alpha1.Reason) {
	room, limit := r.limits.MaxSize-len(r.Clusters)-r.awaitingRoom, v1alpha1.ReasonMaxSize
	if n := r.limits.MaxConcurrent - r.installsUnderWay; n < room {
		room, limit = n, v1alpha1.ReasonMaxConcurrent
	}
	return room - len(r.started), limit
}

// choosePlacement chooses the placement for a need, or says why it has none.
func (r *Rules) choosePlacement(n *need, a *account) (placement int, obstacle v1alpha1.Reason) {
	status := &r.Pool.Status
	awaitsOffer := !r.resolved || r.Seen != nil && r.Seen.Offer == nil
	switch room, limit := r.headroom(); {
	case r.invalid != nil:
		return 0, v1alpha1.ReasonInvalid
	case room <= 0:
		return 0, limit
	case awaitsOffer:
		if status.Pause != nil {
			return 0, status.Pause.Reason
		}
		return 0, notYet
	case len(status.Placements) == 0:
		return 0, r.pauseInForce(0, status.Pause)
	}
	best := -1
	for i := range status.Placements {
		switch why := r.obstacleIn(i, n, a); {
		case why == v1alpha1.ReasonOtherSettings:
			continue
		case why == notYet && n.claim == nil:
			// Spares are spread by room, so they wait until all of it is known.
			return 0, notYet
		case why != "":
			obstacle = slices.MinFunc([]v1alpha1.Reason{why, cmp.Or(obstacle, why)}, compareObstacles)
		case best < 0 || r.comparePlacements(n, a, i, best) < 0:
			best = i
		}
	}
	if best >= 0 {
		return best, ""
	}
	return 0, cmp.Or(obstacle, notYet)
}

// compareObstacles puts first the one that is likely to go first.
func compareObstacles(a, b v1alpha1.Reason) int {
	order := []v1alpha1.Reason{notYet, v1alpha1.ReasonNoRoom, v1alpha1.ReasonOutage, v1alpha1.ReasonBreakerOpen}
	return cmp.Compare(slices.Index(order, a), slices.Index(order, b))
}

// obstacleIn is why one placement cannot meet a need, or empty.
func (r *Rules) obstacleIn(i int, n *need, a *account) v1alpha1.Reason {
	p := &r.Pool.Status.Placements[i]
	if n.claim != nil && !r.suits(n.claim, new(v1alpha1.ClusterSettings(r.settingsAt(p.Placement)))) {
		return v1alpha1.ReasonOtherSettings
	}
	if reason := r.pauseInForce(i, p.Pause); reason != "" {
		return reason
	}
	return a.obstacleIn(r.settingsAt(p.Placement), n.rank)
}

func (r *Rules) settingsAt(p v1alpha1.Placement) spec.Cluster {
	return spec.Cluster(r.Pool.Status.Cluster).At(p)
}

// pauseInForce is the reason of a placement's pause, unless it is time for a trial.
func (r *Rules) pauseInForce(placement int, pause *v1alpha1.Pause) v1alpha1.Reason {
	if pause == nil {
		return ""
	}
	if timeForTrial := !r.Now.Before(pause.Until.Time) && !r.trialUnderWay(placement, pause); timeForTrial {
		return ""
	}
	return pause.Reason
}

// trialUnderWay reports whether a paused placement has its one trial under way. A breaker's trial is a whole
// install, and after breakdowns also the spare's probation. Any other is over when OCM has the cluster.
func (r *Rules) trialUnderWay(placement int, pause *v1alpha1.Pause) bool {
	status := &r.Pool.Status
	return slices.Contains(r.started, placement) || slices.ContainsFunc(r.Clusters, func(c *pool.Cluster) bool {
		switch {
		case len(status.Placements) > 0 && placementOf(status, c) != placement:
			return false
		case c.Phase == pool.Installing:
			return !c.Accepted || pause.Reason == v1alpha1.ReasonBreakerOpen
		}
		return c.Phase == pool.Warm && len(status.Placements) > 0 && onProbation(status.Placements[placement].Breaker, c)
	})
}

// comparePlacements puts the better of two open placements first. A trial may well fail, so spares
// make the trials, and a claim goes where the least has failed. Then the one with the most room wins.
func (r *Rules) comparePlacements(n *need, a *account, i, j int) int {
	p, q := &r.Pool.Status.Placements[i], &r.Pool.Status.Placements[j]
	trialsFirst := compareBool(p.Pause == nil, q.Pause == nil)
	mostRoomFirst := cmp.Compare(a.roomIn(q.Subnets), a.roomIn(p.Subnets))
	if n.claim == nil {
		return cmp.Or(trialsFirst, mostRoomFirst)
	}
	return cmp.Or(-trialsFirst, cmp.Compare(p.Failures, q.Failures), mostRoomFirst)
}
