//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/argo-why/kubectl-argo-why/pkg/report"
	"github.com/argo-why/kubectl-argo-why/test/lab"
)

// TestUpgrades predicts what an upgrade does to random estates, and then upgrades their Argo CD. Nothing may change
// that was not predicted, and all that was predicted as certain must happen. UPGRADES names the seeds, and CHARTS may
// list folders of real charts, with commas, of which each estate gets one.
func TestUpgrades(t *testing.T) {
	if os.Getenv("UPGRADES") == "" {
		t.Skip("it needs three releases of Argo CD; make upgrades runs it")
	}
	seeds := estateSeeds(t, os.Getenv("UPGRADES"))
	for _, path := range [][2]string{{"2.14.21", "3.2.11"}, {"3.2.11", "3.4.3"}} {
		t.Run(path[0]+"-to-"+path[1], func(t *testing.T) {
			l, err := startLab(lab.Options{Version: path[0], AuditWrites: true, Params: map[string]string{
				"controller.self.heal.backoff.cap.seconds": fmt.Sprint(selfHealBackoff.Seconds()),
			}})
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { _ = l.Stop() }) // closeSuite reports the error
			NewStory(t, l).Create(localCluster)
			trial := &upgradeTrial{lab: l, to: path[1]}
			trial.predicted.Add(len(seeds))
			trial.upgrade = sync.OnceValue(func() error { return l.Upgrade(t.Context(), path[1]) })
			var all sync.WaitGroup
			for _, seed := range seeds {
				all.Go(func() { t.Run(fmt.Sprint("upgrade-", seed), func(t *testing.T) { trial.play(t, seed) }) })
			}
			all.Wait()
			t.Logf("%d estates, %d Applications: %d changed in status or health, %d writes; %d not predicted, "+
				"%d predicted and not so, %d given as unknown", len(seeds), trial.apps.Load(), trial.changed.Load(),
				trial.writes.Load(), trial.unpredicted.Load(), trial.unmade.Load(), trial.unknown.Load())
		})
	}
}

// localCluster gives Argo CD's own cluster the labels that selectors go by.
const localCluster = `apiVersion: v1
kind: Secret
metadata:
  name: local
  namespace: argocd
  labels: {argocd.argoproj.io/secret-type: cluster, tier: prod, argocd.argoproj.io/auto-label-cluster-info: "true"}
stringData: {name: in-cluster, server: "https://kubernetes.default.svc"}
`

// upgradeTrial is one upgrade of a lab that several estates share.
type upgradeTrial struct {
	tally
	lab       *lab.Lab
	to        string
	predicted sync.WaitGroup
	upgrade   func() error

	apps, changed atomic.Int64
}

func (u *upgradeTrial) play(t *testing.T, seed uint64) {
	ready := sync.OnceFunc(u.predicted.Done)
	defer ready()
	e := newEstate(t, u.lab, seed)
	e.generate()
	for _, app := range e.apps {
		delete(app.objects, "scaler") // an autoscaler's health changes by itself, whatever the release
	}
	afterwards := e.drawUpgradeRisks(seed)
	e.deploy()
	e.deployChart(seed)
	afterwards()
	e.settle()
	before := e.statuses()
	earlier, err := e.log.Writes()
	e.check(err)
	var answer report.Report
	e.ask([]string{"impact", "--all-namespaces", "--upgrade", u.to, "--repo", e.Repo, "--allow-partial"})
	e.check(json.Unmarshal(e.report, &answer))
	answer.Applications = slices.DeleteFunc(answer.Applications, func(app report.Application) bool {
		return !strings.HasPrefix(app.Name, e.Name)
	})

	ready()
	u.predicted.Wait()
	e.check(u.upgrade())
	e.awaitClusterLabel(u.to)
	e.settle()
	u.compareStatuses(t, answer, before, e.statuses())
	changes := slices.DeleteFunc(e.changes(), func(c change) bool {
		return c.position < len(earlier) || !c.byController
	})
	writes := predictedWrites(answer)
	writes = slices.DeleteFunc(writes, func(w report.Write) bool {
		return w.Resource.Kind == "Application" && w.Verb == "update"
	})
	verdict := compareWrites([]report.Fix{{Writes: writes}}, changes)
	u.writes.Add(int64(len(changes)))
	u.unpredicted.Add(int64(len(verdict.unpredicted)))
	u.unmade.Add(int64(len(verdict.unmade)))
	if len(verdict.unpredicted)+len(verdict.unmade) > 0 {
		t.Errorf("not predicted: %q\npredicted and not made: %q", verdict.unpredicted, verdict.unmade)
	}
}

