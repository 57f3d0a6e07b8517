package fix

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"al.essio.dev/pkg/shellescape"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// These are the commands for a user who has an argocd login and no cluster. argocd has no dry run, so jq does
// the tests.

const oldCLI = "use an argocd command that is no older than Argo CD: it drops the fields that it does not know"

var errNoCommand = errors.New("this takes kubectl, or a change in Git")

func argocdLine(cluster *snapshot.Cluster, words ...string) string {
	return shellescape.QuoteCommand(slices.Concat([]string{"argocd"}, words, cluster.Flags))
}

// selecting returns the flags that pick one object of an Application.
func selecting(key object.Key) []string {
	return []string{"--group=" + key.Group, "--kind", key.Kind, "--namespace=" + key.Namespace, "--resource-name",
		key.Name}
}

func patchObject(cluster *snapshot.Cluster, app, key object.Key, patchType string, patch any) string {
	return argocdLine(cluster, slices.Concat([]string{"app", "patch-resource", app.QualifiedName()}, selecting(key),
		[]string{"--patch-type", "application/" + patchType + "-patch+json", "--patch",
			printable(object.JSON(patch))})...)
}

// loginCommand is command for a login. It fails where argocd has no way.
func (d *draft) loginCommand(cluster *snapshot.Cluster, s *step, patchType string, patch any) (string, error) {
	switch key := s.write.Key; {
	case d.lacksProject(key):
		return "", fmt.Errorf("argocd-server refuses an Application whose project is gone: %w", errNoCommand)
	case s.write.Layer == checks.OnLive:
		return patchObject(cluster, d.app, key, patchType, patch), nil
	case argocd.IsApplication(key):
		return argocdLine(cluster, "app", "patch", key.QualifiedName(), "--type", patchType,
			"--patch", printable(object.JSON(patch))), nil
	case argocd.IsApplicationSet(key):
		line, err := upsert(cluster, s.write.before, s.Patch)
		if err == nil {
			d.caution(oldCLI)
		}
		return line, err
	}
	return "", fmt.Errorf("argocd cannot change %s: %w", s.write.Key, errNoCommand)
}

// lacksProject reports whether the Application that a command would name has an error, and no project that was read.
func (d *draft) lacksProject(key object.Key) bool {
	app := cmp.Or(d.base.App(key), d.base.App(d.app))
	if app == nil || argocd.IsApplicationSet(key) {
		return false
	}
	_, read := d.base.Install(app.Key).Project(cmp.Or(app.Spec.Project, "default"))
	_, refused := app.Status.Condition(argocd.ConditionInvalidSpec, argocd.ConditionDeletion)
	return refused && !read
}

// upsert changes an ApplicationSet, which argocd cannot patch, by sending it back whole.
func upsert(cluster *snapshot.Cluster, set object.Object, patch []report.Operation) (string, error) {
	key := set.Key()
	if strings.Contains(set.Text("spec", "template", "spec", "project"), "{{") {
		return "", fmt.Errorf("argocd-server refuses %s, whose project is a template: %w", key, errNoCommand)
	}
	var program []string
	for _, op := range patch {
		if op.Op == "remove" && strings.HasPrefix(op.Path, "/metadata/") {
			return "", fmt.Errorf("argocd cannot remove a label or an annotation from %s: %w", key, errNoCommand)
		}
		program = append(program, asJQ(op))
	}
	program = append(program,
		"{apiVersion, kind, metadata: (.metadata | {name, namespace, labels, annotations, finalizers}), spec}")
	return fmt.Sprintf(`appset=$(%s) && printf '%%s' "$appset" | %s`,
		throughJQ(cluster, key, strings.Join(program, " | ")),
		argocdLine(cluster, "appset", "create", "--upsert", "/dev/stdin")), nil
}

// asJQ writes an operation as a jq filter. A failed test ends the program.
func asJQ(op report.Operation) string {
	path, value := jqPath(op.Path), string(op.Value)
	list, position := object.JSON(path[:len(path)-1]), path[len(path)-1]
	_, isIndex := position.(int)
	switch {
	case op.Op == "test":
		return fmt.Sprintf(`if %s then . else error("it has changed") end`, jqTest(op))
	case op.Op == "remove":
		return fmt.Sprintf("delpaths([%s])", object.JSON(path))
	case op.Op == "add" && position == "-":
		return fmt.Sprintf("getpath(%s) += [%s]", list, value)
	case op.Op == "add" && isIndex:
		return fmt.Sprintf("getpath(%s) |= .[:%d] + [%s] + .[%[2]d:]", list, position, value)
	}
	return fmt.Sprintf("setpath(%s; %s)", object.JSON(path), value)
}

func jqTest(op report.Operation) string {
	return fmt.Sprintf("getpath(%s) == %s", object.JSON(jqPath(op.Path)), op.Value)
}

// jqPath takes a number for a position in a list. Where it is a map's key, jq fails and nothing is changed.
func jqPath(pointer string) (path []any) {
	for _, token := range strings.Split(pointer, "/")[1:] {
		if index, err := strconv.Atoi(token); err == nil {
			path = append(path, index)
		} else {
			path = append(path, strings.NewReplacer("~1", "/", "~0", "~").Replace(token))
		}
	}
	return path
}

// throughJQ writes a pipeline that fails when a program gives false or an error for an Application or a set.
func throughJQ(cluster *snapshot.Cluster, key object.Key, program string) string {
	return argocdLine(cluster, phrase.Pick(argocd.IsApplication(key), "app", "appset"), "get", key.QualifiedName(),
		"-o", "json") + " | jq -en " + shellescape.Quote(printable("input | "+program))
}

// loginHolds is holds for a login, which can look only at Applications and sets.
func loginHolds(cluster *snapshot.Cluster, key object.Key, tests []report.Operation) string {
	if !argocd.IsApplication(key) && !argocd.IsApplicationSet(key) {
		return ""
	}
	var conditions []string
	for _, test := range tests {
		conditions = append(conditions, jqTest(test))
	}
	return throughJQ(cluster, key, strings.Join(conditions, " and "))
}

func loginRefresh(hub *snapshot.Cluster, app object.Key, hard bool) string {
	return argocdLine(hub, "app", "get", app.QualifiedName(), phrase.Pick(hard, "--hard-refresh", "--refresh"))
}

// loginSync starts the same operation as syncStep's patch. argocd-server refuses it while another runs.
func loginSync(app *analysis.App, sync argocd.SyncRequest, outOfSyncOnly bool, id string) (string, error) {
	words := []string{"app", "sync", app.Key.QualifiedName()}
	if sync.Prune {
		words = append(words, "--prune")
	}
	if outOfSyncOnly && len(app.Spec.SyncPolicy.SyncOptions) == 0 {
		words = append(words, "--apply-out-of-sync-only")
	}
	for _, key := range sync.Resources {
		if strings.Contains(key.Name, ":") {
			return "", fmt.Errorf("argocd app sync cannot select %s, whose name has a colon: sync it in the UI", key)
		}
		words = append(words, "--resource", key.Group+":"+key.Kind+":"+key.QualifiedName())
	}
	// Under automated sync argocd-server takes no revision, and a later commit is shipped anyway.
	if _, automated := app.Automated(app.Install.Version); !automated && len(sync.Revisions) > 0 {
		for i, revision := range sync.Revisions {
			words = append(words, "--revisions", revision, "--source-positions", strconv.Itoa(i+1))
		}
	} else if !automated && sync.Revision != "" {
		words = append(words, "--revision", sync.Revision)
	}
	return argocdLine(app.Model.Hub(), append(words, "--info", "plan="+id, "--async")...), nil
}
