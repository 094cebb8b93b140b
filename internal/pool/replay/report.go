package replay

import (
	"cmp"
	_ "embed"
	"fmt"
	"html/template"
	"io"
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

//go:embed report.html
var page string

// The plot's frame, in the units of the SVG's viewBox.
const plotLeft, plotRight, plotTop, plotBottom = 64.0, 780.0, 24.0, 380.0

type mark struct {
	X, Y         float64
	Label, Title string
}

type plot struct {
	*Plan
	Trace          string
	XTicks, YTicks []mark
	Fixed          []mark
	AutoMark       mark
	Target         mark
	Line           string
}

// axis rounds a maximum up to about five steps of 1, 2 or 5 times a power of ten.
func axis(most float64) (step, end float64) {
	step = math.Pow(10, math.Floor(math.Log10(most/5)))
	for _, factor := range []float64{2, 2.5, 2} {
		if most/step > 6 {
			step *= factor
		}
	}
	return step, step * math.Ceil(most/step)
}

// WriteHTML writes a page, complete in itself, that plots wait against cost.
func (p *Plan) WriteHTML(w io.Writer, trace string) error {
	dollars, minutes := 5.0, max(p.TargetWaitSeconds/60, 0.05)
	for _, q := range p.Policies {
		dollars, minutes = max(dollars, q.IdleDollarsPerMonth), max(minutes, q.MeanWaitSeconds/60)
	}
	xStep, xEnd := axis(dollars)
	yStep, yEnd := axis(minutes)
	at := func(dollars, minutes float64, label string) mark {
		x, y := plotLeft+(plotRight-plotLeft)*dollars/xEnd, plotBottom-(plotBottom-plotTop)*minutes/yEnd
		return mark{X: math.Round(x*10) / 10, Y: math.Round(y*10) / 10, Label: label}
	}
	view := plot{Plan: p, Trace: trace, Target: at(0, p.TargetWaitSeconds/60, "target "+setting(p.TargetWaitSeconds))}
	for x := 0.0; x < xEnd+xStep/2; x += xStep {
		view.XTicks = append(view.XTicks, at(x, 0, wholeDollars(x)))
	}
	for y := 0.0; y < yEnd+yStep/2; y += yStep {
		view.YTicks = append(view.YTicks, at(0, y, setting(60*y)))
	}
	var labelled mark
	for _, q := range p.Policies {
		m := at(q.IdleDollarsPerMonth, q.MeanWaitSeconds/60, fmt.Sprint(q.Size))
		m.Title = fmt.Sprintf("%s: mean wait %s, %s a month idle", q.Label(), seconds(q.MeanWaitSeconds), wholeDollars(q.IdleDollarsPerMonth))
		switch {
		case q.Name == Auto:
			view.AutoMark = m
			continue
		case q.Name == None:
			m.Label, labelled = "no pool", m
		case math.Hypot(m.X-labelled.X, m.Y-labelled.Y) < 24:
			m.Label = ""
		default:
			labelled = m
		}
		view.Fixed, view.Line = append(view.Fixed, m), fmt.Sprintf("%s %g,%g", view.Line, m.X, m.Y)
	}
	t, err := template.New("plan").Funcs(template.FuncMap{"split": strings.Split, "odd": func(i int) bool { return i%2 == 1 }}).Parse(page)
	if err != nil {
		return err
	}
	return t.Execute(w, view)
}
