package engine

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/analysis/owners"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/fix"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/kinds"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/phrase"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/checkout"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/source/manifests"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

// FilesInput is manifests to check with no cluster.
type FilesInput struct {
	Documents []manifests.Document
	Problems  []manifests.Problem
	// Paths are the files and folders that the user named.
	Paths []string
	// Homes are the checkouts that contain those paths.
	Homes   []*checkout.Checkout
	Version argocd.Version
	// Catalog and Projects are nil unless a cluster was asked for them.
	Catalog  *kinds.Catalog
	Projects []object.Object
	// ProjectHidden, if set, reports whether a project may exist although Projects lacks it.
	ProjectHidden func(name string) bool
	// Checkouts are the repositories that the manifests refer to.
	Checkouts []*checkout.Checkout
	Renderer  source.Renderer
	Suppress  []string
}

// Files is Check for manifests. Each is checked alone, because overlays repeat the same names.
func Files(in FilesInput) (*report.Report, error) {
	in = in.withChildren()
	r, err := eachManifest(in, func(q *request, _ int) {
		q.withPolicy = true
		q.check()
	})
	if err != nil {
		return nil, err
	}
	checked := phrase.Count(len(in.Documents), "manifest")
	if !in.Version.Known() {
		checked += ", for Argo CD " + argocd.Newest.Release()
	}
	r.Summary = checkSummary(r, checked)
	return r, nil
}

// FixFiles is Fix for manifests.
func FixFiles(in FilesInput, destructive bool) (*report.Report, error) {
	plans := make([]fix.InFile, len(in.Documents))
	flags := make([][]string, len(in.Documents))
	r, err := eachManifest(in, func(q *request, at int) {
		flags[at] = q.plan(q.runChecks(configuration), fix.Preferences{Destructive: destructive})
		plans[at] = fix.InFile{Document: in.Documents[at], Fixes: q.report.Fixes}
	})
	if err == nil {
		r.Fixes = append(r.Fixes, fix.WithDiffs(plans, slices.Concat(in.Checkouts, in.Homes))...)
		r.Summary = planSummary(r, slices.Compact(slices.Concat(flags...)))
	}
	return r, err
}

// eachManifest runs a question on every manifest that has something to check, in parallel, and joins the reports.
func eachManifest(in FilesInput, ask func(q *request, at int)) (*report.Report, error) {
	r := reportProblems(in.Problems)
	if len(in.Documents) == 0 && len(r.Unread) == 0 {
		return nil, errors.New(strings.Join(append([]string{"no manifests were found"}, r.Notices...), "; "))
	}
	noteNewerRelease(r, in.Version)
	snapshots := newOfflineSnapshots(in)
	graphs := make([]*owners.Graph, len(in.Documents))
	failures := make([]error, len(in.Documents))
	inParallel(len(graphs), func(_ *analysis.Cache, at int) {
		graphs[at], failures[at] = snapshots.graphOf(in.Documents[at])
	})
	for at, document := range in.Documents {
		if failures[at] != nil {
			r.Unread = append(r.Unread, unreadManifest(document, failures[at]))
			graphs[at] = nil
		} else if graphs[at] != nil {
			snapshots.declare(document, graphs[at])
		}
	}
	parts := make([]*report.Report, len(graphs))
	inParallel(len(graphs), func(cache *analysis.Cache, at int) {
		if graphs[at] != nil {
			parts[at] = newReport()
			q := newRequestOn(analysis.NewModel(graphs[at], cache), in.Suppress, parts[at])
			ask(q, at)
			q.noteUnfetched()
		}
	})
	for _, part := range parts {
		if part != nil {
			r.Applications = append(r.Applications, part.Applications...)
			r.Findings = append(r.Findings, part.Findings...)
			r.Deferred = append(r.Deferred, part.Deferred...)
			r.Unread = append(r.Unread, part.Unread...)
		}
	}
	slices.SortStableFunc(r.Findings, func(a, b report.Finding) int {
		return cmp.Or(worseFirst(a.Severity, b.Severity), strings.Compare(a.Subject.File, b.Subject.File),
			a.Subject.Line-b.Subject.Line)
	})
	return r, nil
}

// inParallel calls work for each index below count, on every core. Each worker has its own cache.
func inParallel(count int, work func(cache *analysis.Cache, at int)) {
	var next atomic.Int64
	var workers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		workers.Go(func() {
			cache := analysis.NewCache()
			for at := next.Add(1) - 1; at < int64(count); at = next.Add(1) - 1 {
				work(cache, int(at))
			}
		})
	}
	workers.Wait()
}

// reportProblems starts a report with what could not be read, and one line for all that was skipped.
func reportProblems(problems []manifests.Problem) *report.Report {
	r := newReport()
	var skipped []string
	for _, problem := range problems {
		if problem.Skipped {
			skipped = append(skipped, problem.File)
		} else {
			line := ""
			if problem.Line > 0 {
				line = fmt.Sprintf(":%d", problem.Line)
			}
			where := problem.File + line
			r.Unread = append(r.Unread, report.Unread{What: where, Reason: problem.Reason})
		}
	}
	skipped = slices.Compact(skipped)
	if len(skipped) > 0 {
		r.Notices = append(r.Notices,
			fmt.Sprintf("skipped %s, as unrendered templates or not Argo CD's: %s; for a chart of "+
				"Applications, name the Application that renders it, and pass --repo",
				phrase.Count(len(skipped), "file"), phrase.List(skipped)))
	}
	return r
}

func unreadManifest(document manifests.Document, err error) report.Unread {
	at := object.At("kind")
	mismatch := argocd.Schema(document.Object.Key().Kind).
		TypeMismatch(map[string]any(document.Object))
	if mismatch != nil {
		at = mismatch.Path
	}
	return report.Unread{What: fmt.Sprintf("%s:%d", document.File, document.Line(at)), Reason: err.Error()}
}

// noteUnfetched lists the repositories that --fetch did not get, whose paths therefore went unchecked.
func (q *request) noteUnfetched() {
	if !q.model.Fetches() {
		return
	}
	for _, s := range q.subjects {
		sources := q.model.Sources(s.App.App)
		if len(sources) > 0 && sources[0].Files.FetchFailure != nil && !argocd.Templated(s.Doc["spec"]) {
			q.report.Unread = append(q.report.Unread, report.Unread{
				What:   "the sources of " + s.Key.Name,
				Reason: sources[0].Files.FetchFailure.Error(),
			})
		}
	}
}
