package commits

import (
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/preview"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var redefines = code("merge-redefines", report.Warning,
	"The merge changes a CustomResourceDefinition under the objects of an Application.",
	`Each manifest of that kind, in any Application of the same cluster, is tried against the new schema. A field that
the schema has lost is dropped from the live object, and then differs from Git for good. It is an error where the
manifest no longer validates, or has a version that is no longer served. Rules in CEL are not evaluated.`)

func redefined(p *preview.Preview) (found []checks.Finding) {
	for _, r := range p.Redefined() {
		subject := checks.Subject{Key: r.Key, In: checks.InGit}
		var finding checks.Finding
		if r.Refusal != "" {
			finding = redefines.At(subject, "%s of %s no longer validates against %s: %s", r.Key, r.App.Key.Name,
				r.Definition, phrase.Clip(r.Refusal, 300)).WithSeverity(report.Error)
		} else {
			subject.Path = r.Drifting[0]
			finding = redefines.At(subject, "under the new %s, %s of %s drifts on %s, and no sync clears that",
				r.Definition, r.Key, r.App.Key.Name, phrase.List(r.Drifting))
		}
		found = append(found, finding.InApp(r.App))
	}
	return found
}
