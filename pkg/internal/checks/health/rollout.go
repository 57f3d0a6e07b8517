package health

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/drift"
	diagnosis "github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/health"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// withRollout adds notes on the latest rollout: whether any pods still serve, what changed, who changed it, and how to
// go back.
func (a unhealthyResource) withRollout(f checks.Finding) checks.Finding {
	r := a.Rollout()
	available, wanted, known := a.Serving()
	switch {
	case a.cause.Problem == diagnosis.Aborted: // its message says who has the traffic
	case r != nil && r.Previous.Available > 0:
		f = f.WithNote("the old version still serves: %s has %s available", release(r.Previous),
			phrase.Count(r.Previous.Available, "pod"))
	case known && available == 0 && wanted > 0:
		f = f.WithNote("none of its pods is available, so nothing serves")
	case known && wanted > 0:
		f = f.WithNote("it still serves, with %d of %s available", available, phrase.Count(wanted, "pod"))
	}
	template := a.Template()
	switch {
	case r == nil || template == nil || a.Outdated(a.cause.At):
		return f
	case r.Settled:
		return f.WithNote(
			"its pod template has not changed since %s and rolled out then, so the cause is probably not in it",
			r.Current.Created.Format(time.RFC3339))
	case a.cause.Problem == diagnosis.MissingReference && !changesReference(r, f.Subject.Path):
		return f
	case len(r.Changes) == 0 && len(r.Revisions) > 0:
		return f.WithNote("it came with the sync of revision %s", phrase.Revisions(r.Revisions))
	case len(r.Changes) == 0:
		return f
	}
	suspect := f.Subject.Path
	if len(r.Changes) == 1 && f.Subject.Key == a.Key && (r.Changes[0].Path.HasPrefix(suspect) || a.programStarted()) {
		f.Subject.Key = template.Key
		f.Subject.Path = r.Changes[0].Path
	}
	previous := "the previous "
	if r.Previous.Available > 0 {
		previous = ""
	}
	what := fmt.Sprintf("since %s%s", previous, release(r.Previous))
	if editor, edited := a.editor(r.Changes); edited {
		return f.WithNote("%s, %s changed %s in the cluster, and not in Git", what, editor, describeChanges(r.Changes))
	}
	changedBy := "a sync"
	if len(r.Revisions) > 0 {
		changedBy = a.blame(r, suspect)
	}
	// Who changed what comes first, since a short answer has room for few notes.
	culprit := fmt.Sprintf("%s, %s changed %s", what, changedBy, describeChanges(r.Changes))
	f.Notes = slices.Concat([]string{culprit}, f.Notes)
	if slices.ContainsFunc(template.Caused(drift.GitAhead), func(field drift.Field) bool {
		return field.Path.HasPrefix(kinds.PodTemplate)
	}) {
		return f.WithNote("Git has changed the pod template again, at revision %s, which is not synced yet",
			phrase.Revisions(a.app.Status.Sync.All()))
	}
	return a.withUndo(a.withRevert(f, r, suspect), r)
}

// blame names the commits that made the changes of a rollout. One sync may ship several, so without a checkout it names
// only the sync.
func (a unhealthyResource) blame(r *diagnosis.Rollout, suspect object.Path) string {
	bySync := "the sync of revision " + phrase.Revisions(r.Revisions)
	if !a.app.Model.HasFiles() {
		return bySync
	}
	blame := a.app.BlameSync(r.Revisions)
	if blame == nil {
		return bySync
	}
	var commits []string
	for _, change := range r.Changes {
		commit := blame.OfField(a.Template().Key, change.Path)
		if commit == nil {
			continue
		}
		name := analysis.DescribeCommit(commit)
		if len(r.Changes) > 1 {
			name += " at " + fieldName(change.Path)
		}
		if change.Path.Overlaps(suspect) && len(suspect) > len(a.inPodSpec()) {
			commits = slices.Insert(commits, 0, name)
		} else {
			commits = append(commits, name)
		}
	}
	if len(commits) == 0 {
		return bySync
	}
	if len(r.Changes) == 1 {
		return commits[0]
	}
	return bySync + ", with " + phrase.List(commits) + ","
}

// changesReference reports whether a rollout has changed the reference at a path. If it has not, the object that it
// names has changed, and the revision is not to blame.
func changesReference(r *diagnosis.Rollout, reference object.Path) bool {
	return slices.ContainsFunc(r.Changes, func(change object.Difference) bool {
		return change.Path.Overlaps(reference.Parent())
	})
}

// programStarted reports whether the new pods got as far as running their program. Any change to the pod template may
// then be the cause.
func (a unhealthyResource) programStarted() bool {
	return a.cause.Problem == diagnosis.CrashLoop || a.cause.Problem == diagnosis.ProbeFails
}

func release(r diagnosis.Release) string { return r.Kind + " " + r.Name }

