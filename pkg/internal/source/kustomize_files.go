package source

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"sigs.k8s.io/kustomize/api/konfig"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/filesys"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

// mountPoint is where Kustomize sees the checkout. At "/", too many ".." would go unnoticed.
const mountPoint = "/checkout"

func mounted(name string) string { return filepath.FromSlash(path.Join(mountPoint, name)) }

// kustomizeFiles shows Kustomize the checkout and nothing else. Kustomize has no switch against fetching, so
// remote bases and charts are put in as local files, and a kustomization with anything else remote is refused.
type kustomizeFiles struct {
	// FileSystem is empty, and stands in for the methods that a build does not use.
	filesys.FileSystem
	tool     kustomize
	checkout *checkout.Checkout
	topDir   string
	// inflated holds what each entry of helmCharts renders, under the name by which it is then listed.
	inflated map[string][]byte
	editTop  func(*types.Kustomization)
	// refusal and lastRead are kept because Kustomize drops or rewords the errors of a read.
	refusal  error
	lastRead string
}

func newKustomizeFiles(k kustomize, editTop func(*types.Kustomization)) *kustomizeFiles {
	return &kustomizeFiles{
		FileSystem: filesys.MakeFsInMemory(), tool: k, checkout: k.source.Checkout, topDir: k.dir, editTop: editTop,
		inflated: map[string][]byte{},
	}
}

func (f *kustomizeFiles) unmounted(name string) (string, error) {
	inside, found := strings.CutPrefix(path.Clean(filepath.ToSlash(name))+"/", mountPoint+"/")
	if !found {
		return "", f.refuse(fmt.Errorf("the kustomization in %s refers to a path outside the checkout", f.topDir))
	}
	return path.Clean(inside), nil
}

func (f *kustomizeFiles) refuse(err error) error {
	f.refusal = cmp.Or(f.refusal, err)
	return err
}

func (f *kustomizeFiles) CleanedAbs(name string) (filesys.ConfirmedDir, string, error) {
	name, err := f.unmounted(name)
	if err != nil {
		return "", "", err
	}
	if _, inflated := f.inflated[name]; inflated {
		return filesys.ConfirmedDir(mounted(path.Dir(name))), path.Base(name), nil
	}
	info, err := fs.Stat(f.checkout.FS(), name)
	if err != nil {
		return "", "", err
	}
	if name = f.checkout.Resolve(name); info.IsDir() {
		return filesys.ConfirmedDir(mounted(name)), "", nil
	}
	return filesys.ConfirmedDir(mounted(path.Dir(name))), path.Base(name), nil
}

func (f *kustomizeFiles) ReadFile(name string) ([]byte, error) {
	name, err := f.unmounted(name)
	if err != nil {
		return nil, err
	}
	if data, inflated := f.inflated[name]; inflated {
		return data, nil
	}
	data, err := readFile(f.checkout, name)
	if !slices.Contains(konfig.RecognizedKustomizationFileNames(), path.Base(name)) {
		f.lastRead = name
		return data, err
	}
	if err != nil {
		return nil, err
	}
	if data, err = f.prepare(name, data); err != nil {
		return nil, f.refuse(err)
	}
	return data, nil
}

// lastFault says what is wrong with the file that Kustomize read last, if anything is.
func (f *kustomizeFiles) lastFault() error {
	if f.lastRead == "" || isDir(f.checkout, f.lastRead) {
		return nil
	}
	data, err := readFile(f.checkout, f.lastRead)
	if err == nil && slices.Contains([]string{".yaml", ".yml", ".json"}, path.Ext(f.lastRead)) {
		if _, problems := manifests.Parse(f.lastRead, data); len(problems) > 0 {
			return problemError(problems[0])
		}
	}
	return err
}

var unknownField = regexp.MustCompile(`unknown field "[\w.-]+"`)

