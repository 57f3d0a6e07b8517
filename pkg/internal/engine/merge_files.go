package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/common"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/preview"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/upgrade"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks/catalog"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/simulate"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

// Declarations is the files that declare the Applications, when no cluster is read.
type Declarations struct {
	// Before and After are the documents on each side of the merge.
	Before, After []manifests.Document
	// Broken lists the files that the merge makes unreadable. Problems lists those that were unreadable before it too.
	Broken, Problems []manifests.Problem
	// Names selects Applications and ApplicationSets. Namespace is Argo CD's, and may be empty.
	Names     []string
	Namespace string
	Version   argocd.Version
}

// PreviewFiles says what the merge does to the Applications that files declare.
func (m Merge) PreviewFiles(in Input, files Declarations) (answer Partial, err error) {
	answer.Report = newReport()
	namespace := files.namespace()
	before, twiceBefore := declared(files.Before, namespace)
	after, twiceAfter := declared(files.After, namespace)
	if len(before.Targets)+len(after.Targets) == 0 && len(files.Broken)+len(files.Problems) == 0 {
		return answer, errors.New("-f names no Application or ApplicationSet")
	}
	in.Checkouts = m.bases()
	base := estateOf(in, slices.Collect(maps.Values(before.Targets)), namespace, files.Version)
	// An object that some Application renders is changed by that Application's sync, so its own file does not count.
	changes := slices.DeleteFunc(before.ChangesTo(after), func(c analysis.ObjectChange) bool {
		return base.Manages(c.Key) || (c.Before == nil && argocd.IsOwner(c.Key) && base.Declares(c.Key))
	})
	in.Snapshot = base.Snapshot
	in.Cache = analysis.NewCache()
	var q *request
	var p *preview.Preview
	var s scope
	inBatches(in, func(in Input) {
		q = newRequestOn(analysis.NewModel(owners.New(in.Snapshot, in.Checkouts, in.Renderer), in.Cache),
			in.Suppress, answer.Report)
		s = newScope(q.model, files.targets(namespace))
		p = preview.New(simulate.Merge{Changes: m.Changes, Declared: changes, Scope: s.analyzes}, q.model)
	})
	// A merge that upgrades Argo CD shows which version runs, so none has to be assumed.
	if !files.Version.Known() {
		if running, _ := upgrade.InMerge(p.Simulation, m.Changes); running.Known() {
			files.Version = running
			return m.PreviewFiles(in, files)
		}
	}
	for target := range s.targets {
		if p.Simulation.From.Doc(target) == nil && p.Simulation.Model.Doc(target) == nil {
			return answer, fmt.Errorf("the files declare no %s", target)
		}
	}
	if len(changes) == 0 && len(files.Broken)+len(files.Problems) == 0 && !usesRepository(q.model, m.Changes...) {
		return answer, errNotRead(m.Changes[0].Before)
	}
	files.noteGaps(slices.Concat(twiceBefore, twiceAfter, files.gaps(base, s)), p, &answer)
	if base.PastLimit != nil {
		answer.miss("the Applications of the base", base.PastLimit)
	}
	q.reportChange(catalog.Run(catalog.Input{Model: q.model, BrokenFiles: files.Broken}))
	m.describe(q, p, s, &answer)
	m.deployAll = func(running argocd.Version) Input {
		estate := estateOf(in, slices.Collect(maps.Values(before.Targets)), namespace, running)
		targets, _ := everyApplication(estate) // the upgrade says which of them matter
		estate.Snapshot.Targets = targets
		deployed := in
		deployed.Snapshot = estate.Snapshot
		deployed.Files = appliedFromFiles(estate, files.Before, namespace)
		return deployed
	}
	m.addUpgrade(in, p.Simulation, &answer)
	answer.Unread = append(answer.Unread, unreadCluster("the base", files.Version))
	return answer, nil
}

