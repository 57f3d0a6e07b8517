// Package report holds the types behind `kubectl argo-why -o json`.
//
// Every command gives the same shape. Lists are never null, their order is stable, and paths are
// JSON Pointers. Later releases may add fields and values; they do not remove or rename any.
package report

import (
	_ "embed"
)

// The values of Report.APIVersion and Report.Kind.
const (
	APIVersion = "argo-why/v1"
	Kind       = "Report"
)

//go:embed schema.json
var schema string

// Schema returns the JSON Schema of a Report.
func Schema() string { return schema }

// Report is the answer to one command.
type Report struct {
	APIVersion string `json:"apiVersion"`
	Kind       string `json:"kind"`
	// Summary is the verdict on the whole question.
	Summary      string        `json:"summary"`
	Applications []Application `json:"applications"`
	Findings     []Finding     `json:"findings"`
	// Fixes is the plan of fix, set, pause and resume, in the order to apply it.
	Fixes []Fix `json:"fixes"`
	// Deferred lists the findings that the plan does not fix.
	Deferred []Deferred `json:"deferred"`
	Unread   []Unread   `json:"unread"`
	// Notices are remarks that change no result, such as a skipped Helm template.
	Notices []string `json:"notices"`
	// Unmanaged lists the objects asked about that belong to no Application.
	Unmanaged []Unmanaged `json:"unmanaged"`
	// Generated lists what an ApplicationSet produces, for trace.
	Generated []Generated `json:"generated"`
	// Differences lists how two Applications differ, for trace --against.
	Differences []Difference `json:"differences"`
	// History lists what happened, oldest first, and Reach how far back each of its sources goes.
	History []Entry `json:"history"`
	Reach   []Reach `json:"reach"`
	// Codes is the catalogue, for the codes command.
	Codes []Code `json:"codes"`
}

// Ref points at an object, a field in it, or the place in Git or on disk where it is written.
type Ref struct {
	Group     string `json:"group,omitempty"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	// Cluster is set when the object is not in Argo CD's own cluster.
	Cluster    string `json:"cluster,omitempty"`
	Path       string `json:"path,omitempty"`
	RepoURL    string `json:"repoURL,omitempty"`
	Revision   string `json:"revision,omitempty"`
	SourcePath string `json:"sourcePath,omitempty"`
	File       string `json:"file,omitempty"`
	Line       int    `json:"line,omitempty"`
	// Note says in a few words what part the place plays.
	Note string `json:"note,omitempty"`
}

// Severity says how sure and how bad a finding is.
type Severity string

// The severities.
const (
	// Error is provably dead or harmful.
	Error Severity = "error"
	// Warning will probably hurt.
	Warning Severity = "warning"
	// Info is worth knowing.
	Info Severity = "info"
)

// AtLeast reports whether s is as severe as other, or more.
func (s Severity) AtLeast(other Severity) bool { return s == other || s == Error || other == Info }

// Finding is one cause.
type Finding struct {
	Code     string   `json:"code"`
	Severity Severity `json:"severity"`
	Message  string   `json:"message"`
	Notes    []string `json:"notes"`
	// Applications names, as namespace/name, each Application that has the finding.
	Applications []string `json:"applications"`
	// Subject is where the faulty value is written, at the layer that owns it.
	Subject Ref `json:"subject"`
	// Fixes are alternatives, best first.
	Fixes []Fix `json:"fixes"`
	// ClearedBy is the subject of another finding, whose fix clears this one too.
	ClearedBy Ref `json:"clearedBy,omitzero"`
}

// Unread is something that could not be read. No claim rests on it.
type Unread struct {
	What   string `json:"what"`
	Reason string `json:"reason"`
	UnreadDetail
}

// UnreadDetail is the part of an Unread that a program can act on. Each field is set only where it applies.
type UnreadDetail struct {
	Subject UnreadSubject `json:"subject,omitempty"`
	// Permission is the first one that the user was found to lack.
	Permission Permission `json:"permission,omitzero"`
	// NoLogin is set when argocd-server could not be asked, because there is no argocd login.
	NoLogin bool `json:"noLogin,omitempty"`
}

// Forbidden reports whether a permission is known to be missing.
func (d UnreadDetail) Forbidden() bool { return d.Permission.Action != "" }

// UnreadSubject names the things that an answer depends on most.
type UnreadSubject string

// The subjects of an Unread.
const (
	// UnreadComparison is Argo CD's comparison of an Application with Git.
	UnreadComparison UnreadSubject = "comparison"
	// UnreadApplications is Applications or ApplicationSets.
	UnreadApplications UnreadSubject = "applications"
	// UnreadSettings is argocd-cm.
	UnreadSettings UnreadSubject = "settings"
	// UnreadPods is the pods of a namespace.
	UnreadPods UnreadSubject = "pods"
)

// Permission is a permission in the RBAC of Kubernetes, or in that of Argo CD.
type Permission struct {
	// Action is a verb and a resource, such as "list pods", or for Argo CD a policy, such as "projects, get, default".
	Action string `json:"action"`
	// Namespace is empty for a permission across the cluster, and for one of Argo CD.
	Namespace string `json:"namespace,omitempty"`
	ArgoCD    bool   `json:"argocd,omitempty"`
}

// Unmanaged is an object that no Application manages.
type Unmanaged struct {
	Resource Ref    `json:"resource"`
	Reason   string `json:"reason"`
}

// Generated is one Application that an ApplicationSet produces.
type Generated struct {
	// Element is the generator element that produces it, or the generator.
	Element     Ref    `json:"element"`
	Name        string `json:"name"`
	Destination Ref    `json:"destination"`
	// Exists is false when the cluster has no such Application.
	Exists bool `json:"exists"`
}

// Code describes one kind of finding.
type Code struct {
	Code        string   `json:"code"`
	Family      string   `json:"family"`
	Severity    Severity `json:"severity"`
	Summary     string   `json:"summary"`
	Explanation string   `json:"explanation"`
}