func (f *kustomizeFiles) prepare(name string, data []byte) ([]byte, error) {
	if _, problems := manifests.ParseLenient(name, data); len(problems) > 0 {
		return nil, problemError(problems[0])
	}
	var k types.Kustomization
	if err := k.Unmarshal(data); err != nil {
		return nil, fmt.Errorf("%s is not a valid kustomization: %s", name,
			cmp.Or(unknownField.FindString(err.Error()), "a field has the wrong type"))
	}
	k.FixKustomization()
	dir := path.Dir(name)
	if dir == f.topDir {
		f.editTop(&k)
	}
	f.modernise(dir, &k)
	if err := cmp.Or(f.mountRemotes(dir, &k), f.inflateCharts(dir, &k)); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	if err := f.checkLocal(dir, k); err != nil {
		return nil, fmt.Errorf("%s %w", name, err)
	}
	return json.Marshal(k)
}

// modernise respells deprecated fields that have an exact equivalent, since Kustomize prints a
// warning for each on every build.
//
//nolint:staticcheck // Reading the deprecated fields is the point.
func (f *kustomizeFiles) modernise(dir string, k *types.Kustomization) {
	if len(k.CommonLabels) > 0 {
		k.Labels = append(k.Labels, types.Label{Pairs: k.CommonLabels, IncludeSelectors: true})
	}
	// These run after the names and labels are set, and patches before, so they move only where there are none.
	if k.Namespace+k.NamePrefix+k.NameSuffix == "" && len(k.Labels)+len(k.CommonAnnotations) == 0 {
		k.Patches, k.PatchesJson6902 = append(k.Patches, k.PatchesJson6902...), nil
	}
	var first []types.Patch
	for _, patch := range k.PatchesStrategicMerge {
		if text := string(patch); isInline(text) && !isFile(f.checkout, path.Join(dir, text)) {
			first = append(first, types.Patch{Patch: text})
		} else {
			first = append(first, types.Patch{Path: text})
		}
	}
	k.CommonLabels, k.PatchesStrategicMerge, k.Patches = nil, nil, append(first, k.Patches...)
}

// isInline tells YAML from a path, in the lists that take either.
func isInline(text string) bool {
	return strings.ContainsAny(text, "\n{") && strings.Contains(text, "kind")
}

var (
	// remote matches all that Kustomize would clone or download. A generator's file may have a key.
	remote = regexp.MustCompile(
		`(?i)^([^=\n]*=)?\s*(git::|[a-z][a-z0-9+.-]*://|https?:|[a-z][a-z0-9-]*@|github\.com[/:])`)
	// pathFields are the keys under which kustomizations and built-in plugins name files.
	pathFields = []string{
		"resources", "components", "crds", "configurations", "generators", "transformers", "validators",
		"path", "paths", "files", "env", "envs", "targetfilepath",
	}
)

func (f *kustomizeFiles) checkLocal(dir string, k types.Kustomization) error {
	configs := []any{object.Plain(k)}
	for _, plugin := range slices.Concat(k.Generators, k.Transformers, k.Validators) {
		found, err := site{value: plugin}.embedded()
		switch name := path.Join(dir, plugin); {
		case remote.MatchString(plugin) && !isInline(plugin):
			return errRemote
		case isDir(f.checkout, name):
			// Building the folder could produce any path, so it cannot be checked beforehand.
			return fmt.Errorf("takes plugin settings from the folder %s, which is not done here", name)
		case isFile(f.checkout, name) || !isInline(plugin):
			found, err = fileSites(f.checkout, name)
		}
		if err != nil {
			return fmt.Errorf("has unreadable plugin settings: %w", err)
		}
		for _, config := range found {
			configs = append(configs, config.value)
		}
	}
	var err error
	object.Walk(configs, func(at object.Path, value any) {
		if len(at) > 1 && at[len(at)-1].InList {
			at = at.Parent()
		}
		if text, _ := value.(string); slices.Contains(pathFields, strings.ToLower(at.Last())) &&
			remote.MatchString(text) && !holdsPairs(at) {
			err = errRemote
		}
	})
	return err
}

var errRemote = errors.New("refers to a file by URL, and only charts and Git repositories are fetched")

// holdsPairs reports whether a path ends in a label or annotation, whose key may be any word.
func holdsPairs(at object.Path) bool {
	return slices.Contains([]string{"pairs", "labels", "annotations", "commonAnnotations"}, at.Parent().Last())
}
