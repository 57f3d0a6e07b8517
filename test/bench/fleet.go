package main

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"

	"github.com/argo-why/kubectl-argo-why/test/lab"
)

const (
	appName = "specimen"
	// One Application in this many drifts, and one is in the middle of a rollout.
	troubledEvery = 20
)

// part is four of the Application's twenty objects.
const part = `---
apiVersion: apps/v1
kind: Deployment
metadata: {name: NAME, labels: {app: NAME}}
spec:
  replicas: 1
  selector: {matchLabels: {app: NAME}}
  template:
    metadata: {labels: {app: NAME}}
    spec:
      serviceAccountName: NAME
      containers:
        - name: main
          image: example.com/NAME:1
          ports: [{containerPort: 8080}]
          envFrom: [{configMapRef: {name: NAME}}]
          resources: {requests: {cpu: 100m, memory: 128Mi}}
---
{apiVersion: v1, kind: Service, metadata: {name: NAME},
  spec: {selector: {app: NAME}, ports: [{port: 80, targetPort: 8080}]}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}, data: {LOG_LEVEL: info, PORT: "8080"}}
---
{apiVersion: v1, kind: ServiceAccount, metadata: {name: NAME}}
`

const application = `apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: %[1]s, namespace: argocd}
spec:
  project: default
  source: {repoURL: "file://%[2]s", targetRevision: main, path: .}
  destination: {server: "https://kubernetes.default.svc", namespace: %[1]s}
  syncPolicy: {automated: {}, syncOptions: [%[3]s]}
`

// specimen is the JSON of an Application, and of its entries in Redis by key.
type specimen struct {
	application []byte
	entries     map[string][]byte
}

// with returns the specimen with a text replaced.
func (s specimen) with(old, now string) specimen {
	changed := specimen{
		application: bytes.ReplaceAll(s.application, []byte(old), []byte(now)), entries: map[string][]byte{},
	}
	for key, entry := range s.entries {
		changed.entries[strings.ReplaceAll(key, old, now)] = bytes.ReplaceAll(entry, []byte(old), []byte(now))
	}
	return changed
}

func (b *bench) applications() dynamic.ResourceInterface {
	return b.lab.Client.Resource(schema.GroupVersionResource{Group: "argoproj.io", Version: "v1alpha1",
		Resource: "applications"}).Namespace(lab.Namespace)
}

func (b *bench) redis() *redis.Client {
	return redis.NewClient(&redis.Options{Addr: b.lab.Redis, Password: b.lab.RedisPassword})
}

func (b *bench) do(words ...string) error {
	_, err := b.run(command{kubeconfig: b.lab.Kubeconfig, words: words})
	return err
}

func (b *bench) deploy() (err error) {
	var manifests string
	for _, name := range []string{"api", "web", "worker", "mailer", "search"} {
		manifests += strings.ReplaceAll(part, "NAME", name)
	}
	if err := b.create(appName, manifests); err != nil {
		return err
	}
	if b.progressing, err = b.capture("Synced"); err != nil {
		return err
	}
	// No pod runs here, so the health that a rollout would lead to is written into the copies.
	b.healthy = b.progressing.with("Progressing", "Healthy")
	if err := b.do("kubectl", "--namespace", appName, "scale", "deployment/api", "--replicas", "3"); err != nil {
		return err
	}
	b.drifted, err = b.capture("OutOfSync")
	return err
}

// create commits manifests to a repository of their own, and adds an Application that syncs them.
func (b *bench) create(name, manifests string, options ...string) error {
	return b.createFrom(name, map[string]string{"all.yaml": manifests}, options...)
}

// createFrom is create for any files.
func (b *bench) createFrom(name string, files map[string]string, options ...string) error {
	repo := filepath.Join(b.lab.Dir, name)
	file := filepath.Join(b.lab.Dir, "application.yaml")
	return errors.Join(
		b.do("git", "init", "--initial-branch", "main", repo),
		b.do("git", "-C", repo, "remote", "add", "origin", "file://"+repo),
		b.commit(repo, files),
		os.WriteFile(file, fmt.Appendf(nil, application, name, repo,
			strings.Join(append(options, "CreateNamespace=true"), ", ")), 0o600),
		b.do("kubectl", "apply", "--filename", file),
	)
}

