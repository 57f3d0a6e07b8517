package engine

import (
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Watched is Explain at the end of a watch, with what that saw.
func Watched(in Input, seen *snapshot.Watch) *report.Report {
	in.Snapshot.Watch = seen
	r := Explain(in)
	healers := map[string]bool{}
	for _, reverts := range seen.Reverts {
		for _, revert := range reverts {
			healers[revert.Reverter.For.QualifiedName()] = true
		}
	}
	// The last operation says only that something was reverted, and the watch has seen what.
	r.Findings = slices.DeleteFunc(r.Findings, func(f report.Finding) bool {
		return f.Code == "self-heal-reverted" && healers[keyOf(f.Subject).QualifiedName()]
	})
	const opening = 40
	at := slices.IndexFunc(r.Findings, fromWatch)
	if at >= 0 && len(r.Applications) == 1 {
		message := r.Findings[at].Message
		if !strings.Contains(r.Summary, message[:min(len(message), opening)]) {
			r.Summary = strings.TrimSuffix(r.Summary, ".") + "; during the watch, " + phrase.Clip(message, 320) + "."
			r.Applications[0].Summary = r.Summary
		}
	}
	return r
}

// WatchedOnly reports what a watch saw when the targets cannot be read again. The snapshot is from its start, and
// so is good for no verdict and no fix.
func WatchedOnly(in Input, seen *snapshot.Watch, why error) *report.Report {
	in.Snapshot.Needs = nil
	r := newReport()
	for _, finding := range Watched(in, seen).Findings {
		if finding.Fixes = []report.Fix{}; fromWatch(finding) {
			r.Findings = append(r.Findings, finding)
		}
	}
	r.Summary = "This is only what the watch saw: at its end, its targets could not be read again."
	r.Unread = append(r.Unread, report.Unread{What: "the state at the end of the watch", Reason: why.Error()})
	return r
}

func fromWatch(finding report.Finding) bool {
	return slices.ContainsFunc(catalog.Codes(), func(code *checks.Code) bool {
		return code.Name == finding.Code && code.Family == checks.Watching
	})
}
