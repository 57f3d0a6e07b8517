package owners

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
)

// The kinds of the layers above Git. The hydrator is part of Argo CD, and is no object.
var (
	ImageUpdater   = schema.GroupKind{Group: "argocd-image-updater.argoproj.io", Kind: "ImageUpdater"}
	Stage          = schema.GroupKind{Group: "kargo.akuity.io", Kind: "Stage"}
	SourceHydrator = schema.GroupKind{Kind: "SourceHydrator"}
)

// UpdaterPrefix starts the annotations with which an Application configures Image Updater.
const UpdaterPrefix = "argocd-image-updater.argoproj.io/"

// Promoter is a controller that decides what Git or the Application says, so that an edit below it does not last.
type Promoter struct {
	// Key has no name for the hydrator, and for Image Updater where only annotations configure it.
	Key object.Key
	// Doc is its object, where that was read.
	Doc object.Object
	// Images lists the images that it is known to set.
	Images []PromotedImage
	// At says which image, freight or commit it is at.
	At string
}

// PromotedImage is an image whose tag a Promoter chooses.
type PromotedImage struct {
	// Name has no tag. Alias is Image Updater's name for it.
	Name, Alias string
	// HelmKeys lists the Helm values that it is written to.
	HelmKeys []string
	// Path is the image's entry in an ImageUpdater, and is nil for an annotation. Shared is set when that entry may
	// serve other Applications too.
	Path   object.Path
	Shared bool
}

// Promoters lists the layers above an Application's Git, outermost first.
func (g *Graph) Promoters(app *snapshot.App) []Promoter {
	return slices.Concat(g.stages(app), g.imageUpdaters(app), hydrators(app))
}

func (g *Graph) stages(app *snapshot.App) (found []Promoter) {
	for authorized := range strings.SplitSeq(app.Doc.Annotation("kargo.akuity.io/authorized-stage"), ",") {
		project, name, valid := strings.Cut(strings.TrimSpace(authorized), ":")
		if !valid {
			continue
		}
		stage := Promoter{Key: object.Key{Group: Stage.Group, Kind: Stage.Kind, Namespace: project, Name: name}}
		if kind, served := g.Hub().Catalog.Find(Stage); served {
			stage.Doc, _ = g.LiveObject(g.Hub(), stage.Key, kind.Version)
		}
		stage.At = "Kargo promotes to it"
		if freight := stage.Doc.Text("status", "freightSummary"); freight != "" {
			stage.At = "Kargo has promoted freight " + phrase.Revision(freight)
		}
		if history := stage.Doc.List("status", "freightHistory"); len(history) > 0 {
			object.Walk(history[0], func(path object.Path, value any) {
				if name, isText := value.(string); isText && path.Last() == "repoURL" &&
					path.Parent().Parent().Last() == "images" {
					stage.Images = append(stage.Images, PromotedImage{Name: name})
				}
			})
		}
		stage.At += runningImages(app, stage.Images)
		found = append(found, stage)
	}
	return found
}

// updaterSpec is the part of an ImageUpdater that says which images it sets where.
type updaterSpec struct {
	ApplicationRefs []struct {
		NamePattern    string                `json:"namePattern"`
		LabelSelectors *metav1.LabelSelector `json:"labelSelectors"`
		UseAnnotations bool                  `json:"useAnnotations"`
		Images         []struct {
			Alias           string `json:"alias"`
			ImageName       string `json:"imageName"`
			ManifestTargets struct {
				Helm map[string]string `json:"helm"`
			} `json:"manifestTargets"`
		} `json:"images"`
	} `json:"applicationRefs"`
}

func (g *Graph) imageUpdaters(app *snapshot.App) (found []Promoter) {
	for _, doc := range g.Listed(g.Hub(), ImageUpdater, app.Key.Namespace) {
		if images := imagesIn(doc, app); len(images) > 0 {
			found = append(found, Promoter{Key: doc.Key(), Doc: doc, Images: images})
		}
	}
	if images := annotatedImages(app); len(found) == 0 && len(images) > 0 {
		found = []Promoter{{Key: object.Key{Group: ImageUpdater.Group, Kind: ImageUpdater.Kind}, Images: images}}
	}
	for i := range found {
		found[i].At = "it chooses the tags" + runningImages(app, found[i].Images)
	}
	return found
}