func (u *upgradeTrial) compareStatuses(t *testing.T, answer report.Report, before, after map[string]report.Status) {
	for name, was := range before {
		u.apps.Add(1)
		want := was
		if at := slices.IndexFunc(answer.Applications,
			func(a report.Application) bool { return a.Name == name }); at >= 0 {
			t.Log(answer.Applications[at].Summary)
			if answer.Applications[at].Upgraded == nil {
				continue // its deletion is among the writes
			}
			want = *answer.Applications[at].Upgraded
		}
		got := after[name]
		if got != was {
			u.changed.Add(1)
		}
		if want.Health == "" {
			u.unknown.Add(1)
			want.Health = got.Health
		}
		switch {
		case got == want:
			continue
		case want == was:
			u.unpredicted.Add(1)
		default:
			u.unmade.Add(1)
		}
		t.Errorf("%s was %v, was to be %v, and is %v", name, was, want, got)
	}
}

func (e *estate) statuses() map[string]report.Status {
	all := map[string]report.Status{}
	for _, app := range e.applications() {
		all[app.name()] = report.Status{
			SyncStatus: fmt.Sprint(app.get("status", "sync", "status")), Health: fmt.Sprint(app.get("status", "health",
				"status")),
		}
	}
	return all
}

// awaitClusterLabel waits until the controller has labelled the cluster with its version, as a release does.
func (e *estate) awaitClusterLabel(release string) {
	form := `^1\\.[0-9]+$`
	if strings.HasPrefix(release, "3.4") {
		form = `^v1`
	}
	e.Eventually(fmt.Sprintf(`.metadata.labels["argocd.argoproj.io/kubernetes-version"] // "" | test("%s")`, form),
		"-n", lab.Namespace, "secret/local")
}

