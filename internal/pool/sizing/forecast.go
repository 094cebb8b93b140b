package sizing

import (
	"math"
	"time"
)

// Time is cut into slots, counted from the Unix epoch. Nothing here knows of time
// zones or weekends: a rhythm is learnt wherever in the week it falls.
const (
	slotLength = 10 * time.Minute
	daySlots   = int(24 * time.Hour / slotLength)
	weekSlots  = 7 * daySlots
)

func slotOf(t time.Time) int { return int(t.Unix() / int64(slotLength/time.Second)) }

func startOf(slot int) time.Time { return time.Unix(int64(slot)*int64(slotLength/time.Second), 0) }

// ratio is a quotient of two sums that forget.
type ratio struct{ sum, weight float64 }

func (r *ratio) add(sum, weight, keep float64) {
	r.sum, r.weight = r.sum*keep+sum, r.weight*keep+weight
}

// or is the quotient, drawn towards a prior that counts as the given weight.
func (r ratio) or(prior, weight float64) float64 {
	return (r.sum + prior*weight) / (r.weight + weight)
}

// views are several estimates of one slot's claims, or their weights in a blend.
type views [4]float64

func (w *views) blend(v views) (sum float64) {
	for i := range w {
		sum += w[i] * v[i]
	}
	return sum
}

// learn moves weight to the views that made a slot's count of claims more
// likely, by a step of exponentiated gradient. No view is ever written off.
func (w *views) learn(v views, claims, step float64) {
	blend := w.blend(v)
	if blend <= 0 {
		return
	}
	var total float64
	for i := range w {
		gradient := (v[i] - blend) * (claims/blend - 1)
		w[i] = max(w[i]*math.Exp(min(max(step*gradient, -0.5), 0.5)), 0.005)
		total += w[i]
	}
	for i := range w {
		w[i] /= total
	}
}

// forecast estimates coming claims as a weekly rhythm times a level, which
// follows growth, busy days and holidays.
type forecast struct {
	now  time.Time
	slot int
	// claims counts the open slot's.
	claims float64

	// Claims a slot: by slot of the week, by slot of the day, and overall.
	week [weekSlots]ratio
	day  [daySlots]ratio
	flat ratio
	// Claims against the rhythm's forecast: over days, hours and the last hour.
	levels [3]ratio
	// recent is the claims of the last few install times, whatever the rhythm.
	recent  float64
	horizon time.Duration
	// errors is the squared error against the forecast, over pairs of slots.
	errors                ratio
	lastError, lastExpect float64

	rhythmWeights, levelWeights views
	// ahead holds the rhythm for the open slot and those after it, as far as needed.
	ahead []float64
	// opening is the views of the open slot's level when it opened.
	opening views
}

const (
	// recentWindows is how many install times forecast.recent remembers.
	recentWindows = 3
	// nearSlots is the reach of smoothing, and farSlots that of comparing one day with another.
	nearSlots, farSlots = 9, 48
	// levelPrior is how many expected claims it takes to move a level halfway.
	levelPrior   = 8.0
	learningRate = 0.08
)

func newForecast(since time.Time) forecast {
	return forecast{
		now: since, slot: slotOf(since),
		rhythmWeights: views{0.6, 0.05, 0.3, 0.05}, levelWeights: views{0.3, 0.3, 0.1, 0.3},
	}
}

func (f *forecast) count() {
	f.claims++
	f.recent++
}

// advance moves the clock forward, learning from each slot that ends.
func (f *forecast) advance(now time.Time, installTime time.Duration) {
	f.horizon = recentWindows * installTime
	for f.slot < slotOf(now) {
		f.pass(startOf(f.slot + 1))
		f.closeSlot()
	}
	f.pass(now)
}

func (f *forecast) pass(to time.Time) {
	if elapsed := to.Sub(f.now); elapsed > 0 {
		f.recent *= math.Exp(-float64(elapsed) / float64(f.horizon))
		f.now = to
	}
}

// keepFor is the share of a sum to keep at each step, to remember about n steps.
func keepFor(n int) float64 { return 1 - 1/float64(n) }

