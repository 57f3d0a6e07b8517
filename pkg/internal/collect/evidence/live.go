package evidence

import (
	"cmp"
	"errors"
	"maps"
	"strconv"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/cluster"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/parallel"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/tree"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/unread"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/secrets"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

var errSecretChanged = errors.New("it has changed, and the cache holds Git's values only masked, so the two cannot " +
	"be compared until Argo CD looks again")

// refreshes reports whether live objects are read from the cluster, and not only taken from Argo CD's comparison.
func (r *Reader) refreshes(read *Read) bool { return !r.reads.Fleet() && read.depth != depthDiffering }

// stoppedRollouts lists the Rollouts that are read from the cluster even in a fleet. After an abort the traffic moves
// back with no change of health, so Argo CD keeps the status from before.
func (read *Read) stoppedRollouts(healths tree.Healths) []argocd.ResourceStatus {
	return read.objectsWhere(func(status argocd.ResourceStatus) bool {
		health := cmp.Or(status.Health.Status, healths[status.Key].Status)
		return status.GroupKind() == kinds.Rollout && health == argocd.Degraded
	})
}

// getter reads one object of a cluster.
type getter func(key object.Key, version string) (object.Object, error)

// objects returns the way to read the Application's objects. They must not be older than its status, or what a sync
// has just replaced would look like an edit. So once the status has been read again, earlier answers do not count.
func (read *Read) objects() getter {
	if read.app != read.Original {
		return read.cluster.GetAgain
	}
	return read.cluster.Get
}

// getLive reads an object. A Secret comes with its values, which the caller hides together with those of its target.
func (r *Reader) getLive(get getter, key object.Key, version string) (object.Object, error) {
	live, err := get(key, version)
	if err == nil && key.IsSecret() && r.options.SawSecret != nil {
		r.options.SawSecret(live)
	}
	return live, err
}

// LiveResource reads an object that no Application lists. If it does not exist, the result has no live side.
func (r *Reader) LiveResource(from *cluster.Cluster, key object.Key, version string) (snapshot.Resource, error) {
	live, err := r.getLive(from.Get, key, version)
	if err != nil && !cluster.Absent(err) {
		return snapshot.Resource{}, err
	}
	return liveResource(key, withoutArgoStatus(live)), nil
}

// withoutArgoStatus drops the status and the operation of an Application or an ApplicationSet, in place. They are never
// compared, and the operation of a local sync has whole manifests in it, Secrets included.
func withoutArgoStatus(o object.Object) object.Object {
	if argocd.IsApplication(o.Key()) || argocd.IsApplicationSet(o.Key()) {
		delete(o, "operation")
		delete(o, "status")
	}
	return o
}

// liveResource returns an object that is known only from the cluster, with the values of a Secret hidden.
func liveResource(key object.Key, live object.Object) snapshot.Resource {
	resource := snapshot.Resource{Key: key, Live: live}
	if key.IsSecret() {
		noteSecretForm(&resource, live)
		_, resource.Live = secrets.Hide(nil, live)
	}
	return resource
}

// liveResources reads the objects for inferred evidence. There is no resource tree, so it includes all that may be
// unhealthy.
func (r *Reader) liveResources(read *Read) []snapshot.Resource {
	wanted := read.objectsWhere(func(status argocd.ResourceStatus) bool {
		return read.isWhole() || read.needsExplaining(status) || read.mayBeUnhealthy(status)
	})
	read.cluster.Prefetch(wanted)
	lives, errs := parallel.Map(wanted, func(status argocd.ResourceStatus) (object.Object, error) {
		return r.getLive(read.objects(), status.Key, status.Version)
	})
	var resources []snapshot.Resource
	for i, status := range wanted {
		if errs[i] != nil && !errors.Is(errs[i], apiserver.ErrNotFound) {
			r.noteUnread(read, unread.Object(status.Key, errs[i]).EssentialIf(read.hasRuleFor(status.Key)))
			continue
		}
		// Health comes first, since the check of a child Application reads the status that is dropped below.
		var verdict argocd.Health
		if !status.IsSecret() {
			verdict = read.healthOf(status, nil, lives[i])
		}
		resource := liveResource(status.Key, withoutArgoStatus(lives[i]))
		resource.Health = verdict
		resources = append(resources, resource)
	}
	sortResources(resources)
	return resources
}

// refresh brings the live sides of a cached comparison up to date.
func (r *Reader) refresh(read *Read, resources []snapshot.Resource, wanted []argocd.ResourceStatus) {
	byKey := map[object.Key]*snapshot.Resource{}
	for i, resource := range resources {
		byKey[resource.Key] = &resources[i]
	}
	parallel.Each(wanted, func(status argocd.ResourceStatus) {
		resource := byKey[status.Key]
		if resource == nil {
			return
		}
		if err := r.refreshOne(read.objects(), resource, status.Version); err != nil {
			what := "any change since Argo CD last compared " + status.Kind
			r.noteUnread(read, unread.Item{What: what, Name: status.QualifiedName(), Err: err})
		}
	})
}

func (r *Reader) refreshOne(get getter, resource *snapshot.Resource, version string) error {
	fresh, err := r.getLive(get, resource.Key, version)
	if errors.Is(err, apiserver.ErrNotFound) {
		resource.Live = nil
		resource.Recorded = nil
		return nil
	}
	if err != nil {
		return err
	}
	if !update(resource, withoutArgoStatus(fresh)) {
		return errSecretChanged
	}
	return nil
}

// update puts a fresh live object in the place of the cached one, and reports whether it could.
func update(r *snapshot.Resource, fresh object.Object) bool {
	if r.IsSecret() {
		noteSecretForm(r, fresh)
	}
	if r.Live != nil && !newer(fresh, r.Live) {
		return true
	}
	if r.IsSecret() {
		target, known := unmaskedTarget(r.Target, r.Live, fresh)
		if known {
			r.Target, r.Live = secrets.Hide(target, fresh)
		}
		return known
	}
	// Argo CD's verdict may come from a server-side diff, so it is kept when only the status has changed.
	if r.Live == nil || !object.IsEmpty(r.Target["status"]) || !object.Equal(declared(r.Live), declared(fresh)) {
		r.Recorded = nil
	}
	r.Live = fresh
	return true
}

// newer reports whether fresh is a later version than cached. It may not be, since the two are read concurrently.
func newer(fresh, cached object.Object) bool {
	freshVersion := fresh.Text("metadata", "resourceVersion")
	cachedVersion := cached.Text("metadata", "resourceVersion")
	freshNumber, freshErr := strconv.ParseUint(freshVersion, 10, 64)
	cachedNumber, cachedErr := strconv.ParseUint(cachedVersion, 10, 64)
	if freshErr != nil || cachedErr != nil || fresh.Text("metadata", "uid") != cached.Text("metadata", "uid") {
		return freshVersion != cachedVersion
	}
	return freshNumber > cachedNumber
}

// declared returns an object without the parts that change by themselves.
func declared(o object.Object) object.Object {
	metadata := maps.Clone(o.Map("metadata"))
	delete(metadata, "resourceVersion")
	delete(metadata, "managedFields")
	trimmed := maps.Clone(o)
	delete(trimmed, "status")
	trimmed["metadata"] = metadata
	return trimmed
}
