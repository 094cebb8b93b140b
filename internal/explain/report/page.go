package report

import (
	"bufio"
	"crypto/sha256"
	_ "embed" // for the page's parts
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"slices"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"

	"github.com/rosebed/rosebed/internal/explain/rules"
)

var (
	// exploreHTML is the timeline and the list of events, which the script fills.
	//go:embed explore.html
	exploreHTML string
	//go:embed page.css
	pageCSS string
	//go:embed page.js
	pageJS string
)

// WriteHTML writes the report as one page that needs nothing else. Only the
// embedded files and the JSON, which has its <, > and & escaped, go in raw.
func (r *Report) WriteHTML(w io.Writer) error {
	data, err := json.Marshal(r.pageData())
	if err != nil {
		return err
	}
	faults, notes := r.Findings, []rules.Finding(nil)
	if i := slices.IndexFunc(r.Findings, func(f rules.Finding) bool { return f.Severity == rules.Info }); i >= 0 {
		faults, notes = r.Findings[:i], r.Findings[i:]
	}
	// Only the page's own script and style may run, and nothing may be fetched.
	policy := fmt.Sprintf("default-src 'none'; img-src data:; script-src '%s'; style-src '%s'", digest(pageJS), digest(pageCSS))

	page := h.Doctype(h.HTML(h.Lang("en"),
		h.Head(
			h.Meta(h.Charset("utf-8")),
			h.Meta(g.Attr("http-equiv", "Content-Security-Policy"), h.Content(policy)),
			h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
			h.Meta(h.Name("color-scheme"), h.Content("light dark")),
			h.Link(h.Rel("icon"), h.Href("data:,")),
			h.TitleEl(g.Textf("%s: %s", r.Verdict, r.Summary)),
			h.StyleEl(g.Raw(pageCSS)),
		),
		h.Body(
			r.pageHeader(),
			h.Main(
				g.If(len(faults) > 0, h.Section(h.ID("findings"), h.Aria("label", "Findings"), g.Map(belowCauses(faults), faultNode))),
				g.Iff(r.compared(), r.comparisonNode),
				g.Raw(exploreHTML),
				g.If(len(notes) > 0 || r.Noise.Warnings > 0, r.notesNode(notes)),
			),
			h.Script(h.ID("data"), h.Type("application/json"), g.Raw(string(data))),
			h.Script(g.Raw(pageJS)),
		),
	))
	buffered := bufio.NewWriter(w)
	if err := page.Render(buffered); err != nil {
		return err
	}
	return buffered.Flush()
}

func (r *Report) pageHeader() g.Node {
	overview := r.overview()
	return h.Header(
		h.P(h.Class("brand"), g.Text("rosebed explain "), h.Span(g.Text(count(r.Files, "file")+" read · times are UTC"))),
		h.H1(h.Span(h.ID("verdict"), h.Class("verdict "+string(r.Verdict)), g.Text(string(r.Verdict))), g.Text(" "+r.Summary)),
		g.If(len(overview) > 0, h.Dl(g.Map(overview, func(f fact) g.Node { return h.Div(h.Dt(g.Text(f.Label)), h.Dd(g.Text(f.Text))) }))),
	)
}

func faultNode(f rules.Finding) g.Node {
	severity := fmt.Sprint(f.Severity)
	title := func(tag, code string) g.Node {
		return g.Group{h.Span(h.Class("tag"), g.Text(tag)), g.Text(" " + f.Title + " "), h.Code(g.Text(code))}
	}
	if f.CausedBy != "" {
		return h.Details(h.Class("finding symptom "+severity), h.Summary(title("symptom", "of "+f.CausedBy)), findingBody(f))
	}
	return h.Article(h.Class("finding "+severity), h.H3(title(severity, f.Code)), findingBody(f))
}

func findingBody(f rules.Finding) g.Node {
	list := func(evidence []rules.Evidence) g.Node {
		return h.Ul(h.Class("evidence"), g.Map(evidence, evidenceNode))
	}
	more := f.Evidence[1:]
	return g.Group{
		list(f.Evidence[:1]),
		g.If(len(more) > 0, h.Details(h.Class("more"), h.Summary(g.Textf("More evidence (%d)", len(more))), list(more))),
		h.P(h.Class("remedy"), g.Text(f.Remedy)),
	}
}

func evidenceNode(e rules.Evidence) g.Node {
	span := func(s string) g.Node { return g.If(s != "", h.Span(g.Text(s))) }
	return h.Li(
		h.Q(g.Text(e.Message)),
		h.Span(h.Class("where"),
			h.Span(h.Title(e.File), g.Text(shortPath(e.File))),
			span(e.When()), g.If(e.Count > 1, span(fmt.Sprint("×", e.Count))), span(e.Object),
			h.Button(h.Type("button"), h.Class("link"), g.Attr("hidden"),
				h.Data("at", fmt.Sprint(millis(e.At))), h.Data("about", e.Object), h.Data("message", e.Message),
				g.Text("Show on the timeline")),
		),
	)
}

func tableRow(cell func(...g.Node) g.Node, texts ...string) g.Node {
	return h.Tr(g.Map(texts, func(s string) g.Node { return cell(g.Text(s)) }))
}

func (r *Report) comparisonNode() g.Node {
	rows := r.comparisonTable(maxPageRuns)
	return h.Section(
		h.H2(g.Text("Runs compared")),
		h.Div(h.Class("card scroll"), h.Table(h.ID("comparison"),
			tableRow(h.Th, rows[0]...),
			g.Map(rows[1:], func(row []string) g.Node { return tableRow(h.Td, row...) }),
		)),
	)
}

func (r *Report) notesNode(notes []rules.Finding) g.Node {
	return h.Section(h.H2(g.Text("Notes")), h.Div(h.Class("card"),
		g.Map(notes, func(f rules.Finding) g.Node {
			return h.Details(h.Class("note"), h.Summary(g.Text(f.Title+" "), h.Code(g.Text(f.Code))), findingBody(f))
		}),
		g.If(r.Noise.Warnings > 0, h.Details(h.Class("note"), h.ID("noise"),
			h.Summary(g.Text("Folded: "+folded(r.Noise))),
			h.Table(g.Map(r.Noise.Groups, func(n rules.NoiseGroup) g.Node {
				return tableRow(h.Td, fmt.Sprint(n.Warnings), n.Reason, n.Latest.Message)
			})),
		)),
	))
}

// belowCauses moves each symptom up to the finding that accounts for it.
func belowCauses(findings []rules.Finding) (ordered []rules.Finding) {
	for _, f := range findings {
		at := len(ordered)
		if cause := slices.IndexFunc(ordered, func(c rules.Finding) bool { return c.Code == f.CausedBy }); cause >= 0 {
			at = cause + 1
			for at < len(ordered) && ordered[at].CausedBy == f.CausedBy {
				at++
			}
		}
		ordered = slices.Insert(ordered, at, f)
	}
	return ordered
}

func digest(s string) string {
	sum := sha256.Sum256([]byte(s))
	return "sha256-" + base64.StdEncoding.EncodeToString(sum[:])
}
