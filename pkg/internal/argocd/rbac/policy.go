// Package rbac answers who may do what in Argo CD. Argo CD's own enforcer decides, and this package finds the line.
package rbac

import (
	"encoding/csv"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v2/util/assets"
	"github.com/argoproj/argo-cd/v2/util/glob"
	argorbac "github.com/argoproj/argo-cd/v2/util/rbac"
	casbinutil "github.com/casbin/casbin/v2/util"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
)

// KeyMain is the key of argocd-rbac-cm that holds most policies.
const KeyMain = argorbac.ConfigMapPolicyCSVKey

// Line is one line of policy: "p, subject, resource, action, object, effect" or "g, subject, role".
type Line struct {
	Text   string
	Fields []string
	// In and Path lead to the text that has the line. In is zero for a built-in one.
	In   object.Key
	Path object.Path
	// Number counts from 1 within a key of argocd-rbac-cm. It is 0 elsewhere.
	Number int
}

// IsRule reports whether the line allows or denies something.
func (l Line) IsRule() bool { return len(l.Fields) == 6 && l.Fields[0] == "p" }

// IsBinding reports whether the line gives a subject a role.
func (l Line) IsBinding() bool { return len(l.Fields) == 3 && l.Fields[0] == "g" }

// Subject returns whom a rule or a binding is about.
func (l Line) Subject() string { return l.Fields[1] }

// Role returns what a binding gives.
func (l Line) Role() string { return l.Fields[2] }

// Patterns returns a rule's resource, action and object.
func (l Line) Patterns() Permission {
	return Permission{Resource: l.Fields[2], Action: l.Fields[3], Object: l.Fields[4]}
}

// Effect returns the last field of a rule, which should be allow or deny.
func (l Line) Effect() string { return l.Fields[5] }

// String quotes the line, and says where it is.
func (l Line) String() string {
	switch {
	case l.In == object.Key{}:
		return fmt.Sprintf("the built-in line `%s`", l.Text)
	case l.Number == 0:
		return fmt.Sprintf("`%s` of %s", l.Text, l.In)
	}
	return fmt.Sprintf("line %d of %s, `%s`", l.Number, l.Path.Last(), l.Text)
}

// Policy is all the lines that apply in one project.
type Policy struct {
	Lines []Line
	// DefaultRole is what everybody has.
	DefaultRole string

	install  *argocd.Install
	project  v1alpha1.AppProject
	data     map[string]string
	enforcer func() *argorbac.Enforcer
}

// Of reads an install's policy, with the roles of a project. That may be "".
func Of(install *argocd.Install, projectName string) *Policy {
	p := &Policy{install: install, data: map[string]string{}}
	p.enforcer = sync.OnceValue(p.newEnforcer)
	for key := range install.Policy.Map("data") {
		p.data[key] = install.Policy.Text("data", key)
	}
	p.DefaultRole = p.data[argorbac.ConfigMapPolicyDefaultKey]
	p.Lines = parse(assets.BuiltinPolicyCSV, object.Key{}, nil)
	for _, key := range slices.Sorted(maps.Keys(p.data)) {
		if strings.HasPrefix(key, "policy.") && strings.HasSuffix(key, ".csv") {
			p.Lines = append(p.Lines, parse(p.data[key], install.PolicyKey(), object.At("data", key))...)
		}
	}
	project, _ := install.Project(projectName) // an unread one has no roles
	p.project.Name = projectName
	for _, role := range project.Spec.Roles {
		p.project.Spec.Roles = append(p.project.Spec.Roles,
			v1alpha1.ProjectRole{Name: role.Name, Policies: role.Policies, Groups: role.Groups})
	}
	key := object.Key{Group: argocd.Group, Kind: "AppProject", Namespace: install.Namespace, Name: projectName}
	for _, line := range parse(p.project.ProjectPoliciesString(), key, object.At("spec", "roles")) {
		line.Number = 0
		p.Lines = append(p.Lines, line)
	}
	return p
}

// parse splits a text into lines. One that is no CSV has no fields.
// Mirrors loadPolicyLine in util/rbac/rbac.go.
func parse(text string, in object.Key, path object.Path) (lines []Line) {
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(line)
		if line == "" || strings.HasPrefix(line, "#") {
			continue
		}
		reader := csv.NewReader(strings.NewReader(line))
		reader.TrimLeadingSpace = true
		fields, err := reader.Read()
		if err != nil {
			fields = nil
		}
		lines = append(lines, Line{Text: line, Fields: fields, In: in, Path: path, Number: i + 1})
	}
	return lines
}

// Broken returns the first line of argocd-rbac-cm with which Argo CD cannot load it.
func (p *Policy) Broken() (Line, bool) {
	at := slices.IndexFunc(p.Lines, func(l Line) bool { return l.Number > 0 && !l.IsRule() && !l.IsBinding() })
	if at < 0 {
		return Line{}, false
	}
	return p.Lines[at], true
}

// UsesRegex reports whether patterns are regular expressions, and not globs.
func (p *Policy) UsesRegex() bool {
	return p.data[argorbac.ConfigMapMatchModeKey] == argorbac.RegexMatchMode
}

// Matches reports whether a pattern of a rule matches a value.
func (p *Policy) Matches(pattern, value string) (matches bool) {
	if !p.UsesRegex() {
		return glob.Match(pattern, value)
	}
	defer func() { _ = recover() }() // Casbin panics on a pattern that does not compile
	return casbinutil.RegexMatch(value, pattern)
}

// Roles returns a subject, and every role that it has by way of bindings.
func (p *Policy) Roles(subject string) []string {
	roles := []string{subject}
	for i := 0; i < len(roles); i++ {
		for _, line := range p.Lines {
			if line.IsBinding() && line.Subject() == roles[i] && !slices.Contains(roles, line.Role()) {
				roles = append(roles, line.Role())
			}
		}
	}
	return roles
}

// IsBound reports whether a binding names a subject. Argo CD looks at a user's group only then.
func (p *Policy) IsBound(subject string) bool { return len(p.Roles(subject)) > 1 }

// Allows asks Argo CD's enforcer whether a subject has a permission. The policy must not be Broken.
func (p *Policy) Allows(subject string, wanted Permission) bool {
	enforcer := p.enforcer()
	if enforcer == nil {
		return false
	}
	return enforcer.EnforceRuntimePolicy(p.project.Name, p.project.ProjectPoliciesString(),
		subject, wanted.Resource, wanted.Action, wanted.Object)
}

// newEnforcer returns nil for a policy that does not load.
func (p *Policy) newEnforcer() *argorbac.Enforcer {
	enforcer := argorbac.NewEnforcer(nil, p.install.Namespace, argocd.PolicyName, nil)
	enforcer.SetDefaultRole(p.DefaultRole)
	enforcer.SetMatchMode(p.data[argorbac.ConfigMapMatchModeKey])
	if enforcer.SetBuiltinPolicy(assets.BuiltinPolicyCSV) != nil ||
		enforcer.SetUserPolicy(argorbac.PolicyCSV(p.data)) != nil {
		return nil
	}
	return enforcer
}

// Exactly returns the patterns that match one permission, and no other.
func (p *Policy) Exactly(wanted Permission) Permission {
	if !p.UsesRegex() {
		return wanted
	}
	exact := func(value string) string { return "^" + regexp.QuoteMeta(value) + "$" }
	return Permission{Resource: exact(wanted.Resource), Action: exact(wanted.Action), Object: exact(wanted.Object)}
}
