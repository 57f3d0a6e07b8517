package collect

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/internal/argocd"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/collect/evidence"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/kube/object"
	"github.com/argo-why/kubectl-argo-why/pkg/internal/snapshot"
	"github.com/argo-why/kubectl-argo-why/pkg/report"
)

func TestWordsResolveAlikeInAClusterAndInItsSnapshot(t *testing.T) {
	f := newFakeCluster(t, plainSettings,
		application("argocd/shop", "labels: {tier: front}", listed("apps", "Deployment", "default", "api")),
		application("argocd/twin", ""), application("team/twin", ""), application("deploy/api", ""),
		`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: default, name: api, `+markedBy("shop")+`}}`)
	whole := f.collect(Request{AllNamespaces: true})
	for _, test := range []struct {
		request Request
		want    string
	}{
		{Request{Targets: []string{"shop", "app/shop", "argocd/shop"}}, "[{Application argocd/shop [] }]"},
		{Request{Targets: []string{"team/twin"}}, "[{Application team/twin [] }]"},
		{Request{Targets: []string{"Deployment/api"}}, "[{Application argocd/shop [Deployment default/api] }]"},
		{Request{Selector: "tier=front"}, "[{Application argocd/shop [] }]"},
		{Request{Selector: "tier=back"}, "there are no Applications that match tier=back in any namespace"},
		{Request{Targets: []string{"shoq"}}, `there is no Application "shoq" in any namespace; did you mean shop?`},
		{Request{Targets: []string{"twin"}},
			`Application "twin" is in the namespaces argocd and team: choose one with -n`},
		{Request{Targets: []string{"team/shop"}},
			`there is no Application "shop" in namespace team, but there is one in namespace argocd`},
		{Request{Targets: []string{"deploy/api"}}, "deploy/api is both the Application api in namespace deploy and " +
			"the Deployment api: write `-n deploy api` or `Deployment/api`"},
		{Request{Targets: []string{"../x"}}, `"../x" is not NAME, NAMESPACE/NAME or TYPE/NAME`},
	} {
		outcome := func(s *snapshot.Snapshot, err error) string {
			if err != nil {
				return strings.TrimPrefix(err.Error(), "in the snapshot, ")
			}
			return targetsOf(s)
		}
		want(t, "in the cluster", outcome(f.read(test.request)), test.want)
		want(t, "in the snapshot", outcome(Select(whole, "", test.request)), test.want)
	}
	want(t, "names", Complete(t.Context(), f.flags, nil, "sho"), "[shop]")
	want(t, "types", Complete(t.Context(), f.flags, nil, "depl"), "[deploy/ deployment/]")
	want(t, "objects", Complete(t.Context(), f.flags, nil, "deploy/a"), "[deploy/api]")
}

// family is root, which manages itself and a set, which generates a and b.
func family(t *testing.T) *fakeCluster {
	return newFakeCluster(t, plainSettings, application("argocd/stranger", ""),
		application("argocd/root", markedBy("root"), listed(argocd.Group, "Application", "argocd", "root"),
			listed(argocd.Group, "ApplicationSet", "argocd", "envs")),
		`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet, metadata: {namespace: argocd, name: envs, `+
			markedBy("root")+`}, status: {resources: [{name: a}]}}`,
		application("argocd/a", generatedBy("envs")), application("argocd/b", generatedBy("envs")))
}