// editor returns who, other than Argo CD, made any of the changes.
func (a unhealthyResource) editor(changes []object.Difference) (string, bool) {
	for _, change := range changes {
		if writer := a.Template().WriterOf(change.Path); writer.IsForeign() {
			when := " at " + writer.At.UTC().Format(time.RFC3339)
			if writer.At.IsZero() {
				when = ""
			}
			return writer.String() + when, true
		}
		// Nobody is on record for a field that was removed.
		if slices.ContainsFunc(a.Template().In(report.Drifted), func(field drift.Field) bool {
			return field.Path.Overlaps(change.Path) && !field.Cause.FromGit() && !field.Cause.Recurs()
		}) {
			return "someone", true
		}
	}
	return "", false
}

func describeChanges(changes []object.Difference) string {
	show := func(value object.Value) string {
		if value.Present {
			return phrase.Clip(object.JSON(value.Data), 80)
		}
		return "nothing"
	}
	clauses := make([]string, len(changes))
	for i, change := range changes {
		clauses[i] = fieldName(change.Path)
		printable := func(value object.Value) bool { return redact.Printable(nil, change.Path, value.Data) }
		if printable(change.Left) && printable(change.Right) {
			clauses[i] += fmt.Sprintf(" from %s to %s", show(change.Left), show(change.Right))
		}
	}
	return phrase.Clauses(clauses)
}

// fieldName writes a path with each list item by its name, and from the pod spec down if it is in that.
func fieldName(path object.Path) string {
	if spec := kinds.PodTemplate.Child("spec"); path.HasPrefix(spec) && len(path) > len(spec) {
		path = path[len(spec):]
	}
	return path.JQ(func(step object.Step) string {
		name, _ := step.Identity["name"].(string)
		return "[" + cmp.Or(name, step.Name) + "]"
	})
}

// withRevert proposes that Git go back to the previous pod template. A plan takes that only when it is known to work
// and to be safe: the old version still serves, the new one never ran, no hook ran for it, and the only change is the
// one at fault.
func (a unhealthyResource) withRevert(f checks.Finding, r *diagnosis.Rollout, suspect object.Path) checks.Finding {
	var edits []object.Edit
	var names []string
	for _, change := range r.Changes {
		switch {
		case a.Template().Target == nil:
			return f
		case change.Right.Present && !a.Template().Target.Has(change.Path): // a default, which follows another field
		case !redact.Printable(nil, change.Path, change.Left.Data):
			return f.WithNote("the earlier value of %s is a credential, so revert it with git", fieldName(change.Path))
		default:
			edits = append(edits, object.Become(change.Path, change.Left))
			names = append(names, fieldName(change.Path))
		}
	}
	if len(edits) == 0 {
		return f
	}
	revert := checks.ProposeEdit(checks.Subject{Key: a.Template().Key, In: checks.InGit},
		fmt.Sprintf("put %s back in Git, as %s has it", phrase.List(names), release(r.Previous)), edits...)
	revert.Releases = true
	neverRan := keepsFromStarting(a.cause.Problem) && r.Current.Available == 0
	atFault := len(edits) == 1 && len(suspect) > len(a.inPodSpec()) && edits[0].Path.Overlaps(suspect)
	// A missing ConfigMap or Secret is more often yet to be created than wrongly named.
	atFault = atFault && a.cause.Problem != diagnosis.MissingReference
	safe := r.Previous.Available > 0 && neverRan && atFault && len(a.app.Hooks()) == 0
	if !safe {
		revert = revert.WithRole(checks.RollBack).
			WithCaution("this is a rollback: make sure that the old version works with any data or schema that the " +
				"new release changed")
	}
	if a.app.HasOperation() {
		revert = revert.WithCaution(
			"the commit is synced only once the running sync ends; argocd app terminate-op ends it")
	}
	if kinds.WorkloadOf(a.Key).WaitsForReadyPods {
		revert = revert.WithCaution("a %s replaces no pod that is not ready, so delete %s afterwards",
			a.Key.Kind, a.cause.At)
	}
	return f.WithFixes(revert)
}

// withUndo says how long kubectl rollout undo would last.
func (a unhealthyResource) withUndo(f checks.Finding, r *diagnosis.Rollout) checks.Finding {
	forecast := a.app.Forecast
	switch {
	case a.Key.Group != "apps":
		return f
	case forecast.SelfHeal:
		return f.WithNote("`kubectl rollout undo` would not last: self-heal puts Git's version back, so change Git")
	case forecast.Automated:
		f = f.WithNote(
			"`kubectl rollout undo` lasts only until the next commit, whose automated sync puts Git's version back")
	default:
		f = f.WithNote("`kubectl rollout undo` lasts only until the next sync puts Git's version back")
	}
	if r.Previous.Available > 0 || a.app.Cluster.Login {
		return f
	}
	return withKubectl(f, a.app.Cluster, a.Key.Namespace, "rollout", "undo", strings.ToLower(a.Key.Kind)+"/"+a.Key.Name,
		fmt.Sprint("--to-revision=", r.Previous.Revision))
}

// keepsFromStarting reports whether a problem stops a pod before its program runs.
func keepsFromStarting(problem diagnosis.Problem) bool {
	switch problem {
	case diagnosis.NotCreated, diagnosis.VolumePending, diagnosis.Unschedulable, diagnosis.MissingReference,
		diagnosis.ImagePull, diagnosis.CannotStart:
		return true
	default:
		return false
	}
}
