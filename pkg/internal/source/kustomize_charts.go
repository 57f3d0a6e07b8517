package source

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"sigs.k8s.io/kustomize/api/types"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

// inflation names one entry of a kustomization's helmCharts.
type inflation struct {
	Dir   string
	Index int
}

const inflatedPrefix = "helmCharts."

// file is the name under which Kustomize gets what the entry renders.
func (i inflation) file() string { return path.Join(i.Dir, fmt.Sprint(inflatedPrefix, i.Index)) }

func inflationOf(file string) (inflation, bool) {
	number, named := strings.CutPrefix(path.Base(file), inflatedPrefix)
	index, err := strconv.Atoi(number)
	return inflation{path.Dir(file), index}, named && err == nil
}

// inflateCharts renders each chart with the same care as any other, and lists the result as a resource.
func (f *kustomizeFiles) inflateCharts(dir string, k *types.Kustomization) error {
	for i := range k.HelmCharts {
		entry := inflation{dir, i}
		documents, err := f.tool.renderChart(entry)
		if err != nil {
			return err
		}
		var text []byte
		for _, document := range documents {
			text = fmt.Appendf(text, "---\n%s\n", object.JSON(document.Object))
		}
		f.inflated[entry.file()], k.Resources = text, append(k.Resources, path.Base(entry.file()))
	}
	k.HelmCharts, k.HelmGlobals = nil, nil
	return nil
}

func (k kustomize) renderChart(entry inflation) ([]manifests.Document, error) {
	chart := k.source
	if chart.inflating = entry; chart.variant == withOrigins {
		chart.variant = 0
	}
	return chart.Renderer.Render(chart)
}

// inflate returns Helm as Kustomize would run it for one entry.
// Mirrors the HelmChartInflationGenerator plugin of Kustomize.
func (k kustomize) inflate(which inflation) (helm, error) {
	in, err := k.layerAt(which.Dir)
	if err != nil {
		return helm{}, err
	}
	written := in.child("helmCharts").at(object.Path(nil).Item(which.Index))
	var entry types.HelmChart
	if err := object.Into(written.value, &entry); err != nil || entry.Name == "" {
		return helm{}, fmt.Errorf("%s has a chart that is not a named entry of helmCharts", in.file)
	}
	h := helm{settings: k.settings}
	h.source.inflating, h.overrides = inflation{}, nil
	h.Helm = &helmSettings{
		ReleaseName: cmp.Or(entry.NameTemplate, entry.ReleaseName, "release-name"),
		Namespace:   cmp.Or(entry.Namespace, in.child("namespace").string(), "default"),
		KubeVersion: entry.KubeVersion, APIVersions: entry.ApiVersions,
		SkipCrds: !entry.IncludeCRDs, SkipTests: entry.SkipTests, skipHooks: entry.SkipHooks,
	}
	home := path.Join(which.Dir, cmp.Or(in.child("helmGlobals", "chartHome").string(), "charts"))
	if entry.Repo != "" && entry.Version != "" {
		home = path.Join(home, entry.Name+"-"+entry.Version)
	}
	if h.chart = (chartFiles{k.source.Checkout, path.Join(home, entry.Name)}); !isDir(h.chart.checkout, h.chart.dir) &&
		entry.Repo != "" {
		h.chart, err = k.source.download(checkout.Download{
			RepoURL: entry.Repo, Chart: entry.Name, Revision: entry.Version,
		})
		if err != nil {
			return helm{}, err
		}
	}
	var files []site
	for _, name := range slices.Concat([]string{entry.ValuesFile}, entry.AdditionalValuesFiles) {
		var file site
		if name != "" {
			if file, err = fileSite(k.source.Checkout, path.Join(which.Dir, name)); err != nil {
				return helm{}, err
			}
		}
		files = append(files, file)
	}
	switch inline := written.child("valuesInline"); {
	case entry.ValuesMerge == "replace" && inline.value != nil:
		h.inflated = []site{inline}
	case entry.ValuesMerge == "merge":
		if entry.ValuesFile == "" {
			files[0], _ = h.chart.file("values.yaml") // a chart need not have one
		}
		h.inflated = []site{inline, files[0]}
	default:
		h.inflated = []site{files[0], inline}
	}
	h.inflated = append(h.inflated, files[1:]...)
	return h, nil
}

// inflatedBy returns the chart that an object comes from, and the object with its template's name.
func (l lineage) inflatedBy() (helm, manifests.Document, bool) {
	if l.chart.Dir == "" {
		return helm{}, manifests.Document{}, false
	}
	h, err := l.inflate(l.chart)
	documents, _ := l.renderChart(l.chart) // the build has rendered it
	target, longest := manifests.Document{Object: l.built}, 0
	for _, document := range documents {
		// Prefixes and suffixes came later.
		if key := document.Object.Key(); key.GroupKind() == l.built.Key().GroupKind() &&
			strings.Contains(l.built.Key().Name, key.Name) && len(key.Name) > longest {
			target.File, longest = document.File, len(key.Name)
		}
	}
	return h, target, err == nil
}