// drawUpgradeRisks adds what some upgrade changes. The result does the part that needs the estate to be running.
func (e *estate) drawUpgradeRisks(seed uint64) (afterwards func()) {
	var later []func()
	has := func() bool { return seed == 1 || e.chance(40) } // the seed that CI runs has them all
	app := oneOf(e, e.apps...)
	if !app.isSet() && has() {
		app.put(e.parse(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition,
			metadata: {name: widgets.$NAME.example.com}, spec: {group: $NAME.example.com, scope: Namespaced,
			preserveUnknownFields: false, names: {plural: widgets, kind: Widget},
			versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]}}`))
	}
	if has() {
		oneOf(e, e.apps...).put(e.parse(`{apiVersion: v1, kind: Endpoints, metadata: {name: database},
			subsets: [{addresses: [{ip: 192.0.2.1}], ports: [{port: 5432, protocol: TCP}]}]}`))
	}
	if nightly := oneOf(e, e.apps...); has() {
		nightly.put(e.parse(`{apiVersion: batch/v1, kind: CronJob, metadata: {name: nightly},
			spec: {schedule: "0 3 * * *", jobTemplate: {spec: {template: {spec: {restartPolicy: Never,
			containers: [{name: job, image: "api:1"}]}}}}}}`))
		status := fmt.Sprintf(`{"status": {"lastScheduleTime": "2026-01-02T03:00:00Z", "lastSuccessfulTime": %q}}`,
			oneOf(e, "2026-01-01T03:01:00Z", "2026-01-01T03:01:00Z", "2026-01-02T03:01:00Z"))
		later = append(later, func() {
			e.Live("-n", nightly.name, "patch", "cronjob/nightly", "--subresource", "status", "--type", "merge", "-p",
				status)
		})
	}
	if has() {
		oneOf(e, e.apps...).app.add("Prune=false", "spec", "syncPolicy", "syncOptions")
	}
	if gone := oneOf(e, e.apps...); has() {
		later = append(later, func() {
			delete(gone.objects, "legacy")
			e.push()
		})
	}
	if missing := oneOf(e, e.apps...); missing.objects["api"] != nil && has() {
		later = append(later, func() {
			e.settle()
			e.Live("-n", missing.name, "delete", "deployment/api")
		})
	}
	for _, name := range slices.Sorted(maps.Keys(selectingGenerators)) {
		if has() {
			later = append(later, func() { e.addSelectingSet(name) })
		}
	}
	return func() {
		for _, act := range later {
			act()
		}
	}
}

// selectingGenerators have selectors that some release reads otherwise.
var selectingGenerators = map[string]string{
	"nested": `{matrix: {generators: [{list: {elements: [{a: a}]}}, {matrix: {generators: [{list: {elements: [{b: b}]}},
		{list: {elements: [{env: one}, {env: two}]}, selector: {matchLabels: {env: one}}}]}}]}}`,
	"labels": `{clusters: {values: {env: one}},
		selector: {matchExpressions: [{key: metadata.labels.tier, operator: NotIn, values: [prod]}]}}`,
	"version": `{clusters: {values: {env: one},
		selector: {matchLabels: {argocd.argoproj.io/kubernetes-version: "1.34"}}}}`,
}

func (e *estate) addSelectingSet(name string) {
	env := map[bool]string{true: "{{.env}}", false: "{{.values.env}}"}[name == "nested"]
	e.awaitClusterLabel(e.Lab.Version)
	e.Put("selected/"+name+"/settings.yaml", e.format(e.configMap("settings")))
	app := e.application("$NAME-"+name+"-"+env, "selected/"+name, "$NAME-"+name+"-"+env)
	app.set(e.parse(`{automated: {}, syncOptions: [CreateNamespace=true]}`), "spec", "syncPolicy")
	set := e.parse(`{apiVersion: argoproj.io/v1alpha1, kind: ApplicationSet,
		metadata: {name: $NAME-%s, namespace: argocd}, spec: {goTemplate: true, generators: [%s]}}`, name,
		selectingGenerators[name])
	app.remove("metadata", "namespace")
	set.set(manifest{"metadata": app["metadata"], "spec": app["spec"]}, "spec", "template")
	e.Create(e.format(set))
	e.Eventually(".status.sync", "-n", lab.Namespace, "application/$NAME-"+name+"-one")
}

// deployChart adds a chart whose release may be named otherwise than its Application: one of CHARTS, or else a small
// one.
func (e *estate) deployChart(seed uint64) {
	if folders := strings.Split(os.Getenv("CHARTS"), ","); folders[0] != "" {
		e.check(os.CopyFS(filepath.Join(e.Repo, "chart"), os.DirFS(folders[int(seed)%len(folders)])))
		e.Commit()
	} else {
		e.Put("chart/Chart.yaml", "apiVersion: v2\nname: chart\nversion: 1.0.0\n")
		e.Put("chart/templates/settings.yaml", "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: settings\n"+
			"  labels: {app.kubernetes.io/instance: {{ .Release.Name }}}\n")
	}
	app := e.application("$NAME-chart", "chart", "$NAME-chart")
	app.set(e.parse(`{automated: {selfHeal: %t}, syncOptions: [CreateNamespace=true]}`, e.chance(50)), "spec",
		"syncPolicy")
	if seed == 1 || e.chance(50) {
		app.set(e.Name+"-release", "spec", "source", "helm", "releaseName")
	}
	e.Create(e.format(app))
	e.Eventually(`.status.operationState.phase == "Succeeded"`, "-n", lab.Namespace, "application/$NAME-chart")
}
