package simulate

import (
	"errors"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/sync"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// Deletion is what becomes of one Application's objects when it, or its ApplicationSet, is deleted.
type Deletion struct {
	App *analysis.App
	// Own is what becomes of the Application itself when its ApplicationSet is deleted, or nil.
	Own *sync.Result
	// Results has one entry for each of App.Resources.
	Results []sync.Result
	// Hooks lists the PreDelete and PostDelete hooks that run. One without a name is known only by its finalizer.
	Hooks []DeleteHook
}

// DeleteHook is a hook that runs as an Application is deleted.
type DeleteHook struct {
	Key   object.Key
	Phase string
}

// Delete deletes an Application or an ApplicationSet, as kubectl does.
func (s *Simulation) Delete(key object.Key) {
	s.beginEvent()
	s.delete(key, nil)
}

func (s *Simulation) delete(key object.Key, own *sync.Result) {
	switch {
	case s.Model.Set(key) != nil:
		s.deleteSet(s.Model.Set(key))
	case s.Model.App(key) != nil:
		s.deleteApp(key, own)
	}
}

// deleteSet lets the garbage collector delete a set's Applications, unless the set releases them first.
// Mirrors removeOwnerReferencesOnDeleteAppSet in applicationset/controllers/applicationset_controller.go.
func (s *Simulation) deleteSet(set *argocd.ApplicationSet) {
	// The controller can release its Applications only while a finalizer keeps the set.
	hasFinalizer := len(set.Doc.List("metadata", "finalizers")) > 0
	releases := hasFinalizer && !s.Model.Install(set.Key).SetPolicy(set).AllowDelete()
	for _, child := range s.Model.AllChildren(set.Key) {
		if releases {
			s.delete(child.Key, &sync.Result{Key: child.Key, Verb: sync.Leave, Reason: sync.ReleasedBySet})
			continue
		}
		s.Writes = append(s.Writes, Write{
			Verb: sync.Delete, Key: child.Key, Cause: s.cause(Cascade, set.Key), Cluster: argocd.InCluster,
		})
		s.delete(child.Key, &sync.Result{Key: child.Key, Verb: sync.Delete, Reason: sync.OwnedBySet})
	}
	s.Model.Remove(set.Key)
}

func (s *Simulation) deleteApp(key object.Key, own *sync.Result) {
	s.assumeObjectsOf(key)
	delete(s.Manifests, key)
	s.Model.ReadAllObjects(s.Model.App(key))
	app := s.Model.Analyze(key)
	deletion := Deletion{App: app, Own: own}
	if own != nil && own.Verb == sync.Leave {
		for _, r := range app.Resources {
			stays := sync.Result{Key: r.Key, Resource: r, Verb: sync.Leave, Reason: sync.AppStays}
			deletion.Results = append(deletion.Results, stays)
		}
		s.Deletions = append(s.Deletions, deletion)
		return
	}
	var children []object.Key
	for _, r := range app.Resources {
		result := sync.OnDelete(app, r)
		deletion.Results = append(deletion.Results, result)
		if result.Verb == sync.Leave || r.Key == key {
			continue
		}
		cause := s.cause(Cascade, key)
		cause.Timing = cause.and(Timing{Wait: result.Wait, Doubtful: result.Verb == sync.Unknown})
		write := Write{Verb: sync.Delete, Key: r.Key, Cause: cause, Cluster: app.Cluster.Server}
		s.Writes = append(s.Writes, write)
		s.collect(write, result.Taken)
		if app.Cluster.Server == argocd.InCluster && argocd.IsOwner(r.Key) {
			children = append(children, r.Key)
		}
	}
	deletion.Hooks = deleteHooks(app)
	for _, hook := range deletion.Hooks {
		s.Writes = append(s.Writes, Write{
			Verb: sync.RunHook, Key: hook.Key, Cause: s.cause(Cascade, key), Cluster: app.Cluster.Server,
		})
	}
	s.Deletions = append(s.Deletions, deletion)
	s.Changed[key] = true
	s.Model.Remove(key)
	s.vacated = append(slices.Clip(s.vacated), app.App)
	for _, child := range children {
		if s.Model.ReadOwner(child) {
			s.delete(child, nil)
		} else if !s.Changed[child] {
			s.unknownSync(child, errors.New("it could not be read, and its own objects may go with it"))
		}
	}
}

// deleteHooks lists the hooks of an Application's deletion. The controller adds a finalizer for each phase that has
// any, and only a checkout tells their names.
func deleteHooks(app *analysis.App) []DeleteHook {
	var hooks []DeleteHook
	for _, phase := range []string{"PreDelete", "PostDelete"} {
		helmPhase := strings.ToLower(strings.TrimSuffix(phase, "Delete")) + "-delete"
		if !slices.Contains(app.Doc.Unstructured().GetFinalizers(), helmPhase+"-finalizer.argocd.argoproj.io") {
			continue
		}
		count := len(hooks)
		rendering, _ := app.Render(analysis.AsOnDisk) // without one, the hooks have no names
		for _, hook := range rendering.Hooks {
			if argocd.HasAnnotationOption(hook, argocd.AnnotationHook, phase) ||
				argocd.HasAnnotationOption(hook, "helm.sh/hook", helmPhase) {
				hooks = append(hooks, DeleteHook{Key: hook.Key(), Phase: phase})
			}
		}
		if len(hooks) == count {
			hooks = append(hooks, DeleteHook{Phase: phase})
		}
	}
	return hooks
}
