package printers

import (
	"encoding/json"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// usualNamespace is where a bare name leads the argocd CLI, in nearly every install.
const usualNamespace = "argocd"

const outOfSyncOnly = "ApplyOutOfSyncOnly=true"

// syncRequest is the operation that a step patches in.
type syncRequest struct {
	Prune       bool         `json:"prune"`
	SyncOptions []string     `json:"syncOptions"`
	Resources   []report.Ref `json:"resources"`
}

func syncOf(step report.Step) (request syncRequest, isSync bool) {
	for _, op := range step.Patch {
		if op.Op == "add" && op.Path == "/operation" {
			var operation struct{ Sync syncRequest }
			err := json.Unmarshal(op.Value, &operation)
			return operation.Sync, err == nil
		}
	}
	return request, false
}

// asArgoCD is the argocd command that starts the same sync as a step, or "" where there is none.
func asArgoCD(step report.Step) string {
	sync, isSync := syncOf(step)
	// Any other command waits for something first.
	if !isSync || !strings.HasPrefix(step.Command, "kubectl ") {
		return ""
	}
	name := join("/", phrase.Pick(step.Target.Namespace == usualNamespace, "", step.Target.Namespace), step.Target.Name)
	words := []string{"argocd", "app", "sync", name}
	// With no flag argocd sends the spec's options, as the step does. With this one it drops them.
	if slices.Contains(sync.SyncOptions, outOfSyncOnly) {
		if len(sync.SyncOptions) > 1 {
			return ""
		}
		words = append(words, "--apply-out-of-sync-only")
	}
	if sync.Prune {
		words = append(words, "--prune")
	}
	for _, r := range sync.Resources {
		if strings.ContainsAny(r.Name, ":/*") { // --resource cannot spell these
			return ""
		}
		words = append(words, "--resource", r.Group+":"+r.Kind+":"+join("/", r.Namespace, r.Name))
	}
	return shellescape.QuoteCommand(words)
}

func (s syncRequest) describe(application string, list func([]string) string) string {
	return join(", ", "sync "+join(" in ", list(each(s.Resources, objectName)), application),
		phrase.Pick(s.Prune, "with pruning", ""),
		phrase.Pick(slices.Contains(s.SyncOptions, outOfSyncOnly), "applying only what is OutOfSync", ""))
}

// namesCluster reports whether the user chose a cluster by a flag that argocd does not follow.
func (o Options) namesCluster() bool {
	return slices.ContainsFunc(o.Flags, func(flag string) bool {
		return slices.Contains([]string{"--context", "--kube-context", "--kubeconfig", "--cluster", "--server"}, flag)
	})
}
