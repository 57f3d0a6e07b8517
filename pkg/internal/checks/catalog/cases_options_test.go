package catalog_test

import (
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func withOptions(version, list, annotation string, overlays ...string) sceneMaker {
	return func(t *testing.T) *testutil.Scene {
		s := testutil.New(t, append(overlays, "spec: {syncPolicy: {syncOptions: ["+list+"]}}")...).Version(version)
		return s.Deploy(testutil.Deployment, `metadata: {annotations: {argocd.argoproj.io/sync-options: "`+
			annotation+`"}}`)
	}
}

func listing(list string, overlays ...string) sceneMaker {
	return withOptions("3.2", list, "", overlays...)
}

func annotated(annotation string) sceneMaker { return withOptions("3.2", "", annotation) }

func lastApplied(spec string) string {
	return `metadata: {annotations: {kubectl.kubernetes.io/last-applied-configuration: '{"spec": ` + spec + `}'}}`
}

const firstOption = "/spec/syncPolicy/syncOptions/0"

var optionCases = []codeCase{
	{
		code: "option-unknown", name: "letter case", scene: listing("createNamespace=True"), subject: firstOption,
		patch: `"CreateNamespace=true"`,
	},
	{
		code: "option-unknown", name: "spaces", scene: listing(`"ServerSideApply = true"`),
		patch: `"ServerSideApply=true"`,
	},
	{
		code: "option-unknown", name: "two in one", scene: listing(`"CreateNamespace=true,PruneLast=true"`),
		patch: `"CreateNamespace=true"; add /spec/syncPolicy/syncOptions/- "PruneLast=true"`,
	},
	{
		code: "option-unknown", name: "the manual's spelling", scene: listing("DisableClientSideApplyMigration=true"),
		patch: `"ClientSideApplyMigration=false"`,
	},
	{code: "option-unknown", name: "the default spelt out", scene: listing("Validate=true"), severity: report.Info},
	{code: "option-unknown", name: "Prune=true", scene: listing("Prune=true", "spec: {syncPolicy: {automated: {}}}")},
	{
		code: "option-unknown", name: "in an annotation", scene: annotated("Validate=false, prune=false"),
		patch: `"Validate=false,Prune=false"`,
	},
	{
		code: "option-unknown", name: "no opting out of Replace",
		scene: withOptions("3.2", "Replace=true", "Replace=false"),
	},
	{code: "option-misplaced", name: "Force", scene: listing("Force=true"), patch: "remove " + firstOption},
	{
		code: "option-misplaced", name: "a compare option", scene: listing("ServerSideDiff=true"),
		patch: `"argocd.argoproj.io/compare-options":"ServerSideDiff=true"`,
	},
	{
		code: "option-misplaced", name: "on a resource", scene: annotated("RespectIgnoreDifferences=true"),
		patch: `syncOptions/- "RespectIgnoreDifferences=true"`,
	},
	{
		code: "option-misplaced", name: "on the live object", scene: edited(annotated(""), "kubectl-annotate",
			"/metadata/annotations/argocd.argoproj.io~1sync-options", "Replace=true"),
	},
	{
		code: "option-misplaced", name: "not on the live object yet", severity: report.Warning,
		scene: then(annotated(""), func(s *testutil.Scene) {
			s.Commit("/metadata/annotations/argocd.argoproj.io~1sync-options", "Prune=false")
		}),
	},
	{code: "option-unsupported", name: "Prune on 3.2", scene: listing("Prune=false")},
	{code: "option-unsupported", name: "Prune on 3.4", scene: withOptions("3.4", "Prune=false", ""), quiet: true},
	{
		code: "option-unsupported", name: "skipping the dry run on 2.14",
		scene: withOptions("2.14", "SkipDryRunOnMissingResource=true", ""),
	},
	{
		code: "option-unsupported", name: "enabled on 2.14", patch: "remove /spec/syncPolicy/automated",
		scene: withOptions("2.14", "", "", "spec: {syncPolicy: {automated: {}}}",
			lastApplied(`{"syncPolicy": {"automated": {"enabled": false}}}`)),
	},
	{
		code: "option-shadowed", name: "Replace", scene: listing("ServerSideApply=true, Replace=true"),
		subject: firstOption,
	},
	{
		code: "option-shadowed", name: "propagation",
		scene: listing("PrunePropagationPolicy=orphan, PrunePropagationPolicy=background"),
		patch: "remove " + firstOption,
	},
	{
		code: "option-shadowed", name: "Force under server-side apply",
		scene: withOptions("3.6", "ServerSideApply=true", "Force=true"),
	},
	{
		code: "option-shadowed", name: "one resource replaced on purpose",
		scene: withOptions("3.2", "ServerSideApply=true", "Replace=true"), quiet: true,
	},
	{code: "option-destructive", name: "recreates", scene: withOptions("3.2", "Replace=true", "Force=true")},
	{
		code: "option-destructive", name: "a Job", quiet: true,
		scene: func(t *testing.T) *testutil.Scene {
			return testutil.New(t).
				Deploy(`{apiVersion: batch/v1, kind: Job, metadata: {name: migrate,
    annotations: {argocd.argoproj.io/sync-options: "Replace=true,Force=true"}}}`)
		},
	},
	{
		code: "option-destructive", name: "migration", scene: edited(listing("ServerSideApply=true"),
			"kubectl-client-side-apply", "/spec/paused", true), patch: "ClientSideApplyMigration=false",
	},
	{
		code: "option-destructive", name: "kubectl's own migration", patch: "add /spec/paused true",
		scene: then(withOptions("2.14", "ServerSideApply=true", ""), func(s *testutil.Scene) {
			s.Edit("kubectl-client-side-apply", "/spec/paused", true).
				Edit("kubectl-client-side-apply",
					"/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration", "{}")
		}),
	},
	{
		code: "option-dropped", name: "its own options", scene: listing("PruneLast=true",
			"status: {operationState: {phase: Succeeded, operation: {sync: {syncOptions: [Replace=true]}}}}"),
	},
	{
		code: "option-dropped", name: "perhaps added since",
		scene: listing("PruneLast=true", "status: {operationState: {phase: Succeeded}}"), severity: report.Info,
	},
	{
		code: "field-unknown", name: "one level up", scene: listing("",
			lastApplied(`{"ignoreDifference": [{"kind": "Service"}]}`)), patch: "add /spec/ignoreDifferences",
	},
	{
		code: "field-unknown", name: "beside the real list", scene: listing("PruneLast=true",
			lastApplied(`{"syncOptions": ["Validate=false"]}`)), patch: `/- "Validate=false"`,
	},
	{
		code: "field-unknown", name: "mended since",
		scene: listing("PruneLast=true", lastApplied(`{"syncOptions": ["PruneLast=true"]}`)), quiet: true,
	},
}
