package engine

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/upgrade"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// addUpgrade adds what follows if a merge upgrades Argo CD itself.
func (m Merge) addUpgrade(in Input, merged *simulate.Simulation, answer *Partial) {
	from, to := upgrade.InMerge(merged, m.Changes)
	if !to.Known() || !to.AtLeast(from) {
		return
	}
	what := "the effect of the upgrade to Argo CD " + to.String()
	if !to.IsKnownRelease() || !from.IsKnownRelease() {
		answer.miss(what, fmt.Errorf("this plugin knows %s to %s", argocd.Oldest.Release(), argocd.Newest.Release()))
		return
	}
	if m.deployAll != nil {
		in = m.deployAll(from)
	} else {
		whole := *in.Snapshot
		whole.Targets = nil
		for _, app := range snapshot.NewIndex(in.Snapshot).AllApps() {
			whole.Targets = append(whole.Targets, snapshot.Target{Owner: app.Key})
		}
		in.Snapshot = &whole
	}
	in.Unnamed = true
	u := Upgrade{ArgoCD: to}
	if m.Scripts != nil {
		u.Scripts = func() (fs.FS, error) { return m.Scripts(to) }
	}
	upgraded, err := u.Impact(in)
	if err != nil {
		answer.miss(what, err)
		return
	}
	for _, app := range upgraded.Applications {
		at := slices.IndexFunc(answer.Applications, func(a report.Application) bool {
			return a.Name == app.Name && a.Namespace == app.Namespace
		})
		if at < 0 {
			answer.Applications = append(answer.Applications, app)
			continue
		}
		answer.Applications[at].Upgraded = app.Upgraded
		answer.Applications[at].Actions = append(answer.Applications[at].Actions, app.Actions...)
	}
	answer.Findings = append(answer.Findings, upgraded.Findings...)
	answer.Notices = append(answer.Notices, upgraded.Notices...)
	for _, missed := range upgraded.Missed {
		answer.miss(missed.What, errors.New(missed.Reason))
	}
	answer.Summary += " It upgrades Argo CD itself. " + upgraded.Summary
}
