package engine

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// findingSet collects the findings of one question, and publishes them in the report. Findings with the same fault,
// such as one in the template of several Applications, become one entry.
type findingSet struct {
	*request
	// keep selects the findings that the command reports.
	keep func(checks.Finding) bool
	// aboutChange is set for the findings of a merge or a commit. Their subjects are often a whole Application, so
	// they are told apart by their messages, and they stay in the order in which they were found.
	aboutChange bool

	entries []*sharedFinding
	byFault map[faultID]*sharedFinding
}

// sharedFinding is one finding, with every Application that has it.
type sharedFinding struct {
	checks.Finding
	// app is the Application that the finding was taken from. It is nil for a finding about an ApplicationSet alone.
	app *analysis.App
	// place is where the faulty value is written, which may be in an owner of the subject.
	place owners.Place
	// apps has the qualified names of all the Applications.
	apps  []string
	offer fix.Offer
	// messages has each Application's own message, when they are joined by their root cause.
	messages map[string]string
}

// faultID is equal for findings that have the same fault, in whichever Application they show.
type faultID struct {
	code      *checks.Code
	key       object.Key
	pointer   string
	patchLine int
	// cluster and fingerprint tell apart the findings about managed objects.
	cluster     string
	fingerprint string
	// occurrence tells apart the findings that one Application has twice at the same place.
	occurrence int
}

func (q *request) newFindingSet(keep func(checks.Finding) bool) *findingSet {
	return &findingSet{request: q, keep: keep, byFault: map[faultID]*sharedFinding{}}
}

// runChecks runs the checks on the subjects, and adds the findings that keep selects to the report. It also returns
// them, in one list for each subject.
func (q *request) runChecks(keep func(checks.Finding) bool) [][]checks.Finding {
	if keep(checks.Finding{Code: &checks.Code{Family: checks.Health}}) {
		q.readHealth()
		q.readAutoscalers()
	}
	findings := q.newFindingSet(keep)
	ofInstall := map[*argocd.Install][]checks.Finding{}
	ofSet := map[*argocd.ApplicationSet][]checks.Finding{}
	bySubject := make([][]checks.Finding, len(q.subjects))
	apps := make([]*analysis.App, len(q.subjects))
	for i, s := range q.subjects {
		q.working("checking", s.Key, i, len(q.subjects))
		apps[i] = s.App
		_, installChecked := ofInstall[s.Install]
		if !installChecked {
			ofInstall[s.Install] = catalog.Run(catalog.Input{Model: q.model, Install: s.Install, Policy: q.withPolicy})
		}
		if _, done := ofSet[s.Set]; !done {
			ofSet[s.Set] = catalog.Run(catalog.Input{Model: q.model, Set: s.Set})
		}
		// Without an Application's objects, the rules of argocd-cm give the same findings each time, so once is enough.
		globalRules := !installChecked || s.Evidence != report.EvidenceNone
		ofApp, wasChecked := q.checked[s.App]
		if !wasChecked || !q.fleet() {
			ofApp = catalog.Run(catalog.Input{Model: s.Model, App: s.App, GlobalRules: globalRules, Search: !q.fleet()})
		}
		found := slices.Concat(ofApp, ofInstall[s.Install], ofSet[s.Set])
		own := findings.add(s.App, found)
		bySubject[i] = slices.Concat(own, findings.addFromDescendants(s.App))
	}
	for _, set := range q.sets {
		if _, done := ofSet[set]; !done {
			findings.add(nil, catalog.Run(catalog.Input{Model: q.model, Set: set}))
		}
	}
	for _, finding := range catalog.Run(catalog.Input{Model: q.model, Fleet: apps}) {
		findings.add(q.model.Analyze(finding.Apps[0]), []checks.Finding{finding})
	}
	findings.publish()
	return bySubject
}

// reportChange adds the findings about a merge or a commit to the report. Each names its own Application.
func (q *request) reportChange(found []checks.Finding) {
	findings := q.newFindingSet(everything)
	findings.aboutChange = true
	for _, finding := range found {
		if finding.App != nil {
			finding.Apps = append(slices.Clip(finding.Apps), finding.App.Key)
		}
		findings.add(finding.App, []checks.Finding{finding})
	}
	findings.publish()
}

// add records the findings of one Application, and returns those that are neither filtered out nor suppressed.
func (l *findingSet) add(app *analysis.App, findings []checks.Finding) []checks.Finding {
	findings = slices.DeleteFunc(findings, func(f checks.Finding) bool { return !l.keep(f) || !l.wanted(app, f) })
	occurrences := map[faultID]int{}
	for _, finding := range findings {
		place := l.place(finding.Subject)
		id := l.faultOf(app, finding, place)
		occurrences[id]++
		id.occurrence = occurrences[id]
		byRootCause := finding.RootCause != "" && len(l.subjects) > 1
		if byRootCause {
			id = faultID{code: finding.Code, fingerprint: finding.RootCause}
		}

		entry := l.byFault[id]
		if entry == nil {
			entry = &sharedFinding{Finding: finding, app: app, place: place, messages: map[string]string{}}
			l.byFault[id] = entry
			l.entries = append(l.entries, entry)
		} else if !l.aboutChange && saysMore(finding, entry.Finding) {
			entry.Finding = finding
			entry.app = app
			entry.place = place
		}
		if byRootCause {
			entry.messages[app.Key.QualifiedName()] = finding.Message
		}
		for _, key := range finding.Apps {
			entry.apps = append(entry.apps, key.QualifiedName())
		}
		if app != nil && app.Key.Name != "" && finding.Apps == nil {
			entry.apps = append(entry.apps, app.Key.QualifiedName())
		}
	}
	return findings
}

