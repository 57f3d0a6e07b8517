package evidence

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/apply"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/secrets"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// noteSecretForm records how a Secret's manifest was last written, which masking would hide.
func noteSecretForm(r *snapshot.Resource, unmasked object.Object) {
	if unmasked == nil {
		return
	}
	data := unmasked.LastApplied().ValueAt(object.At("data"))
	r.StringData = stringDataKeys(unmasked)
	r.NullData = data.Present && data.Data == nil
}

// stringDataKeys returns the keys of an unmasked Secret that were last applied under stringData. It is nil when neither
// the last-applied annotation nor the managed fields say.
func stringDataKeys(live object.Object) []string {
	if applied := live.LastApplied(); applied != nil {
		return secrets.StringDataKeys(applied)
	}
	for _, entry := range live.Unstructured().GetManagedFields() {
		if entry.Manager == apply.Manager && entry.Operation == metav1.ManagedFieldsOperationApply &&
			entry.FieldsV1 != nil {
			fields, _ := object.Decode(entry.FieldsV1.Raw) // a malformed entry owns nothing
			keys := []string{}
			for _, name := range slices.Sorted(maps.Keys(fields.Map("f:stringData"))) {
				keys = append(keys, strings.TrimPrefix(name, "f:"))
			}
			return keys
		}
	}
	return nil
}

// unmaskedTarget recovers the values of a masked Secret target from the live last-applied annotation. That is sound
// when the masks show that Git agreed with the annotation, and the annotation has not changed since.
func unmaskedTarget(masked, cached, fresh object.Object) (object.Object, bool) {
	if masked == nil {
		return nil, true
	}
	before := cached.LastApplied()
	now := fresh.LastApplied()
	if before == nil || now == nil {
		return nil, false
	}
	if !object.Equal(masked["data"], before["data"]) || !sameLastApplied(cached, fresh) {
		return nil, false
	}
	unmasked := masked.Clone()
	for _, field := range []string{"data", "stringData"} {
		delete(unmasked, field)
		if now[field] != nil {
			unmasked[field] = now[field]
		}
	}
	annotations := unmasked.Map("metadata", "annotations")
	for name := range annotations {
		value := unmasked.Annotation(name)
		isMask := value != "" && strings.Trim(value, "+") == ""
		if !isMask {
			continue
		}
		if value != before.Annotation(name) {
			return nil, false
		}
		annotations[name] = now.Annotation(name)
	}
	return unmasked, true
}

// sameLastApplied reports whether nobody has written the last-applied annotation between two readings. One reading is
// masked, so only the annotation's field manager and the time can tell.
func sameLastApplied(cached, fresh object.Object) bool {
	writers := func(o object.Object) (found []string) {
		for _, entry := range o.Unstructured().GetManagedFields() {
			if entry.FieldsV1 != nil && strings.Contains(string(entry.FieldsV1.Raw), object.LastApplied) {
				found = append(found, entry.Manager+" "+object.JSON(entry.Time))
			}
		}
		return found
	}
	return slices.Equal(writers(cached), writers(fresh))
}
