// Command bench measures the plugin beside its peers, in a lab of its own, and prints the table of
// docs/performance.md.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/argo-why/kubectl-argo-why/test/lab"
)

var (
	plugin  = flag.String("plugin", "bin/kubectl-argo_why", "the built plugin")
	version = flag.String("argocd", lab.DefaultVersion, "the Argo CD version")
	size    = flag.Int("applications", 5000, "the size of the fleet, or 0 for none")
	only    = flag.String("only", "",
		"some of one, login, blocked, edits, fields, crds, chart, watch, fleet, previews and files")
	keep = flag.Bool("keep", false, "leave the lab and its fleet running, for profiling, until Ctrl-C")
)

// A figure is the median of this many runs.
const (
	quickRuns = 11
	slowRuns  = 3
)

func main() {
	flag.Parse()
	if err := lab.Isolate(*version); err != nil {
		log.Fatal(err)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	stop()
	if err != nil {
		log.Fatal(err)
	}
}

type bench struct {
	ctx  context.Context
	lab  *lab.Lab
	path string
	rows []string
	// slipped lists the rows that have got worse.
	slipped []string
	// These are what the real controller made of one Application, to be copied.
	healthy, progressing, drifted specimen
	copies                        int
}

func run(ctx context.Context) (err error) {
	binDir, err := filepath.Abs(filepath.Dir(*plugin))
	if err != nil {
		return err
	}
	l, err := lab.Start(ctx, lab.Options{Version: *version})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, l.Stop()) }()
	b := &bench{
		ctx: ctx, lab: l, path: strings.Join([]string{binDir, l.Path, os.Getenv("PATH")}, string(os.PathListSeparator)),
	}
	err = b.deploy()
	for _, part := range []struct {
		name    string
		measure func() error
	}{
		{"one", b.one}, {"login", b.byLogin}, {"blocked", b.blocked}, {"edits", b.manyEdits},
		{"fields", b.largeObjects}, {"crds", b.definitions}, {"chart", b.largeChart}, {"watch", b.watch},
		{"fleet", b.fleet}, {"previews", b.previews}, {"files", b.files},
	} {
		if err == nil && (*only == "" || slices.Contains(strings.Split(*only, ","), part.name)) {
			err = part.measure()
		}
	}
	fmt.Printf("Argo CD %s, %s/%s, %d cores\n\n", l.Version, runtime.GOOS, runtime.GOARCH, runtime.NumCPU())
	fmt.Printf("| Work | Plugin | Compared with | Ratio | Target | |\n|---|---|---|---|---|---|\n%s\n",
		strings.Join(b.rows, "\n"))
	if *keep {
		log.Printf("KUBECONFIG=%s (process %d)", l.Kubeconfig, os.Getpid())
		<-ctx.Done()
	}
	if err == nil && len(b.slipped) > 0 {
		return fmt.Errorf("slower or larger than %s allows: %s", published, strings.Join(b.slipped, "; "))
	}
	return err
}

func (b *bench) row(work, unit string, ours float64, peer string, theirs, target float64) {
	format := map[string]string{"s": "%.2f s", "ms": "%.1f ms", "MiB": "%.0f MiB"}[unit]
	row := fmt.Sprintf("| %s | "+format+" | %s, "+format+" | %.2f | %g | %s |", work, ours, peer, theirs, ours/theirs,
		target, verdict(ours/theirs <= target))
	load, _ := os.ReadFile("/proc/loadavg") // Linux only
	log.Printf("%s load %.4s", row, load)
	b.rows = append(b.rows, row)
	if ours/theirs > max(target, b.allowance(work)) {
		b.slipped = append(b.slipped, work)
	}
}

// published is the page with the last figures.
const published = "docs/performance.md"

// allowance returns the ratio up to which a row may miss its target. That is 0 unless it was published as missed, and
// then a quarter above the published ratio, for noise.
func (b *bench) allowance(work string) float64 {
	page, _ := os.ReadFile(published) // without it, every target counts
	for line := range strings.Lines(string(page)) {
		cells := strings.Split(strings.Trim(line, "| \n"), " | ")
		if len(cells) == 6 && cells[0] == work && cells[5] == verdict(false) {
			ratio, _ := strconv.ParseFloat(cells[3], 64) // 0 on error
			return 1.25 * ratio
		}
	}
	return 0
}

func verdict(met bool) string {
	if met {
		return "met"
	}
	return "missed"
}

// explain is the plugin's command for the specimen. It must show the drift, so that a quick failure cannot pass for
// speed.
func explain(kubeconfig, evidence string) command {
	return command{kubeconfig, []string{"kubectl", "argo-why", appName, "-o", "json"},
		[]string{`"/spec/replicas"`, `"evidence": "` + evidence + `"`}, 0}
}

func argoDiff(kubeconfig string) command {
	return command{kubeconfig, []string{"argocd", "--core", "app", "diff", appName}, []string{"replicas: 3"}, 1}
}