func (f *forecast) closeSlot() {
	rhythm := f.rhythmViews(f.slot)
	usual, expected := f.rhythmWeights.blend(rhythm), f.levelWeights.blend(f.opening)
	// A burst is one piece of evidence, however many claims it has.
	step := learningRate / f.dispersion()
	level := f.levels[0].or(1, levelPrior)
	for i := range rhythm {
		rhythm[i] *= level
	}
	f.rhythmWeights.learn(rhythm, f.claims, step)
	f.levelWeights.learn(f.opening, f.claims, step)

	miss := f.claims - expected
	f.errors.add((miss+f.lastError)*(miss+f.lastError), expected+f.lastExpect, keepFor(2*weekSlots))
	f.lastError, f.lastExpect = miss, expected
	for i, slots := range [...]int{2 * daySlots, daySlots / 4, daySlots / 24} {
		f.levels[i].add(f.claims, usual, keepFor(slots))
	}
	f.week[f.slot%weekSlots].add(f.claims, 1, keepFor(6))
	f.day[f.slot%daySlots].add(f.claims, 1, keepFor(28))
	f.flat.add(f.claims, 1, keepFor(2*weekSlots))

	f.slot++
	f.claims, f.ahead = 0, f.ahead[:0]
	f.opening = f.levelViews(f.rhythm(0), 1)
}

// rhythmViews are four views of a slot's usual claims: by the time of day and by
// the time of week, each smoothed, which suits people, and exact, which suits cron.
func (f *forecast) rhythmViews(slot int) views {
	flat := f.flat.or(0, 1)
	var day, week, weekday ratio
	for i := -nearSlots; i <= nearSlots; i++ {
		k := 1 - math.Abs(float64(i))/float64(nearSlots+1)
		d, w := f.day[(slot+i)%daySlots], f.week[(slot+i)%weekSlots]
		day.add(k*d.sum, k*d.weight, 1)
		week.add(k*w.sum, k*w.weight, 1)
	}
	// How this part of the week compares with the same hours of an average day.
	for i := -farSlots; i <= farSlots; i++ {
		w := f.week[(slot+i)%weekSlots]
		weekday.add(w.sum, w.weight*f.day[(slot+i)%daySlots].or(flat, 0.1), 1)
	}
	factor, smooth := weekday.or(1, 2), day.or(flat, 1)
	exact := f.day[slot%daySlots].or(smooth, 0.1)
	return views{smooth * factor, exact * factor, week.or(smooth*factor, 1), f.week[slot%weekSlots].or(exact*factor, 0.1)}
}

// rhythm is the usual claims in the slot n after the open one.
func (f *forecast) rhythm(n int) float64 {
	for len(f.ahead) <= n {
		f.ahead = append(f.ahead, f.rhythmWeights.blend(f.rhythmViews(f.slot+len(f.ahead))))
	}
	return f.ahead[n]
}

// levelViews are four views of the claims in a span of slots that usually has so many.
func (f *forecast) levelViews(usual, slots float64) views {
	days := f.levels[0].or(1, levelPrior)
	hours := f.levels[1].or(days, levelPrior)
	hour := f.levels[2].or(hours, levelPrior/2)
	return views{usual * days, usual * hours, usual * hour, f.recent * slots * float64(slotLength) / float64(f.horizon)}
}

// expected is the mean number of claims in the window that starts now.
func (f *forecast) expected(window time.Duration) float64 {
	from := float64(f.now.Sub(startOf(f.slot))) / float64(slotLength)
	slots := float64(window) / float64(slotLength)
	var usual float64
	for n := 0; float64(n) < from+slots; n++ {
		usual += f.rhythm(n) * (min(float64(n+1), from+slots) - max(float64(n), from))
	}
	return f.levelWeights.blend(f.levelViews(usual, slots))
}

// dispersion is the variance of a window's claims over their mean: 1 for claims
// that come one by one, and more for bursts.
func (f *forecast) dispersion() float64 { return max(f.errors.or(2, 20), 1.05) }

// daily is the claims in an average day, or fewer while demand is falling.
func (f *forecast) daily() float64 {
	return f.flat.or(0, 1) * min(f.levels[0].or(1, levelPrior), 1) * float64(daySlots)
}
