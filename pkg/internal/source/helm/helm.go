// Package helm renders a chart with the user's helm, and finds and edits the values behind a field.
package helm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/process"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/tool"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/yamledit"
)

// Release is a chart with its values. It is rendered from a private copy, so that helm sees edits that are only being
// tried, and can neither write to the checkout nor follow a link out of it.
type Release struct {
	tool.Settings
	Chart Chart
	// KustomizeValues take the place of the source's values, for an entry of helmCharts. The last wins.
	KustomizeValues []tool.Site
}

// Kind describes Helm.
var Kind = tool.Kind{
	Name:       "Helm",
	Configured: func(set tool.Settings) bool { return set.Helm != nil || set.Source.IsPackaged() },
	Markers:    []string{"Chart.yaml"},
	New:        func(set tool.Settings) (tool.Tool, error) { return newRelease(set) },
	AddInputs:  func(inputs *tool.Inputs, set tool.Settings) { AddChart(inputs, set.Dir) },
	WhyUnread:  whyUnread,
	// A chart keeps tests and examples in subfolders.
	LeftOutOnPurpose: func(set tool.Settings, file string) bool { return path.Dir(file) != set.Dir },
	Including:        func(tool.Settings, []string) []tool.NearMiss { return nil },
	NearMisses:       nearMisses,
	Suspects:         suspects,
}

// newRelease finds the source's chart, which it downloads if it is packaged.
func newRelease(set tool.Settings) (Release, error) {
	if !set.Source.IsPackaged() {
		return Release{Settings: set, Chart: Chart{Checkout: set.Source.Checkout, Dir: set.Dir}}, nil
	}
	spec := set.Source.Spec
	wanted := checkout.Download{
		RepoURL: spec.Text("repoURL"), Chart: spec.Text("chart"), Revision: spec.Text("targetRevision"),
	}
	if wanted.Chart == "" { // an OCI source's URL ends in the chart
		wanted.RepoURL, wanted.Chart = path.Split(wanted.RepoURL)
	}
	chart, err := Download(set.Source, wanted)
	return Release{Settings: set, Chart: chart}, err
}

// Traits says that helm needs a temporary folder, and whether it is Argo CD's.
func (h Release) Traits() tool.Traits {
	found, _ := findProgram(h.Source.Release) // Render reports that there is none
	return tool.Traits{UsesTempDir: true, Caveat: found.caveat(h.Source.Release)}
}

func (h Release) options() *tool.HelmSpec { return cmp.Or(h.Helm, &tool.HelmSpec{}) }

// Render runs `helm template`, unless the output of the same run was kept.
func (h Release) Render(ctx context.Context) ([]manifests.Document, error) {
	program, err := findProgram(h.Source.Release)
	if err != nil {
		return nil, err
	}
	stage := &stage{source: h.Source}
	if err := h.Chart.checkLock(); err != nil {
		return nil, err
	}
	if err := stage.copyChart(h.Chart, "chart", 0); err != nil {
		return nil, err
	}
	arguments, err := h.arguments(stage)
	if err != nil {
		return nil, err
	}
	stage.noteCalls([]byte(strings.Join(arguments, " ")))
	digest, repeatable := stage.digest(program, arguments)
	kept := h.Source.Outputs
	if !repeatable || (stage.isRandom && h.Source.Variant == tool.SecondRun) {
		kept = nil
	}
	output, found := kept.Get(digest)
	if !found {
		if output, err = h.run(ctx, program, stage, arguments); err != nil {
			return nil, err
		}
		kept.Put(digest, output)
	}
	return h.parse(output)
}

// run runs helm in a temporary folder that has the stage's files.
func (h Release) run(ctx context.Context, program program, stage *stage, arguments []string) ([]byte, error) {
	dir, err := os.MkdirTemp("", "argo-why-helm-")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	if err := stage.writeTo(dir); err != nil {
		return nil, err
	}
	output, complaints, err := process.Program{
		Path: program.path, Arguments: arguments, Probe: []string{"version"}, Dir: dir,
		Limits: tool.Limits, MaxOutput: tool.MaxOutput,
		// GOGC is off because a run is short, and would spend a fifth of its time collecting garbage.
		Env: append(os.Environ(), "GOGC=off", "GOMEMLIMIT=256MiB", "HELM_NAMESPACE=default",
			"HELM_DEBUG=false", "HELM_NO_PLUGINS=1", "HELM_PLUGINS="+filepath.Join(dir, "plugins")),
	}.Output(ctx)
	if _, failed := errors.AsType[*exec.ExitError](err); failed {
		return nil, fmt.Errorf("helm cannot render %s: %w", h.Chart, h.failure(program, string(complaints)))
	}
	if err := cmp.Or(err, tool.CheckOutput(output)); err != nil {
		return nil, fmt.Errorf("%s is not rendered here: %w", h.Chart, err)
	}
	return output, nil
}

