//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/argo-why/kubectl-argo-why/test/lab"
)

// selfHealBackoff is the longest that the estates' lab puts off a self-heal. The default is five minutes.
const selfHealBackoff = 2 * time.Second

// deploy brings the estate up, with every Application synced once. The first commit has the tag v1.
func (e *estate) deploy() {
	// In a lab that has just started, discovery may not list Argo CD's kinds yet.
	e.await(func() error {
		if !strings.Contains(e.Run("kubectl", "api-resources", "--output", "name").Stdout, "applicationsets") {
			return errors.New("discovery does not list ApplicationSets")
		}
		return nil
	})
	for _, app := range e.apps {
		e.Namespace(app.name)
	}
	e.push()
	e.Git("tag", "v1")
	if e.root != nil {
		e.applyByHand(e.root)
		e.syncFirst(e.root.doc.name())
	}
	for _, app := range e.apps {
		e.syncFirst(app.name)
	}
	e.awaitSyncs(func() error {
		for _, app := range e.applications() {
			if phase := app.get("status", "operationState", "phase"); phase != "Succeeded" {
				return fmt.Errorf("the first sync of %s is %v: %v", app.name(), phase,
					app.get("status", "operationState", "message"))
			}
		}
		return nil
	})
}

// push commits the manifests. Where no root app delivers the declarations, it applies them.
func (e *estate) push() {
	if e.commitFiles(); e.root == nil {
		e.applyByHand(e.declarations...)
	}
}

func (e *estate) commitFiles() {
	for _, dir := range []string{"root", "apps", "envs"} {
		e.check(os.RemoveAll(filepath.Join(e.Repo, dir)))
	}
	for path, object := range e.files() {
		file := filepath.Join(e.Repo, path)
		e.check(os.MkdirAll(filepath.Dir(file), 0o755))
		e.check(os.WriteFile(file, []byte(e.format(object)), 0o644))
	}
	e.Commit()
}

func (e *estate) applyByHand(declarations ...*declaration) {
	var documents []string
	for _, d := range declarations {
		documents = append(documents, e.format(d.doc))
	}
	e.Argo("apply", "--validate=false", "--filename", e.scratch(joinDocuments(documents)))
}

func (e *estate) syncFirst(name string) {
	var app manifest
	e.await(func() error {
		found, err := e.getApp(name)
		if err == nil {
			app = found.Object
		}
		return err
	})
	if app.get("spec", "syncPolicy", "automated") == nil {
		e.startSync(app)
	}
}

// startSync syncs by hand: everything, or only some objects.
func (e *estate) startSync(app manifest, only ...any) {
	e.patch(applications, lab.Namespace, app.name(), "argocd-server", manifest{
		"operation": manifest{
			"initiatedBy": manifest{"username": "admin"},
			"sync":        manifest{"syncOptions": app.get("spec", "syncPolicy", "syncOptions"), "resources": only},
		},
		"status": manifest{"operationState": nil},
	})
}

// inject puts faults in a deployed estate, and lets the controllers do what they will about them.
func (e *estate) inject(placed []placedFault) {
	committed := false
	for _, f := range placed {
		if f.commit != nil {
			f.commit(e, f.app)
			committed = true
		}
	}
	if committed {
		e.push()
	}
	for _, f := range placed {
		if f.inject != nil {
			f.inject(e, f.app)
		}
	}
	e.settle()
}

// settle refreshes every Application, as Argo CD's polls would in time, until a round changes nothing.
func (e *estate) settle() {
	e.Helper()
	mayHeal := func(app manifest) bool {
		return app.get("status", "sync", "status") != "Synced" &&
			app.get("spec", "syncPolicy", "automated", "selfHeal") == true
	}
	healing := false
	e.await(func() error {
		// Long enough for the controller's cache to catch up, and for a self-heal that it has put off.
		time.Sleep(time.Second)
		waitedForHeal := healing
		if waitedForHeal {
			time.Sleep(selfHealBackoff)
		}
		before := len(e.changes())
		e.refreshAll()
		healing = slices.ContainsFunc(e.applications(), mayHeal)
		if made := e.changes(); len(made) != before || (healing && !waitedForHeal) {
			return fmt.Errorf("the estate does not come to rest: %v", made[min(before, len(made)):])
		}
		return nil
	})
}

// refreshAll returns once each Application has been compared, and any sync or deletion that this began has ended.
// Sets need no refresh, since no commit here changes what a generator finds.
func (e *estate) refreshAll() {
	e.Helper()
	pending, asked := map[string]bool{}, time.Now()
	for _, app := range e.applications() {
		pending[app.name()] = true
		e.setRefresh(app.name(), "normal")
	}
	e.awaitSyncs(func() (err error) {
		// The controller misses a request that lands just as it clears the one before.
		askAgain := time.Since(asked) > 10*time.Second
		for _, app := range e.applications() {
			switch name := app.name(); {
			case app.get("metadata", "deletionTimestamp") != nil:
				err = fmt.Errorf("%s is still being deleted", name)
			case !pending[name]:
			case app.get("metadata", "annotations", refreshAnnotation) != nil:
				if err = fmt.Errorf("%s has not been refreshed", name); askAgain {
					e.setRefresh(name, nil)
					e.setRefresh(name, "normal")
					asked = time.Now()
				}
			case app["operation"] != nil:
				err = fmt.Errorf("%s is still syncing: %v", name, app.get("status", "operationState", "message"))
			default:
				delete(pending, name)
			}
		}
		return err
	})
}

// awaitSyncs is await for what needs a sync to end. A sync that waits for a hook goes on after a refresh, so this
// stands in for Argo CD's poll.
func (e *estate) awaitSyncs(attempt func() error) {
	e.Helper()
	polled := time.Now()
	e.await(func() error {
		if time.Since(polled) > 5*time.Second {
			for _, app := range e.applications() {
				if app["operation"] != nil {
					e.setRefresh(app.name(), "normal")
				}
			}
			polled = time.Now()
		}
		return attempt()
	})
}

func (e *estate) setRefresh(app string, value any) {
	e.patch(applications, lab.Namespace, app, "argocd-server",
		manifest{"metadata": manifest{"annotations": manifest{refreshAnnotation: value}}})
}

func (e *estate) applications() (own []manifest) {
	e.Helper()
	all, err := e.Lab.Client.Resource(applications).Namespace(lab.Namespace).
		List(e.ctx, metav1.ListOptions{LabelSelector: "estate=" + e.Name})
	e.check(err)
	for _, item := range all.Items {
		own = append(own, item.Object)
	}
	return own
}

func ignoreNotFound(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}
