package text

import (
	"math"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers/view"
)

// limits is how much is shown without --details.
type limits struct {
	// objects is the number shown under one owner in the tree.
	objects int
	// fields is the number shown for one object.
	fields int
	// notes is the number shown for one finding.
	notes int
	// alternatives is the number of fixes shown after a finding's best.
	alternatives int
	// diffLines is the number shown for one fix.
	diffLines int
	// otherFindings is how many findings get one line each, after those that are shown in full.
	otherFindings int
	// examples is how many messages a row of the table of causes gets.
	examples int
	// message is the length of a message, in characters.
	message int

	// secondFinding allows a second finding to be shown in full.
	secondFinding bool
	// progressing shows the objects that are only Progressing.
	progressing bool
	// owners shows the owners above the Application, and the objects between an unhealthy one and its cause.
	owners bool
	// autoSync shows the reason for the state of automated sync.
	autoSync bool
	// tree shows the tree of objects.
	tree bool
	// values shows the values of one field, where the tree is not shown.
	values bool
	// steps shows a fix's steps and cautions, and not only its title.
	steps bool
}

const unlimited = math.MaxInt

var defaultLimits = limits{
	objects: 8, fields: 6, notes: unlimited, alternatives: unlimited - 1, diffLines: 30, examples: 5, message: 300,
	secondFinding: true, progressing: true, owners: true, autoSync: true, tree: true, values: true, steps: true,
}

// planDiffLines is the number of diff lines shown for one fix of a plan, which the reader is about to run.
const planDiffLines = 80

// cut lowers some limits, to save lines.
type cut func(*limits)

func (l limits) after(cuts []cut) limits {
	for _, apply := range cuts {
		apply(&l)
	}
	return l
}

// screenLines is the height of one screen.
const screenLines = 24

// fitScreen returns what draw writes, under limits with which that fits a screen. It makes one cut after another until
// the text fits, and then takes back each cut that a later one has made needless. It measures at 80 columns or more, so
// that a narrow terminal gets more lines and not less of the answer.
func fitScreen(o view.Options, start limits, cuts []cut, draw func(*printer)) string {
	const minMeasuredWidth = 80
	fits := func(cuts []cut) bool {
		trial := newPrinter(o, start.after(cuts))
		trial.Width = max(trial.Width, minMeasuredWidth)
		draw(trial)
		return strings.Count(trial.String(), "\n") <= screenLines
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
	p := newPrinter(o, start.after(cuts))
	draw(p)
	return p.String()
}
