package checks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argo"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/drift"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/options"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var optionUnknown = &Code{
	Name: "option-unknown", Family: Options, Severity: report.Error,
	Summary: "Argo CD has no such sync or compare option.",
	Explanation: `An option is compared as a whole string, with its letter case, and any other string is accepted and ignored. Items of
syncOptions are not trimmed or split at commas; the annotation is. A string that only spells out the default, such as
Validate=true, is not read either, and is information.`,
}

var optionMisplaced = &Code{
	Name: "option-misplaced", Family: Options, Severity: report.Error,
	Summary: "The option exists, and is not read in this place.",
	Explanation: `Some options are read from an Application's syncOptions, some from a resource's sync-options annotation, and some from
the compare-options annotation. On a resource, the prune options are read from the live object and the apply options from
the manifest in Git. Force=true is never read from an Application.`,
}

var optionUnsupported = &Code{
	Name: "option-unsupported", Family: Options, Severity: report.Error,
	Summary: "The option or field needs a newer Argo CD.",
	Explanation: `The worst case is automated.enabled: false before 3.1. The field is dropped on saving, and what is left,
automated: {}, turns automated sync on. For files, --argocd-version says which release to check for.`,
}

var optionSpelling = Check{Codes: []*Code{optionUnknown, optionMisplaced, optionUnsupported}, App: func(app *analysis.App) []Finding {
	var found []Finding
	for i, text := range app.Spec.SyncPolicy.SyncOptions {
		found = append(found, listedOption(app, text, onApp(app, argo.PathOptions.Item(i)))...)
	}
	found = append(found, annotatedOptions(app, Subject{Key: app.Key}, app.Doc)...)
	for _, resource := range app.Resources {
		found = append(found, annotatedOptions(app, Subject{Key: resource.Key, In: InGit}, resource.Target)...)
		found = append(found, wrongSide(app, resource)...)
		if subject := (Subject{resource.Key, argo.AnnotationPath(argo.AnnotationIgnoreDifferences), InGit}); resource.Target.Has(subject.Path) &&
			!app.Install.Version.Does(argo.ReadsIgnoreAnnotation) {
			found = append(found, tooOld(app, subject, "the ignore-differences annotation", argo.ReadsIgnoreAnnotation))
		}
	}
	return found
}}

func tooOld(app *analysis.App, subject Subject, what string, needs argo.Behaviour) Finding {
	return optionUnsupported.at(subject, "%s needs Argo CD %s, and this is %s", what, needs.Since(), app.Install.Version).marked(what)
}

// unknownOption explains a string that is no option. replace proposes others in its place.
func unknownOption(app *analysis.App, text string, subject Subject, replace func(...string) Proposal) Finding {
	finding := optionUnknown.at(subject, "Argo CD has no option %q, and ignores it", text).marked(text)
	if opposite, negates := options.Opposite(text); negates {
		policy, _ := app.Automated(app.Install.Version)
		switch {
		case subject.In == InGit && app.HasOption(opposite.Text):
			return finding.note("a resource cannot opt out of the Application's %s", opposite.Text)
		case text == "Prune=true" && subject.In != InGit && !policy.Prune && app.Spec.SyncPolicy.Automated != nil:
			return finding.note("automated sync prunes only with syncPolicy.automated.prune: true")
		}
		return optionUnknown.at(subject, "Argo CD does not read %q; it only spells out the default", text).marked(text).as(report.Info)
	}
	var meant []string
	for _, option := range options.Meant(text) {
		meant = append(meant, option.Text)
	}
	if len(meant) == 0 {
		return finding
	}
	finding.Message += "; it should be " + phrase.List(meant)
	return finding.fix(replace(meant...).as(Repair).caution("%s then takes effect", phrase.List(meant)))
}

func listedOption(app *analysis.App, text string, subject Subject) []Finding {
	replace := func(with ...string) Proposal {
		with = slices.DeleteFunc(with, app.HasOption)
		if len(with) == 0 {
			return editing(subject, "remove "+text, object.RemoveAt(subject.Path))
		}
		edits := []object.Edit{object.SetTo(subject.Path, with[0])}
		for _, more := range with[1:] {
			edits = append(edits, object.AppendTo(argo.PathOptions, more))
		}
		return editing(subject, "write "+phrase.List(with), edits...)
	}
	option, known := options.Lookup(text)
	misplaced := func(where string) Finding {
		return optionMisplaced.at(subject, "%s is not read from syncOptions; it belongs in %s", text, where).marked(text)
	}
	switch {
	case argo.Templated(text):
	case !known || (text == options.NoServerSideApply && !app.HasOption(options.ServerSideApply)):
		return []Finding{unknownOption(app, text, subject, replace)}
	case option.Compare && option.OnApplication != nil:
		moved := append(argo.AnnotationOptions(app.Doc, argo.AnnotationCompareOptions), text)
		return []Finding{misplaced("the Application's compare-options annotation").fix(editing(subject, "move "+text+" to the annotation",
			object.SetTo(argo.AnnotationPath(argo.AnnotationCompareOptions), strings.Join(moved, ",")), object.RemoveAt(subject.Path)).as(Repair))}
	case option.OnApplication == nil:
		return []Finding{misplaced("a resource's " + annotationFor(option) + " annotation").fix(replace())}
	case !app.Install.Version.Does(option.OnApplication):
		finding := tooOld(app, subject, text+" on an Application", option.OnApplication)
		if len(option.OnResource()) > 0 {
			finding = finding.note("it works in the sync-options annotation of each resource")
		}
		return []Finding{finding}
	}
	return nil
}

