package printers

import (
	"math"
	"slices"
	"strings"
)

// limits is how much a page shows without --details.
type limits struct {
	// objects are those under one owner, and fields those of one object.
	objects, fields int
	// notes and alternatives are those of one finding, and diffLines those of one fix.
	notes, alternatives, diffLines int
	// others is how many further findings get a line, and causes how many messages a row of the table of causes gets.
	others, causes int
	// message is in characters.
	message int
	// Whole parts. progress is the health of objects that no finding is about, facts the lines under the tree, and
	// values those of one field in the tree's place.
	secondFinding, progress, owners, facts, tree, values, steps bool
}

var roomy = limits{
	objects: 8, fields: 6, notes: math.MaxInt - 1, alternatives: math.MaxInt - 1, diffLines: 30, causes: 5,
	message: 300, secondFinding: true, progress: true, owners: true, facts: true, tree: true,
	values: true, steps: true,
}

// screen is the lines of the default answer about one Application.
const screen = 24

// fit draws a version that fits a screen. It makes one cut after another, and then takes back those that a later one
// has made needless. A narrow terminal is given more lines, and not less of the answer.
func (p *page) fit(whole limits, cuts []func(*limits), draw func(*page)) {
	const leastWidth = 80
	fits := func(cuts []func(*limits)) bool {
		trial := newPage(p.Options)
		trial.width, trial.limits = max(p.width, leastWidth), whole.after(cuts)
		draw(trial)
		return strings.Count(trial.out.String(), "\n") <= screen
	}
	needed := 0
	for needed < len(cuts) && !fits(cuts[:needed]) {
		needed++
	}
	cuts = cuts[:needed]
	for i := needed - 2; i >= 0; i-- {
		if fewer := slices.Concat(cuts[:i], cuts[i+1:]); fits(fewer) {
			cuts = fewer
		}
	}
	p.limits = whole.after(cuts)
	draw(p)
}

func (l limits) after(cuts []func(*limits)) limits {
	for _, cut := range cuts {
		cut(&l)
	}
	return l
}

// atMost is first for items that take several lines each, so that hiding even one is worth it.
func atMost[T any](p *page, items []T, limit int) []T {
	if p.Details || len(items) <= limit {
		return items
	}
	p.shortened = true
	return items[:limit]
}
