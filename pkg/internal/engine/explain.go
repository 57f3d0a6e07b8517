package engine

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	diagnosis "github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/health"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Explain says what differs, who wrote it, what happens next, and where to change it.
func Explain(in Input) *report.Report {
	model := newModel(in)
	checked := checkThoseRead(model)
	if checked != nil && in.Snapshot.Needs.Pending() {
		return newReport()
	}
	q := newRequestOn(model, in.Suppress, newReport())
	q.progress = in.Progress
	q.checked = checked
	q.describeAll(q.runChecks(everything))
	q.report.Summary = q.overall()
	if len(q.subjects) == 1 && len(q.report.Findings) == 0 && hasUnseenInputs(q.subjects[0].App) {
		q.report.Notices = append(q.report.Notices,
			"with --repo or --fetch, it also looks for values, patches and files that have no effect")
	}
	if len(q.subjects) == 1 && recentLoss(q.subjects[0]) != "" {
		q.report.Notices = append(q.report.Notices, recentLoss(q.subjects[0]))
	}
	return q.report
}

// checkThoseRead checks the few Applications of a fleet whose objects were read, since they may need more read.
// The many others are then analysed once, and not in every round. It returns nil unless there is a fleet to read from.
func checkThoseRead(model *analysis.Model) map[*analysis.App][]checks.Finding {
	if model.Snapshot.Needs == nil || len(model.Snapshot.Targets) <= fleetSize {
		return nil
	}
	checked := map[*analysis.App][]checks.Finding{}
	for _, target := range model.Snapshot.Targets {
		if read := model.App(target.Owner); read != nil && read.Evidence != report.EvidenceNone {
			app := model.Analyze(read.Key)
			diagnosis.Read(app)
			checked[app] = catalog.OfApp(app, true)
		}
	}
	return checked
}

// hasUnseenInputs reports whether an Application renders from files that are not at hand, in a way that can drop some.
func hasUnseenInputs(app *analysis.App) bool {
	return !app.Model.HasFiles() && slices.ContainsFunc(app.Sources(), func(s argocd.Source) bool {
		return s.Type == "Helm" || s.Type == "Kustomize" || s.Spec["directory"] != nil
	})
}

// Check reports the rules and options that are dead or dangerous, and what each rule does.
func Check(in Input) *report.Report {
	q := newRequest(in)
	for _, s := range q.subjects {
		if len(s.Spec.IgnoreDifferences) > 0 || slices.ContainsFunc(s.Resources, (*drift.Resource).HasRules) {
			q.model.ReadComparison(s.App.App)
		}
		if in.Unnamed {
			q.model.ReadPolicy(s.Install)
		}
	}
	q.withPolicy = in.Unnamed

	q.check()
	q.report.Summary = checkSummary(q.report, phrase.Count(len(q.subjects), "Application"))
	if len(q.subjects) == 1 {
		q.report.Summary = checkSummary(q.report, q.subjects[0].Key.Name)
	}
	return q.report
}

func (q *request) check() {
	for i, findings := range q.runChecks(configuration) {
		s := q.subjects[i]
		if s.Key.Name == "" {
			continue
		}
		if q.model.KnowsStatus() && s.Status.Sync.Status != "Synced" {
			findings = catalog.OfApp(s.App, false) // the verdict needs the causes, which check leaves out
		}
		described := q.describe(s, findings)
		described.Rules = q.rulesOf(s.App)
		if !q.fleet() {
			described.Options = q.optionsOf(s.App)
		}
		q.report.Applications = append(q.report.Applications, described)
	}
}

// checkSummary is the summary of the check command. what names the Applications or manifests that were checked.
func checkSummary(r *report.Report, what string) string {
	found := countBySeverity(r.Findings)
	if found == "" {
		found = "No errors or warnings"
	}
	caveat := ""
	if len(r.Unread) > 0 {
		caveat = ", as far as could be read"
	}
	return fmt.Sprintf("%s in the rules and options of %s%s.", found, what, caveat)
}

// Codes describes one code, or with "" all of them.
func Codes(name string) (*report.Report, error) {
	r := newReport()
	var names []string
	for _, code := range catalog.Codes() {
		names = append(names, code.Name)
		if name == "" || name == code.Name {
			r.Codes = append(r.Codes, report.Code{
				Code:        code.Name,
				Family:      string(code.Family),
				Severity:    code.Severity,
				Summary:     code.Summary,
				Explanation: unwrapped(code.Explanation),
			})
		}
	}
	slices.SortStableFunc(r.Codes, func(a, b report.Code) int {
		return slices.Index(checks.Families, checks.Family(a.Family)) -
			slices.Index(checks.Families, checks.Family(b.Family))
	})
	related := phrase.Related(name, names)
	switch {
	case name == "":
		r.Summary = fmt.Sprintf("There are %d codes.", len(r.Codes))
	case len(r.Codes) > 0:
		r.Summary = r.Codes[0].Summary
	case len(related) > 0:
		return nil, fmt.Errorf("there is no code %q; did you mean %s?", name, phrase.Or(related))
	default:
		return nil, fmt.Errorf("there is no code %q; the codes command lists them", name)
	}
	return r, nil
}

// unwrapped puts each paragraph on one line, for the printer to wrap.
func unwrapped(text string) string {
	paragraphs := strings.Split(text, "\n\n")
	for i, paragraph := range paragraphs {
		paragraphs[i] = strings.Join(strings.Fields(paragraph), " ")
	}
	return strings.Join(paragraphs, "\n\n")
}
