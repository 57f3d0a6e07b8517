package health

import (
	"cmp"
	"regexp"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// classOf returns the class that an object names, and whether the cluster is known to lack it.
func (d *Diagnosis) classOf(live object.Object, group, kind, field string) (class object.Key, missing bool) {
	class = object.Key{Group: group, Kind: kind, Name: live.Text("spec", field)}
	if class.Name == "" {
		return class, false
	}
	found, known := d.app.Model.LiveObject(d.app.Cluster, class, "v1")
	return class, known && found == nil
}

var noClass = regexp.MustCompile(`storageclass\S* "([^"]+)" not found`)

// causesInClaim takes the messages of pkg/controller/volume/persistentvolume/pv_controller.go.
func (d *Diagnosis) causesInClaim(claim snapshot.Node) []Cause {
	cause := Cause{Problem: VolumePending, At: claim.Key, Until: d.after(created(claim.Object), Patience)}
	e, found := d.event(claim.Key, func(e snapshot.Event) bool { return e.Warning })
	if !found {
		e, found = d.event(claim.Key, func(snapshot.Event) bool { return true })
	}
	cause.Reason, cause.Detail = e.Reason, e.Message
	switch class := noClass.FindStringSubmatch(e.Message); {
	case claim.Object.Text("status", "phase") == string(corev1.ClaimBound):
		return nil
	case claim.Object.Text("status", "phase") == string(corev1.ClaimLost):
		cause.Detail, cause.Until = cmp.Or(e.Message, "it has lost its PersistentVolume"), time.Time{}
	case claim.Key != d.Key && e.Reason == "WaitForPodScheduled", claim.Key != d.Key &&
		e.Reason == "WaitForFirstConsumer":
		return nil // the pod says why it is not placed
	case class != nil:
		cause.Reference, cause.Until = object.Key{Kind: "StorageClass", Name: class[1]}, time.Time{}
	case e.Warning || e.Reason == "FailedBinding":
		cause.Until = time.Time{}
	case !found:
		if class, missing := d.classOf(claim.Object, "storage.k8s.io", "StorageClass", "storageClassName"); missing {
			cause.Reference, cause.Until = class, time.Time{}
		}
	}
	return []Cause{cause}
}

func (d *Diagnosis) noAddress() Cause {
	cause := Cause{Problem: NoAddress, At: d.Key, Until: d.after(created(d.Live), Patience)}
	if e, found := d.event(d.Key, func(e snapshot.Event) bool { return e.Warning }); found {
		cause.Reason, cause.Detail, cause.Until = e.Reason, e.Message, time.Time{}
	} else if class, missing := d.classOf(d.Live, "networking.k8s.io", "IngressClass", "ingressClassName"); missing {
		cause.Reference, cause.Until = class, time.Time{}
	}
	return cause
}
