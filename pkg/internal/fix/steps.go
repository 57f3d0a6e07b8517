package fix

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// finish turns the writes into a fix.
func (d *draft) finish(title string) (report.Fix, error) {
	fix := report.Fix{Title: title, Steps: []report.Step{}, Affects: []string{}, Changes: []report.Change{}}
	// A change in Git may turn out to belong in a parent's spec, which adds a write.
	for i := 0; i < len(d.writes); i++ {
		steps, err := d.stepsFor(d.writes[i])
		if err != nil {
			return fix, err
		}
		fix.Steps = append(fix.Steps, steps...)
	}
	if len(d.affected) == 0 && d.model.App(d.app) != nil && d.app.Name != "" {
		d.affected[d.app] = true
	}
	for _, key := range slices.SortedFunc(maps.Keys(d.affected), object.Key.Compare) {
		if key.Name == "" {
			continue
		}
		fix.Affects = append(fix.Affects, key.QualifiedName())
		for _, difference := range d.changesTo(key) {
			fix.Changes = append(fix.Changes, report.Change{
				Application: key.QualifiedName(), Path: difference.Path.Pointer(), Before: Raw(difference.Left),
				After: Raw(difference.Right),
			})
		}
	}
	fix.Simulated, fix.Destructive, fix.Cautions = !d.unverified, d.destructive, append([]string{}, d.cautions...)
	return fix, nil
}

// changesTo lists how the draft changes an Application's spec and metadata.
func (d *draft) changesTo(key object.Key) []object.Difference {
	before, after := d.base.Doc(key), d.model.Doc(key)
	if before == nil {
		return nil
	}
	var changes []object.Difference
	for _, change := range appset.Changes(before, after) {
		// An item whose name changed comes as one added and one removed, at the same position.
		twin := slices.IndexFunc(changes, func(c object.Difference) bool {
			return !c.Left.Present && c.Path.Pointer() == change.Path.Pointer()
		})
		if twin >= 0 {
			changes[twin].Left = change.Left
		} else if change.Path[0].Name != "operation" {
			changes = append(changes, change)
		}
	}
	return changes
}

// Raw writes a value for a report, or nothing when it is absent.
func Raw(value object.Value) json.RawMessage {
	if !value.Present {
		return nil
	}
	return json.RawMessage(object.JSON(value.Data))
}

func (d *draft) stepsFor(w write) ([]report.Step, error) {
	if w.ready != nil {
		return []report.Step{*w.ready}, nil
	}
	before := w.before
	if before == nil {
		before = object.Object{}
	}
	patch, err := operations(before, w.Edits)
	if err != nil || len(patch) == 0 {
		return nil, err
	}
	step := report.Step{Target: owners.Ref(w.Key, w.Edits[0].Path.Within(before)), Patch: patch}
	owner := d.model.Owner(w.Key)
	switch document, inFile := d.model.Files[w.Key]; {
	case inFile:
		step.Target.File, step.Target.Line = document.File, document.Line(w.Edits[0].Path)
	case w.Layer == checks.InGit:
		return d.gitSteps(d.model.App(d.app), w, step)
	case w.Layer == checks.OnLive:
		app := d.model.App(d.app)
		step.Target = owners.ResourceRef(app, w.Key, w.Edits[0].Path)
		if cluster := d.model.Cluster(app); cluster.Reached {
			step.Command = command(cluster, w.Key, "json", patch)
		} else {
			d.block(fmt.Errorf("no kubeconfig context reaches %s; pass --destination-context", cluster.Server))
		}
	case w.repeatable:
		return d.repeatableStep(w, step)
	case w.Layer == checks.Owned && owner.Unreadable:
		d.block(fmt.Errorf("%s names %s as its owner, which could not be read, so a live patch might not last", w.Key,
			owner.Key))
		d.caution("%v", d.blocker)
	case w.Layer == checks.Owned && argocd.IsApplication(owner.Key) && !d.ignoredByParent(owner.Key, w):
		return d.gitSteps(d.model.App(owner.Key), w, step)
	default:
		step.Command = command(d.model.Hub(), w.Key, "json", patch)
	}
	return []report.Step{step}, nil
}

func (d *draft) repeatableStep(w write, step report.Step) ([]report.Step, error) {
	after, err := w.before.Apply(w.Edits...)
	if err != nil {
		return nil, err
	}
	merge, err := jsonpatch.CreateMergePatch([]byte(object.JSON(w.before)), []byte(object.JSON(after)))
	step.Patch = slices.DeleteFunc(step.Patch, func(op report.Operation) bool { return op.Op == "test" })
	step.Command = command(d.model.Hub(), w.Key, "merge", json.RawMessage(merge))
	return []report.Step{step}, err
}

// gitSteps finds the change in the source of the Application that manages the object.
func (d *draft) gitSteps(owner *snapshot.App, w write, step report.Step) ([]report.Step, error) {
	var change source.Change
	from, err := d.model.InSource(owner, func(s source.Source) (err error) {
		change, err = s.Edit(w.Key, w.Edits...)
		return err
	})
	step.Target = from.Annotate(step.Target)
	if _, automated := owner.Automated(d.model.Install(owner.Key).Version); !automated && w.Layer != checks.InGit {
		d.caution("%s has no automated sync, so sync it after the commit", owner.Key)
	}
	if err != nil {
		return []report.Step{d.withoutDiff(step, from, err)}, nil
	}
	for _, caution := range change.Cautions {
		d.caution("%s", caution)
	}
	if len(change.AlsoChanges) > 0 {
		d.caution("the same change alters %s", phrase.List(change.AlsoChanges))
	}
	d.unverified = d.unverified || !change.Verified
	d.inCheckout = d.inCheckout || len(change.Files)+len(change.SpecEdits) == 0
	var steps []report.Step
	for _, file := range change.Files {
		step.Target.File, step.Target.Line, step.Target.Note = file.Path, 0, ""
		if file.Path == change.Place.File {
			step.Target.Line, step.Target.Note = change.Place.Line, change.Place.Note
		}
		step.Checkout, step.Diff = file.Checkout.Dir(), file.Checkout.Diff(file.Path, file.After)
		if redact.Text(step.Diff) != step.Diff {
			step.Checkout, step.Diff = "", ""
			step = d.withoutDiff(step, from, errors.New("the diff would show a credential in a URL"))
		}
		steps = append(steps, step)
		d.putFile(file.Checkout, file.Path, file.After)
	}
	if len(change.Files) > 0 && w.Layer == checks.InGit {
		d.addAppsSharingSource(from)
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
	case !errors.Is(err, owners.ErrNoCheckout):
		d.caution("there is no diff, because %v", err)
	case from.Spec == nil:
		d.caution("%v", err)
	case len(values) > 0:
		d.caution("which Helm value sets this is unproven; Helm takes values from these, and the first wins: %s",
			strings.Join(values, ", "))
	}
	if errors.Is(err, owners.ErrNoCheckout) && !from.IsChart() {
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

// addAppsSharingSource counts in the Applications that were read and render the same folder.
func (d *draft) addAppsSharingSource(from owners.GitSource) {
	for _, other := range d.model.Snapshot.Apps {
		if slices.ContainsFunc(other.Sources(), func(s argocd.Source) bool { return object.Equal(s.Spec, from.Spec) }) {
			d.affected[other.Key] = true
		}
	}
}