func (b *bench) one() error {
	distant, err := b.lab.DistantProxy(50 * time.Millisecond)
	if err != nil {
		return err
	}
	defer distant.Close()
	for _, way := range []struct {
		name, kubeconfig string
		targets          [2]float64 // run directly, and through kubectl
	}{
		{"loopback", b.lab.ArgoKubeconfig, [2]float64{0.15, 0.2}},
		{"50 ms round trips", distant.Kubeconfig, [2]float64{0.2, 0.25}},
	} {
		plugin := explain(way.kubeconfig, "cache")
		costs, err := b.measure(quickRuns, direct(plugin), plugin, argoDiff(way.kubeconfig))
		if err != nil {
			return err
		}
		for i, how := range []string{"", ", through `kubectl`"} {
			b.row("explain one Application, "+way.name+how, "s", costs[i].seconds, "`argocd --core app diff`",
				costs[2].seconds, way.targets[i])
		}
	}
	return nil
}

// direct runs the plugin's binary without the start of kubectl before it.
func direct(c command) command {
	c.words = append([]string{filepath.Base(*plugin)}, c.words[2:]...)
	return c
}

func (b *bench) byLogin() error {
	token, err := b.lab.AdminToken(b.ctx)
	if err != nil {
		return err
	}
	login := []string{"--server", b.lab.Server, "--auth-token", token, "--insecure"}
	ours := direct(explain(os.DevNull, "server"))
	theirs := argoDiff(os.DevNull)
	ours.words = slices.Concat([]string{"ARGOCD_SERVER=" + b.lab.Server}, ours.words, login[2:])
	theirs.words = slices.Concat([]string{"argocd", "app", "diff", appName}, login)
	costs, err := b.measure(quickRuns, ours, theirs)
	if err == nil {
		b.row("explain one Application from a login", "s", costs[0].seconds, "`argocd app diff`", costs[1].seconds, 0.8)
	}
	return err
}

func (b *bench) blocked() error {
	proxy, err := b.lab.FaultyProxy(func(w http.ResponseWriter, r *http.Request, apiServer http.Handler) {
		if strings.HasSuffix(r.URL.Path, "/portforward") {
			<-r.Context().Done()
		} else {
			apiServer.ServeHTTP(w, r)
		}
	})
	if err != nil {
		return err
	}
	defer proxy.Close()
	untried := explain(proxy.Kubeconfig, "inferred")
	untried.words = append(untried.words, "--evidence", "inferred")
	costs, err := b.measure(slowRuns, explain(proxy.Kubeconfig, "inferred"), untried)
	if err == nil {
		b.row("time added by a port-forward that hangs", "s", costs[0].seconds-costs[1].seconds, "the limit", 3, 1)
	}
	return err
}

func (b *bench) fleet() error {
	if *size == 0 {
		return nil
	}
	// Two cores cannot reconcile thousands of Applications, so the fleet is copied and left alone.
	b.lab.StopControllers()
	// With no namespace in the context, the name has to be searched for among all the others.
	byName := explain(b.lab.Kubeconfig, "cache")
	scan := command{
		kubeconfig: b.lab.Kubeconfig,
		words:      []string{"kubectl", "argo-why", "-A", "-o", "json"},
		prints:     []string{`"/spec/replicas"`, `"evidence": "cache"`, `"unread": []`},
	}
	list := command{
		kubeconfig: b.lab.Kubeconfig,
		words:      []string{"kubectl", "get", "applications", "-A", "-o", "json"},
		prints:     []string{`"OutOfSync"`},
	}
	var alone, tenth, whole, among []cost
	var err error
	step := func(applications, runs int, costs *[]cost, commands ...command) {
		if err == nil {
			err = b.grow(applications)
		}
		if err == nil {
			*costs, err = b.measure(runs, commands...)
		}
	}
	step(1, quickRuns, &alone, byName)
	step(*size/10, slowRuns, &tenth, scan)
	step(*size, slowRuns, &whole, scan, list)
	step(*size, quickRuns, &among, byName)
	if err != nil {
		return err
	}
	work := fmt.Sprintf("`-A -o json`, %d Applications", *size)
	peer := "`kubectl get applications -A -o json`"
	b.row(work+", time", "s", whole[0].seconds, peer, whole[1].seconds, 0.2)
	b.row(work+", memory", "MiB", whole[0].mebibytes, peer, whole[1].mebibytes, 0.25)
	fewer := fmt.Sprintf("%d Applications", *size/10)
	b.row(work+", growth in time", "s", whole[0].seconds, fewer, tenth[0].seconds, 11)
	b.row(work+", growth in memory", "MiB", whole[0].mebibytes, fewer, tenth[0].mebibytes, 11)
	b.row(fmt.Sprintf("explain one Application among %d", *size), "s", among[0].seconds, "alone", alone[0].seconds, 1.2)
	return nil
}
