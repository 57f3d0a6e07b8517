package appset

import (
	"github.com/argoproj/argo-cd/v2/applicationset/generators"
	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// deferValues keeps a matrix from filling in the values of its second generator with only the first one's
// parameters. The imported matrix would, so the values pass it by, and the generator gets them back as it runs.
// Mirrors the filter in RenderGeneratorParams in applicationset/utils/utils.go.
func deferValues(matrix *v1alpha1.MatrixGenerator, available map[string]generators.Generator) {
	if len(matrix.Generators) != 2 {
		return
	}
	second := &matrix.Generators[1]
	for name, values := range valuesOf(second.Clusters, second.Git) {
		available[name] = withValues{available[name], *values}
		*values = map[string]string{deferred: ""}
	}
}

// deferred stands in the place of the values, and tells the second generator from a first of the same kind.
const deferred = "argo-why.io/deferred"

func valuesOf(clusters *v1alpha1.ClusterGenerator, git *v1alpha1.GitGenerator) map[string]*map[string]string {
	found := map[string]*map[string]string{}
	if clusters != nil {
		found["Clusters"] = &clusters.Values
	}
	if git != nil {
		found["Git"] = &git.Values
	}
	return found
}

type withValues struct {
	generators.Generator
	values map[string]string
}

func (g withValues) GenerateParams(
	spec *v1alpha1.ApplicationSetGenerator, set *v1alpha1.ApplicationSet, c client.Client,
) ([]Params, error) {
	spec = spec.DeepCopy()
	for _, values := range valuesOf(spec.Clusters, spec.Git) {
		if _, held := (*values)[deferred]; held {
			*values = g.values
		}
	}
	return g.Generator.GenerateParams(spec, set, c)
}
