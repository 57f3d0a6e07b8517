// Package syncwindow works out whether a project's sync windows let an Application sync.
package syncwindow

import (
	"fmt"
	"slices"
	"time"

	"github.com/argoproj/argo-cd/v2/pkg/apis/application/v1alpha1"
	"github.com/argoproj/argo-cd/v2/util/settings"
	"github.com/robfig/cron/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/yaml"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
)

// State is what an Application's sync windows allow at one moment.
type State struct {
	Closed bool
	// Manual is set when closed windows still let a manual sync through.
	Manual bool
	// Opens is zero when no opening is in sight.
	Opens  time.Time
	Reason string
}

// window is a sync window that applies to an Application. Argo CD's own test of a window reads the
// wall clock, so the times are worked out here, from the same parser.
type window struct {
	argocd.SyncWindow
	project  string
	matched  []string
	schedule cron.Schedule
	length   time.Duration
	zone     *time.Location
}

// For returns what an Application's sync windows allow at a moment. It returns false when its project was not read.
// Mirrors Matches and CanSync in pkg/apis/application/v1alpha1/types.go.
func For(app *argocd.Application, install *argocd.Install, now time.Time) (State, bool) {
	project, found := install.Project(app.Spec.Project)
	if !found {
		return State{}, false
	}
	var windows []window
	for _, holder := range append(Inherited(project, install), project) {
		for _, written := range holder.Spec.SyncWindows {
			w := window{SyncWindow: written, project: holder.Metadata.Name, matched: matchedSelectors(written, app)}
			if len(w.matched) == 0 {
				continue
			}
			if err := w.parse(); err != nil {
				reason := fmt.Sprintf("%s cannot be parsed (%v), which blocks every sync", w, err)
				return State{Closed: true, Reason: reason}, true
			}
			windows = append(windows, w)
		}
	}
	blocking := blockers(windows, now)
	if len(blocking) == 0 {
		return State{}, true
	}
	first := blocking[0]
	status := "not open"
	if first.Kind == "deny" {
		status = "active"
	}
	reason := fmt.Sprintf("%s is %s, and matches through %s", first, status, phrase.List(first.matched))
	selectors := min(len(first.Applications), 1) + min(len(first.Clusters), 1) + min(len(first.Namespaces), 1)
	if len(first.matched) < selectors {
		reason += ", for want of andOperator"
	}
	blocksManual := slices.ContainsFunc(blocking, func(w window) bool { return !w.ManualSync })
	return State{
		Closed: true,
		Manual: !blocksManual,
		Opens:  opening(windows, now),
		Reason: reason,
	}, true
}

// GlobalProjects returns argocd-cm's list of projects that others inherit from.
func GlobalProjects(install *argocd.Install) []settings.GlobalProjectSettings {
	var globals []settings.GlobalProjectSettings
	if list := install.Setting("globalProjects"); list != "" {
		_ = yaml.Unmarshal([]byte(list), &globals) // Argo CD too takes a broken list for none
	}
	return globals
}

// Inherited returns the global projects that apply to a project. Under an Argo CD login it adds one more, which permits
// the repositories and clusters that are scoped to the project.
func Inherited(project argocd.Project, install *argocd.Install) []argocd.Project {
	inherited := added(project.Metadata.Name, install)
	for _, global := range GlobalProjects(install) {
		selector, err := metav1.LabelSelectorAsSelector(&global.LabelSelector)
		holder, found := install.Project(global.ProjectName)
		if err != nil || !found || global.ProjectName == project.Metadata.Name {
			continue
		}
		if selector.Matches(labels.Set(project.Metadata.Labels)) {
			inherited = append(inherited, holder)
		}
	}
	return inherited
}

