package watching

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/timeline"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/syncoptions"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/writers"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// withRemedy adds how to make the edit last, which depends on who undid it.
func (s *revertGroup) withRemedy(finding checks.Finding) checks.Finding {
	switch {
	case isDeletion(s.Revert):
		source := "Git"
		if s.Reverter.Trigger == snapshot.Generator {
			source = "the set's generators"
		}
		return finding.WithNote("to delete it for good, take it out of %s", source)
	case s.Editor.For.Name != "":
		return s.againstApplication(finding)
	case s.Reverter.Trigger == snapshot.Generator:
		return s.againstSet(finding)
	case s.Reverter.For.Name != "":
		return s.againstSync(finding)
	}
	return finding.WithNote("Argo CD did not undo this: change what %s is told to keep, or stop one of the two",
		s.name(s.Reverter))
}

// wouldLastNow lowers a finding to information, because the same edit would no longer be undone.
func wouldLastNow(finding checks.Finding, why string) checks.Finding {
	return finding.WithSeverity(report.Info).WithNote("the edit would last now: %s", why)
}

// ranked orders the two kinds of fix for the editor: commit puts the edit in Git, and handOver leaves the field to the
// editor. A field is handed over only to a program, and that comes first only for one that is known to keep writing it.
func (s *revertGroup) ranked(commit checks.Proposal, handOver ...checks.Proposal) []checks.Proposal {
	// An edit to an ApplicationSet was meant for all its Applications, so it is planned like a repair of its template.
	commit = commit.WithRole(checks.KeepLive)
	if argocd.IsApplicationSet(s.Key) {
		commit = commit.WithRole(checks.Repair)
	}
	kind := timeline.KindOf(s.Editor)
	switch {
	case kind == drift.Autoscaler:
		return handOver
	case kind == drift.Person || (kind != drift.Controller && !isFight(s.Revert)):
		return []checks.Proposal{commit}
	case kind == drift.Controller && isFight(s.Revert):
		return append(handOver, commit)
	}
	return append([]checks.Proposal{commit}, handOver...)
}

// againstApplication proposes a fix for two Applications that both have the object in Git.
func (s *revertGroup) againstApplication(finding checks.Finding) checks.Finding {
	finding = finding.WithNote("both have it in Git: remove it from the source of one of the two")
	if s.app.HasOption(syncoptions.FailOnShared) {
		return finding
	}
	return finding.WithFixes(checks.ProposeOption(s.app, syncoptions.FailOnShared).WithRole(checks.Choice).
		AsUnverifiable().WithCaution("syncs of %s then fail until the object has one owner", s.app.Key.Name))
}

// againstSync proposes fixes for an edit that a sync undid. The object is one of the Application's, or is the
// Application or an owner of it that a parent syncs.
func (s *revertGroup) againstSync(finding checks.Finding) checks.Finding {
	model := s.app.Model
	subject := checks.Subject{Key: s.Key, In: checks.InGit}
	if s.isAppOrOwner() {
		subject.In = checks.Owned
	}
	if model.App(s.Reverter.For) == nil || (s.Reverter.For != s.app.Key && !s.isAppOrOwner()) {
		return finding.WithNote("%s has it in Git, so the change belongs there", s.Reverter.For)
	}
	model.ReadObject(model.App(s.Reverter.For), s.Key)
	syncer := model.Analyze(s.Reverter.For)
	resource := syncer.Resource(s.Key)
	if resource == nil || resource.Presence == drift.Extra {
		return wouldLastNow(finding, syncer.Key.Name+" no longer has the object in Git")
	}
	var fields []drift.Field
	committed := resource.Target != nil && !resource.Inferred()
	for _, edit := range s.edits() {
		committed = committed && object.Equal(resource.Target.ValueAt(edit.Path).Data, edit.Value)
		if !resource.Ignores(edit.Path) {
			fields = append(fields, drift.Field{Path: edit.Path})
		}
	}
	commit := checks.ProposeEdit(subject, fmt.Sprintf("put the edit to %s in Git", phrase.List(s.paths())),
		s.edits()...)
	handOver := checks.ProposeIgnore(syncer, resource, fields, true)
	commit.Unverifiable = resource.Target == nil || resource.Inferred()
	handOver.Unverifiable = commit.Unverifiable
	switch {
	case committed:
		return wouldLastNow(finding, "Git has it")
	case len(fields) == 0 && syncer.HasOption(syncoptions.Respect):
		return wouldLastNow(finding, "a rule protects it from every sync that has the Application's own options")
	case len(fields) == 0:
		return finding.WithNote("a rule ignores the field, which hides it and does not protect it from a sync").
			WithFixes(checks.ProposeOption(syncer, syncoptions.Respect), commit)
	}
	return finding.WithFixes(s.ranked(commit, handOver)...)
}

