package checks

import (
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/ignorediff"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// Subject is where the faulty value is.
type Subject struct {
	Key  object.Key
	Path object.Path
	In   Layer
}

func OnApp(app *analysis.App, path object.Path) Subject { return Subject{Key: app.Key, Path: path} }

func OptionSubject(app *analysis.App, option string) Subject {
	return OnApp(app, argocd.PathSyncOptions.Item(slices.Index(app.Spec.SyncPolicy.SyncOptions, option)))
}

// RuleSubject is the place of a rule, or of one of its parts.
func RuleSubject(rule ignorediff.Rule, part object.Path) Subject {
	subject := Subject{Key: rule.Holder, Path: rule.PartPath(part)}
	if rule.Origin == ignorediff.InAnnotation {
		subject.In = InGit
	}
	return subject
}

func Selection(rule argocd.IgnoreRule) string {
	if rule.Name != "" {
		return rule.Kind + " " + rule.Name
	}
	return "every " + phrase.Pick(rule.Kind == "*", "object", rule.Kind)
}

// RuleFinding starts a finding about one part of a rule.
func RuleFinding(code *Code, rule ignorediff.Rule, part object.Path, format string, args ...any) Finding {
	return code.At(RuleSubject(rule, part), format, args...).
		WithFingerprint(object.JSON(rule.IgnoreRule) + part.Pointer())
}

// ConditionSubject is the conditions of the live Application.
func ConditionSubject(app *analysis.App) Subject {
	return Subject{app.Key, object.At("status", "conditions"), Direct}
}
