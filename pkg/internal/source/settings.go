package source

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/util/intstr"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// settings is a source's spec once the .argocd-source files are merged over it.
type settings struct {
	specView
	source Source
	// dir is the source's folder in the checkout.
	dir string
	// overrides are the .argocd-source files. The last wins.
	overrides []site
}

// specView has the fields that rendering reads, those of Argo CD 3 included.
type specView struct {
	Path      string             `json:"path"`
	Ref       string             `json:"ref"`
	Plugin    *struct{}          `json:"plugin"`
	Directory *directorySettings `json:"directory"`
	Kustomize *kustomizeSettings `json:"kustomize"`
	Helm      *helmSettings      `json:"helm"`
}

type directorySettings struct {
	Recurse bool   `json:"recurse"`
	Include string `json:"include"`
	Exclude string `json:"exclude"`

	DisableExtensionFilter bool                              `json:"disableExtensionFilter"`
	Jsonnet                v1alpha1.ApplicationSourceJsonnet `json:"jsonnet"`
}

type kustomizeSettings struct {
	NamePrefix                string            `json:"namePrefix"`
	NameSuffix                string            `json:"nameSuffix"`
	Namespace                 string            `json:"namespace"`
	Images                    []string          `json:"images"`
	CommonLabels              map[string]string `json:"commonLabels"`
	LabelWithoutSelector      bool              `json:"labelWithoutSelector"`
	LabelIncludeTemplates     bool              `json:"labelIncludeTemplates"`
	CommonAnnotations         map[string]string `json:"commonAnnotations"`
	CommonAnnotationsEnvsubst bool              `json:"commonAnnotationsEnvsubst"`
	Patches                   []types.Patch     `json:"patches"`
	Components                []string          `json:"components"`
	IgnoreMissingComponents   bool              `json:"ignoreMissingComponents"`
	Replicas                  []struct {
		Name  string             `json:"name"`
		Count intstr.IntOrString `json:"count"`
	} `json:"replicas"`
}

type helmSettings struct {
	ReleaseName             string        `json:"releaseName"`
	Namespace               string        `json:"namespace"`
	KubeVersion             string        `json:"kubeVersion"`
	APIVersions             []string      `json:"apiVersions"`
	ValueFiles              []string      `json:"valueFiles"`
	IgnoreMissingValueFiles bool          `json:"ignoreMissingValueFiles"`
	Values                  string        `json:"values"`
	ValuesObject            object.Object `json:"valuesObject"`
	SkipCrds                bool          `json:"skipCrds"`
	SkipTests               bool          `json:"skipTests"`
	SkipSchemaValidation    bool          `json:"skipSchemaValidation"`
	// skipHooks is Kustomize's alone.
	skipHooks  bool
	Parameters []struct {
		Name        string `json:"name"`
		Value       string `json:"value"`
		ForceString bool   `json:"forceString"`
	} `json:"parameters"`
	FileParameters []struct {
		Name string `json:"name"`
		Path string `json:"path"`
	} `json:"fileParameters"`
}

func (s Source) settings() (settings, error) {
	set := settings{source: s, dir: path.Clean(s.Spec.Text("path"))}
	if !fs.ValidPath(set.dir) {
		return set, fmt.Errorf("the source's path %s is outside the checkout", set.dir)
	}
	merged := []byte(object.JSON(s.Spec))
	if s.Checkout != nil && !s.IsPackaged() {
		set.dir = s.Checkout.Resolve(set.dir)
		for _, name := range []string{".argocd-source.yaml",
			".argocd-source-" + cmp.Or(s.InstanceName, s.AppName) + ".yaml"} {
			if name = path.Join(set.dir, name); !isFile(s.Checkout, name) {
				continue
			}
			override, err := fileSite(s.Checkout, name)
			if err != nil {
				return set, err
			}
			if merged, err = jsonpatch.MergePatch(merged, []byte(object.JSON(override.fields()))); err != nil {
				return set, fmt.Errorf("%s cannot be merged into the source", name)
			}
			set.overrides = append(set.overrides, override)
		}
	}
	fields, err := object.Decode(merged)
	if err != nil || object.Into(fields, &set.specView) != nil {
		return set, errors.New("the source, or an .argocd-source file, has a field of the wrong type")
	}
	set.Path = s.Spec.Text("path")
	return set, nil
}

// toolName returns the source's type in Argo CD's spelling.
func (s settings) toolName() string {
	switch c := s.source.Checkout; {
	case s.source.Type != "":
		return s.source.Type
	case s.Plugin != nil:
		return "Plugin"
	case s.Helm != nil || s.source.IsPackaged():
		return "Helm"
	case s.Kustomize != nil:
		return "Kustomize"
	case s.Directory != nil || c == nil:
		return "Directory"
	case kustomizationFile(c, s.dir) != "":
		return "Kustomize"
	case isFile(c, path.Join(s.dir, "Chart.yaml")):
		return "Helm"
	}
	return "Directory"
}

// setting finds where a setting that is in force is written.
func (s settings) setting(names ...string) site {
	for _, override := range slices.Backward(s.overrides) {
		if at := override.child(names...); at.value != nil {
			return at
		}
	}
	return site{value: map[string]any(s.source.Spec)}.child(names...)
}

// expand fills in the variables of Argo CD's build environment. Any other becomes empty.
// Mirrors newEnv in reposerver/repository/repository.go.
func (s settings) expand(text string) string {
	if !strings.Contains(text, "$") {
		return text
	}
	revision := s.source.Spec.Text("targetRevision")
	if s.source.Checkout != nil {
		revision = s.source.Checkout.Head()
	}
	variables := map[string]string{
		"$":                                 "$",
		"ARGOCD_APP_NAME":                   cmp.Or(s.source.InstanceName, s.source.AppName),
		"ARGOCD_APP_PROJECT_NAME":           s.source.Project,
		"ARGOCD_APP_NAMESPACE":              s.source.Namespace,
		"ARGOCD_APP_REVISION":               revision,
		"ARGOCD_APP_REVISION_SHORT":         fmt.Sprintf("%.7s", revision),
		"ARGOCD_APP_REVISION_SHORT_8":       fmt.Sprintf("%.8s", revision),
		"ARGOCD_APP_SOURCE_PATH":            s.Path,
		"ARGOCD_APP_SOURCE_REPO_URL":        s.source.Spec.Text("repoURL"),
		"ARGOCD_APP_SOURCE_TARGET_REVISION": s.source.Spec.Text("targetRevision"),
	}
	return os.Expand(text, func(name string) string { return variables[name] })
}

// expandAfterRef is expand for a value file, which may start with the $ref of another source.
func (s settings) expandAfterRef(name string) string {
	if ref, rest, found := strings.Cut(name, "/"); found && isRef(ref) {
		return ref + "/" + s.expand(rest)
	}
	return s.expand(name)
}

func isRef(step string) bool {
	return strings.HasPrefix(step, "$") && !strings.Contains(step, "ARGOCD_")
}
