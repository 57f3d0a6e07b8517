package engine

import (
	"fmt"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// fixesPerCode is how many findings of one code get their fixes simulated in a large report. Each simulation is
// another analysis.
const fixesPerCode = 10

func (l *findingSet) commandFix(entry *sharedFinding) report.Fix {
	command := entry.Command
	switch {
	case command.Restart.Name != "":
		return fix.Restart(entry.app, command.Restart)
	case command.Retry.Name != "":
		return fix.Retry(entry.app, command.Retry)
	case command.Promote.Name != "":
		return fix.Promote(entry.app, command.Promote)
	}
	return fix.LookAgain(l.model.Hub(), command.Refresh, command.Hard)
}

// notesOnFixing says that the fault is in an owner of the Application, and why a proposed fix is not shown.
func (l *findingSet) notesOnFixing(entry *sharedFinding) (notes []string) {
	if entry.place.Key != entry.Subject.Key && l.model.KnowsStatus() && entry.IsProblem() {
		notes = append(notes, fmt.Sprintf(
			"%s is generated from this, so an edit to the Application itself is undone at once", entry.app.Key.Name))
	}
	offer := entry.offer
	if len(entry.Fixes) == 0 || len(offer.Fixes) > 0 {
		return notes
	}
	if offer.Err == nil {
		return append(notes, "ask about this Application alone to get the fixes")
	}
	return append(notes, fmt.Sprintf("there is no patch to %s: %v", offer.Dropped, offer.Err))
}

// offerFixes simulates the proposed fixes, one Application at a time.
func (l *findingSet) offerFixes() {
	if l.fleet() && !l.aboutChange {
		// Recording a need would analyse the whole fleet again for the sake of a few fixes. Each fix says instead
		// what it could not compute.
		needs := l.model.Snapshot.Needs
		l.model.Snapshot.Needs = nil
		defer func() { l.model.Snapshot.Needs = needs }()
	}
	limited := l.aboutChange || (l.fleet() && !l.everyFix)
	var apps []*analysis.App
	byApp := map[*analysis.App][]*sharedFinding{}
	counts := map[*checks.Code]int{}
	for _, entry := range l.entries {
		counts[entry.Code]++
		overLimit := limited && counts[entry.Code] > fixesPerCode
		if len(entry.Fixes) == 0 || overLimit {
			continue
		}
		if entry.app == nil {
			offerFixesIn(l.model, entry.Subject.Key, []*sharedFinding{entry})
			continue
		}
		if byApp[entry.app] == nil {
			apps = append(apps, entry.app)
		}
		byApp[entry.app] = append(byApp[entry.app], entry)
	}
	for done, app := range apps {
		l.working("trying the fixes for", app.Key, done, len(apps))
		current := app
		if l.aboutChange {
			// A fix starts from the cluster as it is, and not from the model in which the commit was traced.
			current = l.model.Analyze(app.Key)
		}
		offerFixesIn(current.Model, app.Key, byApp[app])
	}
}

// offerFixesIn sets the offer of each entry of one Application, or of an ApplicationSet that has none.
func offerFixesIn(model *analysis.Model, key object.Key, entries []*sharedFinding) {
	var findings []checks.Finding
	waiting := map[checks.ID][]*sharedFinding{}
	for _, entry := range entries {
		findings = append(findings, entry.Finding)
		waiting[entry.ID()] = append(waiting[entry.ID()], entry)
	}
	baseline := fix.NewBaseline(model, key)
	for _, group := range fix.GroupAlike(findings) {
		for i, offer := range baseline.Offers(group) {
			id := group[i].ID()
			waiting[id][0].offer = offer
			waiting[id] = waiting[id][1:]
		}
	}
}
