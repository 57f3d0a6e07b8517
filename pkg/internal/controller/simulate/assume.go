package simulate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/secrets"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// assumeDeployed fills in the objects of an Application that is known only from files.
func (s *Simulation) assumeDeployed(key object.Key, base analysis.Rendering) {
	if app := s.Model.App(key); !s.Model.KnowsLiveState() && !app.Whole {
		s.Model.PutApp(AssumeDeployed(app, base))
	}
}

// AssumeDeployed returns an Application whose last sync has applied a rendering.
func AssumeDeployed(app *snapshot.App, rendering analysis.Rendering) *snapshot.App {
	deployed := *app
	deployed.Application = new(*app.Application)
	deployed.Evidence = report.EvidenceCache
	deployed.Whole = true
	for _, key := range slices.SortedFunc(maps.Keys(rendering.Targets), object.Key.Compare) {
		read := snapshot.Resource{Key: key, Target: rendering.Targets[key], Recorded: &snapshot.Comparison{}}
		if key.IsSecret() {
			read.StringData = secrets.StringDataKeys(read.Target)
			read.Target, _ = secrets.Hide(read.Target, nil)
		}
		read.Live = stored(read.Target)
		read.Live, _ = read.Live.Apply(object.SetTo(argocd.AnnotationPath(object.LastApplied),
			object.JSON(read.Target)))
		if read.Live == nil { // its metadata is malformed
			read.Live = read.Target
		}
		deployed.Resources = append(deployed.Resources, read)
		deployed.Status.Resources = append(deployed.Status.Resources,
			argocd.ResourceStatus{Key: key, Status: argocd.Synced})
	}
	return &deployed
}

// stored returns a manifest with the defaults that the API server gives it. The hidden values of a Secret are not valid
// base64, so a Secret gets its one default here.
func stored(manifest object.Object) object.Object {
	if !manifest.Key().IsSecret() {
		if saved, err := kinds.Saved(manifest, nil); err == nil {
			return saved
		}
		return manifest.Clone()
	}
	secret := manifest.Clone()
	secret["type"] = cmp.Or(secret.Text("type"), "Opaque")
	return secret
}

// assumeObjectsOf renders an Application that is known only from files, to learn what goes when it is deleted.
func (s *Simulation) assumeObjectsOf(key object.Key) {
	was := s.From.App(key)
	if s.Model.KnowsLiveState() || !s.Model.KnowsStatus() || was == nil || s.Model.App(key).Whole {
		return
	}
	rendering, err := s.renderAsItWas(was)
	s.assumeDeployed(key, rendering)
	if err != nil {
		s.unknownSync(key, fmt.Errorf("its objects are not known: %w", err))
	}
}
