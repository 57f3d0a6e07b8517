package engine

import (
	"fmt"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"io/fs"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/upgrade"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Upgrade is the question of impact --upgrade and --upgrade-kubernetes: what would another release change?
type Upgrade struct {
	// ArgoCD is zero, and Kubernetes nil, for one that stays as it is.
	ArgoCD     argocd.Version
	Kubernetes *version.Version
	// Scripts returns Argo CD's repository at the new release, or nil. It is called only if a health check is needed.
	Scripts func() (fs.FS, error)
}

// NewUpgrade reads the versions. Either may be empty.
func NewUpgrade(argoCD, kubernetes string) (u Upgrade, err error) {
	if argoCD != "" {
		if u.ArgoCD, err = argocd.ParseVersion(argoCD); err != nil {
			return u, err
		}
		if !u.ArgoCD.IsKnownRelease() {
			return u, unknownRelease(u.ArgoCD)
		}
	}
	if kubernetes != "" {
		newest := argocd.Newest.Tools().Kubernetes
		u.Kubernetes, err = version.ParseGeneric(kubernetes)
		if err != nil || u.Kubernetes.Major() != 1 {
			return u, fmt.Errorf("%q is not a Kubernetes version, such as 1.35", kubernetes)
		}
		if u.Kubernetes.Minor() > newest.Minor() {
			return u, fmt.Errorf("Kubernetes %s is newer than this plugin knows, which is up to %s", kubernetes, newest)
		}
	}
	return u, nil
}

func unknownRelease(v argocd.Version) error {
	return fmt.Errorf("this plugin does not know Argo CD %s; it knows %s to %s", v.Release(), argocd.Oldest.Release(),
		argocd.Newest.Release())
}

// String names the new releases.
func (u Upgrade) String() string {
	var names []string
	if u.ArgoCD.Known() {
		names = append(names, "Argo CD "+u.ArgoCD.String())
	}
	if u.Kubernetes != nil {
		names = append(names, "Kubernetes "+u.Kubernetes.String())
	}
	return phrase.List(names)
}

// event returns the upgrade of the Applications that were asked about. It fails unless that leads from a known release
// to a later one.
func (u Upgrade) event(q *request, everything bool) (simulate.Upgrade, error) {
	event := simulate.Upgrade{ArgoCD: u.ArgoCD, Kubernetes: u.Kubernetes}
	for _, install := range q.model.Snapshot.Installs {
		switch from := install.Version; {
		case !u.ArgoCD.Known():
		case !from.Known():
			return event, fmt.Errorf("the version of Argo CD in namespace %s could not be read", install.Namespace)
		case !from.IsKnownRelease():
			return event, unknownRelease(from)
		case !u.ArgoCD.AtLeast(from.FirstPatch()):
			return event, fmt.Errorf("Argo CD is at %s, so %s is no upgrade", from, u.ArgoCD)
		case from.Gains(argocd.EnforcesLogs, u.ArgoCD):
			q.model.ReadPolicy(install)
		}
	}
	sets := q.sets
	if everything {
		sets = q.model.AllSets()
	}
	for _, set := range sets {
		event.Sets = append(event.Sets, set.Key)
	}
	for _, s := range q.subjects {
		event.Apps = append(event.Apps, s.Key)
		if s.Set != nil && !slices.Contains(event.Sets, s.Set.Key) {
			event.Sets = append(event.Sets, s.Set.Key)
		}
	}
	return event, nil
}

// evaluate plays the upgrade on a model. It takes the health checks of the new release only if it turns out to need
// them.
func (u Upgrade) evaluate(model *analysis.Model, event simulate.Upgrade) (*upgrade.Upgrade, error) {
	result := upgrade.New(model, event, nil)
	unjudged := func(app *upgrade.Application) bool { return len(app.Health.Unjudged) > 0 }
	if u.Scripts == nil || !slices.ContainsFunc(result.Applications, unjudged) {
		return result, nil
	}
	scripts, err := u.Scripts()
	if scripts == nil {
		return result, err
	}
	return upgrade.New(model, event, scripts), nil
}

// ask evaluates the upgrade for the subjects. The result is nil if more must be read first.
func (u Upgrade) ask(in Input) (q *request, result *upgrade.Upgrade, err error) {
	inBatches(in, func(in Input) {
		q = newRequest(in)
		var event simulate.Upgrade
		event, err = u.event(q, in.Unnamed && q.model.Snapshot.AllApps)
		if err == nil {
			result, err = u.evaluate(q.model, event)
		}
	})
	if err != nil || q.incomplete() {
		return q, nil, err
	}
	return q, result, nil
}

// Impact lists the Applications whose outcome changes.
func (u Upgrade) Impact(in Input) (Partial, error) {
	q, result, err := u.ask(in)
	answer := Partial{Report: q.report}
	if result == nil {
		return answer, err
	}
	u.describe(q, result, &answer)
	q.report.Summary = u.summarize(answer, len(q.subjects))
	return answer, nil
}

// Fix plans what to change before the upgrade. Each fix is played on the old release, and the upgrade is then played
// again to see that the finding is gone.
func (u Upgrade) Fix(in Input, preferences fix.Preferences) (*report.Report, error) {
	q, result, err := u.ask(in)
	if result == nil {
		return q.report, err
	}
	q.model.Renderer = in.Renderer
	findingsOf := func(model *analysis.Model) []checks.Finding {
		evaluated, _ := u.evaluate(model, result.Upgrade) // it has not failed before
		if evaluated.Restarted == nil {
			return nil
		}
		return slices.DeleteFunc(catalog.Run(catalog.Input{Model: model, Upgrade: evaluated}),
			func(f checks.Finding) bool {
				return !f.IsProblem() || !q.wanted(f.App, f)
			})
	}
	u.describe(q, result, &Partial{Report: q.report})
	q.addPlan(fix.NewPlanAhead(q.model, findingsOf, preferences))
	q.report.Summary = planSummary(q.report, nil)
	if len(q.report.Fixes) > 0 {
		q.report.Summary = strings.TrimSuffix(q.report.Summary, ".") + "; apply it before the upgrade to " +
			u.String() + "."
	}
	return q.report, nil
}
