package engine

import (
	"fmt"
	"io/fs"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/preview"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Merge is the question of impact --base: what would merging this pull request do?
type Merge struct {
	// Base is the revision as the user wrote it. Changes has one entry for each checkout.
	Base    string
	Changes []*checkout.Change
	// Named is set when targets were given.
	Named bool
	// Scripts is as in Upgrade, for a merge that upgrades Argo CD. It may be nil.
	Scripts func(argocd.Version) (fs.FS, error)

	// deployAll is set with no cluster. It returns all the Applications of the base as deployed by a release.
	deployAll func(argocd.Version) Input
}

// NewMerge computes the merge of each checkout into base. A checkout without that revision counts as unchanged, but at
// least one must have it.
func NewMerge(checkouts []*checkout.Checkout, base string) (Merge, error) {
	merge := Merge{Base: base}
	lacking := []error{}
	for _, tree := range checkouts {
		change, err := tree.MergeInto(base)
		if _, lacks := tree.At(base); lacks != nil {
			lacking = append(lacking, fmt.Errorf("cannot read --base: %w", lacks))
			change, err = tree.Unchanged()
		}
		if len(lacking) == len(checkouts) {
			return merge, lacking[0]
		}
		if err != nil {
			return merge, err
		}
		merge.Changes = append(merge.Changes, change)
	}
	return merge, nil
}

func (m Merge) bases() (checkouts []*checkout.Checkout) {
	for _, change := range m.Changes {
		checkouts = append(checkouts, change.Before)
	}
	return checkouts
}

// Preview says what the merge does to the Applications of a cluster.
func (m Merge) Preview(in Input) (answer Partial, err error) {
	var q *request
	var p *preview.Preview
	var s scope
	in.Checkouts = m.bases()
	inBatches(in, func(in Input) {
		q = newRequest(in)
		answer = Partial{Report: q.report}
		var targets []object.Key
		targets, err = q.targets(m.Named)
		s = newScope(q.model, targets)
		for _, change := range m.Changes {
			if len(change.Files) > 0 {
				q.readRepository(&answer, s, change.Before)
			}
		}
		p = preview.New(simulate.Merge{Changes: m.Changes, Scope: s.analyzes}, q.model)
	})
	if err != nil || q.incomplete() {
		return answer, err
	}
	if !usesRepository(q.model, m.Changes...) && !usesRepository(p.Simulation.Model, m.Changes...) {
		return answer, errNotRead(m.Changes[0].Before)
	}
	m.noteStaleBase(q, p)
	m.describe(q, p, s, &answer)
	m.addUpgrade(in, p.Simulation, &answer)
	return answer, nil
}

// noteStaleBase warns when the local base lacks the commit that Argo CD is at, because the preview then starts from an
// old state.
func (m Merge) noteStaleBase(q *request, p *preview.Preview) {
	for _, manifests := range p.Simulation.Manifests {
		for _, reading := range manifests.Readings {
			base := reading.Change.Before
			resolved := reading.Through.Resolved
			notice := fmt.Sprintf("Argo CD is at %s, which is not in the history of %s here; run git fetch, and bring "+
				"that up to date", phrase.Revision(resolved), m.Base)
			contains, _ := base.Contains(base.Head(), resolved)
			if !contains && checkout.LooksPinned(resolved) && !slices.Contains(q.report.Notices, notice) {
				q.report.Notices = append(q.report.Notices, notice)
			}
		}
	}
	slices.Sort(q.report.Notices)
}

func (m Merge) describe(q *request, p *preview.Preview, s scope, answer *Partial) {
	shows := func(key object.Key) bool {
		return s.shows(p.Simulation.From.Chain(key)) || s.shows(p.Simulation.Model.Chain(key))
	}
	for _, app := range p.Applications {
		if !shows(app.Key) {
			continue
		}
		q.report.Applications = append(q.report.Applications, describeMerged(p, app))
		q.report.Notices = append(q.report.Notices, noticesOf(app)...)
		for _, unknown := range app.Unknowns {
			answer.miss("the effect on "+app.Key.String(), unknown)
		}
	}
	for _, unknown := range p.Unknowns() {
		if p.Of(unknown.App) == nil && (shows(unknown.App) || s.above.Has(unknown.App)) {
			answer.miss("the effect on "+unknown.App.String(), unknown.Err)
		}
	}
	for _, key := range s.above.UnsortedList() {
		if parent := p.Of(key); parent != nil && !shows(key) && len(parent.Unknowns) > 0 {
			answer.miss("the effect on "+key.String(), parent.Unknowns[0])
		}
	}
	findings := slices.Concat(catalog.Run(catalog.Input{Model: q.model, Merge: p}), pruneRisks(p))
	q.model = p.Simulation.Model
	findings = slices.DeleteFunc(findings, func(f checks.Finding) bool { return f.App != nil && !shows(f.App.Key) })
	q.reportChange(findings)
	q.report.Summary = m.summarize(answer)
}

// noticesOf says what the preview of an Application leaves out, or makes up.
func noticesOf(app *preview.Application) (notices []string) {
	if appset.IsStandIn(app.Application) {
		notices = append(notices, fmt.Sprintf("%s stands for each Application of a generator that is not run here; "+
			"for the real ones, name the cluster Secrets or the saved Applications with -f, or read the cluster",
			app.Key.Name))
	}
	var fields []string
	for _, field := range app.Manifests.Generated {
		fields = append(fields, fmt.Sprintf("%s of %s", field.Path, field.Key))
	}
	if len(fields) > 0 {
		notices = append(notices, fmt.Sprintf("%s generates %s anew in each rendering; that is left out, and a sync "+
			"writes it unless it respects an ignore rule", app.Key.Name, phrase.List(fields)))
	}
	return notices
}

// pruneRisks runs the ordinary checks on each Application in which the merge prunes something, and returns their
// warnings about the pruned objects.
func pruneRisks(p *preview.Preview) (found []checks.Finding) {
	for _, app := range p.Applications {
		pruned := func(key object.Key) bool {
			return slices.ContainsFunc(app.Objects, func(o *preview.Object) bool {
				return o.Effect == report.EffectPrune && o.Lands != report.LandsNever &&
					(o.Key == key || key == app.Key)
			})
		}
		if !pruned(app.Key) || p.Simulation.Synced[app.Key] == nil {
			continue
		}
		for _, f := range catalog.OfApp(p.Simulation.Synced[app.Key], false) {
			if f.Code.MergeRisk && pruned(f.Subject.Key) {
				found = append(found, f.InApp(app.App))
			}
		}
	}
	return found
}

func describeMerged(p *preview.Preview, app *preview.Application) report.Application {
	described := describeIn(app.App)
	described.Change = app.Change
	described.Summary = p.Summary(app)
	if app.Change == report.EffectDelete && p.RenamedTo(app) != nil {
		described.RenamedTo = p.RenamedTo(app).Key.QualifiedName()
	}
	if !p.Simulation.Model.KnowsLiveState() {
		described.SyncStatus = argocd.Unknown
		described.Evidence = report.EvidenceNone
	}
	for _, o := range app.Objects {
		action := report.Action{
			Resource:   owners.ResourceRef(app.App.App, o.Key, nil),
			Action:     o.Effect,
			Manual:     o.Manual,
			Reason:     p.Reason(app, o),
			UsedBy:     []report.Ref{},
			Changes:    fix.FieldChanges(o.Changes),
			Lands:      o.Lands,
			Restarts:   o.Restarts,
			Incidental: o.Incidental,
		}
		if old := o.Replaces; old != nil {
			action.Replaces = &report.Predecessor{
				Resource: owners.ResourceRef(app.App.App, old.Key, nil), Regenerated: old.Regenerated,
				Changes: fix.FieldChanges(old.Changes),
			}
		}
		if o.ReplacedBy.Name != "" {
			action.ReplacedBy = owners.ResourceRef(app.App.App, o.ReplacedBy, nil)
		}
		if o.Refusal != nil {
			action.Refusal = o.Refusal.Message
		}
		if syncing := p.Simulation.Synced[app.Key]; o.Effect == report.EffectPrune && syncing != nil {
			action.UsedBy = refs(syncing, syncing.UsedBy(o.Key))
		}
		described.Actions = append(described.Actions, action)
	}
	return described
}
