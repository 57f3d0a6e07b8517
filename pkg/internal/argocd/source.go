package argocd

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Source is one place that an Application takes manifests or values from.
type Source struct {
	Spec object.Object
	// Path is where the source is in the Application.
	Path object.Path
	// Resolved is the commit or chart version that Argo CD last compared, and Type how it rendered it.
	Resolved, Type string
}

// RepoURL returns the source's repository.
func (s Source) RepoURL() string { return s.Spec.Text("repoURL") }

// IsChart reports whether the source is a packaged chart, whose files nobody can edit.
func (s Source) IsChart() bool {
	return s.Spec.Text("chart") != "" || strings.HasPrefix(s.RepoURL(), "oci://")
}

// Renders reports whether the source gives manifests. One with only a ref just provides files to other sources.
func (s Source) Renders() bool {
	return s.Spec.Text("ref") == "" || s.Spec.Text("path") != "" || s.IsChart()
}

// MultiSource reports whether the Application uses spec.sources.
func (a *Application) MultiSource() bool { return len(a.Doc.List("spec", "sources")) > 0 }

var pathSource = object.At("spec", "source")

// Sources returns spec.sources, or spec.source alone, or the dry source of a hydrator.
func (a *Application) Sources() []Source {
	if a.Hydrated() {
		return []Source{{
			Spec:     a.Doc.Map("spec", "sourceHydrator", "drySource"),
			Path:     object.At("spec", "sourceHydrator", "drySource"),
			Resolved: a.Status.SourceHydrator.Last.DrySHA,
		}}
	}
	if !a.MultiSource() {
		only := Source{
			Spec:     a.Doc.Map("spec", "source"),
			Path:     pathSource,
			Resolved: a.Status.Sync.Revision,
			Type:     a.Status.SourceType,
		}
		if only.Spec == nil {
			return nil
		}
		return []Source{only}
	}
	nth := func(values []string, n int) string {
		if n < len(values) {
			return values[n]
		}
		return ""
	}
	var sources []Source
	for i, item := range a.Doc.List("spec", "sources") {
		spec, _ := item.(map[string]any)
		sources = append(sources, Source{
			Spec:     spec,
			Path:     object.At("spec", "sources").Item(i),
			Resolved: nth(a.Status.Sync.Revisions, i),
			Type:     nth(a.Status.SourceTypes, i),
		})
	}
	return sources
}

// SameSources reports whether a status entry was made from the sources now in the spec.
func (a *Application) SameSources(used SourceSet) bool {
	if a.MultiSource() {
		return sameButForEmpty(a.Doc.List("spec", "sources"), used.Sources)
	}
	return a.Doc.Map("spec", "source") == nil || sameButForEmpty(a.Doc.Map("spec", "source"), used.Source)
}

// sameButForEmpty reports whether two values differ at most in empty fields, which a round trip through Argo CD's types
// drops.
func sameButForEmpty(a, b any) bool {
	if object.Equal(a, b) {
		return true
	}
	differences := object.Diff(object.Object{"v": object.Plain(a)}, object.Object{"v": object.Plain(b)})
	return !slices.ContainsFunc(differences, func(d object.Difference) bool {
		return !object.IsEmpty(d.Left.Data) || !object.IsEmpty(d.Right.Data)
	})
}

// SourceChangedSince reports whether the revision or the sources differ from those of a sync.
func (a *Application) SourceChangedSince(sync RevisionHistory) bool {
	return !slices.Equal(sync.All(), a.Status.Sync.All()) || !a.SameSources(sync.SourceSet)
}

// TargetRevision is the branch, tag, commit or chart version that the source follows.
func (s Source) TargetRevision() string { return cmp.Or(s.Spec.Text("targetRevision"), "HEAD") }

// PathReleaseName is the Helm release's name, within a source.
var PathReleaseName = object.At("helm", "releaseName")

// WithReleaseName returns a source with this name for its Helm release, unless it has one.
func WithReleaseName(source object.Object, name string) object.Object {
	named, err := source.With(object.SetTo(PathReleaseName, name))
	if err == nil && source.Text("helm", "releaseName") == "" {
		return named
	}
	return source
}

// TagPrefix starts the names of the tags that a range of versions is looked for in.
func (s Source) TagPrefix() string { return s.Spec.Text("tagPrefix") }

// Hydrated reports whether Argo CD syncs a branch that its hydrator writes from the source, and not the source itself.
func (a *Application) Hydrated() bool { return a.Doc.Map("spec", "sourceHydrator") != nil }

// WatchesFile reports whether a commit to a file of a source can start a sync, under manifest-generate-paths.
// Mirrors GetSourceRefreshPaths and AppFilesHaveChanged in util/app/path/path.go.
func (a *Application) WatchesFile(source Source, file string) bool {
	written := a.Doc.Annotation(AnnotationGeneratePaths)
	for watched := range strings.SplitSeq(written, ";") {
		watched = strings.TrimSpace(watched)
		if watched == "" {
			continue
		}
		if !path.IsAbs(watched) {
			watched = path.Join("/", source.Spec.Text("path"), watched)
		}
		matches, _ := path.Match(watched, "/"+file) // a bad pattern matches nothing
		if matches || strings.HasPrefix("/"+file+"/", strings.TrimSuffix(watched, "/")+"/") {
			return true
		}
	}
	return written == ""
}
