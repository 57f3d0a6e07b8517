package steps

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/draft"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/jsonpatch"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/lift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// gitEffects is what turned up while the writes were looked for in Git.
type gitEffects struct {
	// inCheckout is set when a checkout has a change already.
	inCheckout bool
	// readers are the other Applications that read a file which the fix changes.
	readers []object.Key
}

// gitSteps returns the steps that make a write in the source of owner, the Application that manages the object. There
// is one for each file that changes. Where the value is in the owner's own spec, it adds a write to the draft instead.
func (b *builder) gitSteps(owner *snapshot.App, s step) ([]step, error) {
	s.write.Edits = withoutEmptyLeftovers(s.write.Before, s.write.Edits)
	w := s.write
	from, change, err := b.findChange(owner, w)
	if w.Kind == draft.EditSource && err != nil && !errors.Is(err, source.ErrNoCheckout) {
		return nil, err
	}
	s.Target = from.Annotate(s.Target)
	s.commit = &simulate.PlannedCommit{App: owner.Key, Source: from.Source}
	if change.Renamed {
		b.Superseded = append(slices.Clip(b.Superseded), w.Key)
		b.Notes.Caution("%s gets a new name with its new content, so the pods that use it restart", w.Key)
	} else if w.Kind != draft.EditSource {
		s.commit.Changes = []simulate.ObjectChange{{Key: w.Key, Edits: slices.Concat(w.Edits, change.Followers)}}
	}
	if err != nil && from.IsChart() {
		pointAtValueFile(&s, owner, from)
	}
	if from.Spec == nil && len(owner.Sources()) > 0 {
		s.commit.Source = owner.Sources()[0]
	}
	b.noteUndelivered(owner, w)
	if err != nil {
		b.noteNoDiff(s.Target, from, err)
		if w.Kind == draft.EditSource {
			s.Target.Note = w.Parameter.Text
		}
		return []step{s}, nil
	}
	b.noteChange(change)
	steps := b.fileSteps(owner, s, from, change)
	return steps, b.editSpec(owner, w, from, change.SpecEdits)
}

// withoutEmptyLeftovers widens each edit that would leave an empty list of finalizers to its removal. The API server
// does not store an empty one, so a manifest that has it differs for good.
func withoutEmptyLeftovers(doc object.Object, edits []object.Edit) []object.Edit {
	edits = slices.Clone(edits)
	for i, edit := range edits {
		if !edit.Path.Overlaps(jsonpatch.PathFinalizers) {
			continue
		}
		after, err := doc.With(edit)
		if err != nil {
			break
		}
		if edit.Path.HasPrefix(jsonpatch.PathFinalizers) && len(after.List("metadata", "finalizers")) == 0 {
			edits[i] = object.RemoveAt(jsonpatch.PathFinalizers)
		}
		doc = after
	}
	return edits
}

// findChange finds the source of owner that a write belongs in, and the change to make there.
func (b *builder) findChange(
	owner *snapshot.App, w draft.Write,
) (from owners.GitSource, change source.Change, err error) {
	if w.Files != nil {
		return w.Files.Source, w.Files.Change, nil
	}
	if w.Kind == draft.EditSource {
		sources := b.Model.Sources(owner)
		for i := range sources {
			sources[i].Files.Preferences = b.Options.InSource
		}
		return parameterChange(*w.Parameter, sources)
	}
	from, err = b.Model.InSource(owner, func(files source.Source) (err error) {
		if w.Layer == checks.InGit {
			files.Preferences = b.Options.InSource
		}
		change, err = files.Edit(w.Key, w.Edits...)
		return err
	})
	return from, change, err
}

// parameterChange finds the one source that a parameter is for, and the change to make there.
func parameterChange(p draft.Parameter, sources []owners.GitSource) (owners.GitSource, source.Change, error) {
	name, value, _ := strings.Cut(p.Text, "=")
	tool := "Kustomize"
	usesTool := func(s owners.GitSource) bool { return s.Files.IsKustomize() }
	set := func(s owners.GitSource) (source.Change, error) { return s.Files.SetKustomizeImage(p.Text) }
	if p.Helm {
		tool = "Helm"
		usesTool = func(s owners.GitSource) bool { return s.Files.IsHelm() }
		set = func(s owners.GitSource) (source.Change, error) { return s.Files.SetHelmValue(name, value) }
	}
	sources = slices.DeleteFunc(sources, func(s owners.GitSource) bool { return !usesTool(s) })
	if len(sources) == 0 {
		return owners.GitSource{}, source.Change{}, fmt.Errorf("no source of the Application is rendered by %s", tool)
	}
	if count := len(sources); count > 1 {
		sources = slices.DeleteFunc(sources, func(s owners.GitSource) bool {
			_, err := set(s)
			return err != nil || (p.Helm && !s.Files.HasHelmValue(name))
		})
		if len(sources) != 1 {
			return owners.GitSource{}, source.Change{}, fmt.Errorf(
				"of the %d sources that could take %s, %d are known to have it; name the object and its field "+
					"instead, and pass --repo or --fetch", count, p.Text, len(sources))
		}
	}
	change, err := set(sources[0])
	return sources[0], change, err
}

// pointAtValueFile makes a step name the chart's last value file, if another source of the Application provides it. A
// chart from a Helm repository takes no commit, so only its values can change.
func pointAtValueFile(s *step, owner *snapshot.App, chart owners.GitSource) {
	ref, file := chart.Files.LastValueFile()
	if ref == "" {
		return
	}
	for _, other := range owner.Sources() {
		if other.Spec.Text("ref") == ref {
			s.commit.Source = other
			s.Target = owners.GitSource{Source: other}.Annotate(s.Target)
			s.Target.File = file
			return
		}
	}
}

