// Package engine answers each command from a snapshot. It touches no cluster and no clock, so a
// live run, a replay and a folder of manifests all go through the same code.
package engine

import (
	"fmt"
	"slices"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/checks"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// SuppressAnnotation lists, with commas, the codes not to report for an object.
const SuppressAnnotation = "argo-why.io/suppress"

// fleetSize is how many Applications make a fleet, whose report leaves out the bulkiest details.
const fleetSize = 20

// Input is what a command is asked about.
type Input struct {
	Snapshot  *snapshot.Snapshot
	Checkouts []*checkout.Checkout
	// Renderer is needed only with Checkouts.
	Renderer source.Renderer
	// Files holds the Applications and ApplicationSets that are known only from the files of -f.
	Files map[object.Key]manifests.Document
	// Unnamed is set when the user named no target, and so asks about a whole install.
	Unnamed bool
	// Suppress lists codes not to report.
	Suppress []string
	// Cache may be nil. It keeps what was computed, for when the question is run again.
	Cache *analysis.Cache
	// Progress, if set, is told in a few words what is being worked on.
	Progress func(text string)
}

// request is the state of one run of a command: what it is asked about, and the report that it builds.
type request struct {
	model    *analysis.Model
	subjects []subject
	sets     []*argocd.ApplicationSet
	suppress []string
	report   *report.Report
	// everyFix lifts the limit on how many findings of a fleet get their fixes tried.
	everyFix bool
	// withPolicy includes the checks of argocd-rbac-cm.
	withPolicy bool
	progress   func(text string)
	// checked has the findings of the Applications of a fleet that were checked ahead of the others.
	checked map[*analysis.App][]checks.Finding
}

// subject is an Application that was asked about, perhaps by way of one of its objects.
type subject struct {
	*analysis.App
	// via is empty when the Application was named. Otherwise it leads from the object that Argo CD manages down to the
	// one that was named, such as from a Deployment to a Pod.
	via []object.Key
}

func newReport() *report.Report {
	return &report.Report{
		APIVersion:   report.APIVersion,
		Kind:         report.Kind,
		Applications: []report.Application{},
		Findings:     []report.Finding{},
		Fixes:        []report.Fix{},
		Deferred:     []report.Deferred{},
		Unread:       []report.Unread{},
		Notices:      []string{},
		Unmanaged:    []report.Unmanaged{},
		Generated:    []report.Generated{},
		Differences:  []report.Difference{},
		History:      []report.Entry{},
		Reach:        []report.Reach{},
		Codes:        []report.Code{},
	}
}

func newModel(in Input) *analysis.Model {
	graph := owners.New(in.Snapshot, in.Checkouts, in.Renderer)
	graph.Files = in.Files
	return analysis.NewModel(graph, in.Cache)
}

func newRequest(in Input) *request {
	q := newRequestOn(newModel(in), in.Suppress, newReport())
	q.progress = in.Progress
	return q
}

func newRequestOn(model *analysis.Model, suppress []string, into *report.Report) *request {
	q := &request{model: model, suppress: suppress, report: into}
	graph := model.Graph
	seen := map[object.Key]bool{}
	ask := func(key object.Key, via []object.Key) {
		if !seen[key] {
			seen[key] = true
			q.subjects = append(q.subjects, subject{App: q.model.Analyze(key), via: via})
		}
	}
	for _, target := range graph.Snapshot.Targets {
		if set := graph.Set(target.Owner); set != nil {
			q.sets = append(q.sets, set)
			for _, child := range slices.SortedFunc(slices.Values(graph.Children(set.Key)),
				func(a, b *snapshot.App) int { return a.Key.Compare(b.Key) }) {
				ask(child.Key, nil)
			}
		} else if graph.App(target.Owner) != nil {
			ask(target.Owner, target.Via)
		} else if len(target.Via) > 0 {
			into.Unmanaged = append(into.Unmanaged, report.Unmanaged{
				Resource: owners.Ref(target.Via[len(target.Via)-1], nil),
				Reason:   target.Unmanaged,
			})
		}
	}
	for _, unread := range graph.Snapshot.Unread {
		into.Unread = append(into.Unread, unread.Unread)
	}
	for _, install := range graph.Snapshot.Installs {
		noteNewerRelease(into, install.Version)
	}
	return q
}

// noteNewerRelease says when Argo CD is newer than any release whose behaviour is known.
func noteNewerRelease(r *report.Report, version argocd.Version) {
	notice := fmt.Sprintf("Argo CD %s is newer than this plugin knows, and is taken to behave as %s does",
		version.Release(), argocd.Newest.Release())
	if version.IsBeyondNewest() && !slices.Contains(r.Notices, notice) {
		r.Notices = append(r.Notices, notice)
	}
}

// working reports progress, such as "checking web: 2 of 5".
func (q *request) working(doing string, app object.Key, done, total int) {
	if q.progress != nil {
		position := ""
		if total > 1 {
			position = fmt.Sprintf(": %d of %d", done+1, total)
		}
		q.progress(doing + " " + app.Name + position)
	}
}

// fleet reports whether there are so many subjects that the report leaves out details.
func (q *request) fleet() bool { return len(q.subjects) > fleetSize }

// wanted reports whether a finding is not suppressed, by a flag or by an annotation on the Application, its
// ApplicationSet or the object itself. app is nil for a finding about an ApplicationSet alone.
func (q *request) wanted(app *analysis.App, finding checks.Finding) bool {
	annotatable := []object.Object{q.model.Doc(finding.Subject.Key)}
	if app != nil {
		annotatable = append(annotatable, app.Doc)
		if app.Set != nil {
			annotatable = append(annotatable, app.Set.Doc)
		}
		if resource := app.Resource(finding.Subject.Key); resource != nil {
			annotatable = append(annotatable, resource.Target)
		}
	}
	annotated := slices.ContainsFunc(annotatable, func(o object.Object) bool {
		return argocd.HasAnnotationOption(o, SuppressAnnotation, finding.Code.Name)
	})
	return !annotated && !slices.Contains(q.suppress, finding.Code.Name)
}
