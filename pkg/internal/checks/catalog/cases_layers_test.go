package catalog_test

import (
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/testutil"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func excepting(version, entry string, overlays ...string) sceneMaker {
	return func(t *testing.T) *testutil.Scene {
		return testutil.New(t).Version(version).
			Generate(append(overlays, "spec: {ignoreApplicationDifferences: ["+entry+"]}")...)
	}
}

func underController(params map[string]string, overlay string) sceneMaker {
	return func(t *testing.T) *testutil.Scene {
		s := testutil.New(t).Generate(overlay)
		s.Install.Params = params
		return s
	}
}

func pausedWith(record string, overlays ...string) sceneMaker {
	return func(t *testing.T) *testutil.Scene {
		return testutil.New(t, append(overlays, `metadata: {annotations: {argo-why.io/pause: '`+record+`'}}`)...)
	}
}

const (
	exceptedPointer  = "/spec/ignoreApplicationDifferences/0/jsonPointers/0"
	exceptsAutomated = "{jsonPointers: [/spec/syncPolicy/automated]}"
	exceptsSelfHeal  = "{jsonPointers: [/spec/syncPolicy/automated/selfHeal]}"
	templateInfo     = "spec: {template: {spec: {info: [{name: owner, value: shop}]}}}"
	createOnly       = "spec: {syncPolicy: {applicationsSync: create-only}}"
	rollingStrategy  = "spec: {strategy: {type: RollingSync, rollingSync: {steps: [{}]}}}"
	recordOfPause    = `{"format": 1, "by": "ann", "reason": "drill", "at": "2026-03-01T00:00:00Z", "automated": {}`
)

var layerCases = []codeCase{
	{
		code: "appset-exception-in-list", name: "a pointer", subject: exceptedPointer, patch: `"/spec/info"`,
		scene: excepting("3.2", "{jsonPointers: [/spec/info/0/value]}", templateInfo),
	},
	{
		code: "appset-exception-in-list", name: "jq that selects nothing yet", patch: `".spec.source.helm.parameters"`,
		scene: excepting("3.2", `{jqPathExpressions: ['.spec.source.helm.parameters[] | select(.name == "tag")']}`),
	},
	{
		code: "appset-exception-in-list", name: "the whole list",
		scene: excepting("3.2", "{jsonPointers: [/spec/info]}", templateInfo), quiet: true,
	},
	{
		code: "appset-exception-in-list", name: "a sibling's",
		scene: excepting("3.2", "{name: api-test, jsonPointers: [/spec/info/0]}"), quiet: true,
	},

	{
		code: "appset-exception-ineffective", name: "a leaf without its parent",
		scene: excepting("3.2", exceptsSelfHeal), patch: `"/spec/syncPolicy/automated"`,
	},
	{
		code: "appset-exception-ineffective", name: "a leaf with its parent", quiet: true,
		scene: excepting("3.2", exceptsSelfHeal, "spec: {template: {spec: {syncPolicy: {automated: {}}}}}"),
	},
	{
		code: "appset-exception-ineffective", name: "automated on 3.5.1", scene: excepting("3.5.1", exceptsAutomated),
		patch: `"/spec/syncPolicy"`,
	},
	{
		code: "appset-exception-ineffective", name: "automated on 3.5.13", scene: excepting("3.5.13", exceptsAutomated),
		quiet: true,
	},
	{
		code: "appset-exception-ineffective", name: "Helm parameters",
		scene: excepting("3.2", "{jsonPointers: [/spec/source/helm/parameters]}"), quiet: true,
	},
	{
		code: "appset-exception-ineffective", name: "an annotation",
		scene: excepting("3.2", "{jsonPointers: [/metadata/annotations/a~1b]}"), quiet: true,
	},
	{
		code: "appset-exception-ineffective", name: "the revision",
		scene: excepting("3.2", "{jqPathExpressions: [.spec.source.targetRevision]}"), quiet: true,
	},
	{
		code: "appset-exception-ineffective", name: "a glob for a name",
		scene: excepting("3.2", `{name: "api-*", jsonPointers: [/spec/info]}`),
	},
	{
		code: "appset-exception-ineffective", name: "no such field",
		scene: excepting("3.2", "{jsonPointers: [/spec/syncpolicy]}"),
	},
	{
		code: "appset-exception-ineffective", name: "jq that does not compile",
		scene: excepting("3.2", `{jqPathExpressions: [".spec["]}`),
	},

	{
		code: "appset-policy-ignored", name: "overruled", subject: "/spec/syncPolicy/applicationsSync",
		scene: underController(map[string]string{argocd.ParamSetPolicy: "sync"}, createOnly),
	},
	{
		code: "appset-policy-ignored", name: "no policy in the controller",
		scene: underController(map[string]string{}, createOnly), quiet: true,
	},
	{
		code: "appset-policy-ignored", name: "settings not read", scene: underController(nil, rollingStrategy),
		quiet: true,
	},
	{
		code: "appset-policy-ignored", name: "no steps",
		scene: underController(nil, "spec: {strategy: {type: RollingSync}}"),
	},
	{
		code: "appset-policy-ignored", name: "progressive syncs off",
		scene: underController(map[string]string{}, rollingStrategy), subject: "/spec/strategy",
	},
	{
		code: "appset-stalled", name: "an error on record",
		scene: underController(nil,
			`status: {conditions: [{type: ErrorOccurred, status: "True", message: no such repository}]}`),
	},

	{
		code: "pause-active", name: "within its time",
		scene: pausedWith(recordOfPause + `, "until": "2026-03-03T00:00:00Z"}`),
	},
	{
		code: "pause-active", name: "undone by hand",
		scene: pausedWith(recordOfPause+"}", "spec: {syncPolicy: {automated: {}}}"), severity: report.Warning,
	},
	{code: "pause-active", name: "a later format", scene: pausedWith(`{"format": 2}`), severity: report.Warning},
	{
		code: "pause-expired", name: "past its time",
		scene: pausedWith(recordOfPause + `, "until": "2026-03-02T00:00:00Z"}`),
	},

	{
		code: "checkout-out-of-step", name: "another commit", subject: "/spec/source/targetRevision",
		scene: func(t *testing.T) *testutil.Scene { return testutil.New(t).Clone(nil) },
	},
	{
		code: "checkout-out-of-step", name: "the same commit", quiet: true,
		scene: func(t *testing.T) *testutil.Scene {
			s := testutil.New(t).Clone(nil)
			s.App.Status.Sync.Revision = s.Checkouts[0].Head()
			return s
		},
	},
}
