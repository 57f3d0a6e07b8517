//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/jsonmergepatch"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/util/retry"
)

// The field managers, each of which writes in its own way.
const (
	byArgoCD  = "argocd-controller"
	byApply   = "kubectl-client-side-apply"
	byPatch   = "kubectl-patch"
	byEdit    = "kubectl-edit"
	byReplace = "kubectl-replace"
	byServer  = "operator"
)

var editors = []string{byApply, byPatch, byEdit, byEdit, byReplace, byServer, byServer}

// writer gives a specimen its past. It sends the requests that Argo CD and kubectl would, which is far cheaper
// than running them.
type writer struct {
	*specimen
	ctx     context.Context
	objects dynamic.ResourceInterface
	// track marks a manifest as the Application's.
	track func(*unstructured.Unstructured)
}

func (s *Story) writerOf(c *specimen) writer {
	gvr := resource(c.shape.Object["apiVersion"].(string), c.shape.Resource)
	return writer{c, s.ctx, s.Lab.Client.Resource(gvr).Namespace(s.Name), func(o *unstructured.Unstructured) {
		if o.SetNamespace(s.Name); strings.HasPrefix(s.Lab.Version, "2.") {
			labels := map[string]string{"app.kubernetes.io/instance": s.Name}
			maps.Copy(labels, o.GetLabels())
			o.SetLabels(labels)
			return
		}
		annotate(o, "argocd.argoproj.io/tracking-id",
			fmt.Sprintf("%s:%s/%s:%[1]s/%[4]s", s.Name, gvr.Group, o.GetKind(), o.GetName()))
	}}
}

// isRejection tells the API server's verdict on an object from a fault of the lab.
func isRejection(err error) bool {
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsInternalError(err)
}

func (w writer) create() (err error) {
	origin := choose(w.dice, "origin", "client-side sync", "client-side sync", "client-side sync", "server-side sync",
		"server-side sync", "kubectl apply", "helm")
	w.history = []string{origin}
	for attempt := range 50 {
		w.base = w.dice + dice(fmt.Sprint(" attempt ", attempt))
		first, manager := w.manifest("", 0), origin
		switch origin {
		case "client-side sync", "server-side sync":
			manager = byArgoCD
			w.track(first)
		case "kubectl apply":
			manager = byApply
		}
		if origin == "server-side sync" {
			err = w.applyOnServer(first, manager)
		} else {
			if origin != "helm" {
				annotate(first, corev1.LastAppliedConfigAnnotation, asJSON(first))
			}
			_, err = w.objects.Create(w.ctx, first, metav1.CreateOptions{FieldManager: manager})
		}
		if !isRejection(err) {
			break
		}
	}
	return err
}

// edit makes up to three edits. One that is rejected leaves the object as it was.
func (w writer) edit() error {
	for i := range w.roll("edits", 4) {
		label := fmt.Sprint("edit ", i)
		manager := choose(w.dice, label, editors...)
		err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
			return w.write(manager, w.manifest(label, 25))
		})
		if err == nil {
			w.history = append(w.history, manager)
		} else if !isRejection(err) {
			return err
		}
	}
	return nil
}

func (w writer) write(manager string, edited *unstructured.Unstructured) error {
	first := w.manifest("", 0)
	switch manager {
	case byServer:
		return w.applyOnServer(edited, manager)
	case byPatch:
		return w.patch(manager, asJSON(first), edited, first, false)
	case byEdit:
		return w.patch(manager, asJSON(first), edited, first, true)
	}
	live, err := w.objects.Get(w.ctx, w.name(), metav1.GetOptions{})
	if err != nil {
		return err
	}
	if manager == byApply {
		annotate(edited, corev1.LastAppliedConfigAnnotation, asJSON(edited))
		return w.patch(manager, live.GetAnnotations()[corev1.LastAppliedConfigAnnotation], edited, live, true)
	}
	edited.SetResourceVersion(live.GetResourceVersion())
	_, err = w.objects.Update(w.ctx, edited, metav1.UpdateOptions{FieldManager: manager})
	return err
}

func (w writer) applyOnServer(o *unstructured.Unstructured, manager string) error {
	_, err := w.objects.Apply(w.ctx, w.name(), o, metav1.ApplyOptions{FieldManager: manager, Force: true})
	return err
}

func (w writer) patch(manager, previous string, wanted, current *unstructured.Unstructured, strategic bool) error {
	from, to, now := []byte(previous), []byte(asJSON(wanted)), []byte(asJSON(current))
	patchType := types.MergePatchType
	patch, err := jsonmergepatch.CreateThreeWayJSONMergePatch(from, to, now)
	if typed, unknown := scheme.Scheme.New(wanted.GroupVersionKind()); strategic && unknown == nil {
		meta, _ := strategicpatch.NewPatchMetaFromStruct(typed) // fails only for what is not a struct
		patchType = types.StrategicMergePatchType
		patch, err = strategicpatch.CreateThreeWayMergePatch(from, to, now, meta, true)
	}
	if err != nil {
		return apierrors.NewBadRequest(err.Error())
	}
	_, err = w.objects.Patch(w.ctx, w.name(), patchType, patch, metav1.PatchOptions{FieldManager: manager})
	return err
}

// settled reads the object once the Deployment controller, the only one here that writes, has seen it.
func (w writer) settled() (*unstructured.Unstructured, error) {
	live, err := w.objects.Get(w.ctx, w.name(), metav1.GetOptions{})
	if err != nil || live.GetKind() != "Deployment" {
		return live, err
	}
	if seen, _, _ := unstructured.NestedInt64(live.Object, "status",
		"observedGeneration"); seen < live.GetGeneration() {
		return nil, fmt.Errorf("the Deployment controller has not seen %s", w.name())
	}
	return live, nil
}

func asJSON(value any) string {
	text, _ := json.Marshal(value) // all of it was read from JSON or YAML
	return string(text)
}
