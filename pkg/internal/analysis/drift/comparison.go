package drift

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Comparison is the result of comparing an object with Git.
type Comparison struct {
	// Fields lists the fields that differ.
	Fields []Field
	// Compared is set when Fields lists every difference from Git.
	Compared bool
	// Unknown says why an object that is on both sides could not be compared.
	Unknown error
}

// In returns the fields in one state.
func (c *Comparison) In(state report.FieldState) []Field {
	var found []Field
	for i := range c.Fields {
		if c.Fields[i].State == state {
			found = append(found, c.Fields[i])
		}
	}
	return found
}

// Caused returns the drifted fields with any of these causes.
func (c *Comparison) Caused(causes ...Cause) []Field {
	var found []Field
	for i := range c.Fields {
		if c.Fields[i].State == report.Drifted && slices.Contains(causes, c.Fields[i].Cause) {
			found = append(found, c.Fields[i])
		}
	}
	return found
}

// Field is one difference between Git and the cluster.
type Field struct {
	Path          object.Path
	Desired, Live object.Value
	State         report.FieldState
	Writer        Writer
	Cause         Cause
	// Detail adds to the cause: how it was recognised, or what else would look the same.
	Detail Detail
	// Returns is set when the difference comes back as the object is saved, or at once afterwards.
	Returns bool
}

// Paths lists the fields' paths.
func Paths(fields []Field) []object.Path {
	paths := make([]object.Path, len(fields))
	for i, field := range fields {
		paths[i] = field.Path
	}
	return paths
}

// Causes lists the fields' causes.
func Causes(fields []Field) []Cause {
	causes := make([]Cause, len(fields))
	for i, field := range fields {
		causes[i] = field.Cause
	}
	return causes
}

// IsEdit reports whether the live value is one that somebody other than Argo CD has chosen.
func (f Field) IsEdit() bool { return !f.Cause.FromGit() && !f.Cause.Recurs() }

// findFields fills in the Comparison of an object that is on both sides.
func (r *Resource) findFields() {
	drifted, err := r.drifted()
	if err != nil {
		r.Unknown = fmt.Errorf("comparing it failed: %w", err)
		return
	}
	exact := r.comparer.App.Evidence.Exact()
	if !exact && r.Status.Status == argocd.Synced {
		drifted = nil // Git has caught up with the edit, which the last-applied record cannot show
	}
	r.Compared = exact || len(drifted) > 0 || r.Status.Status == argocd.Synced
	for _, difference := range drifted {
		r.add(difference, report.Drifted)
	}
	r.findIgnored()
	r.findUndeclared()
	for i := range r.Fields {
		explainer{r}.explain(&r.Fields[i])
	}
	r.findErased()
}

// drifted lists the differences that make the object OutOfSync. It prefers Argo CD's recorded comparison, which may
// come from a server-side diff or a newer release.
func (r *Resource) drifted() ([]object.Difference, error) {
	if r.recorded != nil {
		recorded := remember(r.results, fmt.Sprintf("recorded %p", r.recorded), func() []object.Difference {
			return object.Diff(r.recorded.Predicted, r.recorded.Live)
		})
		return r.stillVisible(slices.Clone(recorded)), nil
	}
	return r.differ().withRules()
}

// stillVisible drops the recorded differences that a rule hides. The rule may be newer than the record.
func (r *Resource) stillVisible(differences []object.Difference) []object.Difference {
	return slices.DeleteFunc(differences, func(d object.Difference) bool {
		_, hidden := r.HiddenBy(Field{Path: d.Path, Desired: d.Left, Live: d.Right})
		return hidden
	})
}

func (r *Resource) field(d object.Difference, state report.FieldState) Field {
	path := d.Path.Within(r.Target).Within(r.Live)
	return Field{Path: path, Desired: d.Left, Live: d.Right, State: state, Writer: r.WriterOf(path)}
}

// add lists a difference as a field. It takes the values from the objects themselves, because the diff works on copies
// with defaults filled in and ignored parts cut out.
func (r *Resource) add(d object.Difference, state report.FieldState) {
	field := r.field(d, state)
	field.Live = r.Live.ValueAt(field.Path)
	field.Desired = object.Value{}
	declared := r.Target.ValueAt(field.Path)
	if state != report.Undeclared && (declared.Present || !field.Live.Present) {
		field.Desired = declared
	}
	if field.Live.Equal(field.Desired) { // only the copies differ
		field.Desired = d.Left
		field.Live = d.Right
	}
	r.Fields = append(r.Fields, field)
}

// findIgnored adds the fields that differ and that a rule hides.
func (r *Resource) findIgnored() {
	if len(r.Rules) == 0 {
		return
	}
	unruled, _ := r.differ().withoutRules() // an error leaves nothing to list
	listed := object.NewPathSet(Paths(r.Fields)...)
	for _, difference := range unruled {
		if _, hidden := r.HiddenBy(r.field(difference, report.Ignored)); hidden && !listed.Overlaps(difference.Path) {
			r.add(difference, report.Ignored)
		}
	}
}

// findUndeclared adds the fields that a person has set and Git does not mention. Argo CD's diff does not show them.
func (r *Resource) findUndeclared() {
	if !r.writtenBy(Person) {
		return
	}
	added := remember(r.results, fmt.Sprintf("undeclared %p", r.Schema()), func() []object.Difference {
		return slices.DeleteFunc(object.Diff(r.storedTarget(), r.Live), func(d object.Difference) bool {
			onlyLive := !r.Target.Has(d.Path) && !object.IsEmpty(d.Right.Data)
			return !onlyLive || d.Path.Last() == object.LastApplied || r.WriterOf(d.Path).Kind != Person
		})
	})
	listed := object.NewPathSet(Paths(r.Fields)...)
	for _, difference := range added {
		if !listed.Overlaps(difference.Path) {
			r.add(difference, report.Undeclared)
		}
	}
}
