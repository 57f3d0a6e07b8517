package source

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"sync"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/fetch"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/outputs"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/process"
)

// Renderer turns a source into objects.
type Renderer interface {
	Render(Source) ([]manifests.Document, error)
	// Downloads is nil unless the user allows them.
	Downloads() *fetch.Cache
}

// Tools renders with the user's helm, and with the libraries of Kustomize and Jsonnet.
type Tools struct {
	// Context ends a run of helm.
	Context context.Context
	// Running is read-locked while a temporary folder exists, so that a program can wait for its removal.
	Running *sync.RWMutex
	Fetch   *fetch.Cache
	// Outputs, if set, keeps what helm prints for later runs.
	Outputs *outputs.Store
	// Progress, if set, is told of each source as its rendering starts, from any goroutine.
	Progress func(source string)
	// Caveat, if set, is told likewise how a tool differs from the one that Argo CD runs.
	Caveat func(text string)
}

// Downloads returns Fetch.
func (t Tools) Downloads() *fetch.Cache { return t.Fetch }

// Render runs the source's tool.
func (t Tools) Render(s Source) ([]manifests.Document, error) {
	s.outputs = t.Outputs
	chosen, err := s.newTool()
	if err != nil {
		return nil, err
	}
	if t.Progress != nil {
		t.Progress(cmp.Or(s.Spec.Text("path"), s.Spec.Text("chart")))
	}
	traits := chosen.Traits()
	if traits.Caveat != "" && t.Caveat != nil {
		t.Caveat(traits.Caveat)
	}
	if traits.UsesTempDir && t.Running != nil {
		t.Running.RLock()
		defer t.Running.RUnlock()
	}
	documents, err := chosen.Render(cmp.Or(t.Context, context.Background()))
	if len(documents) > maxObjects {
		return nil, fmt.Errorf("it renders more than %w of %d objects", process.ErrPastLimit, maxObjects)
	}
	return documents, err
}

// Cache renders each source once for a repository, a revision and the edits that are being tried on it. It is safe
// for concurrent use.
type Cache struct {
	Renderer
	results sync.Map
	// pastLimit has the error of each folder whose rendering passed a limit, so that the folder's other Applications
	// do not each wait for the same failure.
	pastLimit sync.Map
}

// NewCache wraps a renderer.
func NewCache(renderer Renderer) *Cache { return &Cache{Renderer: renderer} }

// Render returns documents that are shared, and must not be changed.
func (c *Cache) Render(s Source) ([]manifests.Document, error) {
	first, _ := c.results.LoadOrStore(s.cacheKey(), sync.OnceValues(func() ([]manifests.Document, error) {
		return c.renderUnlessPastLimit(s)
	}))
	return first.(func() ([]manifests.Document, error))()
}

func (c *Cache) renderUnlessPastLimit(s Source) ([]manifests.Document, error) {
	folder := object.JSON([]any{s.Checkout.State(), s.Spec["repoURL"], s.Spec["targetRevision"], s.Spec["path"],
		s.Spec["chart"], s.chartEntry})
	if earlier, found := c.pastLimit.Load(folder); found {
		return nil, earlier.(error)
	}
	documents, err := c.Renderer.Render(s)
	if IsPastLimit(err) {
		c.pastLimit.Store(folder, err)
	}
	return documents, err
}

func (s Source) cacheKey() [sha256.Size]byte {
	refs := map[string]string{}
	for name, ref := range s.Refs {
		refs[name] = ref.State()
	}
	return sha256.Sum256([]byte(object.JSON([]any{
		s.Checkout.State(), refs, s.Spec, s.Type, s.Environment, s.variant, s.chartEntry,
	})))
}