// matchedSelectors describes the selectors of a window that match an Application. It returns nil when the window does
// not apply. Argo CD's code only says whether a whole window matches, so it is asked about each selector alone.
func matchedSelectors(w argocd.SyncWindow, app *argocd.Application) []string {
	typed := &v1alpha1.Application{ObjectMeta: metav1.ObjectMeta{Name: app.Key.Name}}
	to := app.Spec.Destination
	typed.Spec.Destination = v1alpha1.ApplicationDestination{Server: to.Server, Name: to.Name, Namespace: to.Namespace}
	var matched []string
	for _, selector := range []struct {
		name     string
		patterns []string
		alone    v1alpha1.SyncWindow
	}{
		{"applications", w.Applications, v1alpha1.SyncWindow{Applications: w.Applications}},
		{"clusters", w.Clusters, v1alpha1.SyncWindow{Clusters: w.Clusters}},
		{"namespaces", w.Namespaces, v1alpha1.SyncWindow{Namespaces: w.Namespaces}},
	} {
		if (&v1alpha1.SyncWindows{&selector.alone}).Matches(typed).HasWindows() {
			matched = append(matched, fmt.Sprintf("%s %q", selector.name, selector.patterns))
		} else if w.AndOperator && len(selector.patterns) > 0 {
			return nil
		}
	}
	return matched
}

func (w window) String() string {
	return fmt.Sprintf("project %s's %s window (%q for %s)", w.project, w.Kind, w.Schedule, w.Duration)
}

// parse reads the window's schedule, time zone and duration. An unknown zone counts as UTC.
func (w *window) parse() (err error) {
	parser := cron.NewParser(cron.Minute | cron.Hour | cron.Dom | cron.Month | cron.Dow)
	w.schedule, err = parser.Parse(w.Schedule)
	if err != nil {
		return err
	}
	w.zone, err = time.LoadLocation(w.TimeZone)
	if err != nil {
		w.zone = time.UTC
	}
	w.length, err = time.ParseDuration(w.Duration)
	return err
}

// nextStart returns the window's first start after a moment. Like Argo CD, it keeps the zone's present offset, and so
// ignores a change to or from summer time.
func (w window) nextStart(after time.Time) time.Time {
	_, offset := after.In(w.zone).Zone()
	return w.schedule.Next(after.In(time.FixedZone("", offset))).UTC()
}

func (w window) active(at time.Time) bool { return w.nextStart(at.Add(-w.length)).Before(at) }

// blockers returns the active deny windows or, when no allow window is open, all the allow windows.
func blockers(windows []window, at time.Time) []window {
	var denies, allows []window
	allowed := false
	for _, w := range windows {
		switch {
		case w.Kind == "deny" && w.active(at):
			denies = append(denies, w)
		case w.Kind == "allow":
			allows = append(allows, w)
			allowed = allowed || w.active(at)
		}
	}
	if len(denies) > 0 || allowed {
		return denies
	}
	return allows
}

// opening returns when syncs are next allowed, or the zero time if that is not in sight. It steps from one start or end
// of a window to the next, until nothing blocks.
func opening(windows []window, now time.Time) time.Time {
	const maxSteps = 100
	at := now
	for range maxSteps {
		blocking := blockers(windows, at.Add(time.Second))
		if len(blocking) == 0 {
			return at
		}
		var ends []time.Time
		for _, w := range blocking {
			ends = append(ends, w.blocksUntil(at))
		}
		at = slices.MinFunc(ends, time.Time.Compare)
	}
	return time.Time{}
}

// blocksUntil returns the next moment at which a window that blocks now may stop doing so.
func (w window) blocksUntil(now time.Time) time.Time {
	next := w.nextStart(now)
	if w.Kind != "deny" {
		return next
	}
	end := w.nextStart(now.Add(time.Second - w.length)).Add(w.length)
	if next.After(end) {
		return end
	}
	return next.Add(w.length) // it starts again before it ends
}

// String says why syncs are blocked, until when, and how to get past it.
func (s State) String() string {
	until := "no opening is in sight"
	if !s.Opens.IsZero() {
		until = "syncs resume at " + s.Opens.UTC().Format(time.RFC3339)
	}
	manual := "blocked too"
	if s.Manual {
		manual = "allowed"
	}
	return fmt.Sprintf("%s; %s, and a manual sync is %s", s.Reason, until, manual)
}
