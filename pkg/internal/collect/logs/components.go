package logs

import (
	"bytes"
	"cmp"
	"path"
	"regexp"
	"strings"
	"time"

	"github.com/go-logfmt/logfmt"
	jsoniter "github.com/json-iterator/go"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// componentLine is one line of an Argo CD component, which writes JSON or, before 3.0 by default, logfmt.
type componentLine struct {
	Time         time.Time `json:"time"`
	Message      string    `json:"msg"`
	Reason       string    `json:"reason"`
	Application  string    `json:"application"`
	AppNamespace string    `json:"app-namespace"`
	Kind         string    `json:"kind"`
	Namespace    string    `json:"namespace"`
	Name         string    `json:"name"`
}

// syncResult matches the controller's line for each object of a sync.
var syncResult = regexp.MustCompile(`^Adding resource result, status: '(\w+)', phase: '\w*', message: '(.*)'$`)

// readComponent reads one line of a component's log, and returns its time, or zero if it is none.
func (r *Reader) readComponent(text []byte) time.Time {
	line := parseComponent(text)
	at := line.Time.UTC()
	// A line may name its Application as namespace/name.
	app := line.Application[strings.LastIndex(line.Application, "/")+1:]
	switch {
	case line.Message == "":
		return time.Time{}
	case app == "" || at.Before(r.Filter.Since):
	case line.Reason != "":
		if r.Filter.App(app) && !strings.HasPrefix(line.Message, "Updated health status") {
			event := snapshot.Event{
				About: argocd.ApplicationKey("", app), Reason: line.Reason, Message: phrase.Clip(line.Message,
					600), Last: at,
			}
			r.log.Events = keep(r, r.log.Events, event)
		}
	case line.Message == "Deleted application":
		namespace := cmp.Or(line.AppNamespace, path.Dir(line.Application))
		if key, wanted := r.Filter.Object(argocd.ApplicationKey(namespace, app)); wanted {
			r.keepWrite(snapshot.Write{Time: at, Key: key, Type: report.EventDeleted,
				By: "the ApplicationSet controller"})
		}
	case strings.HasPrefix(line.Message, "Adding resource result"):
		match := syncResult.FindStringSubmatch(line.Message)
		key, wanted := r.Filter.Object(object.Key{Kind: line.Kind, Namespace: line.Namespace, Name: line.Name})
		if match == nil || !wanted {
			break
		}
		if wrote := (argocd.ResourceResult{Status: match[1], Message: match[2]}).Wrote(false); wrote != "" {
			r.keepWrite(snapshot.Write{Time: at, Key: key, Type: wrote, By: "a sync of " + app, ByController: true})
		}
	}
	return line.Time
}

func parseComponent(text []byte) (line componentLine) {
	start := bytes.Index(text, []byte(`time="`))
	if brace := bytes.IndexByte(text, '{'); start < 0 || (brace >= 0 && brace < start) {
		_ = jsoniter.ConfigFastest.Unmarshal(jsonPart(text), &line) // any other line stays empty
		return line
	}
	var stamp string
	fields := map[string]*string{
		"time": &stamp, "msg": &line.Message, "reason": &line.Reason, "application": &line.Application,
		"app-namespace": &line.AppNamespace, "kind": &line.Kind, "namespace": &line.Namespace, "name": &line.Name,
	}
	decoder := logfmt.NewDecoderSize(bytes.NewReader(text[start:]), len(text)+1)
	for decoder.ScanRecord() {
		for decoder.ScanKeyval() {
			if field := fields[string(decoder.Key())]; field != nil {
				*field = string(decoder.Value())
			}
		}
	}
	line.Time, _ = time.Parse(time.RFC3339, stamp) // zero on error
	return line
}
