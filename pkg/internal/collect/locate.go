package collect

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// objectCluster is where an object named on the command line lives.
func (c *collector) objectCluster() *cluster {
	if c.request.DestinationContext == "" {
		return c.hub
	}
	return c.spoke(c.request.DestinationContext)
}

func (c *collector) locate(kind kinds.Kind, namespace, name string) (snapshot.Target, error) {
	home, key := c.objectCluster(), object.Key{Group: kind.Group, Kind: kind.Kind, Namespace: namespace, Name: name}
	if kind.Namespaced && namespace == "" {
		return snapshot.Target{},
			fmt.Errorf("a %s is not looked for in all namespaces: name its namespace with -n", kind.Kind)
	}
	go c.argoNamespaces()
	named, err := home.get(key, "")
	if errors.Is(err, apiserver.ErrNotFound) {
		return snapshot.Target{}, missing("there is no " + key.String() + home.insteadOf(kind, key))
	}
	if err != nil {
		return snapshot.Target{}, fmt.Errorf("cannot read %s: %w", key, err)
	}
	lineage, doubt := home.ownersOf(named)
	via := make([]object.Key, len(lineage))
	for i, o := range lineage {
		via[i] = o.Key()
	}
	for i, o := range slices.Backward(lineage) {
		app, err := c.trackedBy(o)
		if app != nil {
			return snapshot.Target{Owner: app.Key, Via: via[i:]}, nil
		}
		doubt = cmp.Or(doubt, err)
	}

	// A CRD gets no mark, and an object that was never synced has none yet.
	apps, err := c.apps.listVisible(c.likelyNamespaces)
	for i, key := range slices.Backward(via) {
		for _, app := range apps {
			if lists(app, key) && (c.destination(app) == argocd.InCluster) == (home == c.hub) {
				return snapshot.Target{Owner: app.Key, Via: via[i:]}, nil
			}
		}
	}
	marksKnown := via[0].GroupKind() != kinds.CRD && len(c.argoNamespaces()) > 0
	if doubt == nil && (!marksKnown || !errors.Is(err, apiserver.ErrForbidden)) {
		doubt = err
	}
	if doubt != nil {
		return snapshot.Target{}, cannot("tell which Application manages "+key.String(), argocd.KindApplication, doubt)
	}
	return snapshot.Target{Via: []object.Key{key}, Unmanaged: unmanaged(via, err == nil)}, nil
}

// insteadOf suggests what the user may have meant by an object that does not exist. A list that fails
// only costs the suggestion.
func (cl *cluster) insteadOf(kind kinds.Kind, key object.Key) string {
	if kind.Namespaced {
		namesakes, _ := listMetadata(cl.client, apiserver.RefTo(kind, "", ""), byName(key.Name))
		var flags []string
		for _, namesake := range namesakes {
			flags = append(flags, "-n "+namesake.Namespace)
		}
		if len(flags) > 0 {
			return "; did you mean " + phrase.Or(flags) + "?"
		}
	}
	names, _ := namesIn(cl.client, apiserver.RefTo(kind, key.Namespace, ""))
	return suggestion(key.Name, names)
}

func unmanaged(via []object.Key, searched bool) string {
	subject := "it"
	if len(via) > 1 {
		subject = fmt.Sprintf("it or its owner, %s,", via[0])
	}
	if searched {
		return fmt.Sprintf("no Application lists %s among its objects", subject)
	}
	return fmt.Sprintf("no tracking mark ties %s to an Application", subject)
}

// ownersOf returns an object's owners, outermost first, then the object. With an error there may be more.
func (cl *cluster) ownersOf(o object.Object) ([]object.Object, error) {
	lineage := []object.Object{o}
	for {
		references := lineage[0].Unstructured().GetOwnerReferences()
		if len(references) == 0 {
			return lineage, nil
		}
		controller := slices.IndexFunc(references, func(r metav1.OwnerReference) bool {
			return r.Controller != nil && *r.Controller
		})
		reference := references[max(controller, 0)]
		gvk := schema.FromAPIVersionAndKind(reference.APIVersion, reference.Kind)
		key := object.Key{Group: gvk.Group, Kind: gvk.Kind, Namespace: o.Key().Namespace, Name: reference.Name}
		owner, err := cl.get(key, "")
		if errors.Is(err, apiserver.ErrNotFound) || slices.ContainsFunc(lineage, func(seen object.Object) bool {
			return seen.Key() == owner.Key()
		}) {
			return lineage, nil
		}
		if err != nil {
			return lineage, fmt.Errorf("reading its owner, %s, failed: %w", key, err)
		}
		lineage = slices.Insert(lineage, 0, owner)
	}
}

// trackedBy returns the Application that an object's mark names, if that Application agrees: Helm
// sets the same label, and a copy carries the mark too.
func (c *collector) trackedBy(o object.Object) (app *argocd.Application, doubt error) {
	homes := c.argoNamespaces()
	if len(homes) == 0 {
		homes = usualNamespaces
	}
	for _, namespace := range homes {
		key, marked := c.install(namespace).Tracking(o).TrackedBy(o)
		if !marked {
			continue
		}
		app, err := c.apps.get(key)
		if err == nil && lists(app, o.Key()) {
			return app, nil
		}
		if err != nil && !absent(err) && doubt == nil {
			doubt = fmt.Errorf("its mark names %s: %w", key, err)
		}
	}
	return nil, doubt
}

func lists(app *argocd.Application, key object.Key) bool {
	_, listed := app.Status.Resource(key)
	return listed
}
