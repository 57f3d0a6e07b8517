package collect

import (
	"cmp"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/apiserver"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// fewSiblings is how many of a set's Applications are worth a request each, only to name them.
const fewSiblings = 30

// keepRelated puts the Applications that are asked about in the snapshot, with all above and
// beside them.
func (c *collector) keepRelated(jobs []*appRead) {
	if c.request.Need.AllApps {
		keys, err := c.applications("", labels.Everything())
		if err != nil {
			c.unread.add("the other Applications", "", err.Error(), optional)
		}
		each(keys, c.keepOwner)
	}
	each(jobs, func(j *appRead) { c.keepApp(j.subject) })
	each(c.askedSets, c.keepOwner)
	all := c.request.Need.AllApps || (len(c.request.Targets) == 0 && c.request.Selector == "")
	c.allApps = all && c.apps.listed("") && c.keptAll()
}

func (c *collector) keptAll() bool {
	apps, _ := c.apps.list("", apiserver.Query{}) // it has succeeded before
	c.mu.Lock()
	defer c.mu.Unlock()
	return !slices.ContainsFunc(apps, func(app *argocd.Application) bool { return c.kept[app.Key] == nil })
}

// first stores a value under the collector's lock, unless the key has one.
func first[K comparable, V any](c *collector, values map[K]V, key K, value V) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, seen := values[key]
	if !seen {
		values[key] = value
	}
	return !seen
}

// keepApp adds an Application and its owners. Each is entered once, which ends any cycle.
func (c *collector) keepApp(app *argocd.Application) {
	in := c.installOf(app)
	if !first(c, c.kept, app.Key, &snapshot.App{Application: app, Install: in.Namespace, Cluster: c.destination(app),
		Evidence: report.EvidenceNone}) {
		return
	}
	if !c.fleet {
		c.hub.client.Prefetch(argoRef("AppProject", in.Namespace, cmp.Or(app.Spec.Project, "default")))
	}
	c.keepSettingsManager(in)
	if key, generated := app.ApplicationSet(); generated {
		set, err := c.set(key)
		if c.found(key, err) {
			c.keepSet(set, in)
		}
		if !absent(err) {
			return
		}
	}
	c.keepManager(in, app.Doc)
}

func (c *collector) set(key object.Key) (*argocd.ApplicationSet, error) {
	if c.large {
		_, _ = c.sets.list(key.Namespace, apiserver.Query{}) // if it fails, each set is asked for
	}
	return c.sets.get(key)
}

// found records an owner that may exist and could not be read.
func (c *collector) found(key object.Key, err error) bool {
	if err != nil && !absent(err) {
		first(c, c.hidden, key, true)
		c.unread.add(key.Kind, key.QualifiedName(), err.Error(), essential)
	}
	return err == nil
}

func (c *collector) keepOwner(key object.Key) {
	if argocd.IsApplicationSet(key) {
		if set, err := c.set(key); c.found(key, err) {
			c.keepSet(set, c.installOfSet(set))
		}
	} else if app, err := c.apps.get(key); c.found(key, err) {
		c.keepApp(app)
	}
}

// installOfSet goes by one of its Applications, which knows.
func (c *collector) installOfSet(set *argocd.ApplicationSet) *install {
	for _, child := range set.Status.Resources {
		c.mu.Lock()
		app := c.kept[argocd.ApplicationKey(set.Key.Namespace, child.Name)]
		c.mu.Unlock()
		if app != nil {
			return c.install(app.Install)
		}
	}
	return c.installFor(set.Key.Namespace)
}

func (c *collector) keepSet(set *argocd.ApplicationSet, in *install) {
	if !first(c, c.keptSets, set.Key, set) {
		return
	}
	together(func() { c.keepManager(in, set.Doc) }, func() {
		if readsClusters(set) {
			_, _ = in.clusters() // storedInstalls reports the error
		}
	}, func() {
		if all := c.request.Need.Siblings; all || len(set.Status.Resources) <= fewSiblings {
			each(c.children(set, all || c.large), c.keepApp)
		}
	})
}

// children returns a set's Applications. Its status names them, but lags and has a cap, so only a
// list is sure to find them all.
func (c *collector) children(set *argocd.ApplicationSet, surely bool) []*argocd.Application {
	var apps []*argocd.Application
	var listErr error
	if surely = surely || len(set.Status.Resources) == 0; surely {
		if apps, listErr = c.generated(set.Key); listErr == nil {
			return apps
		}
		c.unread.add("the full list of Applications of ApplicationSet", set.Key.QualifiedName(),
			listErr.Error(), optional)
	}
	var keys []object.Key
	for _, child := range set.Status.Resources {
		keys = append(keys, argocd.ApplicationKey(set.Key.Namespace, child.Name))
	}
	named, errs := mapEach(keys, c.apps.get)
	for i, app := range named {
		if errs[i] == nil {
			apps = append(apps, app)
		} else if !absent(errs[i]) {
			c.unread.add(argocd.KindApplication, keys[i].QualifiedName(), errs[i].Error(), optional)
		}
	}
	return apps
}

