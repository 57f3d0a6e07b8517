package access

import (
	"fmt"
	"slices"
	"strings"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd/rbac"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

var denied = &checks.Code{
	Name:     "rbac-denied",
	Family:   checks.Access,
	Severity: report.Error,
	Summary:  "Argo CD's RBAC does not allow the action.",
	Explanation: `Argo CD tries policy.default, the user's name and then each group, against argocd-rbac-cm and the
roles of the Application's project. One of them must have a line that allows, and none that denies. The fix grants this
one permission on this one Application, and no plan includes it.`,
}

var denial = checks.Check{Codes: []*checks.Code{denied}, Denial: checkDenial}

func checkDenial(app *analysis.App, verdict rbac.Verdict) []checks.Finding {
	who := phrase.List(verdict.Subjects)
	if app.Install.Policy == nil {
		finding := denied.At(checks.OnApp(app, nil), "argocd-server denies %s `%s`", who, verdict.Wanted)
		return []checks.Finding{finding.WithNote(
			"it does not show argocd-rbac-cm; for the line, ask with a kubeconfig and --subject")}
	}
	policy := rbac.Of(app.Install, app.Spec.Project)
	if verdict.Line != nil {
		finding := denied.At(subjectOf(*verdict.Line), "%s denies it", verdict.Line)
		return []checks.Finding{finding.WithNote("no line that allows can overrule that; narrow it, or remove it")}
	}
	place := checks.Subject{Key: app.Install.PolicyKey(), Path: pathMain}
	finding := denied.At(place, "no line allows %s `%s`", who, verdict.Wanted)
	if verdict.Near != nil {
		finding.Subject = subjectOf(*verdict.Near)
		finding = finding.WithNote("nearest is %s: %s", verdict.Near, whyItMisses(verdict))
		if verdict.Miss == rbac.PartObject {
			finding = finding.WithNote("if that pattern is a slip, correct it there; the fix grants this one " +
				"Application")
		}
	}
	for _, subject := range verdict.Subjects {
		if bound := boundInOtherCase(policy, subject); bound != "" {
			finding = finding.WithNote("a binding names %s, and names are compared with their case", bound)
		}
	}
	if app.Install.Operator != nil {
		return []checks.Finding{finding.WithNote("the operator writes argocd-rbac-cm; add `%s` to spec.rbac.policy "+
			"of %s",
			strings.Join(grant(policy, verdict), "` and `"), app.Install.Operator.Key())}
	}
	return []checks.Finding{finding.WithFixes(proposeGrant(app, policy, verdict)...)}
}

var pathMain = object.At("data", rbac.KeyMain)

func subjectOf(line rbac.Line) checks.Subject { return checks.Subject{Key: line.In, Path: line.Path} }

func whyItMisses(verdict rbac.Verdict) string {
	patterns := verdict.Near.Patterns()
	switch verdict.Miss {
	case rbac.PartSubject:
		return "it is for " + verdict.Near.Subject() + ", which no binding gives them"
	case rbac.PartResource:
		return fmt.Sprintf("it is for %s, not %s", patterns.Resource, verdict.Wanted.Resource)
	case rbac.PartAction:
		return fmt.Sprintf("it is for %s, not %s", patterns.Action, verdict.Wanted.Action)
	}
	return fmt.Sprintf("%s does not match %s", patterns.Object, verdict.Wanted.Object)
}

func boundInOtherCase(policy *rbac.Policy, subject string) string {
	for _, line := range policy.Lines {
		if line.IsBinding() && line.Subject() != subject && strings.EqualFold(line.Subject(), subject) {
			return line.Subject()
		}
	}
	return ""
}

// grant returns the lines that give the first subject the one permission, and nobody else. A group counts only if a
// binding names it, so one that has none gets a role of its own.
func grant(policy *rbac.Policy, verdict rbac.Verdict) []string {
	subject := verdict.Subjects[0]
	exact := policy.Exactly(verdict.Wanted)
	if policy.IsBound(subject) {
		return []string{fmt.Sprintf("p, %s, %s, allow", csvField(subject), exact)}
	}
	role := "role:" + subject
	for slices.ContainsFunc(policy.Lines, func(l rbac.Line) bool { return slices.Contains(l.Fields, role) }) {
		role += "-own"
	}
	return []string{
		fmt.Sprintf("p, %s, %s, allow", csvField(role), exact),
		fmt.Sprintf("g, %s, %s", csvField(subject), csvField(role)),
	}
}

// csvField quotes a name with a comma in it, as those of LDAP groups have.
func csvField(name string) string {
	if !strings.ContainsAny(name, `,"`) {
		return name
	}
	return `"` + strings.ReplaceAll(name, `"`, `""`) + `"`
}

// proposeGrant proposes those lines, if Argo CD's enforcer then allows the action.
func proposeGrant(app *analysis.App, policy *rbac.Policy, verdict rbac.Verdict) []checks.Proposal {
	text := app.Install.Policy.Text("data", rbac.KeyMain)
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	edit := object.SetTo(pathMain, text+strings.Join(grant(policy, verdict), "\n")+"\n")
	granted := *app.Install
	granted.Policy, _ = granted.Policy.With(edit) // data is a map, or absent
	if !rbac.Of(&granted, app.Spec.Project).Allows(verdict.Subjects[0], verdict.Wanted) {
		return nil
	}
	proposal := checks.Proposal{
		Title:   fmt.Sprintf("allow %s `%s`", verdict.Subjects[0], verdict.Wanted),
		Role:    checks.Choice,
		Changes: []checks.Change{{Key: app.Install.PolicyKey(), Edits: []object.Edit{edit}}},
	}
	return []checks.Proposal{proposal.WithCaution("this widens the rights of %s", verdict.Subjects[0])}
}