func TestEachNeedReadsItsPartOfAFamily(t *testing.T) {
	f := family(t)
	root, envs := argocd.ApplicationKey("argocd", "root"), argocd.ApplicationSetKey("argocd", "envs")
	type needs = []snapshot.Need
	for _, test := range []struct {
		target string
		needs  needs
		want   string
	}{
		{"a", nil, "[a:inferred:0 root:none:0]"},
		{"a", needs{{What: snapshot.NeedGenerated, App: envs}}, "[a:inferred:0 b:none:0 root:none:0]"},
		{"a", needs{{What: snapshot.NeedAllObjects, App: root}}, "[a:inferred:0 root:inferred:2]"},
		{"a", needs{{What: snapshot.NeedAllApps}}, "[a:inferred:0 b:none:0 root:none:0 stranger:none:0]"},
		{"appset/envs", nil, "[a:inferred:0 b:inferred:0 root:none:0]"},
		{"root", nil, "[root:inferred:2]"},
		{"root", needs{{What: snapshot.NeedOwner, App: envs}}, "[a:none:0 root:inferred:2]"},
	} {
		s := f.collect(Request{Targets: []string{test.target}}, test.needs...)
		want(t, fmt.Sprintf("%s with %+v", test.target, test.needs), appsOf(s), test.want)
		all := len(s.Apps) == 4
		want(t, "all Applications, and the user", []bool{s.AllApps, s.User == "ada"}, []bool{all, all})
	}
}

func TestAForbiddenOwnerIsUnreadAndBlinding(t *testing.T) {
	f := family(t)
	f.forbid("/applications/root$")
	s := f.collect(Request{Targets: []string{"argocd/a"}, Evidence: "inferred"})
	want(t, "unread owners", s.UnreadOwners, "[Application argocd/root]")
	want(t, "unread", object.JSON(s.Unread), object.JSON([]snapshot.Unread{{Essential: true, Unread: report.Unread{
		What:   "Application argocd/root",
		Reason: "forbidden: it takes permission to get applications.argoproj.io in namespace argocd",
		UnreadDetail: report.UnreadDetail{
			Subject:    report.UnreadApplications,
			Permission: report.Permission{Action: "get applications.argoproj.io", Namespace: "argocd"},
		},
	}}}))
}

func TestAnObjectIsUnmanagedOnlyWhenThatIsCertain(t *testing.T) {
	f := newFakeCluster(t, plainSettings,
		application("argocd/shop", "", listed("apps", "Deployment", "default", "api")),
		`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: default, name: api, `+markedBy("shop")+`}}`,
		`{apiVersion: v1, kind: Pod, metadata: {namespace: default, name: api-1,
    ownerReferences: [{apiVersion: apps/v1, kind: Deployment, name: api}]}}`,
		`{apiVersion: v1, kind: Pod, metadata: {namespace: default, name: loop, `+markedBy("shop")+
			`, ownerReferences: [{apiVersion: v1, kind: Pod, name: loop}]}}`)
	want(t, "owned", targetsOf(f.collect(Request{Targets: []string{"pod/api-1"}})),
		"[{Application argocd/shop [Deployment default/api Pod default/api-1] }]")
	want(t, "labelled", f.collect(Request{Targets: []string{"pod/loop"}}).Targets[0].Unmanaged,
		"no Application lists it among its objects")
	f.forbid("/deployments/|/applications$")
	_, err := f.read(Request{Targets: []string{"pod/api-1"}})
	want(t, "hidden owner", err,
		"cannot tell which Application manages Pod default/api-1: reading its owner, Deployment default/api, failed: "+
			"forbidden: it takes permission to get deployments.apps in namespace default")
}

