package cli

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/cores"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/redact"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/printers"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

// tell prints one line on standard error, after a label such as "notice:".
func (p *program) tell(label, text string) {
	p.status.clear()
	printers.Message(p.ErrOut, label, p.masker.Text(text))
}

// maskErrors makes a command and those below it return masked errors, for a program that mounts and prints them.
func (p *program) maskErrors(cmd *cobra.Command) {
	if run := cmd.RunE; run != nil {
		cmd.RunE = func(cmd *cobra.Command, args []string) error { return p.masker.Error(run(cmd, args)) }
	}
	for _, child := range cmd.Commands() {
		p.maskErrors(child)
	}
}

// learn shows the masker a snapshot, which may be nil. The Applications of a fleet are shared out among the cores.
func (p *program) learn(s *snapshot.Snapshot) {
	if s == nil {
		return
	}
	const appsInPart = 256
	rest := *s
	rest.Apps = nil
	parts := []any{&rest}
	for apps := range slices.Chunk(s.Apps, appsInPart) {
		parts = append(parts, &snapshot.Snapshot{Apps: apps})
	}
	cores.Each(parts, p.masker.Learn)
}

// learningRenderer passes all that it renders to the masker, so that the credentials in it are masked too.
type learningRenderer struct {
	source.Renderer
	masker *redact.Masker
}

// Render implements source.Renderer.
func (r learningRenderer) Render(s source.Source) ([]manifests.Document, error) {
	documents, err := r.Renderer.Render(s)
	r.masker.Learn(s.Spec)
	r.masker.Learn(documents)
	if source.IsFault(err) {
		r.masker.Learn(s.InputDocuments()) // the tool's error may quote them
	}
	return documents, err
}
