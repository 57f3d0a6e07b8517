package source

import (
	"cmp"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

// chartFiles is a chart's folder, in a checkout or in an archive.
type chartFiles struct {
	checkout *checkout.Checkout
	dir      string
}

func (c chartFiles) String() string {
	if from, _ := c.checkout.Download(); from.Chart != "" {
		return "chart " + from.Chart
	}
	return c.dir
}

func (c chartFiles) file(name string) (site, error) {
	return fileSite(c.checkout, path.Join(c.dir, name))
}

// helm finds the source's chart.
func (s settings) helm() (h helm, err error) {
	h = helm{settings: s, chart: chartFiles{s.source.Checkout, s.dir}}
	if spec := s.source.Spec; s.source.IsPackaged() {
		wanted := checkout.Download{
			RepoURL: spec.Text("repoURL"), Chart: spec.Text("chart"), Revision: spec.Text("targetRevision"),
		}
		if wanted.Chart == "" { // an OCI source's URL ends in the chart
			wanted.RepoURL, wanted.Chart = path.Split(wanted.RepoURL)
		}
		h.chart, err = s.source.download(wanted)
	}
	return h, err
}

func (s Source) download(chart checkout.Download) (chartFiles, error) {
	if s.downloads() == nil {
		return chartFiles{}, fmt.Errorf("it needs chart %s from %s, %w", chart.Chart, chart.RepoURL, ErrNeedsFetch)
	}
	files, err := s.downloads().Chart(chart)
	return chartFiles{files, "."}, err
}

// dependency is a subchart.
type dependency struct {
	chartFiles
	// key is where its values go in its parent's.
	key string
	// vendored is set when the parent's charts folder has it.
	vendored bool
}

// dependencies finds each subchart as `helm dependency build` would.
func (s Source) dependencies(parent chartFiles) (found []dependency, err error) {
	declared, err := parent.file("Chart.yaml")
	if err != nil {
		return nil, err
	}
	locked, _ := parent.file("Chart.lock") // often absent
	if older, err := parent.file("requirements.yaml"); err == nil {
		declared = older
		locked, _ = parent.file("requirements.lock")
	}
	listed, locks := declared.child("dependencies").items(), locked.child("dependencies").items()
	for i, entry := range listed {
		name, repository := entry.child("name").string(), entry.child("repository").string()
		sub := dependency{key: cmp.Or(entry.child("alias").string(), name)}
		version := scalarText(cmp.Or[any](entry.child("version").value, ""))
		// The lock has the same entries in the same order.
		if i < len(locks) && locks[i].child("name").string() == name && strings.ContainsAny(version, "^~*xX<>|") {
			version = locks[i].child("version").string()
		}
		local, isLocal := strings.CutPrefix(repository, "file://")
		switch sub.chartFiles, sub.vendored = parent.vendored(name); {
		case sub.vendored:
		case repository == "":
			continue // helm reports it
		case isLocal:
			sub.chartFiles = chartFiles{parent.checkout, path.Join(parent.dir, local)}
		default:
			if sub.chartFiles, err = s.download(checkout.Download{RepoURL: repository, Chart: name,
				Revision: version}); err != nil {
				return nil, err
			}
		}
		found = append(found, sub)
	}
	// A folder in charts counts even when nothing lists it.
	entries, _ := fs.ReadDir(parent.checkout.FS(), path.Join(parent.dir, "charts")) // often absent
	for _, entry := range entries {
		files := chartFiles{parent.checkout, path.Join(parent.dir, "charts", entry.Name())}
		if entry.IsDir() && !slices.ContainsFunc(found, func(d dependency) bool { return d.chartFiles == files }) {
			found = append(found, dependency{files, entry.Name(), true})
		}
	}
	return found, nil
}

func (c chartFiles) vendored(name string) (chartFiles, bool) {
	entries, _ := fs.ReadDir(c.checkout.FS(), path.Join(c.dir, "charts")) // often absent
	archive := regexp.MustCompile(`^` + regexp.QuoteMeta(name) + `-v?\d.*\.tgz$`)
	for _, entry := range entries {
		file := path.Join(c.dir, "charts", entry.Name())
		if entry.Name() == name {
			return chartFiles{c.checkout, file}, true
		}
		if archive.MatchString(entry.Name()) {
			packed, _ := readFile(c.checkout, file) // staging it reports the error
			files, _ := checkout.OpenChart(packed, checkout.Download{Chart: name})
			return chartFiles{files, "."}, true
		}
	}
	return chartFiles{}, false
}

// template returns the file that an object was rendered from, which may be in a subchart.
func (h helm) template(target manifests.Document) site {
	in, name := h.chart, strings.TrimPrefix(target.File, h.chart.dir+"/")
	if rest, below := strings.CutPrefix(name, "charts/"); below {
		key, inside, _ := strings.Cut(rest, "/")
		subcharts, _ := h.source.dependencies(h.chart) // the rendering has found them
		for _, sub := range subcharts {
			if sub.key == key && sub.checkout != nil {
				in, name = sub.chartFiles, inside
			}
		}
	}
	name = in.checkout.Resolve(path.Join(in.dir, name))
	text, _ := readFile(in.checkout, name) // none in an archive within an archive
	return site{checkout: in.checkout, file: name, text: text}
}
