package printers

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// The words that text, Markdown and scripts share. Nothing here is escaped yet.

const unchanged = "Nothing has been changed yet."

// join leaves out the parts that are empty.
func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(slices.Clone(parts), func(part string) bool { return part == "" }), separator)
}

// prefixed is nothing when text is.
func prefixed(prefix, text string) string { return phrase.Pick(text == "", "", prefix+text) }

func bracketed(text string) string { return phrase.Pick(text == "", "", "("+text+")") }

func each[T, U any](items []T, convert func(T) U) []U {
	converted := make([]U, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}

// grouped keeps the order in which each key first appears.
func grouped[T any, K comparable](items []T, key func(T) K) [][]T {
	var groups [][]T
	at := map[K]int{}
	for _, item := range items {
		i, seen := at[key(item)]
		if !seen {
			i, at[key(item)], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], item)
	}
	return groups
}

func timestamp(t time.Time) string {
	return phrase.Pick(t.IsZero(), "", t.UTC().Format("2006-01-02 15:04:05 UTC"))
}

func jqPath(pointer string) string {
	return phrase.Pick(pointer == "", "", object.FromPointer(pointer).String())
}

// identity drops what two references to one object may differ in.
func identity(ref report.Ref) report.Ref {
	return report.Ref{Group: ref.Group, Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name}
}

func objectName(ref report.Ref) string {
	return join(" ", ref.Kind, join("/", ref.Namespace, ref.Name))
}

func fieldName(ref report.Ref) string { return join(" ", objectName(ref), jqPath(ref.Path)) }

// written is where a reference is on disk or in Git.
func written(ref report.Ref) string {
	file := ref.File
	if file != "" && ref.Line > 0 {
		file = fmt.Sprintf("%s:%d", file, ref.Line)
	}
	repository := join(" ", ref.RepoURL, prefixed("at ", phrase.Revision(ref.Revision)))
	return join(" in ", cmp.Or(file, prefixed("path ", ref.SourcePath)), repository)
}

// place is all that a reference says, but its note.
func place(ref report.Ref) string {
	return join(", ", join(" ", fieldName(ref), prefixed("on ", ref.Cluster)), written(ref))
}

func qualified(app report.Application) string { return app.Namespace + "/" + app.Name }

// shortNames drops the namespace from Applications that all have the same one.
func shortNames(applications []string) []string {
	names := make([]string, len(applications))
	for i, application := range applications {
		namespace, name, found := strings.Cut(application, "/")
		if !found || !strings.HasPrefix(applications[0], namespace+"/") {
			return applications
		}
		names[i] = name
	}
	return names
}

func value(raw json.RawMessage) string {
	var compact bytes.Buffer
	if len(raw) == 0 {
		return "(absent)"
	} else if json.Compact(&compact, raw) != nil {
		return string(raw)
	}
	return compact.String()
}

// desiredLabel says where the desired value was seen.
func desiredLabel(app report.Application, field report.Field) string {
	switch {
	case field.Resource.Kind == "Application" && field.Resource.Name == app.Name:
		return "desired"
	case app.Evidence == report.EvidenceInferred:
		return "applied"
	}
	return "git"
}

func writer(field report.Field) string {
	who := cmp.Or(field.Writer, field.Manager)
	return phrase.Pick(who == "", "", join(" at ", who, timestamp(field.WrittenAt)))
}

func hidden(field report.Field) string {
	return phrase.Pick(field.State == report.Ignored, "hidden by a rule", "")
}

var fateWords = map[report.Fate]string{
	report.FateSelfHeal: "self-heal reverts it", report.FateNextSync: "the next sync reverts it",
	report.FateKept: "it stays", report.FateUnknown: "what happens next is unknown",
}

func fate(field report.Field) string { return cmp.Or(field.FateReason, fateWords[field.Fate]) }

// diffSources says where the desired state was read.
var diffSources = map[report.Evidence]string{
	report.EvidenceCache: "Argo CD's cache", report.EvidenceServer: "argocd-server",
	report.EvidenceInferred: "what was last applied", report.EvidenceNone: "nothing",
}

