package fix

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// gitSteps finds the change in the source of the Application that manages the object.
func (d *draft) gitSteps(owner *snapshot.App, s step) ([]step, error) {
	w := s.write
	var change source.Change
	from, err := d.model.InSource(owner, func(files source.Source) (err error) {
		change, err = files.Edit(w.Key, w.Edits...)
		return err
	})
	s.Target = from.Annotate(s.Target)
	s.commit = &simulate.Commit{
		App: owner.Key, Source: from.Source, Changes: []simulate.ObjectChange{{Key: w.Key, Edits: w.Edits}},
	}
	if from.Spec == nil && len(owner.Sources()) > 0 {
		s.commit.Source = owner.Sources()[0]
	}
	if _, automated := owner.Automated(d.model.Install(owner.Key).Version); !automated && w.Layer != checks.InGit {
		d.caution("%s has no automated sync, so sync it after the commit", owner.Key)
	}
	if _, broken := owner.Status.ComparisonError(); broken && owner.Key != d.app {
		d.block(fmt.Errorf("%s cannot be compared now, so no commit reaches %s until that is repaired", owner.Key.Name,
			w.Key.Name))
		d.caution("%v", d.blocker)
	}
	if err != nil {
		s.Step = d.withoutDiff(s.Step, from, err)
		return []step{s}, nil
	}
	for _, caution := range change.Cautions {
		d.caution("%s", caution)
	}
	if len(change.AlsoChanges) > 0 {
		d.caution("the same change alters %s", phrase.List(change.AlsoChanges))
	}
	d.unverified = d.unverified || !change.Verified
	d.inCheckout = d.inCheckout || len(change.Files)+len(change.SpecEdits) == 0
	var steps []step
	for _, file := range change.Files {
		s.Target.File, s.Target.Line, s.Target.Note = file.Path, 0, ""
		if file.Path == change.Place.File {
			s.Target.Line, s.Target.Note = change.Place.Line, change.Place.Note
		}
		s.Checkout, s.Diff = file.Checkout.Dir(), file.Checkout.Diff(file.Path, file.After)
		if redact.Text(s.Diff) != s.Diff {
			s.Checkout, s.Diff = "", ""
			s.Step = d.withoutDiff(s.Step, from, errors.New("the diff would show a credential in a URL"))
		}
		// A value file may be in another source than the chart.
		if at := slices.IndexFunc(owner.Sources(),
			func(other argocd.Source) bool { return file.Checkout.Serves(other.RepoURL()) }); at >= 0 &&
			!file.Checkout.Serves(from.RepoURL()) {
			s.commit.Source = owner.Sources()[at]
		}
		if revision := s.commit.Source.TargetRevision(); file.Checkout.IsPinned(revision) {
			d.block(fmt.Errorf("%s is pinned to %s, so no commit reaches it until its targetRevision moves",
				owner.Key.Name, revision))
			d.caution("%v", d.blocker)
		}
		d.putFile(file.Checkout, file.Path, file.After)
		s.commit.Checkouts, s.commit.Files = slices.Clone(d.model.Checkouts), append(s.commit.Files, file.Path)
		steps = append(steps, s)
	}
	for i := range change.SpecEdits {
		change.SpecEdits[i].Path = from.Path.Join(change.SpecEdits[i].Path)
	}
	return steps, d.change(checks.Change{Key: owner.Key, Edits: change.SpecEdits})
}

func (d *draft) putFile(in *checkout.Checkout, name string, text []byte) {
	at := slices.IndexFunc(d.model.Checkouts, func(c *checkout.Checkout) bool { return c.Dir() == in.Dir() })
	d.model.Checkouts[at] = d.model.Checkouts[at].With(map[string][]byte{name: text})
}

func (d *draft) withoutDiff(step report.Step, from owners.GitSource, err error) report.Step {
	switch values := from.Files.ValuesSources(); {
	case !errors.Is(err, source.ErrNoCheckout):
		d.caution("there is no diff, because %v", err)
	case from.Spec == nil:
		d.caution("%v", err)
	case len(values) > 0:
		d.caution("which Helm value sets this is unproven; Helm takes values from these, and the first wins: %s",
			strings.Join(values, ", "))
	}
	if errors.Is(err, source.ErrNoCheckout) && !from.IsChart() {
		err = fmt.Errorf(
			"the value is in Git, in %s under %s; edit it there, or pass --repo with a checkout to get a diff",
			phrase.Pick(step.Target.RepoURL == "", "one of the sources", step.Target.RepoURL),
			phrase.Pick(step.Target.SourcePath == "", ".", step.Target.SourcePath))
	} else if from.IsChart() {
		err = fmt.Errorf("the value is in the packaged chart %s", step.Target.SourcePath)
	}
	d.block(err)
	return step
}