func (l *findingSet) faultOf(app *analysis.App, finding checks.Finding, place owners.Place) faultID {
	if l.aboutChange {
		return faultID{code: finding.Code, fingerprint: finding.Message + object.JSON(l.subjectRef(app, finding))}
	}
	id := faultID{code: finding.Code, key: place.Key, pointer: place.Path.Pointer(), patchLine: place.PatchLine}
	if app != nil && (finding.Subject.In == checks.InGit || finding.Subject.In == checks.OnLive) {
		id.cluster = app.Cluster.Server
		id.fingerprint = finding.Fingerprint
	}
	return id
}

// saysMore reports whether a finding should replace another with the same fault: it is more severe, or it shows that
// a broken rule matters now.
func saysMore(finding, other checks.Finding) bool {
	return !other.Severity.AtLeast(finding.Severity) || (finding.Reveals && !other.Reveals)
}

// place returns where a subject's value is written.
func (q *request) place(subject checks.Subject) owners.Place {
	if subject.In == checks.Owned {
		return q.model.Written(subject.Key, subject.Path)
	}
	return owners.Place{Key: subject.Key, Path: subject.Path}
}

// subjectRef returns what the report gives as a finding's subject.
func (q *request) subjectRef(app *analysis.App, finding checks.Finding) report.Ref {
	if finding.File != nil {
		return *finding.File
	}
	if app != nil && q.model.App(app.Key) == nil {
		// A change creates or deletes the Application, so only its own model has it.
		q = &request{model: app.Model}
	}
	return q.ref(app, finding.Subject)
}

// ref points at a subject, at the layer that owns it.
func (q *request) ref(app *analysis.App, subject checks.Subject) report.Ref {
	_, inFile := q.model.Files[subject.Key]
	switch {
	case inFile || (subject.In == checks.Owned && len(subject.Path) > 0):
		return q.model.Ref(q.place(subject))
	case subject.In == checks.InGit:
		places := owners.Refs(q.model.InGit(app.App, subject.Key, subject.Path))
		return places[len(places)-1]
	case subject.In == checks.OnLive:
		return owners.ResourceRef(app.App, subject.Key, subject.Path)
	}
	return owners.Ref(subject.Key, subject.Path)
}

// publish adds the entries to the report with their fixes, the most severe first.
func (l *findingSet) publish() {
	if l.incomplete() {
		return
	}
	for _, entry := range l.entries {
		entry.apps = withoutRepeats(entry.apps)
	}
	if !l.aboutChange {
		slices.SortStableFunc(l.entries, func(a, b *sharedFinding) int {
			mostSharedFirst := len(b.apps) - len(a.apps)
			return cmp.Or(worseFirst(a.Severity, b.Severity), mostSharedFirst, healthFirst(a.Code)-healthFirst(b.Code))
		})
	}
	l.offerFixes()
	l.joinRootCauses()
	for _, entry := range l.entries {
		l.report.Findings = append(l.report.Findings, l.reportFinding(entry))
	}
	slices.SortStableFunc(l.report.Findings, func(a, b report.Finding) int {
		return worseFirst(a.Severity, b.Severity)
	})
}

func (l *findingSet) reportFinding(entry *sharedFinding) report.Finding {
	finding := report.Finding{
		Code:         entry.Code.Name,
		Severity:     entry.Severity,
		Message:      entry.Message,
		Notes:        append([]string{}, entry.Notes...),
		Applications: entry.apps,
		Subject:      l.subjectRef(entry.app, entry.Finding),
		Fixes:        append([]report.Fix{}, entry.offer.Fixes...),
	}
	if entry.Command != nil && entry.Command.First {
		finding.Fixes = slices.Insert(finding.Fixes, 0, l.commandFix(entry))
	} else if entry.Command != nil {
		finding.Fixes = append(finding.Fixes, l.commandFix(entry))
	}
	if entry.ClearedBy != nil {
		finding.ClearedBy = l.ref(entry.app, *entry.ClearedBy)
	}
	if !l.aboutChange {
		finding.Notes = append(finding.Notes, l.notesOnFixing(entry)...)
	}
	return finding
}

// withoutRepeats keeps the first of each name. It never returns nil, which JSON would show as null.
func withoutRepeats(names []string) []string {
	distinct := []string{}
	seen := sets.New[string]()
	for _, name := range names {
		if !seen.Has(name) {
			seen.Insert(name)
			distinct = append(distinct, name)
		}
	}
	return distinct
}

func worseFirst(a, b report.Severity) int {
	order := []report.Severity{report.Error, report.Warning, report.Info}
	return slices.Index(order, a) - slices.Index(order, b)
}

// countBySeverity counts errors and warnings in words, or returns "".
func countBySeverity(findings []report.Finding) string {
	var counts []string
	for _, severity := range []report.Severity{report.Error, report.Warning} {
		count := countIf(findings, func(f report.Finding) bool { return f.Severity == severity })
		if count > 0 {
			counts = append(counts, phrase.Count(count, string(severity)))
		}
	}
	return phrase.List(counts)
}

func countIf[T any](items []T, test func(T) bool) (count int) {
	for _, item := range items {
		if test(item) {
			count++
		}
	}
	return count
}

func everything(checks.Finding) bool { return true }

func configuration(f checks.Finding) bool {
	return f.Code.Family.Configuration() || f.Code.Configuration
}

func refs(app *analysis.App, keys []object.Key) []report.Ref {
	list := make([]report.Ref, len(keys))
	for i, key := range keys {
		list[i] = owners.ResourceRef(app.App, key, nil)
	}
	return list
}
