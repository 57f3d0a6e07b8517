package redact

import "github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"

// Version masks, in place, one of many versions of a live object. A Secret's value gets the same mask in each, so
// that any two versions can be compared. URLs must have been masked before decoding.
func Version(o object.Object) {
	if !o.Key().IsSecret() {
		Keys(o)
		return
	}
	// The prefix keeps a value that reads like a mask from passing as one.
	hide := func(value any) string { return maskOf("value " + object.JSON(value)) }
	for name, value := range o.Map("data") {
		o.Map("data")[name] = hide(value)
	}
	annotations := o.Map("metadata", "annotations")
	for name, value := range annotations {
		if !PlainAnnotation(name) {
			annotations[name] = hide(value)
		}
	}
}
