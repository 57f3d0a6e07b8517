package engine

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/preview"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// estateOf finds the Applications that documents declare, and all that those generate and render.
func estateOf(
	in Input, documents []object.Object, namespace string, version argocd.Version,
) (estate *preview.Declared) {
	inBatches(in, func(in Input) {
		install := &argocd.Install{Namespace: namespace, Version: version.OrNewest(), ConfigMap: object.Object{}}
		estate = preview.NewDeclared(documents, install, in.Checkouts, in.Renderer)
	})
	return estate
}

// estate is estateOf for the manifests of -f.
func (in FilesInput) estate() (*preview.Declared, string) {
	namespace := Declarations{Before: in.Documents}.namespace()
	found, _ := declared(in.Documents, namespace) // of two with one name the first counts
	sources := Input{Checkouts: in.Checkouts, Renderer: in.Renderer}
	return estateOf(sources, slices.Collect(maps.Values(found.Targets)), namespace, in.Version), namespace
}

// withChildren adds what the Applications among the manifests render for Argo CD itself, to any depth, unless a file
// declares that already.
func (in FilesInput) withChildren() FilesInput {
	if len(in.Checkouts) == 0 {
		return in
	}
	estate, _ := in.estate()
	inFiles := map[object.Key]bool{}
	for _, document := range in.Documents {
		inFiles[withoutNamespace(document.Object.Key())] = true
	}
	in.Documents = slices.Clip(in.Documents)
	for _, child := range estate.Rendered() {
		if !inFiles[withoutNamespace(child.Object.Key())] {
			in.Documents = append(in.Documents, child)
		}
	}
	return in
}

func withoutNamespace(key object.Key) object.Key {
	key.Namespace = ""
	return key
}

// Target is what set or trace is asked about, as the user wrote it.
type Target struct {
	// Word is NAME or TYPE/NAME. Namespace may be empty.
	Word, Namespace string
}

// AskFiles puts a question about some targets, or with none about all, to manifests, with no cluster. Each Application
// is taken to run what the checkouts render.
func AskFiles(files FilesInput, targets []Target, question func(Input) (*report.Report, error)) (*report.Report,
	error) {
	estate, namespace := files.estate()
	var asked []snapshot.Target
	for _, target := range targets {
		found, err := target.find(estate, namespace)
		if err != nil {
			return nil, err
		}
		asked = append(asked, found)
	}
	var unrendered error
	if len(targets) == 0 {
		asked, unrendered = everyApplication(estate)
	}
	estate.Snapshot.Targets = asked
	in := Input{
		Snapshot: estate.Snapshot, Checkouts: files.Checkouts, Renderer: files.Renderer, Suppress: files.Suppress,
		Files: appliedFromFiles(estate, files.Documents, namespace), Unnamed: len(targets) == 0,
	}
	r, err := question(in)
	if err != nil {
		return nil, err
	}
	if unrendered != nil {
		r.Unread = append(r.Unread,
			report.Unread{What: "the manifests of some Applications", Reason: unrendered.Error()})
	}
	for i := range r.Applications {
		r.Applications[i].SyncStatus = argocd.Unknown
		r.Applications[i].Evidence = report.EvidenceNone
	}
	for i, planned := range r.Fixes {
		r.Fixes[i] = fix.WithDiffOf(in.Files, planned, slices.Concat(files.Checkouts, files.Homes))
	}
	r.Unread = slices.Concat(r.Unread, reportProblems(files.Problems).Unread,
		[]report.Unread{unreadCluster("the checkout", files.Version)})
	return r, nil
}

// appliedFromFiles returns the Applications and ApplicationSets that no Application renders. A fix for one of them goes
// in its file.
func appliedFromFiles(
	estate *preview.Declared, documents []manifests.Document, namespace string,
) map[object.Key]manifests.Document {
	files := map[object.Key]manifests.Document{}
	for _, document := range documents {
		key := document.Object.Key()
		key.Namespace = cmp.Or(key.Namespace, namespace)
		if argocd.IsOwner(key) && !estate.Manages(key) && !isExported(document) {
			files[key] = document
		}
	}
	return files
}

// everyApplication renders all the Applications of an estate, and returns them as targets.
func everyApplication(estate *preview.Declared) (targets []snapshot.Target, unrendered error) {
	_, unrendered = estate.Find(func(object.Key) bool { return false })
	for _, app := range estate.Snapshot.Apps {
		targets = append(targets, snapshot.Target{Owner: app.Key})
	}
	return targets, unrendered
}

// unreadCluster says what an answer from files assumes.
func unreadCluster(rendered string, version argocd.Version) report.Unread {
	reason := "with -f each Application is taken to run what " + rendered + " renders, so live edits, sync windows, " +
		"the kinds that are served and what else is in the cluster are not known"
	if !version.Known() {
		reason += "; Argo CD is taken to be " + argocd.Newest.Release() + ", unless --argocd-version says otherwise"
	}
	return report.Unread{What: "the cluster", Reason: reason}
}

// find returns the Application or ApplicationSet of that name, or the Application that renders the object.
func (t Target) find(estate *preview.Declared, argoNamespace string) (snapshot.Target, error) {
	kind, name, qualified := strings.Cut(t.Word, "/")
	named := Declarations{Names: []string{t.Word}}.targets(cmp.Or(t.Namespace, argoNamespace))[0]
	if estate.Declares(named) {
		// An Application that does not render still has owners and fields.
		estate.Deploy(named)
		return snapshot.Target{Owner: named}, nil
	}
	if !qualified {
		return snapshot.Target{}, fmt.Errorf("the files declare no %s", named)
	}
	builtIn, _ := kinds.BuiltIn().Resolve(kind)
	found, unrendered := estate.Find(func(key object.Key) bool {
		isOfKind := key.GroupKind() == builtIn.GroupKind() || strings.EqualFold(key.Kind, kind)
		return isOfKind && key.Name == name && (t.Namespace == "" || key.Namespace == t.Namespace)
	})
	if len(found) == 1 {
		return found[0], nil
	}
	var owners []string
	for _, target := range found {
		owners = append(owners, fmt.Sprintf("%s (%s)", target.Owner.Name, target.Via[0]))
	}
	if len(found) > 1 {
		return snapshot.Target{}, fmt.Errorf("%s render %s; give its namespace, or only one Application's file",
			phrase.List(owners), t.Word)
	}
	return snapshot.Target{}, errors.Join(fmt.Errorf("no Application of the files renders %s", t.Word), unrendered)
}
