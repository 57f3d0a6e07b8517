package preview

import (
	"regexp"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// Predecessor is the object whose place a new one takes.
type Predecessor struct {
	App, Key object.Key
	// Regenerated is set for a ConfigMap or a Secret whose name ends in a hash of its content.
	Regenerated bool
	// Changes is how the new manifest differs, apart from its name.
	Changes []object.Difference
}

// mostRenamed is how many objects that leave Git are each compared with the new ones of their kind.
const mostRenamed = 50

// hashSuffix matches the end of a name that Kustomize, or a chart, makes from the content.
var hashSuffix = regexp.MustCompile(`-[a-z0-9]{8,10}$`)

// findPredecessors pairs each object that the merge creates with the one that it stands for, if there is one.
func (p *Preview) findPredecessors() {
	type deletion struct {
		app    *Application
		object *Object
	}
	deleted := map[analysis.Place]deletion{}
	for _, app := range p.Applications {
		for _, o := range app.Objects {
			if o.Effect == report.EffectDelete && app.Change == report.EffectDelete {
				deleted[analysis.Place{Cluster: app.Cluster.Server, Key: o.Key}] = deletion{app, o}
			}
		}
	}
	for _, app := range p.Applications {
		leaving := slices.DeleteFunc(slices.Clone(app.Objects), func(o *Object) bool {
			change := app.Manifests.Of(o.Key)
			return change == nil || change.After != nil
		})
		for _, o := range app.Objects {
			manifest := app.Manifests.After.Targets[o.Key]
			if o.Effect != report.EffectCreate || manifest == nil {
				continue
			}
			if old, found := deleted[analysis.Place{Cluster: app.Cluster.Server, Key: o.Key}]; found {
				o.succeed(app, old.app, old.object)
			} else if len(leaving) <= mostRenamed {
				o.succeedAny(app, leaving)
			}
		}
	}
}

// succeed makes the object the successor of one that a deleted Application takes with it.
func (o *Object) succeed(app, from *Application, old *Object) {
	if was := from.Resource(old.Key); was != nil && was.Target != nil {
		o.Replaces = &Predecessor{App: from.Key, Key: old.Key, Changes: app.changesFrom(was.Target, o.Key)}
		old.ReplacedBy = o.Key
	}
}

// succeedAny makes the object the successor of one that leaves the same Application: the same generated name with
// another hash, or else the same manifest under another name.
func (o *Object) succeedAny(app *Application, leaving []*Object) {
	for _, old := range leaving {
		if old.Key.GroupKind() != o.Key.GroupKind() || old.Key.Namespace != o.Key.Namespace ||
			old.ReplacedBy.Name != "" {
			continue
		}
		changes := app.changesFrom(app.Manifests.Of(old.Key).Before, o.Key)
		regenerated := isRegenerated(old.Key, o.Key)
		if regenerated || len(changes) == 0 {
			o.Replaces = &Predecessor{App: app.Key, Key: old.Key, Regenerated: regenerated, Changes: changes}
			old.ReplacedBy = o.Key
			old.Superseded = regenerated
			return
		}
	}
}

func isRegenerated(old, now object.Key) bool {
	stem := hashSuffix.ReplaceAllString(old.Name, "")
	isData := old.Group == "" && (old.Kind == "ConfigMap" || old.IsSecret())
	// A word, such as -settings, would have the same length only by chance.
	return isData && stem != old.Name && len(old.Name) == len(now.Name) &&
		stem == hashSuffix.ReplaceAllString(now.Name, "") &&
		!strings.ContainsAny(old.Name[len(stem):]+now.Name[len(stem):], "iouy")
}

// changesFrom compares an earlier manifest with the one that the Application has for a key after the merge.
func (a *Application) changesFrom(before object.Object, key object.Key) []object.Difference {
	after := a.Manifests.After.Targets[key]
	return analysis.ObjectChange{Key: key, Before: before, After: after}.Shown(a.Install.Tracking(after))
}