// noteUndelivered warns where a commit to the owner's source would not reach the cluster by itself.
func (b *builder) noteUndelivered(owner *snapshot.App, w draft.Write) {
	_, automated := owner.Automated(b.Model.Install(owner.Key).Version)
	if !automated && w.Layer != checks.InGit {
		b.Notes.Caution("%s has no automated sync, so sync it after the commit", owner.Key)
	}
	if _, broken := owner.Status.ComparisonError(); broken && owner.Key != b.App {
		b.Notes.BlockAndWarn(fmt.Errorf(
			"%s cannot be compared now, so no commit reaches %s until that is repaired", owner.Key.Name, w.Key.Name))
	}
}

// noteChange passes on what the source's tool has found out about a change.
func (b *builder) noteChange(change source.Change) {
	for _, caution := range change.Cautions {
		b.Notes.Caution("%s", caution)
	}
	if len(change.AlsoChanges) > 0 && !change.Renamed {
		b.Notes.Caution("the same change alters %s", phrase.List(change.AlsoChanges))
	}
	if !change.Verified {
		b.Notes.Unverified = true
	}
	if len(change.Files) == 0 && len(change.SpecEdits) == 0 {
		b.git.inCheckout = true
	}
}

// fileSteps returns a copy of s with a diff for each file that changes. The copies share one commit.
func (b *builder) fileSteps(owner *snapshot.App, s step, from owners.GitSource, change source.Change) (steps []step) {
	for _, file := range change.Files {
		holder := from.SourceOf(owner, file.Checkout) // a value file may be in another source than the chart
		s.commit.Source = holder.Source
		s.Target = holder.Annotate(s.Target)
		s.Target.File = file.Path
		s.Target.Line = 0
		s.Target.Note = ""
		if file.Path == change.Place.File {
			s.Target.Line = change.Place.Line
			s.Target.Note = change.Place.Note
		}
		diff, err := draft.PrintableDiff(file.Checkout, file.Path, file.After)
		s.Diff = diff
		s.Checkout = file.Checkout.WorkTree()
		if err != nil {
			s.Checkout = ""
			b.noteNoDiff(s.Target, from, err)
		}
		if s.write.Layer == checks.InGit {
			b.noteReaders(owner, file)
		}
		if revision := s.commit.Source.TargetRevision(); file.Checkout.IsPinned(revision) {
			b.Notes.BlockAndWarn(fmt.Errorf(
				"%s is pinned to %s, so no commit reaches it until its targetRevision moves", owner.Key.Name, revision))
		}
		b.PutFile(file.Checkout, file.Path, file.After)
		s.commit.Checkouts = slices.Clone(b.Model.Checkouts)
		s.commit.Files = append(s.commit.Files, file.Path)
		steps = append(steps, s)
	}
	return steps
}

// editSpec adds to the draft the edits that belong in the owner's spec, such as inline Helm values. Their paths start
// at the source.
func (b *builder) editSpec(owner *snapshot.App, w draft.Write, from owners.GitSource, edits []object.Edit) error {
	for i := range edits {
		edits[i].Path = from.Path.Join(edits[i].Path)
	}
	if b.Model.SetOf(owner) == nil || w.Layer != checks.InGit || len(edits) == 0 {
		return lift.Change(b.Draft, checks.Change{Key: owner.Key, Edits: edits})
	}

	if b.Options.InSource.ForAll {
		for _, edit := range edits {
			if err := lift.ForAll(b.Draft, edit); err != nil {
				return err
			}
		}
		return nil
	}

	// A change to what one generated Application renders must not reach its siblings.
	attempt := b.Fork()
	if err := lift.LinesAlone(attempt, edits...); err != nil {
		return err
	}
	b.Adopt(attempt)
	return nil
}

// noteReaders warns when other Applications read a file that the fix changes.
func (b *builder) noteReaders(owner *snapshot.App, file source.FileChange) {
	var names []string
	for _, reader := range b.Model.Readers(owner, file.Checkout, file.Path) {
		b.git.readers = append(b.git.readers, reader)
		names = append(names, reader.Name)
	}
	if len(names) > 0 && !b.Options.InSource.ForAll {
		b.Notes.Caution("%s has no file of its own for this, and %s is also read by %s", owner.Key.Name, file.Path,
			phrase.List(names))
	}
}

// noteNoDiff blocks the fix because a step in Git has no diff, and says why it has none.
func (b *builder) noteNoDiff(target report.Ref, from owners.GitSource, err error) {
	if !errors.Is(err, source.ErrNoCheckout) {
		b.Notes.Caution("there is no diff: %v", err)
		b.Notes.Block(err)
		return
	}
	if from.Spec == nil {
		b.Notes.Caution("%v", err)
	} else if values := from.Files.ValuesSources(); len(values) > 0 {
		b.Notes.Caution("it is not certain which Helm value sets this; Helm takes values from these, and the first "+
			"wins: %s", strings.Join(values, ", "))
	}
	b.Notes.Block(fmt.Errorf(
		"the value is in Git, in %s under %s; edit it there, or pass --repo with a checkout, or --fetch, to get a diff",
		cmp.Or(target.RepoURL, "one of the sources"), cmp.Or(target.SourcePath, ".")))
}
