package source

import (
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
)

// Override is a changed value that does not show in a rendering, because another place wins.
type Override struct {
	// File holds the change, and What names the Helm value or the field.
	File, What string
	By         Place
}

// Overrides finds what hides the changes that these files have had since the source was as before.
func (s Source) Overrides(before Source, files []string) []Override {
	old, errOld := before.tool()
	now, errNow := s.tool()
	if errOld != nil || errNow != nil {
		return nil
	}
	switch now := now.(type) {
	case helm:
		if old, alike := old.(helm); alike {
			return now.overridden(old, files)
		}
	case kustomize:
		return now.overridden(before, files)
	}
	return nil
}

func (h helm) overridden(before helm, files []string) (found []Override) {
	old, errOld := before.values()
	now, errNow := h.values()
	if errOld != nil || errNow != nil {
		return nil
	}
	for _, tree := range now.trees() {
		if !slices.Contains(files, tree.file) {
			continue
		}
		was := object.Object{}
		if at := slices.IndexFunc(old.trees(), func(t site) bool { return t.file == tree.file }); at >= 0 {
			was = old.trees()[at].fields()
		}
		for _, change := range object.Diff(was, tree.fields()) {
			key := change.Path.Positional()
			if list, inList := key.FirstList(); inList {
				key = list // a list replaces the whole of the one below it
			}
			winning, places := now.merged.ValueAt(key), now.places(key)
			if change.Right.Present && len(places) > 0 && winning.Equal(old.merged.ValueAt(key)) &&
				scalarText(winning.Data) != scalarText(tree.fields().ValueAt(key).Data) {
				found = append(found, Override{tree.file, "Helm value " + parameterName(key), places[len(places)-1]})
			}
		}
	}
	return slices.CompactFunc(found, func(a, b Override) bool { return a.File == b.File && a.What == b.What })
}

func (k kustomize) overridden(before Source, files []string) (found []Override) {
	old, errOld := before.build()
	now, errNow := k.source.build()
	if errOld != nil || errNow != nil {
		return nil
	}
	// consider takes the changes that an object would have if nothing overrode them.
	consider := func(file string, built manifests.Document, changes []object.Difference) {
		key := built.Object.Key()
		was, _ := old.find(key) // a new object has no value
		for _, change := range changes {
			value := built.Object.ValueAt(change.Path)
			if !value.Present || !value.Equal(was.Object.ValueAt(change.Path)) || value.Equal(change.Right) {
				continue
			}
			places, _ := k.source.Locate(key, change.Path) // none on error
			what := fmt.Sprintf("%s of %s %s", change.Path, key.Kind, key.Name)
			if last := len(places) - 1; last >= 0 && places[last].File != file &&
				!slices.ContainsFunc(found, func(o Override) bool { return o.What == what }) {
				found = append(found, Override{file, what, places[last]})
			}
		}
	}
	for _, file := range files {
		for key, changes := range changesIn(before.Checkout, k.source.Checkout, file) {
			for _, built := range now.documents {
				if own := built.Object.Key(); own.GroupKind() == key.GroupKind() &&
					strings.Contains(own.Name, key.Name) {
					consider(file, built, changes)
				}
			}
		}
	}
	if spec := k.Kustomize; spec == nil || len(spec.Images)+len(spec.Replicas)+len(spec.Patches) == 0 {
		return found
	}
	bareOld, _ := k.withoutOverrides(before).build() // no documents on error
	bareNow, _ := k.withoutOverrides(k.source).build()
	for _, bare := range bareNow.documents {
		was, errOld := bareOld.find(bare.Object.Key())
		if built, err := now.find(bare.Object.Key()); err == nil && errOld == nil {
			consider(files[0], built, object.Diff(was.Object, bare.Object))
		}
	}
	return found
}

// changesIn yields what has changed in each object that a file has on both sides.
func changesIn(before, after *checkout.Checkout, file string) iter.Seq2[object.Key, []object.Difference] {
	return func(yield func(object.Key, []object.Difference) bool) {
		old := (&inputs{in: before}).decode(file)
		for _, document := range (&inputs{in: after}).decode(file) {
			now, _ := document.(map[string]any)
			for _, document := range old {
				was, _ := document.(map[string]any)
				if key := object.Object(now).Key(); key.Name != "" && key == object.Object(was).Key() &&
					!yield(key, object.Diff(was, now)) {
					return
				}
			}
		}
	}
}

// withoutOverrides takes out what the Application, or an .argocd-source file, lays over the kustomization.
func (k kustomize) withoutOverrides(s Source) Source {
	for _, name := range []string{"images", "replicas", "patches"} {
		s.Spec, _ = s.Spec.Apply(object.RemoveAt(object.At("kustomize", name))) // removing cannot fail
	}
	for _, file := range k.overrides {
		s.Checkout = s.Checkout.With(map[string][]byte{file.file: []byte("{}")})
	}
	return s
}
