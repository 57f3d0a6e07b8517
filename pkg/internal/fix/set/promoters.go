package set

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/draft"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix/lift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// choice is an image or a Helm value that the user wants to set.
type choice struct{ image, helmKey, value string }

// tag returns the tag that the choice asks for, or "" for a digest.
func (c choice) tag() string {
	if strings.Contains(c.value, "@") {
		return ""
	}
	return c.value[strings.LastIndex(c.value, ":")+1:]
}

func choiceOfParameter(p draft.Parameter) choice {
	name, value, renamed := strings.Cut(p.Text, "=")
	if p.Helm {
		return choice{helmKey: name, value: value}
	}
	if !renamed {
		value = name
	}
	return choice{image: owners.ImageName(value), value: value}
}

func choiceOfEdit(edit object.Edit) choice {
	value, _ := edit.Value.(string)
	if edit.Path.Last() != "image" {
		return choice{}
	}
	return choice{image: owners.ImageName(value), value: value}
}

// hold makes the layers above Git keep some choices. It fails where one of them would undo a choice, and only its own
// tools can change that.
func hold(d *draft.Draft, app *analysis.App, choices []choice) error {
	for _, promoter := range app.Model.Promoters(app.App) {
		if promoter.Key.GroupKind() == owners.Stage {
			if err := yieldToStage(d, promoter, choices); err != nil {
				return err
			}
			continue
		}
		for _, c := range choices {
			at := slices.IndexFunc(promoter.Images, func(image owners.PromotedImage) bool {
				return image.Name == c.image || slices.Contains(image.HelmKeys, c.helmKey)
			})
			if at < 0 {
				continue
			}
			if err := pin(d, promoter, promoter.Images[at], c.tag()); err != nil {
				return err
			}
		}
	}
	return nil
}

func yieldToStage(d *draft.Draft, stage owners.Promoter, choices []choice) error {
	for _, c := range choices {
		if slices.ContainsFunc(stage.Images, func(image owners.PromotedImage) bool { return image.Name == c.image }) {
			return fmt.Errorf("%s decides the tag of %s, and its next promotion would undo an edit; promote the "+
				"freight that has it: %s", stage.Key, c.image, shellescape.QuoteCommand([]string{
				"kargo", "promote", "--project", stage.Key.Namespace, "--stage", stage.Key.Name, "--freight", "FREIGHT",
			}))
		}
	}
	d.Notes.Caution("%s promotes to this Application; whatever a promotion writes, the next one writes again",
		stage.Key)
	return nil
}

// pin lets Image Updater choose only one tag.
func pin(d *draft.Draft, updater owners.Promoter, image owners.PromotedImage, tag string) error {
	only := "regexp:^" + regexp.QuoteMeta(tag) + "$"
	undone := "Image Updater decides the tag of " + image.Name + ", and would undo an edit; "
	switch {
	case tag == "":
		return errors.New(undone + "take the image out of its list to set a digest")
	case image.Path != nil && image.Shared:
		return fmt.Errorf("%sgive this Application an entry of its own in %s, with allowTags: %s", undone,
			updater.Key, only)
	case image.Path != nil:
		setting := image.Path.Child("commonUpdateSettings", "allowTags")
		if updater.Doc.ValueAt(setting).Data == only {
			return nil
		}
		return fmt.Errorf("%sfirst set %s of %s to %s", undone, setting, updater.Key, only)
	case image.Alias == "":
		return errors.New(undone + "give the image an alias in the image-list annotation, so that it can be pinned")
	}
	annotation := argocd.AnnotationPath(owners.UpdaterPrefix + image.Alias + ".allow-tags")
	edit := object.SetTo(annotation, only)
	if inForce(d.Model.Doc(d.App), edit) {
		return nil
	}
	d.Notes.Caution("Image Updater then keeps %s at %s; put %s back to let it move on", image.Name, tag, annotation)
	if d.Model.SetOf(d.Model.App(d.App)) != nil {
		return lift.Alone(d, edit)
	}
	return d.Write(d.App, checks.Owned, edit)
}