// arguments returns helm's arguments, and adds the files that they name to the stage.
func (h Release) arguments(stage *stage) ([]string, error) {
	options := h.options()
	// Helm runs the name as a template, with functions that read the environment.
	if strings.Contains(options.ReleaseName+h.Source.AppName, "{{") {
		return nil, errors.New("the release name is a template, which is not run here")
	}
	// A helm that lacks --enable-dns lets a template look up any name, and so must fail.
	arguments := []string{"template", "./chart", "--enable-dns=false",
		"--name-template=" + cmp.Or(options.ReleaseName, h.Source.AppName, "release")}
	addIf := func(wanted bool, argument string) {
		if wanted {
			arguments = append(arguments, argument)
		}
	}
	namespace := cmp.Or(options.Namespace, h.Source.Namespace)
	addIf(namespace != "", "--namespace="+namespace)
	kubeVersion := cmp.Or(options.KubeVersion, h.Source.KubeVersion)
	apiVersions := options.APIVersions
	if len(apiVersions) == 0 {
		apiVersions = h.Source.APIVersions
	}
	addIf(kubeVersion != "", "--kube-version="+kubeVersion)
	for some := range slices.Chunk(apiVersions, 500) { // one argument has a limit on its length
		arguments = append(arguments, "--api-versions="+strings.Join(some, ","))
	}
	addIf(!options.SkipCrds, "--include-crds")
	addIf(options.SkipTests, "--skip-tests")
	addIf(options.SkipHooks, "--no-hooks")
	addIf(options.SkipSchemaValidation || stage.schemaRefersOut, "--skip-schema-validation")
	inputs, err := h.inputs()
	if err != nil {
		return nil, err
	}
	for i, input := range inputs {
		copied := fmt.Sprint("input-", i)
		stage.add(copied, input.text)
		stage.noteCalls(input.text)
		arguments = append(arguments, input.flag+copied)
	}
	for _, parameter := range options.Parameters {
		assignment := parameter.Name + "=" + escapeCommas(h.Expand(parameter.Value))
		addIf(!parameter.ForceString, "--set="+assignment)
		addIf(parameter.ForceString, "--set-string="+assignment)
	}
	return arguments, nil
}

// input is content that helm reads from a file. The file's name follows flag.
type input struct {
	flag string
	text []byte
}

// inputs returns the values and file parameters, in the order in which Argo CD passes them.
func (h Release) inputs() ([]input, error) {
	var inputs []input
	for _, layer := range h.KustomizeValues {
		inputs = append(inputs, input{"--values=", []byte(object.JSON(layer.Fields()))})
	}
	options := h.options()
	files, err := h.valueFiles()
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		text, err := tool.ReadFile(file.checkout, file.name)
		if errors.Is(err, os.ErrNotExist) && options.IgnoreMissingValueFiles {
			continue
		} else if err != nil {
			return nil, err
		}
		inputs = append(inputs, input{"--values=", text})
	}
	if options.ValuesObject != nil {
		inputs = append(inputs, input{"--values=", []byte(object.JSON(options.ValuesObject))})
	} else if options.Values != "" {
		inputs = append(inputs, input{"--values=", []byte(options.Values)})
	}
	for _, parameter := range options.FileParameters {
		c, file, err := h.resolve(parameter.Path)
		if err != nil {
			return nil, err
		}
		// A name such as "a=/etc/passwd,b" would make helm read a file of its choosing.
		if strings.ContainsAny(parameter.Name, "=,") {
			return nil, fmt.Errorf("the file parameter %q is not one key", parameter.Name)
		}
		text, err := tool.ReadFile(c, file)
		if err != nil {
			return nil, err
		}
		inputs = append(inputs, input{"--set-file=" + parameter.Name + "=", text})
	}
	return inputs, nil
}

var templateComment = regexp.MustCompile(`(?m)^# Source: [^/\n]+/(.+)$`)

// parse reads helm's output. Each document's File is the template that it came from.
func (h Release) parse(output []byte) ([]manifests.Document, error) {
	documents, problems := manifests.ParseLenient("", output)
	if len(problems) > 0 {
		return nil, fmt.Errorf("what helm renders from %s does not parse, at line %d", h.Chart, problems[0].Line)
	}
	if tool.CheckKinds("", output, documents) != nil {
		return nil, fmt.Errorf("%s renders a document with no kind, which Argo CD refuses", h.Chart)
	}
	spans := yamledit.Split(output)
	for i, document := range documents {
		if document.Index >= len(spans) {
			break
		}
		span := spans[document.Index]
		if comment := templateComment.FindSubmatch(output[span.Start:span.End]); comment != nil {
			documents[i].File = path.Join(h.Chart.Dir, strings.TrimSpace(string(comment[1])))
		}
	}
	return documents, nil
}
