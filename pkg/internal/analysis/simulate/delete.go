package simulate

import (
	"errors"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/forecast"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Deletion is what becomes of one Application's objects when it, or its set, is deleted.
type Deletion struct {
	App *analysis.App
	// Own is what befalls the Application as the member of a deleted set, or nil.
	Own *forecast.Impact
	// Impacts has one entry for each of App.Resources.
	Impacts []forecast.Impact
	// Hooks lists the PreDelete and PostDelete hooks that run. One without a name is known only by its finalizer.
	Hooks []DeleteHook
}

// DeleteHook is a hook that runs as an Application is deleted.
type DeleteHook struct {
	Key   object.Key
	Phase string
}

// Delete deletes an Application or an ApplicationSet, as kubectl does.
func (s *Simulation) Delete(key object.Key) { s.delete(key, nil, false) }

func (s *Simulation) delete(key object.Key, own *forecast.Impact, maybe bool) {
	switch {
	case s.Model.Set(key) != nil:
		s.deleteSet(s.Model.Set(key), maybe)
	case s.Model.App(key) != nil:
		s.deleteApp(key, own, maybe)
	}
}

// Mirrors removeOwnerReferencesOnDeleteAppSet in applicationset/controllers/applicationset_controller.go.
func (s *Simulation) deleteSet(set *argocd.ApplicationSet, maybe bool) {
	own := forecast.Impact{Next: report.EffectDelete, Because: forecast.OwnedBySet}
	// The controller can release its Applications only while a finalizer holds the set.
	if !s.Model.Install(set.Key).SetPolicy(set).AllowDelete() && len(set.Doc.List("metadata", "finalizers")) > 0 {
		own = forecast.Impact{Next: report.EffectLeave, Because: forecast.ReleasedBySet}
	}
	for _, child := range s.Model.AllChildren(set.Key) {
		if own.Next == report.EffectDelete {
			s.Writes = append(s.Writes, Write{
				Verb: Delete, Key: child.Key, Cause: Cause{Cascade, set.Key, maybe}, Cluster: argocd.InCluster,
			})
		}
		s.delete(child.Key, &own, maybe)
	}
	s.Model.Remove(set.Key)
}

func (s *Simulation) deleteApp(key object.Key, own *forecast.Impact, maybe bool) {
	if s.pushed != nil {
		s.pushed.beforeDeleting(key)
	}
	s.Model.ReadAllObjects(s.Model.App(key))
	app := s.Model.Analyze(key)
	deletion := Deletion{App: app, Own: own}
	if own != nil && own.Next == report.EffectLeave {
		deletion.Impacts = slices.Repeat([]forecast.Impact{{Next: report.EffectLeave, Because: forecast.AppStays}},
			len(app.Resources))
		s.Deletions = append(s.Deletions, deletion)
		return
	}
	var below []object.Key
	write := func(verb Verb, written object.Key, certain bool) {
		s.Writes = append(s.Writes, Write{
			Verb: verb, Key: written, Cause: Cause{Cascade, key, maybe || !certain}, Cluster: app.Cluster.Server,
		})
	}
	for _, resource := range app.Resources {
		impact := app.Forecast.OnDelete(resource)
		if deletion.Impacts = append(deletion.Impacts, impact); impact.Next == report.EffectLeave ||
			resource.Key == key {
			continue
		}
		write(Delete, resource.Key, impact.Next == report.EffectDelete)
		if app.Cluster.Server == argocd.InCluster &&
			(argocd.IsApplication(resource.Key) || argocd.IsApplicationSet(resource.Key)) {
			below = append(below, resource.Key)
		}
	}
	deletion.Hooks = deleteHooks(app)
	for _, hook := range deletion.Hooks {
		write(RunHook, hook.Key, true)
	}
	s.Deletions, s.Changed[key] = append(s.Deletions, deletion), true
	s.Model.Remove(key)
	for _, child := range below {
		if s.Model.ReadOwner(child) {
			s.delete(child, nil, maybe)
		} else if !s.Changed[child] {
			s.unknown(child, true, errors.New("it could not be read, and its own objects may go with it"))
		}
	}
}

// deleteHooks goes by the finalizers, which the controller adds for such hooks, and names them from a checkout.
func deleteHooks(app *analysis.App) (hooks []DeleteHook) {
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
				hooks = append(hooks, DeleteHook{hook.Key(), phase})
			}
		}
		if len(hooks) == count {
			hooks = append(hooks, DeleteHook{Phase: phase})
		}
	}
	return hooks
}
