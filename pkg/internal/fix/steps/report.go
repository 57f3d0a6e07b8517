package steps

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// describe returns the report of a fix, without the writes that the controllers make after it.
func (b *builder) describe(title string, steps []step, affected map[object.Key]bool) report.Fix {
	fix := report.Fix{
		Title:       title,
		Steps:       []report.Step{},
		Affects:     []string{},
		Changes:     []report.Change{},
		Writes:      []report.Write{},
		Simulated:   !b.Notes.Unverified,
		Destructive: b.Notes.Destructive,
		Cautions:    append([]string{}, b.Notes.Cautions...),
	}
	for i, step := range steps {
		step.Ordered = step.Ordered || (step.Diff != "" && slices.ContainsFunc(steps[:i], hasCommand))
		fix.Steps = append(fix.Steps, step.Step)
	}
	keys := slices.AppendSeq(slices.Collect(maps.Keys(affected)), maps.Keys(b.Intended.Changed))
	if len(keys) == 0 {
		keys = append(keys, b.App)
	}
	slices.SortFunc(keys, object.Key.Compare)
	for _, key := range slices.Compact(keys) {
		if key.Name == "" {
			continue
		}
		fix.Affects = append(fix.Affects, key.QualifiedName())
		for _, difference := range b.changesTo(key) {
			fix.Changes = append(fix.Changes, report.Change{
				Application: key.QualifiedName(), Path: difference.Path.Pointer(), Item: difference.Path.ItemName(),
				Before: Raw(difference.Left), After: Raw(difference.Right),
			})
		}
	}
	return fix
}

func hasCommand(s step) bool { return s.Command != "" }

// changesTo lists how the draft changes an Application's spec and metadata.
func (b *builder) changesTo(key object.Key) []object.Difference {
	before := b.Base.Doc(key)
	after := b.Model.Doc(key)
	if before == nil || after == nil || !b.Intended.Changed[key] {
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

// Writes lists what the controllers write in a simulation.
func Writes(log simulate.Log) []report.Write {
	writes := []report.Write{}
	for _, write := range log.Writes {
		ref := owners.Ref(write.Key, nil)
		if write.Cluster != argocd.InCluster {
			ref.Cluster = write.Cluster
		}
		writes = append(writes, report.Write{
			Resource: ref, Verb: string(write.Verb), Cause: string(write.Trigger), By: owners.Ref(write.By, nil),
			Certain: write.Certain(), Incidental: write.Incidental, Changes: FieldChanges(write.Changes),
		})
	}
	for _, unknown := range log.Unknowns {
		if unknown.Syncs {
			writes = append(writes, report.Write{
				Resource: owners.Ref(unknown.App, nil), Verb: "unknown", Changes: []report.FieldChange{},
			})
		}
	}
	return writes
}

// FieldChanges writes an object's changes for a report.
func FieldChanges(differences []object.Difference) []report.FieldChange {
	changes := make([]report.FieldChange, len(differences))
	for i, d := range differences {
		changes[i] = report.FieldChange{
			Path: d.Path.Pointer(), Item: d.Path.ItemName(), Items: d.Path.ItemNames(),
			Before: Raw(d.Left), After: Raw(d.Right),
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