// againstSet proposes fixes for an edit to a generated Application that its ApplicationSet undid.
func (s *revertGroup) againstSet(finding checks.Finding) checks.Finding {
	model := s.app.Model
	app := model.App(s.Key)
	set := model.Set(s.Reverter.For)
	if s.Reverter.Manager == "" {
		finding = finding.WithNote("Kubernetes does not record who removes a field; the set is named because it " +
			"removes whatever its template lacks")
	}
	if app == nil || set == nil {
		return finding.WithNote("the change belongs in the template of %s", s.Reverter.For)
	}
	if setKeepsEdits(model, app, s.edits()...) {
		return wouldLastNow(finding, "the set leaves it alone")
	}
	if known := writers.Of(app.Doc, s.paths()[0], s.Editor.Manager); known != nil {
		finding = finding.WithNote("the editor is %s; %s", known.Name, known.Advice)
	}
	commit := checks.ProposeEdit(checks.Subject{Key: s.Key},
		fmt.Sprintf("make the edit to %s in %s", phrase.List(s.paths()), set.Key), s.edits()...)
	return finding.WithFixes(s.ranked(commit, s.proposeException(app, set)...)...)
}

// setKeepsEdits reports whether an Application's ApplicationSet leaves these edits in place.
func setKeepsEdits(model *analysis.Model, app *snapshot.App, edits ...object.Edit) bool {
	generated, _ := model.Generated(app)
	return generated != nil && !slices.ContainsFunc(edits, func(edit object.Edit) bool {
		kept, err := generated.KeepsEdit(app.Doc, edit)
		return !kept || err != nil
	})
}

// proposeException proposes the narrowest ignoreApplicationDifferences entry that protects the edits.
func (s *revertGroup) proposeException(app *snapshot.App, set *argocd.ApplicationSet) []checks.Proposal {
	adding := func(paths []object.Path) object.Edit {
		entry := argocd.IgnoreApplicationDifference{Name: app.Key.Name}
		for _, path := range paths {
			entry.JSONPointers = append(entry.JSONPointers, path.Pointer())
		}
		return object.AppendTo(argocd.PathIgnoreApplicationDifferences, entry)
	}
	protects := func(path object.Path, edit object.Edit) bool {
		trial := s.app.Model.Fork()
		doc, err := set.Doc.Apply(adding([]object.Path{path}))
		return err == nil && trial.PutDoc(set.Key, doc) == nil && setKeepsEdits(trial, app, edit)
	}
	var paths []object.Path
	for _, edit := range s.edits() {
		path := wholeList(edit.Path)
		for len(path) > 1 && !protects(path, edit) {
			path = path.Parent() // an exception does not protect the map around its field
		}
		if len(path) < 2 || containsSource(path) {
			return nil
		}
		if !slices.ContainsFunc(paths, path.Equal) {
			paths = append(paths, path)
		}
	}
	return []checks.Proposal{checks.ProposeEdit(checks.Subject{Key: set.Key},
		fmt.Sprintf("let %s keep its own %s, with ignoreApplicationDifferences", app.Key.Name, phrase.List(paths)),
		adding(paths)).
		WithCaution("the template's changes to %s then no longer reach %s", phrase.List(paths), app.Key.Name)}
}

var sources = object.At("spec", "sources")

// containsSource reports whether a path covers a whole source. Ignoring that is never proposed, because the template
// could then no longer change the repository or the revision.
func containsSource(path object.Path) bool {
	return path.Equal(object.At("spec", "source")) || (path.HasPrefix(sources) && len(path) <= len(sources)+1)
}

// wholeList widens a field to the list that it is in, because the ApplicationSet controller replaces lists whole. It
// does not widen to spec.sources.
func wholeList(path object.Path) object.Path {
	skipped := 0
	if path.HasPrefix(sources) {
		skipped = min(len(sources)+1, len(path))
	}
	if list, inList := path[skipped:].FirstList(); inList {
		path = path[:skipped+len(list)]
	}
	return path.Positional()
}
