package replay

import (
	_ "embed" // for the page's style
	"io"
	"strings"

	g "maragu.dev/gomponents"
	h "maragu.dev/gomponents/html"
)

//go:embed page.css
var pageCSS string

const footnote = `Lower and further left is better. Idle time is all the time that clusters were ready and unclaimed, and the
install time of those never claimed. “All” adds each job's own install and run time. The peak is the most clusters at once. Prices are estimates.`

// WriteHTML writes a page, complete in itself, that plots wait against cost.
func (p *Plan) WriteHTML(w io.Writer, trace string) error {
	title, rows := g.Text("Pool plan: "+trace), p.Table()
	return h.Doctype(h.HTML(h.Lang("en"),
		h.Meta(h.Charset("utf-8")),
		h.Meta(h.Name("viewport"), h.Content("width=device-width, initial-scale=1")),
		h.Meta(g.Attr("http-equiv", "Content-Security-Policy"), h.Content("default-src 'none'; style-src 'unsafe-inline'")),
		h.TitleEl(title),
		h.StyleEl(g.Raw(pageCSS)),
		h.H1(title),
		h.P(h.Class("note"), g.Text(p.Basis())),
		h.Div(h.Class("advice"), g.Map(p.Advice(), paragraph)),
		h.Div(h.Class("scroll"), p.plot().svg()),
		h.Div(h.Class("scroll"), h.Table(
			h.Tr(g.Map(rows[0], func(s string) g.Node { return h.Th(g.Attr("scope", "col"), g.Text(s)) })),
			g.Map(rows[1:], func(row []string) g.Node {
				return h.Tr(g.Map(row, func(s string) g.Node { return h.Td(g.Text(s)) }))
			}),
		)),
		h.P(h.Class("note"), g.Text(footnote)),
	)).Render(w)
}

// paragraph sets what stands between backticks as code.
func paragraph(sentence string) g.Node {
	var parts []g.Node
	for i, part := range strings.Split(sentence, "`") {
		node := g.Text(part)
		if i%2 == 1 {
			node = h.Code(node)
		}
		parts = append(parts, node)
	}
	return h.P(parts...)
}