func TestASnapshotHoldsNoCredential(t *testing.T) {
	const secret, encoded = "hunter2", "aHVudGVyMg=="
	applied := `annotations: {kubectl.kubernetes.io/last-applied-configuration:
    '{"apiVersion":"v1","kind":"Secret","metadata":{},"stringData":{"config":"hunter2"}}'}`
	f := newFakeCluster(t,
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: argocd, name: argocd-cm, `+applied+`},
  data: {dex.config: hunter2, oidc.config: hunter2, resource.customizations.health.Route: hunter2,
      resource.exclusions: "[]"}}`,
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: argocd, name: argocd-cmd-params-cm},
    data: {otlp.headers: hunter2}}`,
		`{apiVersion: v1, kind: Secret, metadata: {namespace: argocd, name: c,
    labels: {argocd.argoproj.io/secret-type: cluster}, `+applied+`},
  data: {name: aHVi, server: aHR0cHM6Ly9rdWJlcm5ldGVzLmRlZmF1bHQuc3Zj, config: `+encoded+`}}`,
		`{apiVersion: v1, kind: Secret, metadata: {namespace: prod, name: token, `+applied+`}, data: {config: `+
			encoded+`}}`,
		strings.Replace(application("argocd/shop", "", listed("", "Secret", "prod", "token")),
			`{server: "https://kubernetes.default.svc"}`,
			`{name: hub}, source: {repoURL: "https://ada:hunter2@example.com/shop"}`, 1))
	*f.flags.BearerToken, *f.flags.Impersonate = secret, "grace"
	s := f.collect(Request{Targets: []string{"shop"}})
	if text := stored(t, s); strings.Contains(text, secret) || strings.Contains(text, encoded) {
		t.Errorf("a credential is in %s", text)
	}
	want(t, "Applications", appsOf(s), "[shop:inferred:1]")
	want(t, "settings", s.Installs[0].ConfigMap["data"],
		"map[dex.config:set oidc.config:set resource.customizations.health.Route: resource.exclusions:[]]")
	want(t, "destination", s.Apps[0].Cluster, argocd.InCluster)
	want(t, "flags of a stored snapshot", s.Clusters[0].Flags, "[--context hub]")
	live, err := f.read(Request{Targets: []string{"shop"}})
	if err != nil {
		t.Fatal(err)
	}
	want(t, "flags", live.Clusters[0].Flags[2:], "[--context hub --as grace]")
}

func TestAFleetReadsOnlyWhatNeedsExplaining(t *testing.T) {
	manifests := []string{plainSettings, application("argocd/drifted", "", listed("", "ConfigMap", "prod", "gone")),
		strings.Replace(application("argocd/malformed", ""), "project: default", "project: [1]", 1)}
	for i := range evidence.MostWithRules + 1 {
		synced := strings.ReplaceAll(application(fmt.Sprint("argocd/ruled-", i), "",
			listed("", "ConfigMap", "prod", fmt.Sprint("ruled-", i))), "OutOfSync", "Synced")
		manifests = append(manifests,
			strings.Replace(synced, "project: default", "ignoreDifferences: [{kind: ConfigMap}]", 1))
	}
	f := newFakeCluster(t, manifests...)
	var progress [2]int
	request := Request{
		AllNamespaces: true, Evidence: "inferred", Progress: func(done, total int) { progress = [2]int{done, total} },
	}
	s := f.collect(request)
	want(t, "first Applications", appsOf(s)[:2], "[drifted:inferred:1 ruled-0:none:0]")
	want(t, "unread", []string{s.Unread[0].What, s.Unread[1].What},
		"[Application argocd/malformed the objects of 201 Synced Applications that have ignore rules]")
	want(t, "requests for Applications and objects", []int{f.asked("/applications"), f.asked("/prod/")}, "[1 1]")
	want(t, "progress", progress, "[1 1]")

	var needs []snapshot.Need
	for _, app := range s.Apps[1:] {
		needs = append(needs, snapshot.Need{What: snapshot.NeedComparison, App: app.Key})
	}
	s = f.collect(request, needs...)
	want(t, "on demand", appsOf(s)[:2], "[drifted:inferred:1 ruled-0:inferred:1]")
	want(t, "still unread", len(s.Unread), 1)
	want(t, "progress", progress, "[201 201]")
}

