package layout

import "strings"

// gutter is the space between two columns.
const gutter = 2

// Row is a line of a table.
type Row struct {
	// Cells are escaped already, and may be painted.
	Cells []string
	// Text follows the cells. It is escaped and wrapped.
	Text string
}

// Table writes rows with their cells lined up. Where the cells leave too little room, the text goes under them.
func (p *Page) Table(indent string, rows []Row) {
	const minTextRoom = 32
	widths := p.columnWidths(rows)
	under := indent + Indent + Indent
	for _, row := range rows {
		lead := indent
		for i, cell := range row.Cells {
			lead += Pad(cell+Spaces(gutter), widths[i])
		}
		textFits := p.Width-Columns(lead) >= min(minTextRoom, Columns(row.Text))
		cellsFit := Columns(lead)-gutter <= p.Width
		switch {
		case textFits:
			p.Wrap(lead, Spaces(Columns(lead)), Plain, row.Text)
		case cellsFit:
			p.Line(lead)
			p.Say(under, Plain, row.Text)
		default:
			p.Wrap(indent, under, Plain, Unpainted(lead))
			p.Say(under, Plain, row.Text)
		}
	}
}

func (p *Page) columnWidths(rows []Row) []int {
	var widths []int
	for _, row := range rows {
		for i, cell := range row.Cells {
			if i == len(widths) {
				widths = append(widths, 0)
			}
			// One long name must not push the other rows off the screen.
			if Columns(cell) <= p.Width/2 {
				widths[i] = max(widths[i], Columns(cell)+gutter)
			}
		}
	}
	return widths
}

// Columnar lines cells up, and returns one line for each row however long that is.
func Columnar(rows [][]string) (lines []string) {
	widths := make([]int, len(rows[0]))
	for _, cells := range rows {
		for i, cell := range cells {
			widths[i] = max(widths[i], Columns(cell)+gutter)
		}
	}
	for _, cells := range rows {
		var line string
		for i, cell := range cells {
			line += Pad(cell, widths[i])
		}
		lines = append(lines, strings.TrimRight(line, " "))
	}
	return lines
}
