package replay

import (
	"cmp"
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/text"
)

func seconds(s float64) string {
	return text.Duration(time.Duration(s * float64(time.Second)).Round(time.Second))
}

// setting writes seconds as a manifest would.
func setting(s float64) string {
	return strings.Replace(time.Duration(s*float64(time.Second)).Round(time.Millisecond).String(), "m0s", "m", 1)
}

// Label is a policy's name for people.
func (p Policy) Label() string {
	if p.Name == Fixed {
		return fmt.Sprint("size ", p.Size)
	}
	return p.Name
}

// Table is the plan as rows of text, below a header.
func (p *Plan) Table() [][]string {
	rows := [][]string{{"POLICY", "MEAN WAIT", "P95 WAIT", "HIT RATE", "PEAK", "IDLE H/JOB", "IDLE/MONTH", "ALL/MONTH"}}
	for _, q := range p.Policies {
		rows = append(rows, []string{
			q.Label(), seconds(q.MeanWaitSeconds), seconds(q.P95WaitSeconds), fmt.Sprintf("%.0f%%", math.Floor(100*q.HitRate)),
			fmt.Sprint(q.PeakClusters), fmt.Sprintf("%.2f", q.IdleHoursPerJob), wholeDollars(q.IdleDollarsPerMonth), wholeDollars(q.DollarsPerMonth),
		})
	}
	return rows
}

// wholeDollars writes a sum with its thousands set apart.
func wholeDollars(sum float64) string {
	digits := fmt.Sprintf("%.0f", sum)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return "$" + digits
}

// Basis says what was scored, and what was assumed.
func (p *Plan) Basis() string {
	return fmt.Sprintf("%s from %s to %s; installs take %s, and a cluster costs $%.2f an hour.",
		text.Count(p.Jobs, "job"), p.From.Format(time.DateOnly), p.To.Format(time.DateOnly), setting(p.InstallTimeSeconds), p.HourlyCost)
}

// Advice says, in a sentence each, what auto gives, what the best fixed size
// gives, and which to use.
func (p *Plan) Advice() []string {
	gives := func(q Policy) string {
		return fmt.Sprintf("a mean wait of %s, for %s a month more than no pool", seconds(q.MeanWaitSeconds), wholeDollars(q.IdleDollarsPerMonth))
	}
	auto, target := p.Auto(), setting(p.TargetWaitSeconds)
	use := func(q Policy, sizing string) string {
		return fmt.Sprintf("For a mean wait within %s, use `%s` with `maxSize: %d` or more.", target, sizing, cmp.Or(p.MaxSize, q.PeakClusters))
	}
	lines := []string{"auto gives " + gives(auto) + "."}
	rival, found := p.Rival()
	if found {
		lines = append(lines, rival.Label()+" gives "+gives(rival)+".")
	}
	switch met := auto.MeanWaitSeconds <= p.TargetWaitSeconds; {
	case found && rival.Name == None:
		return []string{fmt.Sprintf("The mean wait is within %s without a pool.", target)}
	case met && (!found || auto.IdleHoursPerJob < rival.IdleHoursPerJob):
		return append(lines, use(auto, "targetWait: "+target))
	case found:
		return append(lines, use(rival, fmt.Sprint("size: ", rival.Size)))
	case p.MaxSize > 0:
		return append(lines, fmt.Sprintf("Nothing keeps the mean wait within %s under a maxSize of %d.", target, p.MaxSize))
	}
	return append(lines, fmt.Sprintf("Nothing keeps the mean wait within %s in so short a trace.", target))
}
