package logs

import (
	"encoding/json"
	"net/http"
	"strings"
	"time"

	jsoniter "github.com/json-iterator/go"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/apply"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// auditEvent is the part of an audit.k8s.io/v1 Event that says who wrote what.
type auditEvent struct {
	Stage      string    `json:"stage"`
	Verb       string    `json:"verb"`
	RequestURI string    `json:"requestURI"`
	UserAgent  string    `json:"userAgent"`
	Time       time.Time `json:"stageTimestamp"`
	User       auditUser `json:"user"`
	As         auditUser `json:"impersonatedUser"`
	Object     struct {
		Group       string `json:"apiGroup"`
		Resource    string `json:"resource"`
		Subresource string `json:"subresource"`
		Namespace   string `json:"namespace"`
		Name        string `json:"name"`
	} `json:"objectRef"`
	Status struct {
		Code int `json:"code"`
	} `json:"responseStatus"`
}

type auditUser struct {
	Name string `json:"username"`
}

var typeOfVerb = map[string]report.EventType{
	"create": report.EventCreated, "delete": report.EventDeleted,
	"update": report.EventApplied, "patch": report.EventApplied,
}

// readAudit reads one line of an audit log, and returns its time, or zero if it is none.
func (r *Reader) readAudit(line []byte) time.Time {
	line = jsonPart(line)
	var event auditEvent
	if jsoniter.ConfigFastest.Unmarshal(line, &event) != nil {
		return time.Time{}
	}
	ref := event.Object
	write := snapshot.Write{Time: event.Time.UTC().Truncate(time.Second), Type: typeOfVerb[event.Verb]}
	succeeded := event.Stage == "ResponseComplete" && event.Status.Code < http.StatusMultipleChoices
	if write.Type == "" || !succeeded || strings.Contains(event.RequestURI, "dryRun=") ||
		(ref.Subresource != "" && ref.Subresource != "scale") {
		return event.Time
	}
	kind := r.kinds[schema.GroupResource{Group: ref.Group, Resource: ref.Resource}]
	key, wanted := r.Filter.Object(object.Key{Group: ref.Group, Kind: kind, Namespace: ref.Namespace, Name: ref.Name})
	if !wanted || key.Group != ref.Group {
		return event.Time
	}
	write.Key = key
	write.By = event.User.Name
	if event.As.Name != "" {
		write.By += " as " + event.As.Name
	}
	write.Audited = true
	// The ApplicationSet controller's name starts like the application controller's.
	write.ByController = strings.HasPrefix(event.UserAgent, "argocd-application") ||
		strings.HasSuffix(event.UserAgent, "generic-garbage-collector")
	if event.Status.Code == http.StatusCreated {
		write.Type = report.EventCreated
	}
	r.keepAudited(write, r.result(line, event, key))
	return event.Time
}

// result returns the object as a write left it, or nil if the log's level leaves that out.
func (r *Reader) result(line []byte, event auditEvent, key object.Key) object.Object {
	var body struct {
		Result object.Object `json:"responseObject"`
	}
	if json.Unmarshal(line, &body) != nil || body.Result == nil || event.Verb == "delete" {
		return nil
	}
	if event.Object.Subresource == "scale" {
		replicas := object.At("spec", "replicas")
		scaled, err := r.versions[key].With(object.SetTo(replicas, kinds.Count(body.Result, replicas)))
		if err != nil || r.versions[key] == nil {
			return nil
		}
		return scaled
	}
	if r.SawObject != nil {
		r.SawObject(body.Result)
	}
	// What the controllers note for their own use is no change.
	bare, _ := body.Result.With( // removing cannot fail
		object.RemoveAt(object.At("status")),
		object.RemoveAt(object.At("operation")),
		object.RemoveAt(object.At("metadata", "managedFields")),
		object.RemoveAt(argocd.AnnotationPath("deployment.kubernetes.io/revision")),
	)
	return bare
}

// keepAudited keeps a write, field by field where the log has the object before and after.
func (r *Reader) keepAudited(write snapshot.Write, after object.Object) {
	before := r.versions[write.Key]
	r.versions[write.Key] = after
	switch {
	case write.Type != report.EventApplied:
		r.keepWrite(write)
	case before == nil || after == nil:
		// An Application's status is no subresource, so its controller patches it all the time.
		if !write.ByController || !argocd.IsApplication(write.Key) {
			r.keepWrite(write)
		}
	case after.Text("metadata", "deletionTimestamp") == "":
		write.Type = report.EventChanged
		for _, write.Change = range apply.Changes(before, after) {
			if !argocd.IsRequest(write.Change.Path) {
				r.keepWrite(write)
			}
		}
	}
}
