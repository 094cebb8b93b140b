package replay

import (
	"bytes"
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rosebed/rosebed/internal/fail"
	"github.com/rosebed/rosebed/internal/pool"
	"github.com/rosebed/rosebed/internal/text"
)

const (
	// maxTrace holds about two million jobs.
	maxTrace = 48 << 20
	// maxSpan is passed only by a mistyped year.
	maxSpan = 3 * 366 * 24 * time.Hour
	// maxMinutes is a month.
	maxMinutes = 30 * 24 * 60
	// headerWithin is how many lines may stand above the header.
	headerWithin = 50
)

// row is one job as the file spells it.
type row struct {
	line          int
	time, minutes string
}

// ReadTrace reads a CSV of `time,minutes` into jobs, in order of arrival. Its
// errors are permanent.
func ReadTrace(r io.Reader, name string) ([]Job, error) {
	data, err := text.ReadAll(r, name, maxTrace)
	if err != nil {
		return nil, fail.Permanent(err)
	}
	jobs, err := parseTrace(data)
	if err != nil {
		return nil, fail.Permanentf("%s: %w", name, err)
	}
	return jobs, nil
}

func parseTrace(data []byte) ([]Job, error) {
	if !bytes.Contains(data, []byte("\n")) {
		data = bytes.ReplaceAll(data, []byte("\r"), []byte("\n"))
	}
	rows, err := readRows(data)
	if err != nil {
		return nil, err
	}
	times, err := parseTimes(rows)
	if err != nil {
		return nil, err
	}
	jobs := make([]Job, len(rows))
	for i, r := range rows {
		minutes, err := parseMinutes(r.minutes)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", r.line, err)
		}
		jobs[i] = Job{times[i], time.Duration(minutes * float64(time.Minute))}
	}
	slices.SortFunc(jobs, func(a, b Job) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Length, b.Length)) })
	if Span(jobs) > maxSpan {
		line := func(j Job) int { return rows[slices.IndexFunc(times, j.At.Equal)].line }
		first, last := jobs[0], jobs[len(jobs)-1]
		return nil, fmt.Errorf("it runs from %s (line %d) to %s (line %d), and at most three years can be replayed",
			first.At.Format(time.DateOnly), line(first), last.At.Format(time.DateOnly), line(last))
	}
	return jobs, nil
}

// layout is where a table's two columns are.
type layout struct {
	comma         rune
	time, minutes int
	// line is that of the header, or 0 if there is none.
	line int
}

func newReader(data []byte, comma rune) *csv.Reader {
	reader := csv.NewReader(bytes.NewReader(data))
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace, reader.ReuseRecord = comma, -1, comma != '\t', true
	return reader
}

func column(cells []string, name string) int {
	return slices.IndexFunc(cells, func(cell string) bool { return strings.EqualFold(strings.TrimSpace(cell), name) })
}

// findLayout looks for the header under each separator. A file that has just
// the two columns may do without.
func findLayout(data []byte) (layout, error) {
	var bare *layout
	number := 0
	for line := range bytes.Lines(data) {
		if number++; number > headerWithin {
			break
		}
		for _, comma := range ",;\t|" {
			cells, _ := newReader(line, comma).Read()
			if l := (layout{comma, column(cells, "time"), column(cells, "minutes"), number}); l.time >= 0 && l.minutes >= 0 {
				return l, nil
			}
			if number == 1 && len(cells) == 2 && isTime(strings.TrimSpace(cells[0])) {
				bare = &layout{comma: comma, minutes: 1}
			}
		}
	}
	if bare == nil {
		return layout{}, errors.New("no header with the columns `time` and `minutes` was found; a trace starts like this:\ntime,minutes\n2026-10-05T09:06:17Z,35")
	}
	return *bare, nil
}

func readRows(data []byte) ([]row, error) {
	l, err := findLayout(data)
	if err != nil {
		return nil, err
	}
	for range l.line - 1 {
		_, data, _ = bytes.Cut(data, []byte("\n"))
	}
	skipped := max(l.line-1, 0)
	reader := newReader(data, l.comma)
	reader.Comment = '#'
	var rows []row
	for width := 2; ; {
		cells, err := reader.Read()
		if malformed := new(csv.ParseError); errors.As(err, &malformed) {
			return nil, fmt.Errorf("line %d: %w", skipped+malformed.StartLine, malformed.Err)
		} else if err != nil {
			break
		}
		line, _ := reader.FieldPos(0)
		line += skipped
		for len(cells) > 0 && strings.TrimSpace(cells[len(cells)-1]) == "" {
			cells = cells[:len(cells)-1]
		}
		switch {
		case len(cells) == 0 || column(cells, "total") == l.time:
		case column(cells, "time") == l.time && column(cells, "minutes") == l.minutes:
			// Joined files repeat the header.
			width = len(cells)
		case len(cells) <= max(l.time, l.minutes):
			return nil, fmt.Errorf("line %d: %.64q lacks its time or its minutes", line, strings.Join(cells, string(l.comma)))
		case len(cells) > width:
			return nil, fmt.Errorf("line %d has %d cells, and the header %d; quote a cell that holds a %q", line, len(cells), width, l.comma)
		default:
			rows = append(rows, row{line, strings.TrimSpace(cells[l.time]), strings.TrimSpace(cells[l.minutes])})
		}
	}
	if len(rows) == 0 {
		return nil, errors.New("it has a header and no jobs")
	}
	return rows, nil
}

func parseMinutes(cell string) (float64, error) {
	if whole, fraction, found := strings.Cut(cell, ","); found && len(fraction) == 3 && whole != "0" {
		return 0, fmt.Errorf("minutes: %.64q could be %[2]s%[3]s or %[2]s.%[3]s; write one of those", cell, whole, fraction)
	}
	minutes, err := strconv.ParseFloat(strings.Replace(cell, ",", ".", 1), 64)
	if inRange := minutes >= 0 && minutes <= maxMinutes; err != nil || !inRange {
		return 0, fmt.Errorf("minutes: %.64q is not a number from 0 to %d", cell, maxMinutes)
	}
	return minutes, nil
}

// JobsOf turns a pool's history into a trace. A job that still runs counts as
// ending now.
func JobsOf(usages []pool.Usage, key pool.Key, now time.Time) (jobs []Job) {
	for _, u := range pool.Tenancies(usages) {
		if u.Pool == key {
			jobs = append(jobs, Job{u.Claim.CreatedAt, max(cmp.Or(u.RetiredAt, now).Sub(u.Claim.BoundAt), 0)})
		}
	}
	return jobs
}