func TestAutoscalersAndUsersAreReadOnlyOnDemand(t *testing.T) {
	extra := strings.Replace(listed("", "ConfigMap", "prod", "old"), "status:", "requiresPruning: true, status:", 1)
	f := newFakeCluster(t, plainSettings,
		application("argocd/shop", "", listed("apps", "Deployment", "prod", "api"), extra),
		`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: prod, name: api, managedFields: [{manager: keda,
    subresource: scale}]},
  spec: {template: {spec: {volumes: [{configMap: {name: old}}]}}}}`,
		`{apiVersion: autoscaling/v1, kind: HorizontalPodAutoscaler, spec: {scaleTargetRef: {apiVersion: apps/v1,
    kind: Deployment, name: api}},
  metadata: {namespace: prod, name: keda-hpa, ownerReferences: [{apiVersion: keda.sh/v1alpha1, kind: ScaledObject,
      name: queue, controller: true}]}}`)
	f.collect(Request{Targets: []string{"shop"}})
	want(t, "lists in prod", f.asked(`/prod/[a-z]+$`), 0)
	prod := object.Key{Namespace: "prod"}
	hub := f.collect(Request{Targets: []string{"shop"}},
		snapshot.Need{What: snapshot.NeedAutoscalers, Cluster: argocd.InCluster, Key: prod},
		snapshot.Need{What: snapshot.NeedWorkloads, Cluster: argocd.InCluster, Key: prod},
	).Clusters[0]
	want(t, "autoscalers", hub.Autoscalers, "[{ScaledObject prod/queue Deployment prod/api}]")
	want(t, "uses", hub.Uses, "[{Deployment prod/api ConfigMap prod/old}]")
}

func TestControllerSettingsComeFromFlagsThenVariablesThenParams(t *testing.T) {
	workload := func(component, container string) string {
		return fmt.Sprintf(
			`{apiVersion: apps/v1, kind: Deployment, metadata: {namespace: argocd, name: %s,
    labels: {app.kubernetes.io/component: %[1]s}},
  spec: {template: {spec: {containers: [{%s}]}}}}`, component, container)
	}
	f := newFakeCluster(t, plainSettings, application("argocd/shop", ""),
		`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: argocd, name: argocd-cmd-params-cm},
  data: {redis.db: "1", application.namespaces: a, controller.self.heal.timeout.seconds: "5"}}`,
		workload("application-controller",
			`image: "localhost:5000/argocd:v3.1.4@sha256:0", args: [/bin/argocd-application-controller, --redisdb, "3",
    --server-side-diff-enabled],
  env: [{name: REDISDB, value: "2"}, {name: ARGOCD_APPLICATION_NAMESPACES, value: b}]`),
		workload("controller", `command: [entrypoint.sh, argocd-applicationset-controller, --policy=create-only]`))
	install := f.collect(Request{Targets: []string{"shop"}}).Installs[0]
	want(t, "version", install.Version, "3.1.4")
	want(t, "params", install.Params, map[string]string{
		argocd.ParamRedisDB: "3", argocd.ParamApplicationNamespaces: "b", argocd.ParamHealTimeout: "5",
		argocd.ParamServerSideDiff: "true",
		argocd.ParamSetPolicy:      "create-only", argocd.ParamSetPolicyOverride: "true",
	})
}

func TestASpokeOutOfReachNeverBorrowsTheHubsKinds(t *testing.T) {
	f := newFakeCluster(t, plainSettings,
		strings.Replace(application("argocd/shop", "", listed("example.com", "Route", "prod", "api")),
			"kubernetes.default.svc", "spoke.invalid", 1))
	s := f.collect(Request{Targets: []string{"shop"}})
	spoke := s.Clusters[1]
	_, hasRoute := spoke.Catalog.Resolve("route")
	want(t, "reached, discovered, has Route", []bool{spoke.Reached, spoke.Catalog.Discovered, hasRoute},
		"[false false true]")
	want(t, "Applications", appsOf(s), "[shop:none:0]")
	want(t, "requests to the hub for its objects", f.asked("/prod/"), 0)
	if !slices.ContainsFunc(s.Unread, func(u snapshot.Unread) bool {
		return strings.Contains(u.Reason, "--destination-context")
	}) {
		t.Errorf("unread is %v", s.Unread)
	}
}

func targetsOf(s *snapshot.Snapshot) string {
	var targets []string
	for _, target := range s.Targets {
		targets = append(targets, fmt.Sprintf("{%s %s %s}", target.Owner, target.Via, target.Unmanaged))
	}
	return fmt.Sprint(targets)
}