// namespace returns Argo CD's namespace: the one given, or argocd, or else the one that the Applications are in.
func (d Declarations) namespace() string {
	var used []string
	for _, document := range slices.Concat(d.Before, d.After) {
		if key := document.Object.Key(); argocd.IsOwner(key) && key.Namespace != "" {
			used = append(used, key.Namespace)
		}
	}
	if len(used) == 0 || slices.Contains(used, "argocd") {
		return cmp.Or(d.Namespace, "argocd")
	}
	return cmp.Or(d.Namespace, used[0])
}

// targets turns the names that the user gave into keys. Each is NAME, TYPE/NAME or NAMESPACE/NAME.
func (d Declarations) targets(namespace string) (keys []object.Key) {
	for _, word := range d.Names {
		first, name, qualified := strings.Cut(word, "/")
		kind, isKind := kinds.BuiltIn().Resolve(first)
		switch {
		case !qualified:
			keys = append(keys, argocd.ApplicationKey(namespace, word))
		case isKind:
			keys = append(keys, object.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name})
		default:
			keys = append(keys, argocd.ApplicationKey(first, name))
		}
	}
	return keys
}

// isExported reports whether a document was saved from a cluster.
func isExported(document manifests.Document) bool {
	return document.Object.Text("metadata", "uid") != ""
}

// isReadByArgoCD reports whether an object is an Application, an ApplicationSet, an AppProject, the Secret of a cluster
// or of a project's repository, or one of Argo CD's settings.
func isReadByArgoCD(doc object.Object) bool {
	key := doc.Key()
	_, isCluster := argocd.ReadClusterSecret(doc)
	_, isScoped := argocd.ReadScopedRepository(doc)
	isSettings := key.Name == argocd.SettingsName || key.Name == argocd.PolicyName ||
		key.Name == common.ArgoCDCmdParamsConfigMapName
	return argocd.IsOwner(key) || argocd.IsProject(key) || isCluster || isScoped || isSettings
}

// declared returns the documents that Argo CD itself reads. An Application or an ApplicationSet with two different
// declarations is a gap, unless one was saved from a cluster, and so gives way.
func declared(documents []manifests.Document, namespace string) (found analysis.Rendering, twice []gap) {
	found = analysis.Rendering{Targets: map[object.Key]object.Object{}}
	files := map[object.Key]string{}
	for _, document := range documents {
		key := document.Object.Key()
		if !isReadByArgoCD(document.Object) {
			continue
		}
		doc := document.Object.Clone()
		key.Namespace = cmp.Or(key.Namespace, namespace)
		doc.Unstructured().SetNamespace(key.Namespace)
		earlier := found.Targets[key]
		if earlier != nil && isExported(document) {
			continue
		}
		if files[key] != "" && argocd.IsOwner(key) && !object.Equal(earlier, doc) {
			reason := fmt.Errorf("%s and %s both declare it; name the files of one Argo CD, and in place of an "+
				"overlay or a chart the Application that renders it", files[key], document.File)
			both := []string{files[key], document.File}
			twice = append(twice, gap{what: key.String(), reason: reason, app: key, files: both})
			continue
		}
		found.Targets[key] = doc
		if !isExported(document) {
			files[key] = document.File
		}
	}
	return found, twice
}

// Add reads the declarations under a path, on both sides of a merge. A file that the merge breaks counts as unchanged,
// so that its Applications do not appear to be deleted.
func (d *Declarations) Add(change *checkout.Change, path string) {
	before, old := source.ReadDeclarations(change.Before, path)
	after, problems := source.ReadDeclarations(change.After, path)
	for _, problem := range problems {
		inFile := func(document manifests.Document) bool { return document.File == problem.File }
		after = append(slices.DeleteFunc(after, inFile), slices.DeleteFunc(slices.Clone(before),
			func(document manifests.Document) bool { return !inFile(document) })...)
		switch {
		case slices.Contains(change.Files, problem.File) && (!problem.Skipped || slices.ContainsFunc(before, inFile)):
			d.Broken = append(d.Broken, problem)
		case !problem.Skipped && slices.Contains(old, problem):
			d.Problems = append(d.Problems, problem)
		}
	}
	d.Before = append(d.Before, before...)
	d.After = append(d.After, after...)
}
