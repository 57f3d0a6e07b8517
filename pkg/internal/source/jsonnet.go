package source

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/google/go-jsonnet"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

const jsonnetTimeout = 30 * time.Second

func isJsonnet(name string) bool { return path.Ext(name) == ".jsonnet" }

func (s settings) usesJsonnet() bool {
	names, _ := directory{s}.files() // none on error
	return slices.ContainsFunc(names, isJsonnet)
}

// checkoutImporter lets Jsonnet read the checkout and nothing else.
type checkoutImporter struct {
	checkout *checkout.Checkout
	// folders are searched after that of the importing file, the last first.
	folders []string
	// read holds each file once, as Jsonnet demands.
	read map[string]jsonnet.Contents
}

func (i checkoutImporter) Import(from, name string) (jsonnet.Contents, string, error) {
	for _, folder := range slices.Backward(append(slices.Clone(i.folders), path.Dir(from))) {
		file := path.Join(folder, name)
		if _, known := i.read[file]; !known && !path.IsAbs(name) {
			if text, err := readFile(i.checkout, file); err == nil {
				i.read[file] = jsonnet.MakeContentsRaw(text)
			}
		}
		if contents, known := i.read[file]; known {
			return contents, file, nil
		}
	}
	return jsonnet.Contents{}, "", errNoImport
}

var (
	errNoImport = errors.New("it imports a file that the checkout lacks")
	jsonnetLine = regexp.MustCompile(`[\w./-]+\.(?:j|lib)sonnet:\(?\d+`)
)

// evaluate runs one file, which gives an object or a list of them.
// Mirrors makeJsonnetVm in reposerver/repository/repository.go.
func (d directory) evaluate(ctx context.Context, name string) ([]manifests.Document, error) {
	options, vm := d.options().Jsonnet, jsonnet.MakeVM()
	vm.SetTraceOut(io.Discard)
	bind := func(variables []v1alpha1.JsonnetVar, asText, asCode func(name, value string)) {
		for _, variable := range variables {
			map[bool]func(name, value string){false: asText, true: asCode}[variable.Code](variable.Name,
				d.expand(variable.Value))
		}
	}
	bind(options.TLAs, vm.TLAVar, vm.TLACode)
	bind(options.ExtVars, vm.ExtVar, vm.ExtCode)
	importer := checkoutImporter{d.source.Checkout, []string{d.dir}, map[string]jsonnet.Contents{}}
	for _, library := range options.Libs {
		importer.folders = append(importer.folders, path.Join(".", library))
	}
	vm.Importer(importer)

	var output string
	finished := make(chan error, 1)
	go func() { // Jsonnet cannot be stopped, only left behind
		var err error
		output, err = vm.EvaluateFile(name)
		finished <- err
	}()
	ctx, cancel := context.WithTimeout(ctx, jsonnetTimeout)
	defer cancel()
	select {
	case <-ctx.Done():
		return nil, fmt.Errorf("%s was not evaluated within %s", name, jsonnetTimeout)
	case err := <-finished:
		if err != nil {
			return nil, jsonnetFailure(name, err.Error())
		}
	}
	if strings.HasPrefix(output, "[") {
		output = `{"kind": "List", "items": ` + output + "}"
	}
	documents, problems := manifests.ParseLenient(name, []byte(output))
	if len(problems) > 0 {
		return nil, problemError(problems[0])
	}
	return documents, nil
}

// jsonnetFailure keeps only the place of Jsonnet's error, whose words can quote values.
func jsonnetFailure(name, message string) error {
	place := strings.Replace(cmp.Or(jsonnetLine.FindString(message), name), ":(", ":", 1)
	if strings.Contains(message, errNoImport.Error()) {
		return fmt.Errorf("%s: %w", place, errNoImport)
	}
	return fmt.Errorf("%s fails; run `jsonnet` to see why", place)
}

// variableProposals changes each variable of the Application that may be behind a field.
func (d directory) variableProposals(target manifests.Document, edit object.Edit) (proposals []proposal) {
	old, _ := target.Object.Get(edit.Path)
	for _, list := range []string{"tlas", "extVars"} {
		for _, variable := range d.setting("directory", "jsonnet", list).items() {
			held, note := variable.child("value"), "Jsonnet variable "+variable.child("name").string()
			if held.string() == scalarText(old) {
				proposals = append(proposals, held.propose(note, object.SetTo(nil, scalarText(edit.Value))))
			} else if part, fits := changedPart(nil, held.value, old, edit); fits {
				proposals = append(proposals, held.propose(note, object.SetTo(nil, part)))
			}
		}
	}
	return proposals
}

func (d directory) locateInJsonnet(target manifests.Document, field object.Path) []Place {
	places := []Place{placeIn(d.source.Checkout, target.File, 0, "Jsonnet, or a file that it imports")}
	if probe, found := probeFor(target.Object, field); found {
		for _, p := range d.variableProposals(target, probe) {
			if d.source.gives(p, target.Object.Key(), probe) {
				return append(places, p.place)
			}
		}
	}
	return places
}