func annotationFor(option options.Option) string {
	return phrase.Pick(option.Compare, "compare-options", "sync-options")
}

// annotatedOptions checks the two annotations of a manifest, which may itself be an Application.
func annotatedOptions(app *analysis.App, holder Subject, manifest object.Object) []Finding {
	var found []Finding
	for _, annotation := range []string{argo.AnnotationSyncOptions, argo.AnnotationCompareOptions} {
		subject := Subject{holder.Key, argo.AnnotationPath(annotation), holder.In}
		written := argo.AnnotationOptions(manifest, annotation)
		for i, text := range written {
			replace := func(with ...string) Proposal {
				rest := strings.Join(slices.Replace(slices.Clone(written), i, i+1, with...), ",")
				return editing(subject, phrase.Pick(len(with) == 0, "remove "+text, "write "+phrase.List(with)),
					object.Become(subject.Path, object.Value{Data: rest, Present: rest != ""}))
			}
			option, known := options.Lookup(text)
			misplaced := func(where string) Finding {
				return optionMisplaced.at(subject, "%s is not read from this annotation of %s; it belongs in %s", text, holder.Key, where).marked(text)
			}
			switch {
			case argo.Templated(text):
			case !known:
				found = append(found, unknownOption(app, text, subject, replace))
			case option.Compare != (annotation == argo.AnnotationCompareOptions):
				found = append(found, misplaced("the "+annotationFor(option)+" annotation"+phrase.Pick(len(option.OnResource()) == 0, " of the Application", "")))
			case option.Compare && argo.IsApplication(holder.Key):
			case len(option.OnResource()) == 0 && option.Compare:
				found = append(found, misplaced("the same annotation of the Application"))
			case len(option.OnResource()) == 0:
				found = append(found, misplaced("the Application's syncOptions").fix(moveToList(app, text, replace())...))
			case !app.Install.Version.Does(option.OnResource()):
				found = append(found, tooOld(app, subject, text, option.OnResource()))
			}
		}
	}
	return found
}

func moveToList(app *analysis.App, text string, removal Proposal) []Proposal {
	if app.Key.Name == "" {
		return nil // a manifest in a file, whose Application is not known
	}
	if !app.HasOption(text) {
		removal.Title = fmt.Sprintf("move %s to syncOptions", text)
		removal.Changes = append(addOption(app, text).Changes, removal.Changes...)
		removal = removal.caution("it then applies to the whole Application")
	}
	return []Proposal{removal.as(Repair)}
}

// wrongSide finds an option that is on one side only, where the other is the one that is read.
func wrongSide(app *analysis.App, resource *drift.Resource) []Finding {
	if resource.Target == nil || resource.Live == nil {
		return nil
	}
	var found []Finding
	path := argo.AnnotationPath(argo.AnnotationSyncOptions)
	inGit, onLive := argo.AnnotationOptions(resource.Target, argo.AnnotationSyncOptions), argo.AnnotationOptions(resource.Live, argo.AnnotationSyncOptions)
	for _, text := range onLive {
		option, _ := options.Lookup(text)
		if option.OnTarget != nil && !slices.Contains(inGit, text) && !app.Install.Version.Does(option.OnLive) && resource.WriterOf(path).Kind != drift.ArgoCD {
			found = append(found, optionMisplaced.at(Subject{resource.Key, path, OnLive},
				"%s is on the live %s, and Argo CD reads it only from the manifest in Git", text, resource.Key).marked(text))
		}
	}
	for _, text := range inGit {
		if option, _ := options.Lookup(text); option.OnLive != nil && option.OnTarget == nil && !slices.Contains(onLive, text) {
			found = append(found, optionMisplaced.at(Subject{resource.Key, path, InGit},
				"%s is read from the live %s, and protects nothing until a sync carries it there", text, resource.Key).marked(text).as(report.Warning))
		}
	}
	return found
}
