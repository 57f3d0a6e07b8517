package drift

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/controller/apply"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/rollouts"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/writers"
)

// WriterKind is the sort of thing that wrote a field.
type WriterKind int

// The sorts of writer.
const (
	// Nobody means that no writer is on record: the field is absent, or the API server filled it in.
	Nobody WriterKind = iota
	ArgoCD
	Person
	Autoscaler
	Controller
	// Unidentified is a general-purpose client, which a person or a program may have been using.
	Unidentified
)

// Writer is who last set a field.
type Writer struct {
	Kind    WriterKind
	Manager string
	At      time.Time
	// Scaler is the autoscaler, when it could be read.
	Scaler object.Key
	// Rollout is set where the Application's own Rollout writes the field, and Role says why it does.
	Rollout object.Key
	Role    rollouts.Role
	// Known is set for a common controller.
	Known *writers.Known
}

// IsForeign reports whether somebody other than Argo CD is on record as the writer.
func (w Writer) IsForeign() bool { return w.Kind != ArgoCD && w.Kind != Nobody }

// A field manager is the name that a client gives itself, and is the only evidence of a person at the keyboard.
var (
	// interactive lists the name prefixes of the tools that people use.
	interactive = []struct{ prefix, tool string }{
		{"kubectl", "kubectl"},
		{"argocd-server", "the Argo CD UI or CLI"},
		{"k9s", "k9s"},
		{"node-fetch", "Lens"},
		{"lens", "Lens"},
		{"openlens", "Lens"},
		{"freelens", "Lens"},
		{"mozilla", "a web console"},
		{"headlamp", "Headlamp"},
		{"dashboard", "the Kubernetes dashboard"},
	}
	// interactiveNames lists more such tools, which must match by their whole name.
	interactiveNames = []string{"oc", "helm"}
	// anonymous lists the name prefixes of bare HTTP libraries, which say nothing about who uses them.
	anonymous = []string{"openapi-generator", "swagger-codegen", "go-http-client", "python-", "curl", "unknown",
		"before-first-apply", "axios", "okhttp"}
)

// kindOfManager classifies a field manager by its name. For a person it also names the tool.
func kindOfManager(manager string) (kind WriterKind, tool string) {
	name := strings.ToLower(manager)
	startsWith := func(prefix string) bool { return strings.HasPrefix(name, prefix) }
	switch {
	case name == apply.Manager || name == "argocd-application-controller":
		return ArgoCD, ""
	case slices.Contains(interactiveNames, name):
		return Person, name
	case name == "argocd" || slices.ContainsFunc(anonymous, startsWith):
		return Unidentified, ""
	}
	for _, client := range interactive {
		rest, found := strings.CutPrefix(name, client.prefix)
		isController := strings.Contains(rest, "operator") || strings.Contains(rest, "controller")
		if found && !isController {
			return Person, client.tool
		}
	}
	return Controller, ""
}

// String names the writer as the subject of a sentence.
func (w Writer) String() string {
	_, tool := kindOfManager(w.Manager)
	switch {
	case w.Kind == Nobody:
		return ""
	case w.Kind == ArgoCD:
		return "Argo CD"
	case w.Kind == Person && tool == "kubectl" && w.Manager != tool:
		command := strings.Replace(w.Manager, "client-side-", "", 1)
		return "someone using `" + strings.Replace(command, "-", " ", 1) + "`"
	case w.Kind == Person:
		return "someone using " + tool
	case w.Kind == Autoscaler && w.Scaler.Name != "":
		return w.Scaler.String()
	case w.Rollout.Name != "":
		return w.Rollout.String()
	case w.Known != nil && strings.EqualFold(w.Known.Name, w.Manager):
		return w.Known.Name
	case w.Known != nil:
		return fmt.Sprintf("%s (as %q)", w.Known.Name, w.Manager)
	case w.Kind == Autoscaler:
		return fmt.Sprintf("an autoscaler (%s)", w.Manager)
	case w.Kind == Unidentified && w.Manager == "":
		return "kubectl scale or a client like it"
	case w.Kind == Unidentified:
		return fmt.Sprintf("an unidentified client (%s)", w.Manager)
	}
	return fmt.Sprintf("the controller %q", w.Manager)
}

// WriterNamed returns the writer behind a field manager, as far as the name tells. scale is set for a write through the
// scale subresource.
func WriterNamed(manager string, scale bool) Writer {
	if manager == "" {
		return Writer{}
	}
	writer := Writer{Manager: manager}
	writer.Kind, _ = kindOfManager(manager)
	if writer.Kind == Controller && scale {
		writer.Kind = Autoscaler
	}
	return writer
}