// imagesIn lists the images that an ImageUpdater sets in an Application. Of several entries that match, the one with
// the longest pattern stands for the most particular.
func imagesIn(updater object.Object, app *snapshot.App) (images []PromotedImage) {
	var spec updaterSpec
	_ = object.Into(updater.Map("spec"), &spec) // one that is malformed updates nothing
	longest := -1
	for i, ref := range spec.ApplicationRefs {
		named, _ := path.Match(ref.NamePattern, app.Key.Name) // a bad pattern matches nothing
		selector, err := metav1.LabelSelectorAsSelector(cmp.Or(ref.LabelSelectors, &metav1.LabelSelector{}))
		length := len(strings.ReplaceAll(ref.NamePattern, "*", ""))
		if !named || err != nil || !selector.Matches(labels.Set(app.Doc.Unstructured().GetLabels())) ||
			length <= longest {
			continue
		}
		longest = length
		if ref.UseAnnotations {
			images = annotatedImages(app)
			continue
		}
		images = nil
		for j, image := range ref.Images {
			helm := image.ManifestTargets.Helm
			images = append(images, PromotedImage{
				Name:     ImageName(image.ImageName),
				Alias:    image.Alias,
				HelmKeys: helmKeys(helm["tag"], helm["spec"]),
				Path:     object.At("spec", "applicationRefs").Item(i).Child("images").Item(j),
				Shared:   ref.NamePattern != app.Key.Name,
			})
		}
	}
	return images
}

func annotatedImages(app *snapshot.App) (images []PromotedImage) {
	for entry := range strings.FieldsFuncSeq(app.Doc.Annotation(UpdaterPrefix+"image-list"), func(r rune) bool {
		return r == ','
	}) {
		alias, name, hasAlias := strings.Cut(strings.TrimSpace(entry), "=")
		if !hasAlias {
			alias, name = "", alias
		}
		option := func(key string) string { return app.Doc.Annotation(UpdaterPrefix + alias + ".helm." + key) }
		images = append(images, PromotedImage{
			Name: ImageName(name), Alias: alias, HelmKeys: helmKeys(option("image-tag"), option("image-spec")),
		})
	}
	return images
}

func helmKeys(tag, spec string) []string { return []string{cmp.Or(spec, tag, "image.tag")} }

// ImageName returns an image without its tag or digest.
func ImageName(image string) string {
	image, _, _ = strings.Cut(image, "@")
	if at := strings.LastIndex(image, ":"); at > strings.LastIndex(image, "/") {
		return image[:at]
	}
	return image
}

// runningImages returns a clause with the tags at which an Application has some images, or "".
func runningImages(app *snapshot.App, images []PromotedImage) string {
	var running []string
	for _, item := range app.Status.Summary.Images {
		if slices.ContainsFunc(images, func(image PromotedImage) bool { return image.Name == ImageName(item) }) {
			running = append(running, item)
		}
	}
	if len(running) == 0 {
		return ""
	}
	return ", now " + phrase.List(running)
}

func hydrators(app *snapshot.App) []Promoter {
	if !app.Hydrated() {
		return nil
	}
	at := "it has hydrated nothing yet"
	if dry := app.Status.SourceHydrator.Last.DrySHA; dry != "" {
		at = fmt.Sprintf("it has hydrated dry commit %s into branch %s", phrase.Revision(dry),
			cmp.Or(app.Doc.Text("spec", "sourceHydrator", "hydrateTo", "targetBranch"),
				app.Doc.Text("spec", "sourceHydrator", "syncSource", "targetBranch")))
	}
	return []Promoter{{Key: object.Key{Kind: SourceHydrator.Kind}, At: at}}
}
