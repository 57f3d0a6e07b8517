package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"

	"sigs.k8s.io/kustomize/api/pkg/util"
	"sigs.k8s.io/kustomize/api/types"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// IsHelm reports whether Helm renders the source.
func (s Source) IsHelm() bool {
	set, _ := s.settings() // on error, only Type can tell
	return set.toolName() == "Helm"
}

// IsKustomize reports whether Kustomize renders the source.
func (s Source) IsKustomize() bool {
	set, _ := s.settings() // on error, only Type can tell
	return set.toolName() == "Kustomize"
}

// helmValues reads the values, without the chart's defaults where the chart is not at hand.
func (s Source) helmValues() (values, error) {
	set, err := s.settings()
	if err != nil {
		return values{}, err
	}
	h, err := set.helm()
	if err != nil && !errors.Is(err, ErrNeedsFetch) {
		return values{}, err
	}
	if s.Checkout == nil && !s.IsPackaged() {
		return values{}, s.noCheckout()
	}
	return h.values()
}

// HasHelmValue reports whether the chart or the Application gives a key any value.
func (s Source) HasHelmValue(name string) bool {
	v, err := s.helmValues()
	return err == nil && v.merged.Has(parameterKey(name))
}

// SetHelmValue finds the smallest change that gives a key this value. The text keeps the type that the key has.
func (s Source) SetHelmValue(name, text string) (Change, error) {
	v, err := s.helmValues()
	if err != nil {
		return Change{}, err
	}
	key := parameterKey(name).Within(v.merged)
	present, _ := v.merged.Get(key)
	edit := object.SetTo(key, parseSetValue(text))
	_, byParameter := v.parameter(key)
	switch old := present.(type) {
	case string:
		if edit.Value != nil && !byParameter {
			edit.Value = text
		}
	case float64:
		if number, err := strconv.ParseFloat(text, 64); err == nil && fmt.Sprint(number) == text {
			edit.Value = number
		}
	case map[string]any, []any:
		if edit.Value != nil && !object.IsEmpty(old) {
			return Change{}, fmt.Errorf("the value %s is a map or a list; name a key inside it", name)
		}
	}
	if present != nil && scalarText(present) == text {
		return Change{Verified: true}, nil
	}
	proposals := v.write(edit)
	if len(proposals) == 0 {
		return Change{}, fmt.Errorf("the values have no place for %s", name)
	}
	unused := "the chart renders the same with this value, so it may not use " + name
	if near := phrase.Guesses(key.Last(),
		slices.Collect(maps.Keys(site{value: map[string]any(v.merged)}.at(key.Parent()).fields()))); len(near) > 0 {
		unused += "; it has " + parameterName(key.Parent().Child(near[0]))
	}
	return s.changeBy(proposals[0], unused)
}

// SetKustomizeImage finds the smallest change that gives an image another name, tag or digest. The reference is
// written as for `kustomize edit set image`.
func (s Source) SetKustomizeImage(reference string) (Change, error) {
	built, err := s.build()
	if err != nil {
		return Change{}, err
	}
	k, isKustomize := built.tool.(kustomize)
	if !isKustomize {
		return Change{}, errors.New("the source is not a kustomization")
	}
	top, err := k.layerAt(k.dir)
	if err != nil {
		return Change{}, err
	}
	wanted := parseImageOverride(reference)
	if wanted.Name == "" || wanted.NewName+wanted.NewTag+wanted.Digest == "" {
		return Change{}, fmt.Errorf("%q is not NAME:TAG, NAME@DIGEST or NAME=NEW_NAME:TAG", reference)
	}
	p, listed := imageProposal(wanted, top, k.setting("kustomize", "images"))
	if images := built.images(); !listed && !slices.Contains(images, wanted.Name) {
		return Change{}, fmt.Errorf("no container has the image %s; there %s", wanted.Name,
			phrase.Pick(len(images) == 0, "is none at all", phrase.Pick(len(images) == 1, "is ", "are ")+
				phrase.List(images)))
	}
	return s.changeBy(p, "the kustomization renders the same with this image")
}

// imageProposal edits the entry that decides an image, or adds one to the kustomization.
func imageProposal(wanted types.Image, top layer, overrides site) (p proposal, listed bool) {
	const note = "images"
	for _, entry := range slices.Backward(overrides.items()) {
		if old := parseImageOverride(entry.string()); old.Name == wanted.Name || old.NewName == wanted.Name {
			name := old.Name
			if renamed := cmp.Or(wanted.NewName, old.NewName); renamed != "" {
				name += "=" + renamed
			}
			name += phrase.Pick(wanted.NewTag == "", "", ":"+wanted.NewTag) +
				phrase.Pick(wanted.Digest == "", "", "@"+wanted.Digest)
			return entry.propose(note, object.SetTo(nil, name)), true
		}
	}
	var edits []object.Edit
	if wanted.NewName != "" {
		edits = append(edits, object.SetTo(object.At("newName"), wanted.NewName))
	}
	if wanted.NewTag+wanted.Digest != "" {
		edits = append(edits, tagEdits(wanted.NewTag, wanted.Digest)...)
	}
	for _, entry := range slices.Backward(top.child("images").items()) {
		if entry.child("name").string() == wanted.Name || entry.child("newName").string() == wanted.Name {
			return entry.propose(note, edits...), true
		}
	}
	entry, _ := object.Object{"name": wanted.Name}.Apply(edits...) // plain keys of a map
	return top.propose("a new images entry", object.AppendTo(object.At("images"), entry)), false
}

// images lists the names of the containers' images.
func (r rendering) images() (names []string) {
	for _, document := range r.documents {
		object.Walk(document.Object, func(path object.Path, _ any) {
			if image := imageAt(document.Object, path); image != "" {
				name, _, _ := util.SplitImageName(image)
				names = append(names, name)
			}
		})
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// changeBy takes a proposal that is right whatever it renders, and says what that is where it can. unused is the
// caution for one that changes nothing.
func (s Source) changeBy(p proposal, unused string) (Change, error) {
	if p.err != nil {
		return Change{}, p.err
	}
	if p.file != nil {
		if before, _ := readFile(p.file.Checkout, p.file.Path); bytes.Equal(before, p.file.After) {
			return Change{Verified: true}, nil
		}
	}
	e := editor{given: s}
	e.record(p)
	before, err := s.build()
	if err != nil {
		e.caution(fmt.Sprintf("the change was not rendered, because %v", err))
		return e.change, nil
	}
	after, err := before.try(p)
	if err != nil {
		return Change{}, fmt.Errorf("with that change, %w", err)
	}
	if e.unstable = before.unstableFields(); len(e.othersChanged(before, after)) == 0 {
		e.caution(unused)
	}
	e.change.Verified = true
	return e.change, nil
}
