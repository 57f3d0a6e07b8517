package simulate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/appset"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Patch edits an Application, an ApplicationSet or argocd-cm in the cluster.
func (s *Simulation) Patch(key object.Key, edits ...object.Edit) error {
	s.beginEvent()
	before := s.Model.Doc(key)
	if before == nil {
		return fmt.Errorf("%s was not read", key)
	}
	after, err := before.With(edits...)
	if err != nil {
		return err
	}
	set := s.Model.Set(key)
	if err := s.put(key, after, edits); err != nil {
		return err
	}
	if stalled := s.Stalled[key]; stalled != nil && s.Model.Rendering(set).Err == nil {
		return fmt.Errorf("%s would no longer render: %w", key, stalled)
	}
	return nil
}

// AssumeDelivered is the write with which a parent passes a commit on to a child whose manifest was not read.
func (s *Simulation) AssumeDelivered(parent, child object.Key, edits ...object.Edit) error {
	before := s.Model.Doc(child)
	position := len(s.Writes)
	if err := s.Patch(child, edits...); err != nil {
		return err
	}
	cause := Cause{Trigger: AutoSync, By: parent, Timing: Timing{Doubtful: true}}
	if _, automated := s.Model.App(parent).Automated(s.Model.Install(parent).Version); !automated {
		cause.Trigger = ManualSync
	}
	s.Writes = slices.Insert(slices.Clone(s.Writes), position, Write{
		Verb: sync.Update, Key: child, Cause: cause, Cluster: argocd.InCluster,
		Changes: appset.Changes(before, s.Model.Doc(child)),
	})
	return nil
}

// Notice lets the owner of an object see a live edit to it, which the owner may then undo.
func (s *Simulation) Notice(key object.Key, edits ...object.Edit) error {
	s.beginEvent()
	owner := s.Model.Owner(key)
	if owner.Unreadable || owner.Key == (object.Key{}) {
		return nil
	}
	if argocd.IsApplicationSet(owner.Key) {
		return s.restoreGenerated(s.Model.App(key))
	}
	s.Model.ReadObject(s.Model.App(owner.Key), key)
	if s.analyze(owner.Key).Resource(key).Live == nil {
		return nil
	}
	// The parent only sees the edit, and does not count as changed by it.
	wasChanged := s.Changed[owner.Key]
	err := s.PatchLive(owner.Key, ObjectChange{Key: key, Edits: edits})
	if !wasChanged {
		delete(s.Changed, owner.Key)
	}
	return err
}

// put stores a new version of an Application, an ApplicationSet or argocd-cm. edits is the change, where that is known.
func (s *Simulation) put(key object.Key, doc object.Object, edits []object.Edit) error {
	if argocd.IsApplication(key) {
		return s.putApp(key, doc)
	}
	if argocd.IsApplicationSet(key) {
		before := s.Model.Set(key)
		if err := s.Model.PutDoc(key, doc); err != nil {
			return err
		}
		return s.regenerate(before, func() *appset.Rendering { return s.Model.Rendering(before) }, edits)
	}
	// argocd-cm changes how every Application compares.
	for _, app := range s.Model.Apps() {
		if key.Name == argocd.SettingsName && app.Install == key.Namespace && len(app.Resources) > 0 {
			s.compareAnew(app.Key)
		}
	}
	return s.Model.PutDoc(key, doc)
}

// comparisonSettings are the fields of an Application that change how its objects are compared.
var comparisonSettings = []object.Path{
	argocd.PathIgnoreDifferences, argocd.PathSyncOptions, argocd.AnnotationPath(argocd.AnnotationCompareOptions),
}

func (s *Simulation) putApp(key object.Key, doc object.Object) error {
	changesComparison := slices.ContainsFunc(appset.Changes(s.Model.App(key).Doc, doc), func(d object.Difference) bool {
		return slices.ContainsFunc(comparisonSettings, d.Path.Overlaps)
	})
	if changesComparison {
		s.compareAnew(key)
	}
	if err := s.Model.PutDoc(key, doc); err != nil {
		return err
	}
	s.specChanged(key)
	return nil
}

// follow passes on a write to an object that Argo CD itself reads. by is the Application that wrote it, if one did.
func (s *Simulation) follow(by object.Key, change analysis.ObjectChange) {
	key := change.Key
	switch {
	case key.IsSecret():
		s.followClusterSecret(change)
		s.followRepositorySecret(change)
	case argocd.IsProject(key):
		s.followProject(change)
	case argocd.IsOwner(key):
		s.followOwner(by, change)
	case s.Model.Doc(key) != nil && change.After != nil:
		s.followUpdate(change)
	}
}

func (s *Simulation) followOwner(by object.Key, change analysis.ObjectChange) {
	key := change.Key
	exists := s.Model.Doc(key) != nil
	switch {
	// One that another Application's cascade has just deleted is created again.
	case !exists && (change.Before == nil || (change.After != nil && s.hasDeleted(argocd.InCluster, key))):
		s.create(by, change.After, s.Model.Install(key))
	case !exists && !s.Model.ReadOwner(key):
		s.unknownSync(key, errors.New("it could not be read"))
	case change.After == nil:
		s.delete(key, nil)
	default:
		s.followUpdate(change)
	}
}