func revision(app report.Application) string {
	if len(app.Revisions) == 0 {
		return ""
	}
	followed := slices.DeleteFunc(slices.Clone(app.TargetRevisions), func(target string) bool {
		return slices.Contains(app.Revisions, target)
	})
	return join(" ", phrase.Revisions(slices.Compact(slices.Clone(app.Revisions))),
		bracketed(strings.Join(slices.Compact(followed), ", ")))
}

func status(app report.Application) string { return join(", ", app.SyncStatus, app.Health) }

func policy(sync report.AutoSync) string {
	switch sync.State {
	case "":
		return ""
	case report.AutoSyncOn:
		return "auto-sync on, self-heal " + phrase.Pick(sync.SelfHeal, "on", "off")
	}
	return "auto-sync " + phrase.Pick(strings.HasPrefix(string(sync.State), "blocked"), "blocked", string(sync.State))
}

func quiet(app report.Application) bool {
	return app.SyncStatus == "Synced" && (app.Health == "Healthy" || app.Health == "")
}

func manual(step report.Step) bool { return step.Command == "" && step.Diff == "" }

// edits says what a person must change for a step that has nothing to run.
func edits(step report.Step) []string {
	var changes []string
	for _, op := range step.Patch {
		list, appends := strings.CutSuffix(op.Path, "/-")
		at := object.FromPointer(op.Path)
		switch {
		case op.Op == "test":
		case op.Op == "remove":
			changes = append(changes, "remove "+at.String())
		case op.Op == "add" && appends:
			changes = append(changes, "append to "+jqPath(list)+": "+value(op.Value))
		case op.Op == "add" && len(at) > 0 && at[len(at)-1].InList:
			changes = append(changes, "insert at "+at.String()+": "+value(op.Value))
		default:
			changes = append(changes, "set "+at.String()+" to "+value(op.Value))
		}
	}
	return changes
}

// cautions adds what the fix's own flags say.
func cautions(fix report.Fix) []string {
	all := slices.Clone(fix.Cautions)
	if fix.Destructive {
		all = slices.Insert(all, 0, "destructive: this can delete objects, or lose live values")
	}
	if !fix.Simulated && len(fix.Steps) > 0 {
		all = append(all, "not all of its effect could be computed in advance")
	}
	return all
}

// fixKey is equal for the findings that share a fix.
func fixKey(fix report.Fix) string { return fix.Title + object.JSON(fix.Steps) }

func unreadLine(unread report.Unread) string { return join(": ", unread.What, unread.Reason) }

func deferredLine(deferred report.Deferred) string {
	return join(": ", join(" ", deferred.Code, bracketed(fieldName(deferred.Subject))), deferred.Reason)
}

// actionReason adds to an action's reason what a manual sync would do otherwise, and who would notice.
func actionReason(action report.Action, list func([]string) string) string {
	var otherwise string
	switch action.Manual {
	case "", action.Action:
	case report.EffectUnknown:
		otherwise = "what a manual sync would do is unknown"
	case report.EffectWait:
		otherwise = "a manual sync with pruning would wait for confirmation"
	default:
		otherwise = "a manual sync with pruning would " + string(action.Manual) + " it"
	}
	return join("; ", action.Reason, otherwise, prefixed("used by ", list(each(action.UsedBy, objectName))))
}

// untouched reports whether no sync does anything to the object.
func untouched(action report.Action) bool {
	return action.Action == report.EffectLeave && (action.Manual == "" || action.Manual == report.EffectLeave)
}

func destination(generated report.Generated) string {
	to := generated.Destination
	return join(" on ", prefixed("namespace ", to.Namespace), cmp.Or(to.Cluster, to.Name))
}

func element(generated report.Generated) string {
	return cmp.Or(generated.Element.Note, jqPath(generated.Element.Path))
}

// workTree says where a diff applies. One from a download has no checkout of the user's.
func workTree(step report.Step) string {
	return cmp.Or(step.Checkout, "a clone of "+step.Target.RepoURL)
}
