package argocd

import (
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/managedfields"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Past is all that an Application keeps of its own past. A Status has only the part that other answers need.
type Past struct {
	Created   time.Time         `json:"created,omitzero"`
	History   []RevisionHistory `json:"history,omitempty"`
	Operation *OperationState   `json:"operation,omitempty"`
	// SpecWritten and PruneWritten are the latest moments at which the spec, and automated pruning, can have been set.
	// They are zero where that is not on record.
	SpecWritten  time.Time `json:"specWritten,omitzero"`
	PruneWritten time.Time `json:"pruneWritten,omitzero"`
}

// ReadPast takes the past from an Application as Kubernetes serves it.
func ReadPast(live object.Object) (Past, error) {
	var status Status
	if err := object.Into(live["status"], &status); err != nil {
		return Past{}, malformed(live, err)
	}
	ownership := managedfields.Of(live)
	written := func(path object.Path) (latest time.Time) {
		for _, owner := range ownership.Owners(path) {
			if owner.WrittenAt().After(latest) {
				latest = owner.WrittenAt()
			}
		}
		return latest
	}
	return Past{
		Created:      live.Unstructured().GetCreationTimestamp().UTC(),
		History:      status.History,
		Operation:    status.OperationState,
		SpecWritten:  written(object.At("spec")),
		PruneWritten: written(PathAutomated.Child("prune")),
	}, nil
}

// Initiator is who asked for a sync.
type Initiator struct {
	Username  string `json:"username,omitempty"`
	Automated bool   `json:"automated,omitempty"`
}

// AtSync returns the Application with the sources of a past sync, resolved to that sync's revisions.
func (a *Application) AtSync(sync RevisionHistory) *Application {
	past := *a
	spec := maps.Clone(a.Doc.Map("spec"))
	for _, name := range []string{"source", "sources", "sourceHydrator"} {
		delete(spec, name)
	}
	revisions := sync.All()
	// A chart is downloaded by its targetRevision, which may be a range.
	pinned := func(source map[string]any, position int) map[string]any {
		if (Source{Spec: source}).IsChart() && position < len(revisions) {
			source = maps.Clone(source)
			source["targetRevision"] = revisions[position]
		}
		return source
	}
	if len(sync.Sources) == 0 {
		spec["source"] = pinned(sync.Source, 0)
	} else {
		sources := make([]any, len(sync.Sources))
		for i, item := range sync.Sources {
			source, _ := item.(map[string]any)
			sources[i] = pinned(source, i)
		}
		spec["sources"] = sources
	}
	past.Doc = maps.Clone(a.Doc)
	past.Doc["spec"] = map[string]any(spec)
	past.Status.Sync.Revisions = revisions
	past.Status.Sync.Revision = ""
	if len(revisions) > 0 {
		past.Status.Sync.Revision = revisions[0]
	}
	return &past
}

// SourceSet returns the sources that the spec has now.
func (a *Application) SourceSet() SourceSet {
	return SourceSet{Source: a.Doc.Map("spec", "source"), Sources: a.Doc.List("spec", "sources")}
}

// HasSource reports whether the set has any source.
func (s SourceSet) HasSource() bool {
	return object.Object(s.Source).Text("repoURL") != "" || len(s.Sources) > 0
}

// Same reports whether two syncs had the same sources.
func (s SourceSet) Same(other SourceSet) bool {
	return sameButForEmpty(s.Source, other.Source) && sameButForEmpty(s.Sources, other.Sources)
}

// IsOwner reports whether a key names an Application or an ApplicationSet.
func IsOwner(key object.Key) bool { return IsApplication(key) || IsApplicationSet(key) }

// Wrote says what the result shows to have been done to an object, or returns "". kubectl words every server-side apply
// alike, so that counts only for an object that is known to have differed.
func (r ResourceResult) Wrote(differed bool) report.EventType {
	serverSide := strings.HasSuffix(r.Message, " serverside-applied")
	switch {
	case r.HookType != "" || strings.Contains(r.Message, "dry run"):
		return ""
	case r.Status == "Pruned":
		return report.EventDeleted
	case r.Status != Synced:
		return ""
	case strings.HasSuffix(r.Message, " created"):
		return report.EventCreated
	case reportsUpdate(r.Message) && (differed || !serverSide):
		return report.EventApplied
	}
	return ""
}

// IsRequest reports whether a path leads to an annotation that asks a controller for something once, and that the
// controller then removes.
func IsRequest(path object.Path) bool { return slices.ContainsFunc(Requests, path.Equal) }

// Requests are the paths of those annotations.
var Requests = []object.Path{
	AnnotationPath(AnnotationRefresh),
	AnnotationPath("argocd.argoproj.io/hydrate"),
	AnnotationPath("argocd.argoproj.io/application-set-refresh"),
}