func (s *Simulation) followUpdate(change analysis.ObjectChange) {
	doc, err := s.Model.Doc(change.Key).Follow(authored(change.Before), authored(change.After))
	if err == nil {
		err = s.put(change.Key, doc, nil)
	}
	if err != nil {
		s.unknownSync(change.Key, err)
	}
}

// authored is the part of an object that its parent decides.
func authored(o object.Object) object.Object {
	metadata := map[string]any{}
	for _, name := range []string{"labels", "annotations", "finalizers"} {
		if value := o.Map("metadata")[name]; value != nil {
			metadata[name] = value
		}
	}
	return object.Object{"metadata": metadata, "spec": o["spec"], "data": o["data"]}
}

// followProject gives a project its new rules. Its sync windows stay as they were read.
func (s *Simulation) followProject(change analysis.ObjectChange) {
	install := *s.Model.Install(change.Key)
	var project argocd.Project
	if change.After == nil || install.Namespace != change.Key.Namespace || object.Into(change.After, &project) != nil {
		return
	}
	before, _ := install.Project(change.Key.Name)
	project.Spec.SyncWindows = before.Spec.SyncWindows
	others := slices.DeleteFunc(slices.Clone(install.Projects), func(p argocd.Project) bool {
		return p.Metadata.Name == change.Key.Name
	})
	install.Projects = append(others, project)
	s.Model.PutInstall(&install)
}

// followClusterSecret passes a change to the Secret of a cluster on to the sets that generate from clusters.
func (s *Simulation) followClusterSecret(change analysis.ObjectChange) {
	_, wasCluster := argocd.ReadClusterSecret(change.Before)
	cluster, isCluster := argocd.ReadClusterSecret(change.After)
	if !wasCluster && !isCluster {
		return
	}
	install := *s.Model.Install(change.Key)
	clustersUnread := install.Clusters == nil && s.Model.KnowsLiveState()
	if install.Namespace != change.Key.Namespace || clustersUnread {
		return
	}
	for _, set := range s.Model.Sets() {
		if generatesFrom(set, "clusters") && (s.arriving == nil || s.arriving.inScope(set.Key)) {
			s.markStale(set)
		}
	}
	isReplaced := func(c argocd.ClusterSecret) bool { return c.Secret == change.Key.Name }
	// The list must not be nil, which stands for unread.
	install.Clusters = slices.DeleteFunc(append([]argocd.ClusterSecret{}, install.Clusters...), isReplaced)
	if isCluster {
		install.Clusters = append(install.Clusters, cluster)
	}
	s.Model.PutInstall(&install)
}

// followRepositorySecret lets a project take a repository that a Secret adds to it.
func (s *Simulation) followRepositorySecret(change analysis.ObjectChange) {
	install := *s.Model.Install(change.Key)
	repository, isScoped := argocd.ReadScopedRepository(change.After)
	if isScoped && install.Namespace == change.Key.Namespace {
		install.Repositories = append(slices.Clip(install.Repositories), repository)
		s.Model.PutInstall(&install)
	}
}

// Create makes an Application or an ApplicationSet in the cluster.
func (s *Simulation) Create(doc object.Object) {
	s.beginEvent()
	s.create(object.Key{}, doc, s.Model.Install(doc.Key()))
}

// create adds an Application or an ApplicationSet that a controller has just made. by is its parent, if it has one.
func (s *Simulation) create(by object.Key, doc object.Object, install *argocd.Install) {
	if parent := s.Model.Doc(by); parent != nil {
		if err := s.nesting.Add(parent, doc); err != nil {
			s.unknownSync(by, err)
			return
		}
	}
	create := s.createApp
	if argocd.IsApplicationSet(doc.Key()) {
		create = s.createSet
	}
	if err := create(doc, install); err != nil {
		s.unknownSync(doc.Key(), err)
	}
}

func (s *Simulation) createSet(doc object.Object, _ *argocd.Install) error {
	set, err := argocd.NewApplicationSet(doc, argocd.ApplicationSetStatus{})
	if err != nil {
		return err
	}
	s.Model.PutSet(set)
	if err := s.regenerate(set, func() *appset.Rendering { return &appset.Rendering{} }, nil); err != nil {
		return err
	}
	if len(s.Model.Rendering(set).Unrunnable) > 0 {
		return errors.New("what it generates is not known")
	}
	return nil
}

func (s *Simulation) createApp(doc object.Object, install *argocd.Install) error {
	application, err := argocd.NewApplication(doc, argocd.Status{})
	if err != nil {
		return err
	}
	s.Model.PutApp(&snapshot.App{
		Application: application,
		Install:     install.Namespace,
		Cluster:     s.Model.Destination(install, application.Spec.Destination).Server,
		Evidence:    report.EvidenceCache,
		Whole:       true,
	})
	s.Manifests[application.Key] = &Manifests{IsNew: true}
	s.specChanged(application.Key)
	return nil
}