// commit writes files to a work tree, and commits them.
func (b *bench) commit(tree string, files map[string]string) error {
	for name, text := range files {
		file := filepath.Join(tree, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o755),
			os.WriteFile(file, []byte(text), 0o644)); err != nil {
			return err
		}
	}
	return errors.Join(
		b.do("git", "-C", tree, "add", "--all"),
		b.do("git", "-C", tree, "-c", "user.name=lab", "-c", "user.email=lab@example.com", "commit", "--message",
			"Deploy"),
	)
}

// settled waits until an Application has had this status, unchanged, for a whole poll.
func (b *bench) settled(name, status string) (app *unstructured.Unstructured, err error) {
	err = wait.PollUntilContextTimeout(b.ctx, 2*time.Second, 10*time.Minute, false,
		func(ctx context.Context) (bool, error) {
			before := app
			if app, err = b.applications().Get(ctx, name, metav1.GetOptions{}); err != nil {
				return false, err
			}
			now, _, _ := unstructured.NestedString(app.Object, "status", "sync", "status")
			return now == status && app.Object["operation"] == nil && before != nil &&
				before.GetResourceVersion() == app.GetResourceVersion(), nil
		})
	if err != nil {
		return nil, fmt.Errorf("waiting for %s to be %s: %w", name, status, err)
	}
	return app, nil
}

func (b *bench) capture(status string) (s specimen, err error) {
	app, err := b.settled(appName, status)
	if err != nil {
		return s, err
	}
	app.SetResourceVersion("")
	app.SetUID("")
	if s.application, err = app.MarshalJSON(); err != nil {
		return s, err
	}
	client := b.redis()
	defer client.Close()
	s.entries = map[string][]byte{}
	for _, sort := range []string{"managed-resources", "resources-tree"} {
		key := "app|" + sort + "|" + appName + "|1.8.3.gz"
		stored, err := client.Get(b.ctx, key).Bytes()
		if err != nil {
			return s, fmt.Errorf("reading %s: %w", key, err)
		}
		unzipped, err := gzip.NewReader(bytes.NewReader(stored))
		if err != nil {
			return s, err
		}
		if s.entries[key], err = io.ReadAll(unzipped); err != nil {
			return s, err
		}
	}
	return s, nil
}

// grow copies the specimen, under other names, until there are this many Applications.
func (b *bench) grow(applications int) error {
	if b.copies+1 >= applications {
		return nil
	}
	log.Printf("growing the fleet to %d Applications", applications)
	client := b.redis()
	defer client.Close()
	group, ctx := errgroup.WithContext(b.ctx)
	group.SetLimit(4)
	for b.copies+1 < applications {
		b.copies++
		model := b.healthy
		name := fmt.Sprintf("app-%05d", b.copies)
		switch b.copies % troubledEvery {
		case 0:
			model = b.drifted
		case 1:
			model = b.progressing
		}
		group.Go(func() error { return b.createCopy(ctx, client, model.with(appName, name)) })
	}
	if err := group.Wait(); err != nil {
		return err
	}
	// argocd-server and the garbage collector are still processing the new objects, which would slow the measurement.
	time.Sleep(10 * time.Second)
	return nil
}

// createCopy creates a specimen's Application and Redis entries.
func (b *bench) createCopy(ctx context.Context, client *redis.Client, model specimen) error {
	for key, entry := range model.entries {
		var stored bytes.Buffer
		zipper := gzip.NewWriter(&stored)
		_, err := zipper.Write(entry)
		if err := errors.Join(err, zipper.Close()); err != nil {
			return err
		}
		if err := client.Set(ctx, key, stored.Bytes(), 0).Err(); err != nil {
			return err
		}
	}
	app := &unstructured.Unstructured{}
	if err := app.UnmarshalJSON(model.application); err != nil {
		return err
	}
	_, err := b.applications().Create(ctx, app, metav1.CreateOptions{})
	return err
}
