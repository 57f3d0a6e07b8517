//go:build e2e

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

const (
	// sampleHistories are the estates of an ordinary run. HISTORIES names others, as ESTATES does.
	sampleHistories = "1"
	actsInHistory   = 20
	// nearInTime is how far an entry may be from the write that it stands for.
	nearInTime = 4 * time.Second
)

// TestHistories plays random commits, syncs, rollbacks and deletions in a random estate. Each write that history then
// gives, without a log, must be in the audit log.
func TestHistories(t *testing.T) {
	t.Parallel()
	seeds := estateSeeds(t, cmp.Or(os.Getenv("HISTORIES"), sampleHistories))
	ForEachVersion(t, func(t *testing.T, version string) {
		l := startEstateLab(t, version)
		var claims, untrue, writes, recovered atomic.Int64
		t.Cleanup(func() {
			t.Logf("%d estates: %d entries about writes, %d false; %d of %d writes recovered", len(seeds),
				claims.Load(), untrue.Load(), recovered.Load(), writes.Load())
		})
		for _, seed := range seeds {
			t.Run(fmt.Sprint("history-", seed), func(t *testing.T) {
				t.Parallel()
				e := newEstate(t, l, seed)
				e.generate()
				e.deploy()
				e.Login()
				// A sync that fails is a part of history too, and its retries take minutes.
				e.syncWillFail = true
				for range actsInHistory {
					e.drawAct()
					e.settle()
				}
				made := slices.DeleteFunc(e.changes(), isOutsideHistory)
				found := map[int]bool{}
				for _, entry := range e.history("--repo", e.Repo) {
					if verbsOfEntry[entry.Type] == nil {
						continue
					}
					matched := slices.IndexFunc(made, func(c change) bool { return e.bearsOut(c, entry, found) })
					if matched >= 0 {
						found[made[matched].position] = true
					}
					if entry.Type == report.EventJoined || entry.Type == report.EventApplied {
						continue // neither says that anything changed
					}
					claims.Add(1)
					if matched < 0 || !e.touches(entry) {
						untrue.Add(1)
						t.Errorf("false: %s", asJSON(entry))
					}
				}
				for _, c := range made {
					if !found[c.position] {
						t.Logf("missed: %s %s %s %s", c.time.Format(time.TimeOnly), c.verb, c.objectID, c.paths)
					}
				}
				writes.Add(int64(len(made)))
				recovered.Add(int64(len(found)))
				e.checkDeletionsByLog(t, made)
			})
		}
	})
}

// drawAct does one thing that a team does in a day.
func (e *estate) drawAct() {
	live := e.applications()
	if len(live) == 0 || e.chance(40) {
		e.drawEdit()
		e.push()
		e.refreshSets()
		return
	}
	app := oneOf(e, live...)
	kind, name := "ConfigMap", oneOf(e, "settings", "legacy")
	acts := [][]string{
		{"argocd", "app", "sync", app.name(), "--async"},
		{"argocd", "app", "sync", app.name(), "--async", "--prune"},
		{"argocd", "app", "sync", app.name(), "--async", "--prune"},
		{"argocd", "app", "sync", app.name(), "--async", "--dry-run", "--prune"},
		{"argocd", "app", "sync", app.name(), "--async", "--resource", ":" + kind + ":" + name},
		{"argocd", "app", "rollback", app.name(), "--timeout", "20", oneOf(e, "--prune", "--prune=false")},
		{"argocd", "app", "rollback", app.name(), "--timeout", "20", "--prune"},
		{"argocd", "app", "delete-resource", app.name(), "--kind", kind, "--resource-name", name},
		{"kubectl", "delete", kind, name, "--namespace", app.name()},
	}
	if app.name() != e.Name+"-root" {
		acts = append(acts,
			[]string{"argocd", "app", "delete", app.name(), "--yes", oneOf(e, "--cascade", "--cascade=false")})
	}
	act := oneOf(e, acts...)
	// Argo CD refuses some, such as a rollback under automated sync.
	status := e.Run(act[0], act[1:]...).Status
	e.logf("%s: %s: status %d", time.Now().UTC().Format(time.TimeOnly), strings.Join(act, " "), status)
}

