package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// verdict is the one sentence that an answer starts with.
func verdict(s subject, findings []checks.Finding) string {
	name := s.Key.Name + " is"
	if len(s.via) > 0 {
		name = fmt.Sprintf("%s belongs to %s, which is", s.via[len(s.via)-1], s.Key.Name)
		own := s.Resource(s.via[0])
		if own != nil && s.Status.Sync.Status == argocd.OutOfSync &&
			own.Status.Status == argocd.Synced && !own.OutOfSync() {
			name = fmt.Sprintf("%s is in sync, but belongs to %s, which is", s.via[0], s.Key.Name)
		}
	}
	status := s.Status.Sync.Status
	health := s.Status.Health
	switch {
	case !s.Model.KnowsStatus():
		return name + " in a file, and has no status."
	case s.Forecast.State == report.AutoSyncSkipped:
		return fmt.Sprintf("%s not being reconciled: %s.", name, s.Forecast.Reason())
	case status == "":
		status = "not compared yet"
	case status == argocd.Synced && health.Status != "":
		conjunction := " but "
		if health.OK() {
			conjunction = " and "
		}
		status += conjunction + health.Status
	case health.Unhealthy() && healthCause(s, findings) != "":
		status += " and " + health.Status
	}
	sentence := name + " " + status
	if cause, past := mainCause(s, findings); cause != "" {
		// A finished revert is worth mentioning, but it is not why the Application is unhealthy.
		separator := ": "
		if past && !health.OK() {
			separator = "; earlier, "
		}
		sentence += separator + phrase.Clip(cause, 320)
	}
	if pause := s.Forecast.Pause; pause != nil {
		sentence += "; automated sync is " + phrase.Clip(pause.String(), 160)
	}
	return sentence + "."
}

// mainCause picks the cause that the verdict quotes. past is set when that cause is over.
func mainCause(s subject, findings []checks.Finding) (cause string, past bool) {
	first := func(test func(checks.Finding) bool) string { return firstMessage(s, findings, test) }
	if s.Status.Sync.Status == argocd.Unknown {
		if cause := first(func(f checks.Finding) bool { return f.Code.BreaksComparison }); cause != "" {
			return cause, false
		}
	}
	blocker := cmp.Or(
		first(func(f checks.Finding) bool { return f.Code.BlocksDeletion && f.IsProblem() }),
		first(func(f checks.Finding) bool { return f.Code.BlocksDeletion && s.Deleting() }),
		first(func(f checks.Finding) bool { return f.Code.BlocksNewRevision && f.IsProblem() }),
		healthCause(s, findings),
		first(failsSync),
		first(func(f checks.Finding) bool { return f.Code.SyncWaits }),
	)
	if blocker != "" {
		return blocker, false
	}
	if cause := first(explainsStatus); cause != "" {
		return cause + whyUnresolved(s, findings) + otherCauses(countIf(findings, explainsStatus)-1), false
	}
	if s.Status.Sync.Status == argocd.OutOfSync {
		hidden := first(func(f checks.Finding) bool { return f.Code.HiddenDifference })
		return cmp.Or(hidden, whyNoCause(s)), false
	}
	transient := first(func(f checks.Finding) bool { return f.Code.Family == checks.Health })
	if transient != "" && len(s.via) == 0 && s.Status.Health.Unhealthy() {
		return "so far, " + transient, false
	}
	reverted := first(func(f checks.Finding) bool { return f.Code.PastRevert && (!f.Aside || len(s.via) > 0) })
	inVain := first(func(f checks.Finding) bool { return f.Code.Family == checks.NoEffect && f.IsProblem() })
	return whileSynced(s, reverted, cmp.Or(inVain, first(checks.Finding.IsProblem)))
}

// firstMessage returns the message of the first finding that passes a test, or "". If the user asked about one object,
// a finding about that object is preferred.
func firstMessage(s subject, findings []checks.Finding, test func(checks.Finding) bool) string {
	at := slices.IndexFunc(findings, func(f checks.Finding) bool {
		return test(f) && len(s.via) > 0 && f.Subject.Key == s.via[0]
	})
	if at < 0 {
		at = slices.IndexFunc(findings, test)
	}
	if at < 0 {
		return ""
	}
	return findings[at].Message
}

// otherCauses returns a clause that counts the causes that the verdict leaves out, or "".
func otherCauses(count int) string {
	if count <= 0 {
		return ""
	}
	return " (and " + phrase.Count(count, "other cause") + ")"
}

// whyNoCause explains an OutOfSync status that no finding accounts for.
func whyNoCause(s subject) string {
	if s.Evidence.Exact() && !slices.ContainsFunc(s.Resources, (*drift.Resource).OutOfSync) {
		return "nothing differs now, and Argo CD's status has not caught up"
	}
	return "the findings that would say why are suppressed, or its objects were not read"
}

func failsSync(f checks.Finding) bool {
	return (f.Code.Family == checks.Syncs || f.Code.Family == checks.Hidden) && f.Severity == report.Error
}