func (c *collector) generated(set object.Key) ([]*argocd.Application, error) {
	bySet, err := c.generatedBySet.Do(set.Namespace, func() (map[object.Key][]*argocd.Application, error) {
		apps, err := c.apps.list(set.Namespace, apiserver.Query{})
		bySet := map[object.Key][]*argocd.Application{}
		for _, app := range apps {
			if key, generated := app.ApplicationSet(); generated {
				bySet[key] = append(bySet[key], app)
			}
		}
		return bySet, err
	})
	return bySet[set], err
}

func (c *collector) keepSettingsManager(in *install) {
	if in.managerSought.CompareAndSwap(false, true) {
		c.keepManager(in, in.ConfigMap)
	}
}

// keepManager adds the Application that an object's mark names, if it lists the object.
func (c *collector) keepManager(in *install, doc object.Object) {
	if key, marked := in.Tracking(doc).TrackedBy(doc); marked {
		if app, err := c.apps.get(key); c.found(key, err) && lists(app, doc.Key()) {
			c.keepApp(app)
		}
	}
}

// keepOtherOwners adds the other Applications whose marks are on this one's objects.
func (c *collector) keepOtherOwners(j *appRead) {
	for _, r := range j.resources {
		key, marked := j.install.Tracking(r.Live).TrackedBy(r.Live)
		if !marked || key == j.app.Key {
			continue
		}
		if otherOwner, err := c.apps.get(key); err == nil {
			c.keepApp(otherOwner)
		} else if !absent(err) {
			c.unread.add(key.Kind, key.QualifiedName(), err.Error(), optional)
		}
	}
}

// jobsFor lists the Applications whose objects are to be read.
func (c *collector) jobsFor(targets []snapshot.Target) ([]*appRead, error) {
	byKey, expanded := map[object.Key]*appRead{}, map[object.Key]bool{}
	var add func(key object.Key) error
	add = func(key object.Key) error {
		if expanded[key] {
			return nil
		}
		expanded[key] = true
		var below []object.Key
		if argocd.IsApplicationSet(key) {
			set, err := c.sets.get(key)
			if err != nil {
				return err
			}
			c.askedSets = append(c.askedSets, key)
			for _, app := range c.children(set, true) {
				below = append(below, app.Key)
			}
		} else {
			app, err := c.apps.get(key)
			if err != nil {
				return err
			}
			byKey[key], below = &appRead{subject: app}, c.descendants(app)
		}
		each(below, func(child object.Key) { _ = c.exists(child) }) // fetched together, entered in turn
		for _, child := range below {
			if err := add(child); err != nil && !absent(err) {
				c.unread.add(child.Kind, child.QualifiedName(), err.Error(), essential)
			}
		}
		return nil
	}
	for _, target := range targets {
		if target.Owner == (object.Key{}) {
			continue
		}
		if err := add(target.Owner); err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", target.Owner, err)
		}
		if len(target.Via) > 0 {
			byKey[target.Owner].asked = append(byKey[target.Owner].asked, target.Via[0])
		}
	}
	c.large = len(byKey) > fleetSize
	c.fleet = c.large || (len(c.request.Targets) == 0 && (c.request.AllNamespaces || c.request.Selector != ""))
	return sortedValues(byKey), nil
}

func (c *collector) descendants(app *argocd.Application) (keys []object.Key) {
	if !c.request.Need.Descendants || c.destination(app) != argocd.InCluster {
		return nil
	}
	for _, r := range app.Status.Resources {
		if argocd.IsApplication(r.Key) || argocd.IsApplicationSet(r.Key) {
			keys = append(keys, r.Key)
		}
	}
	return keys
}

// parentJobs reads, of each Application above those already read, the Applications and sets below it.
func (c *collector) parentJobs(done []*appRead) []*appRead {
	parents := map[object.Key]*appRead{}
	consider := func(in *install, doc object.Object) {
		key, _ := in.Tracking(doc).TrackedBy(doc)
		parent := c.kept[key]
		if parent == nil || !lists(parent.Application, doc.Key()) || slices.ContainsFunc(done, func(j *appRead) bool {
			return j.app.Key == key
		}) {
			return
		}
		if parents[key] == nil {
			parents[key] = &appRead{subject: parent.Application, onlyAsked: true}
		}
		parents[key].asked = append(parents[key].asked, doc.Key())
	}
	for _, app := range c.kept {
		consider(c.install(app.Install), app.Doc)
	}
	for _, set := range c.keptSets {
		consider(c.installOfSet(set), set.Doc)
	}
	return sortedValues(parents)
}