// history returns the estate's entries in the history of all Applications.
func (e *estate) history(flags ...string) []report.Entry {
	var answer report.Report
	e.ask(append([]string{"history", "--all-namespaces"}, flags...))
	e.check(json.Unmarshal(e.report, &answer))
	return slices.DeleteFunc(answer.History, func(entry report.Entry) bool {
		return !strings.Contains(entry.Resource.Namespace+"/"+entry.Resource.Name, e.Name)
	})
}

// isOutsideHistory is true of what no Application manages, and of hooks.
func isOutsideHistory(c change) bool {
	return slices.Contains([]string{"namespaces", "replicasets", "endpoints", "serviceaccounts"}, c.resource) ||
		strings.HasPrefix(c.name, hookPrefix)
}

// verbsOfEntry has the writes that an entry of each type may stand for. A field also changes when its object is
// replaced.
var verbsOfEntry = map[report.EventType][]string{
	report.EventCreated: {"create"},
	report.EventJoined:  {"create"},
	report.EventDeleted: {"delete"},
	report.EventChanged: {"update", "create"},
	report.EventApplied: {"update"},
}

// bearsOut reports whether a write is the one that an entry tells of. used has the writes that others have told of.
func (e *estate) bearsOut(c change, entry report.Entry, used map[int]bool) bool {
	id := objectID{strings.ToLower(entry.Resource.Kind) + "s", entry.Resource.Namespace, entry.Resource.Name}
	inTime := c.time.After(cmp.Or(entry.Earliest, entry.Time).Add(-nearInTime)) &&
		c.time.Before(cmp.Or(entry.Latest, entry.Time).Add(nearInTime))
	if c.objectID != id || !inTime || !slices.Contains(verbsOfEntry[entry.Type], c.verb) {
		return false
	}
	if entry.Type != report.EventChanged {
		return !used[c.position] || entry.Type == report.EventCreated
	}
	if entry.Redacted {
		return true
	}
	var claimed any
	if entry.After != nil {
		e.check(json.Unmarshal(entry.After, &claimed))
	}
	after := atPointer(c.after, entry.Path)
	return includes(after, claimed) && !reflect.DeepEqual(after, atPointer(c.before, entry.Path))
}

func atPointer(m manifest, pointer string) any {
	value := any(map[string]any(m))
	for _, step := range strings.Split(pointer, "/")[1:] {
		if items, isList := value.([]any); isList {
			value = nil
			if at, err := strconv.Atoi(step); err == nil && at < len(items) {
				value = items[at]
			}
		} else {
			fields, _ := value.(map[string]any)
			value = fields[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
		}
	}
	return value
}

// includes reports whether a stored value is a claimed one, but for what the API server and the controllers add or
// drop.
func includes(stored, claimed any) bool {
	fields, isMap := claimed.(map[string]any)
	if !isMap {
		empty, isEmptyMap := stored.(map[string]any)
		return reflect.DeepEqual(stored, claimed) || (claimed == nil && isEmptyMap && len(empty) == 0)
	}
	storedFields, _ := stored.(map[string]any)
	for name, field := range fields {
		if !includes(storedFields[name], field) {
			return false
		}
	}
	return true
}

// touches reports whether the commit that an entry blames, if any, changed the object's file or a declaration above it.
func (e *estate) touches(entry report.Entry) bool {
	if entry.Commit == nil {
		return true
	}
	files := e.Git("show", "--format=", "--name-only", "--no-renames", entry.Commit.Revision)
	return strings.Contains(files, "/"+entry.Resource.Name+".yaml") || strings.Contains(files, "root/") ||
		(entry.Type != report.EventChanged && strings.Contains(files, "envs/"))
}

// checkDeletionsByLog checks that, with the audit log, every deleted object is in the history.
func (e *estate) checkDeletionsByLog(t *testing.T, made []change) {
	entries := e.history("--repo", e.Repo, "--log", e.Lab.AuditLog())
	known := func(c change) bool {
		return slices.ContainsFunc(entries, func(entry report.Entry) bool {
			return entry.Resource.Namespace == c.namespace && entry.Resource.Name == c.name
		})
	}
	for _, c := range made {
		told := func(entry report.Entry) bool { return entry.Type == report.EventDeleted && e.bearsOut(c, entry, nil) }
		if c.verb == "delete" && c.resource != "applications" && known(c) && !slices.ContainsFunc(entries, told) {
			t.Errorf("with the log, the deletion of %s at %s is missed", c.objectID, c.time.Format(time.TimeOnly))
		}
	}
}