// healthCause returns the most severe reason why the Application is unhealthy, or "". If the user asked about one
// object, only that object's findings count.
func healthCause(s subject, findings []checks.Finding) string {
	problems := slices.DeleteFunc(slices.Clone(findings), func(f checks.Finding) bool {
		return f.Code.Family != checks.Health || !f.IsProblem() || (len(s.via) > 0 && f.Subject.Key != s.via[0])
	})
	if len(problems) == 0 {
		return ""
	}
	slices.SortStableFunc(problems, func(a, b checks.Finding) int { return worseFirst(a.Severity, b.Severity) })
	cause := phrase.Clip(problems[0].Message, 240) + otherCauses(len(problems)-1)
	for _, f := range findings {
		// An unhealthy object fails a sync by being so. One that the sync refuses has a second fault.
		if failsSync(f) && (f.Code.RefusesObject || f.Subject.Key != problems[0].Subject.Key) {
			return cause + "; also, " + f.Message
		}
	}
	return cause
}

// explainsStatus reports whether a finding is a reason for being OutOfSync. A risk is not, and nor is a remark on an
// object that does not count against the status.
func explainsStatus(f checks.Finding) bool {
	if f.Code.Explains(drift.FrozenList) {
		return f.Severity == report.Error
	}
	return f.IsProblem() && !f.Aside && (f.Code.Family == checks.Differences || f.Code.Family == checks.Resources)
}

// whyUnresolved returns a clause that says why Argo CD has not corrected a difference, or "" when that is obvious.
func whyUnresolved(s subject, findings []checks.Finding) string {
	switch {
	case slices.ContainsFunc(findings, func(f checks.Finding) bool { return f.Reveals }):
		return ", and the rule meant to ignore that misses it"
	case s.Forecast.State == report.AutoSyncBlockedWindow:
		return "; a sync window holds automated sync back"
	case s.Status.Sync.Status == argocd.Synced:
		return "; Argo CD's status does not show it"
	}
	return ""
}

// whileSynced picks the cause to quote when nothing is out of sync. reverted and problem are the messages of the first
// finished revert and of the first warning or error.
func whileSynced(s subject, reverted, problem string) (cause string, past bool) {
	if len(s.via) > 0 {
		resource := s.Resource(s.via[0])
		switch {
		case resource != nil && resource.Status.Hook:
			return fmt.Sprintf("%s is a hook, which is never compared, and changes only in a full sync", resource.Key),
				false
		case resource != nil && len(resource.In(report.Undeclared)) > 0 && len(resource.Erased()) == 0:
			fields := resource.In(report.Undeclared)
			return fmt.Sprintf("%s added %s, which Argo CD does not see", fields[0].Writer,
				phrase.List(drift.Paths(fields))), false
		case reverted != "" && problem == "":
			return reverted, true
		}
	}
	if problems := unhealthy(s.App); len(problems) > 0 && (problem == "" || !s.Status.Health.OK()) {
		cause = fmt.Sprintf("%s is %s", problems[0].Key, problems[0].Health.Status)
		if message := problems[0].Health.Message; message != "" {
			cause += " (" + message + ")"
		}
		return cause, false
	}
	return cmp.Or(problem, reverted), problem == ""
}

// verdictOfSet quotes what keeps the one ApplicationSet that was asked about from generating, or returns "".
func (q *request) verdictOfSet() string {
	traits := map[string]*checks.Code{}
	for _, code := range catalog.Codes() {
		traits[code.Name] = code
	}
	for _, f := range q.report.Findings {
		if len(q.sets) == 1 && len(q.model.Snapshot.Targets) == 1 && traits[f.Code].StopsGeneration &&
			f.Severity != report.Info {
			return strings.ToUpper(f.Message[:1]) + f.Message[1:] + "."
		}
	}
	return ""
}

// overall is the verdict on several Applications, or on none.
func (q *request) overall() string {
	apps := q.report.Applications
	unmanaged := q.report.Unmanaged
	switch {
	case q.verdictOfSet() != "":
		return q.verdictOfSet()
	case len(apps) == 1 && len(unmanaged) == 0:
		return apps[0].Summary
	case len(apps) == 0 && len(unmanaged) > 0:
		first := unmanaged[0].Resource
		name := first.Name
		if first.Namespace != "" {
			name = first.Namespace + "/" + name
		}
		if len(unmanaged) > 1 {
			name += fmt.Sprintf(" or %d more", len(unmanaged)-1)
		}
		return fmt.Sprintf("Argo CD does not manage %s %s.", first.Kind, name)
	case len(apps) == 0 && len(q.sets) > 0:
		return fmt.Sprintf("%s has no Applications.", q.sets[0].Key)
	case len(apps) == 0:
		return "There are no Applications."
	}
	var counts []string
	for _, status := range []string{argocd.OutOfSync, argocd.Unknown, argocd.Synced} {
		n := countIf(apps, func(a report.Application) bool { return a.SyncStatus == status })
		if n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, status))
		}
	}
	sentence := phrase.Count(len(apps), "Application") + ": " + phrase.List(counts)
	degraded := countIf(apps, func(a report.Application) bool { return a.Health == argocd.Degraded })
	if degraded > 0 {
		sentence += fmt.Sprintf("; %d Degraded", degraded)
	}
	if found := countBySeverity(q.report.Findings); found != "" {
		sentence += "; " + found
	}
	return sentence + "."
}
